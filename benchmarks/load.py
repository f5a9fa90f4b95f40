"""Load the daemon while it learns and refits. The speed benchmark uses its clients.

    python -m benchmarks.load CORPUS/index

It trains a scratch store on the start of the corpus and sends the rest. It needs Linux.
"""

import argparse
import contextlib
import itertools
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from hamwise import Filter
from hamwise.evaluation.corpus import read_index

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from daemon import MILTER_OFFER, Daemon, milter_message, milter_reply, spamd_request
from servers import eventually

LISTENERS = "--milter", "0", "--spamd", "0", "--http", "0", "--allow-tell"
CLIENTS = 50


def http_request(message, route=b"/v1/classify"):
    return b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (route, len(message), message)


ENCODERS = {
    "spamd": lambda message: spamd_request("CHECK", message),
    "spamd REPORT": lambda message: spamd_request("REPORT", message),
    "milter": milter_message,
    "http": http_request,
}


def is_judged(daemon, way, request):
    """One message on a new connection. Raises ConnectionError if that is cut."""
    if way == "milter":
        with daemon.connect("milter") as link, link.makefile("rb") as stream:
            link.sendall(MILTER_OFFER)
            milter_reply(stream)
            link.sendall(request)
            return any(b"X-Hamwise" in data for _, data in milter_reply(stream))
    reply = daemon.exchange(way.split()[0], request)
    if not reply or (way == "http" and reply.endswith(b"\r\n\r\n")):
        raise ConnectionResetError
    return b'"label"' in reply or (b"\r\nSpam: " in reply and b"unscored" not in reply)


def megabytes(pids):
    """The largest resident size, shared pages included."""
    pages = max(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


class Delays(NamedTuple):
    """In milliseconds."""

    p50: float
    p99: float
    longest: float

    @classmethod
    def of(cls, succeeds, items):
        times = []
        for item in items:
            started = time.perf_counter()
            assert succeeds(item)
            times.append(1000 * (time.perf_counter() - started))
        cuts = statistics.quantiles(times, n=100)
        return cls(cuts[49], cuts[98], max(times))


def rate(succeeds, items):
    """How many a second, with all the clients at work."""
    with ThreadPoolExecutor(CLIENTS) as clients:
        started = time.perf_counter()
        assert all(clients.map(succeeds, items))
        return len(items) / (time.perf_counter() - started)


def refit(store, samples):
    checks = [spamd_request("CHECK", message) for message, _ in samples[:3000]]
    with Daemon(store, *LISTENERS) as daemon, ThreadPoolExecutor(1) as teacher:
        changes = teacher.submit(learn_and_forget, daemon, samples[-100:])
        during = itertools.takewhile(lambda _: not changes.done(), itertools.cycle(checks))
        p50, p99, longest = Delays.of(lambda one: is_judged(daemon, "spamd", one), during)
        changes.result()
    print(
        "one client, spamd, during 100 lessons, a forget and its refit: "
        f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, longest {longest:.0f} ms"
    )


def learn_and_forget(daemon, samples):
    for sample in samples:
        assert b"EX_OK" in daemon.exchange("spamd", lesson_request(*sample))
    forget = spamd_request("TELL", samples[0][0], "Remove: local")
    assert b"DidRemove" in daemon.exchange("spamd", forget)
    asked = time.time()
    eventually(lambda: any(at > asked for at in snapshot_times(daemon.store)), seconds=600)
    time.sleep(1)


def snapshot_times(store):
    with contextlib.suppress(FileNotFoundError):
        yield from (path.stat().st_mtime for path in store.glob("*.snapshot"))


def lesson_request(message, label):
    return spamd_request("TELL", message, f"Message-class: {label}", "Set: local")


def options(about):
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("index", type=Path, help="`spam PATH` or `ham PATH` on each line")
    parser.add_argument("--train", type=int, default=5000, help="lessons in the store (5000)")
    parser.add_argument("--send", type=int, default=8000, help="different messages sent (8000)")
    return parser


@contextlib.contextmanager
def scratch_store(args):
    """A store trained on the start of the corpus, and the messages that follow."""
    rows = read_index(args.index)
    samples = (((args.index.parent / name).read_bytes(), label) for label, name in rows)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as store:
        with Filter(store) as spam_filter:
            spam_filter.learn_many(itertools.islice(samples, args.train))
        yield Path(store), list(itertools.islice(samples, args.send))


def main():
    with scratch_store(options(__doc__).parse_args()) as (store, samples):
        refit(store, samples)


if __name__ == "__main__":
    main()
