"""The daemon as a process: workers, signals, limits and failures."""

import grp
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, suppress

import apsw
import pytest

from daemon import (
    MILTER_OFFER,
    Daemon,
    milter_message,
    milter_reply,
    packet,
    patched,
    spamd_request,
    trained,
)
from hamwise import Filter
from hamwise.client.quick_filter import QuickFilter
from made_up import lessons, mail
from servers import PATIENCE_SECONDS, eventually

SPAM = mail("spam", 900)
CHECK = spamd_request("CHECK", SPAM)
LISTENERS = "--milter", "0", "--spamd", "0", "--http", "0"


def is_cut(link):
    with suppress(ConnectionResetError):
        return link.recv(1) == b""
    return True


def with_limits(**limits):
    return patched(f"from hamwise.serve import connections; vars(connections).update({limits})")


def judged(daemon, protocol):
    series = f'messages_total{{protocol="{protocol}",verdict="'
    return {
        name.removeprefix(series).rstrip('"}'): count
        for name, count in daemon.metrics().items()
        if name.startswith(series) and count
    }


def resident_mb(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def is_refusing(daemon):
    try:
        daemon.connect("spamd").close()
    except ConnectionError:
        return True
    return False


def test_two_workers_agree_with_the_library_and_one_is_replaced_when_killed(store, monkeypatch):
    monkeypatch.setattr("hamwise.client.quick_filter._PATIENCE_SECONDS", PATIENCE_SECONDS)
    messages = [message for message, _ in lessons(100, start=900)]

    def score(message):
        with QuickFilter() as quick:
            return quick.classify(message).log_odds

    with Daemon(trained(store), *LISTENERS, "--workers", "2") as daemon, Filter() as library:
        library.learn(SPAM, "ham")
        with ThreadPoolExecutor(20) as clients:
            expected = [verdict.log_odds for verdict in library.classify_many(messages)]
            assert list(clients.map(score, messages)) == expected
        before = daemon.workers()
        os.kill(min(before), signal.SIGKILL)
        eventually(lambda: "ended with signal 9" in daemon.log)
        assert b"EX_OK" in daemon.exchange("spamd", CHECK)
        eventually(lambda: daemon.metrics()["workers"] == 2)
        metrics = daemon.metrics()
        assert len(daemon.workers() - before) == metrics["worker_restarts_total"] == 1
    judged = sum(count for name, count in metrics.items() if name.startswith("messages_total"))
    assert judged == metrics["verdict_seconds_count"] == 201


def test_sigterm_finishes_work_in_hand_and_does_not_wait_for_idlers(store):
    with Daemon(trained(store), *LISTENERS) as daemon, ExitStack() as stack:
        spamd, milter, http, idler = (
            stack.enter_context(daemon.connect(protocol))
            for protocol in ("spamd", "milter", "http", "milter")
        )
        stream = milter.makefile("rb")
        milter.sendall(MILTER_OFFER + milter_message(SPAM).removesuffix(packet(b"E")))
        milter_reply(stream)
        spamd.sendall(CHECK[:-10])
        http.sendall(b"POST /v1/classify HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(SPAM))
        eventually(lambda: daemon.metrics()['connections{protocol="milter"}'] == 2)
        daemon.process.terminate()
        eventually(lambda: is_refusing(daemon))
        assert is_cut(idler)
        spamd.sendall(CHECK[-10:])
        milter.sendall(packet(b"E"))
        http.sendall(SPAM)
        assert b"Spam: True" in spamd.makefile("rb").read()
        assert milter_reply(stream)[-1] == (b"a", b"")
        assert b'"label":"spam"' in http.makefile("rb").read()
        assert daemon.process.wait(PATIENCE_SECONDS) == 0
    assert not (store / "daemon.sock").exists()


@pytest.mark.parametrize("is_abstract", [False, True])
def test_systemd_is_told_once_clients_can_connect(store, tmp_path, is_abstract):
    name = str(tmp_path / "notify")[-100:] if is_abstract else "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, chdir(tmp_path):
        systemd.bind("\0" * is_abstract + name)
        environment = os.environ | {"NOTIFY_SOCKET": "@" * is_abstract + name}
        with Daemon(trained(store), *LISTENERS, env=environment):
            assert systemd.recv(100, socket.MSG_DONTWAIT) == b"READY=1"


def test_workers_do_not_outlive_a_killed_supervisor(store):
    with Daemon(store, "--spamd", "0") as daemon:
        daemon.process.kill()
        assert eventually(lambda: is_refusing(daemon))


@pytest.mark.parametrize("is_restored", [False, True])
def test_it_stops_rather_than_learn_into_a_ledger_that_is_gone(store, tmp_path, is_restored):
    backup = trained(tmp_path / "backup")
    with Daemon(shutil.copytree(backup, store), "--spamd", "0") as daemon:
        store.rename(tmp_path / "aside")
        if is_restored:
            backup.rename(store)
        assert daemon.process.wait(PATIENCE_SECONDS) == 1
        assert "removed or replaced" in daemon.log
        assert is_refusing(daemon)


def test_surplus_connections_are_cut_and_hold_up_nobody(store):
    trained(store, "[serve]\nmax_connections = 5\nidle_seconds = 999")
    with Daemon(store, *LISTENERS) as daemon, ExitStack() as stack:
        for protocol in ["spamd", "http"] * 8:
            stack.enter_context(daemon.connect(protocol))
        assert b"Spam: True" in daemon.exchange("spamd", CHECK)
        assert daemon.metrics()['connections_dropped_total{reason="connections"}'] >= 6


def test_a_client_that_falls_silent_is_cut(store):
    with Daemon(trained(store, "[serve]\nidle_seconds = 1"), *LISTENERS) as daemon:
        with daemon.connect("spamd") as spamd, daemon.connect("http") as http:
            with suppress(ConnectionError):
                spamd.sendall(CHECK[:-10])
                http.sendall(b"POST /v1/classify HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf")
            assert is_cut(spamd) and is_cut(http)
        eventually(lambda: daemon.log.count("connections cut (idle)") == 2)


def test_past_the_memory_limit_the_greediest_connection_is_cut(store):
    command = with_limits(MOST_HELD_BYTES=1_000_000)
    with (
        Daemon(trained(store), *LISTENERS, command=command) as daemon,
        daemon.connect("spamd") as modest,
        daemon.connect("spamd") as greedy,
    ):
        modest.sendall(CHECK[:-10])
        with suppress(ConnectionError):
            greedy.sendall(b"CHECK SPAMC/1.5\r\n\r\n" + bytes(2_000_000))
        assert is_cut(greedy)
        modest.sendall(CHECK[-10:])
        assert b"Spam: True" in modest.makefile("rb").read()
        assert judged(daemon, "spamd") == {"spam": 1, "unscored": 1}


def test_large_messages_that_would_not_fit_together_take_turns_and_all_get_a_verdict(store):
    large = SPAM + b"\n" * 1_000_000
    requests = [
        ("milter", MILTER_OFFER + milter_message(large)),
        ("spamd", spamd_request("CHECK", large)),
        (
            "http",
            b"POST /v1/classify HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(large), large),
        ),
    ]
    command = with_limits(CROWDED_BYTES=1_000_000, MOST_HELD_BYTES=15_000_000, TURN_SECONDS=999)
    with Daemon(trained(store), *LISTENERS, command=command) as daemon:
        with ThreadPoolExecutor(24) as clients:
            list(clients.map(lambda request: daemon.exchange(*request), requests * 8))
        assert [judged(daemon, protocol) for protocol, _ in requests] == [{"spam": 8}] * 3


def test_silent_clients_get_no_turn_and_lose_nothing(store):
    large = SPAM + b"\n" * 150_000
    post = b"POST /v1/classify HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(large), large)
    command = with_limits(CROWDED_BYTES=1_000_000, TURN_SECONDS=999)
    trained(store, "[serve]\nidle_seconds = 999")
    with Daemon(store, *LISTENERS, command=command) as daemon, ExitStack() as stack:
        stalled = [stack.enter_context(daemon.connect("http")) for _ in range(11)]
        for link in stalled:
            link.sendall(post[:-10])
        request = spamd_request("CHECK", SPAM + b"\n" * 1_000_000)
        assert b"Spam: True" in daemon.exchange("spamd", request)
        for link in stalled:
            link.sendall(post[-10:])
        assert all(b'"label":"spam"' in link.makefile("rb").read() for link in stalled)


def test_a_client_that_stalls_in_its_turn_is_passed_over_and_loses_nothing(store):
    large = spamd_request("CHECK", SPAM + b"\n" * 2_000_000)
    command = with_limits(CROWDED_BYTES=1, TURN_SECONDS=0.1, SILENT_SECONDS=999)
    with (
        Daemon(
            trained(store, "[serve]\nidle_seconds = 999"), *LISTENERS, command=command
        ) as daemon,
        daemon.connect("spamd") as stalled,
    ):
        stalled.sendall(large[:-10])
        for request in CHECK, large:
            assert b"Spam: True" in daemon.exchange("spamd", request)
        stalled.sendall(large[-10:])
        assert b"Spam: True" in stalled.makefile("rb").read()


def test_a_message_is_counted_as_unscored_if_its_connection_ends_but_not_if_it_is_withdrawn(store):
    begun = MILTER_OFFER + milter_message(SPAM).removesuffix(packet(b"E"))
    with Daemon(trained(store), *LISTENERS) as daemon:
        for ending in b"", packet(b"A"), packet(b"Q"), packet(b"E"):
            daemon.exchange("milter", begun + ending)
        assert judged(daemon, "milter") == {"spam": 1, "unscored": 1}


def test_requests_are_read_no_faster_than_their_replies_and_all_are_answered(store):
    ask = b"GET /healthz HTTP/1.1\r\n\r\n"
    with Daemon(trained(store), *LISTENERS) as daemon:
        [worker] = daemon.workers()
        replies = daemon.exchange("http", ask * 1000 + b"GET /healthz HTTP/1.0\r\n\r\n")
        assert replies.count(b"200 OK") == 1001
        before = resident_mb(worker)
        with daemon.connect("http") as deaf:
            deaf.settimeout(1)
            with pytest.raises(TimeoutError):
                for _ in range(200):
                    deaf.sendall(ask * 10_000)
            assert resident_mb(worker) < before + 20
        eventually(lambda: daemon.metrics()['connections{protocol="http"}'] == 1)
        assert daemon.metrics()["failures_total"] == 0


def test_classifying_goes_on_while_lessons_wait_for_the_store(store):
    tell = spamd_request("TELL", SPAM, "Message-class: spam", "Set: local")
    with Daemon(trained(store), *LISTENERS, "--allow-tell") as daemon, ExitStack() as stack:
        other_writer = apsw.Connection(str(store / "ledger.sqlite3"))
        stack.callback(other_writer.close)
        other_writer.execute("BEGIN IMMEDIATE")
        teachers = [stack.enter_context(daemon.connect("spamd")) for _ in range(10)]
        for teacher in teachers:
            teacher.sendall(tell)
        for request in CHECK, spamd_request("CHECK", SPAM + b"\n" * 300_000):
            assert b"Spam: True" in daemon.exchange("spamd", request)
        other_writer.execute("ROLLBACK")
        replies = [teacher.makefile("rb").read() for teacher in teachers]
    assert sorted(b"DidSet" in reply for reply in replies) == [False] * 9 + [True]


FAULT = """
from hamwise.filter import classifying
def read(message, real=classifying.read):
    if isinstance(message, bytes) and b"xylophone" in message:
        raise ValueError(message)
    return real(message)
classifying.read = read
"""


def test_a_failure_lets_mail_through_without_forgeries_and_logs_none_of_it(store):
    poison = mail("spam", 1, "xylophone")
    forged = b"X-Spam-Flag: YES\n" + poison
    post = b"POST /v1/classify HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(poison), poison)
    with Daemon(trained(store), *LISTENERS, command=patched(FAULT)) as daemon:
        with ThreadPoolExecutor(10) as clients:
            requests = [spamd_request("PROCESS", forged), CHECK] * 20
            replies = list(clients.map(lambda one: daemon.exchange("spamd", one), requests))
        assert all(reply.endswith(b"False ; 0.0 / 5.0\r\n\r\n" + poison) for reply in replies[::2])
        assert all(b"Spam: True" in reply for reply in replies[1::2])
        edits = daemon.exchange("milter", MILTER_OFFER + milter_message(forged))
        assert edits.endswith(packet(b"m", b"\0\0\0\1X-Spam-Flag\0\0") + packet(b"a"))
        assert daemon.exchange("http", post).startswith(b"HTTP/1.1 500")
        assert daemon.metrics()["failures_total"] == 22
        eventually(lambda: "QUEUE1 went through unscored: ValueError at " in daemon.log)
        assert "xylophone" not in daemon.log


def test_a_socket_can_be_kept_to_a_group_and_is_not_taken_from_its_daemon(store, tmp_path, hamwise):
    store.mkdir()
    group = grp.getgrgid(os.getegid()).gr_name
    (store / "settings.toml").write_text(f'[serve]\nsocket_group = "{group}"')
    with Daemon(store, "--spamd", tmp_path / "s") as daemon:
        assert (tmp_path / "s").stat().st_mode & 0o777 == 0o660
        assert "in use" in hamwise("serve", "--spamd", tmp_path / "s", status=1).stderr
        assert b"PONG" in daemon.exchange("spamd", b"PING SPAMC/1.5\r\n")


def test_what_stops_it_starting_is_named(hamwise, tmp_path):
    (tmp_path / "precious").write_text("keep")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, says in [
            (["--spamd", taken.getsockname()[1]], "stop the program that listens there"),
            (["--milter", "inet:127.0.0.1:7830"], "not an address"),
            (["--http", tmp_path / "precious"], "not a socket"),
            (["--http", tmp_path / "missing" / "socket"], "create its folder"),
            (["--reject-cutoff", "0.51"], "under the spam cut-off"),
        ]:
            assert says in hamwise("serve", *options, status=1).stderr
    assert (tmp_path / "precious").read_text() == "keep"


@pytest.mark.parametrize("line", ["workers = 0", "max_message_mb = 101", "reject_cutoff = 5"])
def test_a_bad_setting_is_named(store, line):
    store.mkdir()
    (store / "settings.toml").write_text(f"[serve]\n{line}")
    with pytest.raises(ValueError, match=f"serve.{line.split()[0]} is"):
        Filter()
