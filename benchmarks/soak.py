"""Soak the daemon: mail of all sizes by every protocol, with lessons, a reload and a frozen worker.

    python -m benchmarks.soak CORPUS/index

It exits 1 if a message has no verdict, a lesson is lost, the clients, the metrics and the log
disagree, or a worker takes more memory than docs/serve.md allows for. It needs Linux.
"""

import base64
import itertools
import os
import random
import re
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.load import CLIENTS, LISTENERS, http_request, lesson_request, options, scratch_store
from hamwise import Filter

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from daemon import MILTER_OFFER, Daemon, milter_message, rspamd_request, spamd_request

LARGEST_MB = 25
ALLOWED_MB = 100 + 3 * (50 + LARGEST_MB)
SETTINGS = "[serve]\nfrozen_seconds = 5\n"
ENCODERS = {
    "milter": lambda message: MILTER_OFFER + milter_message(message),
    "spamd": lambda message: spamd_request("HEADERS", message),
    "rspamd": lambda message: rspamd_request(message, "Rcpt: me@home.example"),
    "http": http_request,
}
VERDICT = re.compile(rb'(?:X-Hamwise[\0: "]+|"label":"|"HAMWISE_)(spam|ham|unsure)', re.IGNORECASE)
REJECTION = re.compile(rb'y550 5\.7\.1 |"action":"reject"')


def with_attachment(megabytes):
    data = base64.encodebytes(random.Random(1).randbytes(int(megabytes * 2**20 * 57 / 77)))
    return (
        b"From: ann@work.example\nSubject: Slides\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\n\nHere are the slides.\n--b\nContent-Type: application/octet-stream\n"
        b"Content-Transfer-Encoding: base64\n\n%b--b--\n" % data
    )


class Soak:
    def __init__(self, daemon, samples, total):
        self.daemon, self.samples, self.total = daemon, samples, total
        self.medium, self.large = (
            {protocol: encode(message) for protocol, encode in ENCODERS.items()}
            for message in map(with_attachment, (1, LARGEST_MB))
        )
        self.verdicts, self.rejected, self.deferred, self.peaks = [], [], [], {}
        self.done = threading.Event()

    def exchange(self, protocol, request, is_whole):
        """A request that is cut off is sent again, as by a mail server that defers."""
        for _ in range(5):
            with suppress(ConnectionError):
                if is_whole(reply := self.daemon.exchange(protocol, request)):
                    return reply
            self.deferred.append(protocol)
        raise SystemExit(f"{protocol} gave no verdict in five tries")

    def send(self, number):
        protocol = list(ENCODERS)[number % len(ENCODERS)]
        if number % 10_000 < 8:
            request = self.large[protocol]
        elif number % 1000 < 4:
            request = self.medium[protocol]
        else:
            request = ENCODERS[protocol](self.samples[number % len(self.samples)][0])
        reply = self.exchange(
            protocol, request, lambda reply: VERDICT.search(reply) or REJECTION.search(reply)
        )
        verdict = VERDICT.search(reply)
        self.verdicts.append((protocol, verdict[1].decode().lower() if verdict else "spam"))
        if REJECTION.search(reply):
            self.rejected.append(protocol)
        if number == self.total // 3:
            self.daemon.reload(f"{SETTINGS}reject_cutoff = 0.999")
        elif number == 2 * self.total // 3:
            self.note_peaks()
            os.kill(min(self.daemon.workers()), signal.SIGSTOP)

    def teach(self):
        acknowledged = []
        for sample in itertools.takewhile(lambda _: not self.done.wait(0.1), self.samples):
            if b"EX_OK" in self.exchange("spamd", lesson_request(*sample), bool):
                acknowledged.append(sample[0])
        return acknowledged

    def note_peaks(self):
        for worker in self.daemon.workers():
            status = Path(f"/proc/{worker}/status").read_text()
            self.peaks[worker] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def run(store, samples, total):
    """Returns whether every check passed."""
    (store / "settings.toml").write_text(SETTINGS)
    with Daemon(store, *LISTENERS, "--rspamd", "0", "--workers", "2") as daemon:
        soak, started = Soak(daemon, samples, total), time.perf_counter()
        with ThreadPoolExecutor(CLIENTS + 1) as clients:
            teaching = clients.submit(soak.teach)
            try:
                list(clients.map(soak.send, range(total)))
            finally:
                soak.done.set()
        print(f"{total:,} messages in {time.perf_counter() - started:.0f} s")
        soak.note_peaks()
        metrics, lines = daemon.metrics(), daemon.logged(total)
        print(re.sub(r".*: queue=.*\n", "", daemon.log.partition("ready\n")[2]), end="")
    with Filter(store) as spam_filter:
        labels = [*map(spam_filter.store.history.label_of, teaching.result())]
    received = Counter(soak.verdicts)
    logged = Counter((line["protocol"], line["verdict"]) for line in lines)
    counted = +Counter(
        {
            tuple(re.findall('"(.*?)"', name)): int(count)
            for name, count in metrics.items()
            if name.startswith("messages_total")
        }
    )
    rejected = len(soak.rejected), int(metrics["rejected_total"])
    rejected += (sum(line["action"] == "reject" for line in lines),)
    totals = received.total(), counted.total(), logged.total()
    print(f"by the clients, the metrics and the log: verdicts {totals}, rejections {rejected}")
    print(f"requests cut off and sent again: {len(soak.deferred)}")
    print(f"lessons acknowledged {len(labels)}, lost {labels.count(None)}")
    print(f"each worker's peak, MB: {list(soak.peaks.values())} of {ALLOWED_MB} allowed")
    checks = {
        "the metrics and the log agree": counted == logged and rejected[1] == rejected[2],
        # The worker may freeze between recording a verdict and sending it.
        "they count what the clients got, and at most what was cut off besides": received <= logged
        and 0 <= rejected[2] - rejected[0] <= (logged - received).total() <= len(soak.deferred),
        "the reload took effect": rejected[0] > 0,
        "one frozen worker was replaced": metrics["workers_frozen_total"] == 1,
        "no lesson was lost": None not in labels,
        "memory stayed within its bound": max(soak.peaks.values()) <= ALLOWED_MB,
    }
    for check, passed in checks.items():
        print("ok    " if passed else "FAILED", check)
    return all(checks.values())


def main():
    parser = options(__doc__)
    parser.add_argument("--messages", type=int, default=100_000, help="how many to send (100000)")
    args = parser.parse_args()
    with scratch_store(args) as (store, samples):
        return not run(store, samples, args.messages)


if __name__ == "__main__":
    sys.exit(main())
