"""The log, reloading, frozen workers, readiness, and one verdict through every protocol."""

import json
import os
import re
import signal
import subprocess

import pytest

from daemon import (
    MILTER_OFFER,
    Daemon,
    milter_message,
    milter_reply,
    packet,
    patched,
    rspamd_request,
    spamd_request,
    trained,
)
from hamwise import Filter
from hamwise.client.quick_filter import QuickFilter
from made_up import mail
from servers import eventually

SPAM, HAM = mail("spam", 900), mail("ham", 900)
GTUBE = HAM.partition(b"\n\n")[0] + (
    b"\n\nXJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"
)
CHECK = spamd_request("CHECK", SPAM)
LISTENERS = "--milter", "0", "--spamd", "0", "--rspamd", "0", "--http", "0"
ANN, BOB = b"ann@example.org", b"bob@example.org"


def by_milter(daemon, message, *recipients):
    return daemon.exchange("milter", MILTER_OFFER + milter_message(message, recipients))


def by_rspamd(daemon, message, *recipients):
    request = rspamd_request(message, *(f"Rcpt: {one.decode()}" for one in recipients))
    return daemon.exchange("rspamd", request)


def test_every_protocol_gives_one_verdict_with_the_users_cutoffs(store, needs, hamwise):
    trained(store, '[users."ann@example.org"]\nspam_cutoff = 1.0')
    with Daemon(store, *LISTENERS) as daemon, daemon.http_client(daemon.token) as http:
        spamc = [needs("spamc"), "-d", "127.0.0.1", "-p", str(daemon.port("spamd")), "-u"]
        rspamc = [needs("rspamc"), "-h", daemon.listeners["rspamd"], "--json", "--rcpt"]
        for message, user, label in [
            (SPAM, BOB, "spam"),
            (SPAM, b"Ann+shop@example.org", "unsure"),
            (HAM, ANN, "ham"),
            (GTUBE, ANN, "spam"),
        ]:
            name = user.decode()
            scanned = json.loads(subprocess.check_output([*rspamc, name], input=message))
            stamped = [
                by_milter(daemon, message, user).decode("latin-1"),
                subprocess.check_output([*spamc, name], input=message).decode(),
                hamwise("filter", "--user", name, stdin=message).stdout,
            ]
            told = http.post("v1/classify", params={"user": name}, content=message).json()
            verdict = f"{label}; probability={told['probability']:.6f}"
            assert told["label"] == label
            assert scanned["milter"]["add_headers"]["X-Hamwise"] == verdict
            assert all(verdict in text and f"={scanned['score']:.1f} " in text for text in stamped)
        protocols = {line["protocol"] for line in daemon.logged(20)}
        assert protocols == {"milter", "spamd", "rspamd", "http", "private"}
        assert hamwise("doctor").stdout.count("classified a test message") == 4


@pytest.mark.parametrize("send", [by_milter, by_rspamd])
def test_what_ann_rescued_is_not_rejected_because_it_also_went_to_bob(store, send):
    with Daemon(trained(store), *LISTENERS, "--reject-cutoff", "0.98") as daemon:
        send(daemon, SPAM, BOB, ANN)
        with Filter() as library:
            library.learn(SPAM, "ham", user=ANN.decode())
        crowd = [b"%d@example.org" % number for number in range(300)]
        for recipients in [BOB], [BOB, ANN], [b"ANN+x@example.org", BOB], [*crowd, ANN], [ANN]:
            send(daemon, SPAM, *recipients)
        actions = [line["action"] for line in daemon.logged(6)]
        assert actions == ["reject", "tag", "accept", "accept", "tag", "accept"]
        assert daemon.metrics()["rejected_total"] == 1


@pytest.mark.parametrize("send", [by_milter, by_rspamd])
def test_what_ann_rescued_is_not_rejected_when_it_goes_to_her_alias(store, send):
    alias = b"sales@example.org"
    with Daemon(trained(store), *LISTENERS, "--reject-cutoff", "0.98") as daemon:
        with Filter() as library:
            library.learn(SPAM, "spam", user=BOB.decode())
            library.learn(SPAM, "ham", user="ann")
            assert b"spam; probability=" in send(daemon, SPAM, alias)
            send(daemon, SPAM, alias, BOB)
            send(daemon, mail("spam", 901), alias)
            library.learn(SPAM, "spam", user="ann")
            send(daemon, SPAM, alias)
        assert [line["action"] for line in daemon.logged(4)] == ["tag", "tag", "reject", "reject"]


