"""Several hosts on one private PostgreSQL.

python -m benchmarks.hosts daemons INDEX    # three daemons learn through a crash of the server
python -m benchmarks.hosts new-host INDEX   # a new host starts on 1,000,000 lessons
"""

import argparse
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx

from hamwise.evaluation.corpus import Corpus

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from daemon import Daemon
from postgres_server import PASSWORD, Postgres, initdb_program, open_host
from servers import eventually

LESSONS_EACH = 1000
TEACHERS = ["", "ann", "bob"]
"""One for each daemon, so that a count of a user's lessons says which have reached a host."""
TAUGHT_EACH = 300
PAUSE_SECONDS = 0.1


def spread_over(index, count):
    corpus = Corpus(index)
    step = max(1, len(corpus) // count - 1)
    chosen = (sample for number, sample in enumerate(corpus) if number % step == 0)
    return list({sample.message.identity: sample for sample in chosen}.values())[:count]


def start_daemon(stack, url, replicas):
    environment = os.environ | {"HAMWISE_REPLICAS": str(replicas), "PGPASSWORD": PASSWORD}
    store = url.replace(f":{PASSWORD}", "")
    daemon = stack.enter_context(Daemon(store, "--http", "0", "--workers", "2", env=environment))
    [token] = replicas.glob("*/token")
    return stack.enter_context(daemon.http_client(token.read_text().strip(), "v1/"))


def ask(host, path, user, message=None):
    method = "GET" if message is None else "POST"
    response = host.request(method, path, params={"user": user}, content=message)
    return response.raise_for_status().json()


def lessons_on(host, user):
    status = ask(host, "status", user)
    return status["hams"] + status["spams"]


def teach(host, user, pairs, acknowledged):
    """Returns how long each lesson took, and how many attempts were refused."""
    durations, refused = [], 0
    for message, label in pairs:
        while True:
            time.sleep(PAUSE_SECONDS)
            started = time.monotonic()
            try:
                ask(host, f"learn/{label}", user, message)
                break
            except httpx.HTTPStatusError as error:
                assert error.response.status_code == 503, error.response.text
                refused += 1
        acknowledged.append(time.monotonic())
        durations.append(acknowledged[-1] - started)
    return durations, refused


def delays_on(host, user, before, acknowledged, probe):
    """From each acknowledgement to a verdict from this host that takes the lesson in."""
    delays, give_up = [], time.monotonic() + 600
    while len(delays) < TAUGHT_EACH:
        time.sleep(0.02)
        if len(acknowledged) == len(delays):
            assert time.monotonic() < give_up, "learning has stopped"
            continue
        arrived = lessons_on(host, user) - before
        ask(host, "classify", user, probe)
        now = time.monotonic()
        delays += [now - moment for moment in acknowledged[len(delays) : arrived]]
        assert now < give_up, "a lesson never arrived"
    return delays


def daemons(postgres, scratch, args):
    url = postgres.new_store()
    samples = spread_over(args.index, 2000)
    raw = [((args.index.parent / sample.name).read_bytes(), sample.label) for sample in samples]
    cases = [(user, message) for user in TEACHERS for message, _ in raw[1::2][-20:]]
    with open_host(url, scratch / "first") as first:
        trained = first.learn_many(raw[::2]).new
    acknowledged = {user: [] for user in TEACHERS}
    with ExitStack() as stack, ThreadPoolExecutor(9) as pool:
        hosts = [start_daemon(stack, url, scratch / name) for name in "abc"]
        teaching, watching = [], []
        for number, (own, user) in enumerate(zip(hosts, TEACHERS, strict=True)):
            pairs = raw[1::2][number::3][:TAUGHT_EACH]
            teaching.append(pool.submit(teach, own, user, pairs, acknowledged[user]))
            watched = user, 0 if user else trained, acknowledged[user], raw[-1][0]
            watching += [pool.submit(delays_on, host, *watched) for host in hosts if host != own]
        eventually(lambda: len(acknowledged[""]) >= TAUGHT_EACH / 2, 300)
        crashed = time.monotonic()
        postgres.stop()
        postgres.start()
        print(f"the server crashed midway and was back after {time.monotonic() - crashed:.2f} s")
        taught = [future.result() for future in teaching]
        print(f"attempts refused and repeated: {sum(refused for _, refused in taught)}")
        summarise("to learn", [duration for durations, _ in taught for duration in durations])
        summarise("until in force elsewhere", [d for future in watching for d in future.result()])

        with open_host(url, scratch / "new") as new:
            kept = (
                sum(1 for user in TEACHERS for _ in new.store.history.lessons(user=user)) - trained
            )
            expected = [new.classify(probe, user=user).log_odds for user, probe in cases]
        print(f"acknowledged: {sum(map(len, acknowledged.values()))}; in the database: {kept}")

        def scores_on(host):
            return [ask(host, "classify", *case)["log_odds"] for case in cases]

        eventually(lambda: all(scores_on(host) == expected for host in hosts), 120)
        print(f"all three give exactly a new host's scores for {len(cases)} messages and users")


def summarise(what, seconds):
    high = statistics.quantiles(seconds, n=100)[-1]
    print(
        f"{what}: median {statistics.median(seconds):.3f} s, 99th percentile {high:.3f} s, "
        f"longest {max(seconds):.3f} s, of {len(seconds)}"
    )


def new_host(postgres, scratch, args):
    url = postgres.new_store()
    samples = spread_over(args.index, LESSONS_EACH)
    with open_host(url, scratch / "first") as first:
        each = first.learn_many((sample.message, sample.label) for sample in samples).new
    # The same texts under other identities are quick to make, and no easier to copy or to fit.
    copies = f"generate_series(1, {args.users}) AS n"
    [(last,)] = postgres.sql(url, "SELECT last_seq FROM hamwise_head")
    postgres.sql(
        url,
        f"""
        INSERT INTO hamwise_lessons (version, seq, run, user_name, identity, label, inferred,
                time, origin, sent_at, copy_rank, effect, shared)
            SELECT version, seq + n * {last}, run, 'user' || (seq + n) % {args.users},
                md5(identity || n), label, inferred, time, origin, sent_at, copy_rank, effect, 1
            FROM {copies}, hamwise_lessons ORDER BY 2;
        INSERT INTO hamwise_readings (version, seq, packed)
            SELECT version, seq + n * {last}, packed FROM {copies}, hamwise_readings ORDER BY 2;
        INSERT INTO hamwise_users (version, user_name, last_seq, refit_id, refit_seq, refit_size)
            SELECT 1, user_name, max(seq), 'first', max(seq), count(*) FROM hamwise_lessons
            WHERE user_name != '' GROUP BY user_name;
        UPDATE hamwise_head SET (last_seq, refit_seq, refit_size) =
            (SELECT max(seq), max(seq), count(*) FROM hamwise_lessons)
        """,
    )
    postgres.sql(url, "CHECKPOINT")
    print(f"{each * args.users:,} lessons of {args.users:,} users")

    started, cpu = time.monotonic(), time.process_time()

    def report(what):
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(
            f"{what} after {time.monotonic() - started:.0f} s ({time.process_time() - cpu:.0f} s "
            f"of its own CPU); peak memory {memory:.0f} MB",
            flush=True,
        )

    with open_host(url, scratch / "new") as host:
        report("copied")
        size = sum(path.stat().st_size for path in host.store.folder.iterdir())
        print(f"folder: {size / 1e6:.0f} MB")
        if not args.copy_only:
            host.classify(samples[0].message, user="user1")
            report("first verdict")
            host.classify(samples[0].message, user="user2")
            report("a second user's first verdict")
        started = time.monotonic()
        host.admin.forget_many([samples[0].message], wait=False)
        print(f"erasing one lesson from the replica took {time.monotonic() - started:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=["daemons", "new-host"])
    parser.add_argument("index", type=Path, help="a corpus index: `spam PATH` or `ham PATH` lines")
    parser.add_argument("--users", type=int, default=1000, help="for new-host")
    parser.add_argument("--copy-only", action="store_true", help="for new-host: skip the fit")
    args = parser.parse_args()
    with Postgres(initdb_program()) as postgres, tempfile.TemporaryDirectory() as scratch:
        {"daemons": daemons, "new-host": new_host}[args.run](postgres, Path(scratch), args)


if __name__ == "__main__":
    main()
