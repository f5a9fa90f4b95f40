"""Time `hamwise watch` against a private Dovecot, over TLS on loopback and on disk.

    python -m benchmarks.watch CORPUS_INDEX [MESSAGES]

The index is in TREC form. Up to two thirds of the account is ham, read and in the inbox; the
rest is spam in Junk. For comparison, it times a client that only downloads the same mail.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from dovecot import PASSWORD, Dovecot
from hamwise import Filter
from hamwise.evaluation.corpus import read_index

USER = "ann"
DELIVERIES = 20
ENVIRONMENT = {**os.environ, "HAMWISE_IMAP_PASSWORD": PASSWORD}


def corpus_files(index):
    files = {"ham": [], "spam": []}
    for label, name in read_index(index):
        files[label].append(index.parent / name)
    return files["ham"], files["spam"]


def put(server, data, path):
    draft = path.parent.parent / "tmp" / path.name
    draft.write_bytes(data)
    os.chown(draft, server.uid, server.gid)
    draft.rename(path)


def fill(server, hams, spams):
    with server.client(USER) as client:
        for folder, directory, files in ("INBOX", "cur", hams), ("Junk", ".Junk/cur", spams):
            client.select_folder(folder)
            for number, file in enumerate(files):
                put(server, file.read_bytes(), server.maildir(USER) / directory / f"{number}:2,S")
            # A server has long since indexed the mail that it holds.
            download(client, folder)


def download(client, folder):
    client.select_folder(folder, readonly=True)
    uids = client.search()
    for start in range(0, len(uids), 500):
        client.fetch(uids[start : start + 500], ["RFC822.SIZE", "BODY.PEEK[]"])


def timed(command):
    """Seconds by the clock, and of the processor."""
    started = time.perf_counter()
    process = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime


def bodies_served(server):
    time.sleep(0.2)
    return sum(map(int, re.findall(r"body_count=(\d+)", (server.root / "log").read_text())))


def delays(server, command, spams):
    """From each spam's arrival in the inbox to its being gone from there."""
    inbox = server.maildir(USER)
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as process:
        try:
            time.sleep(3)
            for number, spam in enumerate(spams):
                name = f"fresh{time.time_ns()}"
                put(server, spam, inbox / "new" / name)
                started = time.perf_counter()
                assert b"moving" in (line := process.stdout.readline()), line
                while (inbox / "new" / name).exists() or (inbox / "cur" / f"{name}:2,").exists():
                    time.sleep(0.005)
                yield time.perf_counter() - started
                time.sleep(0.3 * (number % 5))
        finally:
            process.kill()


def measure(server, title, account, count, later_spams):
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "hamwise", "--store", store, "watch", *account]
        wall, cpu = timed([*command, "--once"])
        print(
            f"{title}, first run: {count / wall:,.0f} a second ({wall:.1f} s, {cpu:.1f} s of CPU)"
        )
        served = bodies_served(server)
        wall, cpu = sorted(timed([*command, "--once"]) for _ in range(5))[2]
        served = bodies_served(server) - served
        print(f"{title}, unchanged pass: {wall:.2f} s, {cpu:.2f} s of CPU, {served} downloads")
        with Filter(store) as spam_filter:
            spams = (file.read_bytes() for file in later_spams)
            caught = (spam for spam in spams if spam_filter.classify(spam).label == "spam")
            chosen = list(islice(caught, DELIVERIES))
        waits = list(delays(server, command, chosen))
        print(
            f"{title}, spam gone: median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s"
        )


def main(index, count=20_000):
    hams, spams = corpus_files(Path(index))
    hams = hams[: 2 * int(count) // 3]
    spams, later = spams[: int(count) - len(hams)], spams[int(count) - len(hams) :]
    count, later = len(hams) + len(spams), iter(later)
    with Dovecot(shutil.which("dovecot") or "/usr/sbin/dovecot") as server:
        fill(server, hams, spams)
        print(f"{len(hams):,} hams and {len(spams):,} spams")
        with server.client(USER) as client:
            started = time.perf_counter()
            download(client, "INBOX")
            download(client, "Junk")
            print(f"download alone: {count / (time.perf_counter() - started):,.0f} a second")
        address = f"imaps://{USER}@localhost:{server.tls_port}"
        measure(server, "IMAP", [address, "--ca-file", server.certificate], count, later)
        measure(server, "Maildir", [server.maildir(USER)], count, later)


if __name__ == "__main__":
    main(*sys.argv[1:])