def test_lessons_under_a_login_name_spare_later_mail_to_that_address(store):
    with Daemon(trained(store), *LISTENERS, "--reject-cutoff", "0.98") as daemon:
        with Filter() as library:
            library.learn(SPAM, "ham", user="ann")
        for recipient in ANN, BOB, b"@example.org", b"+ @example.org":
            by_milter(daemon, mail("spam", 900, "again"), recipient)
        assert [line["action"] for line in daemon.logged(4)] == ["tag", *["reject"] * 3]


def test_mail_to_several_is_tagged_only_if_it_is_spam_to_each(store):
    trained(store, '[domains."lenient.example"]\nnever_spam = ["deals.example"]')
    with Daemon(store, "--rspamd", "0") as daemon:
        for other, action, label in [
            (ANN.decode(), "add header", "spam"),
            ("cat@lenient.example", "no action", "unsure"),
        ]:
            request = rspamd_request(SPAM, f"Rcpt: {BOB.decode()}", f"Rcpt: {other}")
            reply = json.loads(daemon.exchange("rspamd", request).partition(b"\r\n\r\n")[2])
            headers = reply["milter"]["add_headers"]
            assert reply["action"] == action and headers["X-Hamwise"].startswith(label)
            assert ("X-Spam-Flag" in headers) == (reply["score"] >= 5) == (label == "spam")


def test_each_message_gets_one_line_that_a_sender_cannot_shape(store):
    with Daemon(trained(store), *LISTENERS) as daemon:
        by_milter(daemon, SPAM, b'"x action=reject"@example.org')
        by_milter(daemon, HAM, b"x\nhamwise: \x1b[2J@example.org")
        daemon.exchange("milter", MILTER_OFFER + milter_message(HAM, login=b"ann"))
        daemon.exchange("rspamd", rspamd_request(HAM, "Queue-Id: 1 user=bob"))
        daemon.logged(4)
        lines = re.sub(r"=[01]\.\d{6}", "=P", daemon.log).partition("ready\n")[2]
    assert lines.replace("hamwise: ", "").splitlines() == [
        "milter: queue=QUEUE1 user=%22x%20action%3Dreject%22@example.org"
        " verdict=spam probability=P action=tag",
        "milter: queue=QUEUE1 user=- verdict=ham probability=P action=accept",
        "milter: queue=QUEUE1 user=- verdict=outgoing probability=- action=accept",
        "rspamd: queue=- user=- verdict=ham probability=P action=accept",
    ]


def test_a_log_that_nobody_reads_holds_up_no_mail(store, tmp_path):
    small = "from hamwise.serve import log; log._PIPE_BYTES = 4096"
    command = [*patched(small), "serve", "--workers", "1", "--http", tmp_path / "http"]
    request = rspamd_request(b"hello", route=f"/v1/classify?user={'%C3%A9' * 320}")
    trained(store)
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            next(line for line in process.stderr if b"ready" in line)
            daemon = Daemon(store)
            daemon.listeners = {"http": str(tmp_path / "http")}
            request = request.replace(
                b"\r\n", f"\r\nAuthorization: Bearer {daemon.token}\r\n".encode(), 1
            )
            assert all(b'"label"' in daemon.exchange("http", request) for _ in range(200))
            lost = daemon.metrics()["log_lines_lost_total"]
        finally:
            process.terminate()
        assert lost > 0 and process.stderr.read().count(b"queue=") == 200 - lost


def test_a_reload_reaches_a_message_under_way_and_a_bad_file_changes_nothing(store):
    with (
        Daemon(trained(store), *LISTENERS, "--workers", "2") as daemon,
        daemon.connect("milter") as milter,
        milter.makefile("rb") as replies,
    ):
        workers = daemon.workers()
        milter.sendall(MILTER_OFFER + milter_message(SPAM).removesuffix(packet(b"E")))
        milter_reply(replies)
        daemon.reload(
            '[users."me@home.example"]\nspam_cutoff = 1.0\n'
            '[serve]\nmilter = "1"\nsocket_group = "x"'
        )
        assert "socket_group has changed" in daemon.log and "milter has changed" not in daemon.log
        with QuickFilter() as quick:
            assert eventually(lambda: quick.daemon().matches)
        milter.sendall(packet(b"E"))
        assert b"unsure;" in milter_reply(replies)[-2][1]

        for bad, says in (
            ("spam_cutof = 1", "did you mean"),
            ("[serve]\nreject_cutoff=0.6", "under"),
        ):
            assert re.search(f"old ones stay in force: .*{says}", daemon.reload(bad))
        milter.sendall(milter_message(SPAM))
        assert b"unsure;" in milter_reply(replies)[-2][1]
        assert daemon.workers() == workers

        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        assert b"unsure;" in by_milter(daemon, SPAM, b"me@home.example")
        metrics = daemon.metrics()
        assert [metrics[f'reloads_total{{outcome="{one}"}}'] for one in ("done", "refused")] == [
            1,
            2,
        ]


def test_a_frozen_worker_is_replaced_and_mail_that_waited_is_judged(store):
    with Daemon(trained(store, "[serve]\nfrozen_seconds = 2"), *LISTENERS) as daemon:
        [worker] = daemon.workers()
        os.kill(worker, signal.SIGSTOP)
        assert b"Spam: True" in daemon.exchange("spamd", CHECK)
        assert worker not in daemon.workers()
        assert daemon.metrics()["workers_frozen_total"] >= 1
        eventually(lambda: f"worker {worker} has not responded" in daemon.log)


def test_readiness_and_the_metrics_show_the_store_and_a_full_disk(store):
    with Daemon(trained(store), *LISTENERS) as daemon, daemon.http_client() as http:
        assert http.get("readyz").status_code == 200
        for snapshot in store.glob("*.snapshot"):
            os.utime(snapshot, (0, snapshot.stat().st_mtime - 5000))
        # A sparse file: the copy of it that a refit would write fits on no disk.
        with (store / "large.snapshot").open("wb") as large:
            large.truncate(2**42)
        os.utime(store / "large.snapshot", (0, 0))
        eventually(lambda: http.get("readyz").status_code == 503)
        assert "too little room" in http.get("readyz").json()["problems"][0]
        metrics = daemon.metrics()
        assert [metrics[name] for name in ("ready", "disk_full", "database_up")] == [0, 1, 1]
        assert metrics["store_bytes"] > 2**42 and 5000 <= metrics["model_age_seconds"] < 6000
        assert b"Spam: True" in daemon.exchange("spamd", CHECK)
        (store / "large.snapshot").unlink()


def test_beside_another_filter_only_our_own_header_is_written_or_removed(store, hamwise):
    theirs = b"X-Spam-Flag: NO\nX-Spam-Level: *\n" + SPAM
    message = b"X-Hamwise: ham\n" + theirs
    with Daemon(trained(store), *LISTENERS, "--beside") as daemon:
        processed = daemon.exchange("spamd", spamd_request("PROCESS", message))
        filtered = hamwise("filter", "--beside", stdin=message).stdout.encode()
        for stamped in processed.partition(b"\r\n\r\n")[2], filtered:
            assert re.fullmatch(rb"X-Hamwise: spam.*\n" + re.escape(theirs), stamped)
        for reply in by_milter(daemon, message, ANN), by_rspamd(daemon, message, ANN):
            assert (
                len(re.findall(rb"X-Hamwise(?!-Category)", reply)) == 2 and b"X-Spam" not in reply
            )
        assert b'"no action"' in reply


def test_deliveries_that_come_together_with_no_daemon_take_turns(store, tmp_path):
    noting = f"""
from hamwise import parallel
from hamwise.client import quick_filter
parallel.cores = lambda: 1
def perform(*given, real=quick_filter.QuickFilter._perform_here):
    with open({str(tmp_path / "turns")!r}, "ab", 0) as turns:
        turns.write(b"(")
        done = real(*given)
        turns.write(b")")
    return done
quick_filter.QuickFilter._perform_here = perform
"""
    trained(store)
    (tmp_path / "spam").write_bytes(SPAM)
    deliveries = []
    for _ in range(4):
        with (tmp_path / "spam").open() as spam:
            command = [*patched(noting), "filter"]
            deliveries.append(subprocess.Popen(command, stdin=spam, stdout=subprocess.PIPE))
    assert all(one.communicate()[0].startswith(b"X-Hamwise: spam") for one in deliveries)
    assert (tmp_path / "turns").read_text() == "()" * 4
