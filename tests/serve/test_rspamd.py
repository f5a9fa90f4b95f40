"""rspamd's protocol, with the real rspamc and OpenSMTPD."""

import json
import smtplib
import subprocess

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from daemon import Daemon, rspamd_request, trained
from hamwise import Filter
from hamwise.stamp import VERDICT_HEADERS, header_spellings, stamp
from made_up import mail
from mail_servers import DOMAIN, OPENSMTPD, OpenSmtpd, delivered
from servers import PATIENCE_SECONDS

SPAM, HAM = mail("spam", 900), mail("ham", 900)
SETTINGS = """
spam_cutoff = 0.6
[users."cautious@example.test"]
spam_cutoff = 1.0
[serve]
max_message_mb = 1
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(trained(tmp_path_factory.mktemp("store"), SETTINGS), "--rspamd", "0") as daemon:
        yield daemon


@pytest.fixture
def rspamc(needs, daemon):
    def run(*words, message):
        command = [needs("rspamc"), "-h", daemon.listeners["rspamd"], *words]
        return subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE_SECONDS)

    return run


def ask(daemon, message, *headers, **route):
    reply = daemon.exchange("rspamd", rspamd_request(message, *headers, **route))
    head, _, body = reply.partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def test_rspamc_shows_spam_as_spam_and_nothing_else(rspamc):
    for message, words, action, symbol in [
        (SPAM, [], "add header", "SPAM"),
        (HAM, [], "no action", "HAM"),
        (SPAM, ["--rcpt", "Cautious@example.test"], "no action", "UNSURE"),
    ]:
        shown = rspamc(*words, message=message).stdout.decode()
        assert f"Action: {action}" in shown and f"Symbol: HAMWISE_{symbol} " in shown
        score = float(shown.partition("Score: ")[2].split()[0])
        assert ("Spam: true" in shown) == (score >= 5) == (symbol == "SPAM")


def test_rspamc_teaches_only_with_a_token_and_only_its_holder(rspamc, daemon, hamwise, tmp_path):
    (tmp_path / "password").write_text(daemon.token)
    issued = hamwise("--store", daemon.store, "token", "issue", "--user", "ann").stdout.strip()
    message = mail("spam", 901)
    with Filter(daemon.store) as library:
        for words, user, label in [
            (["learn_spam"], "", None),
            (["-P", "wrong", "learn_spam"], "", None),
            (["-P", issued, "-d", "bob", "learn_spam"], "bob", None),
            (["-P", issued, "learn_spam"], "ann", "spam"),
            (["-P", tmp_path / "password", "-d", "ann", "learn_ham"], "ann", "ham"),
            (["-P", daemon.token, "-d", "ann", "learn_ham"], "ann", "ham"),
        ]:
            done = rspamc(*words, message=message)
            assert (done.returncode == 0) == bool(label), done
            assert library.store.history.label_of(message, user=user) == label
    assert b"learned already" in done.stdout


def test_it_answers_a_ping_and_refuses_web_pages(daemon):
    assert daemon.exchange("rspamd", b"GET /ping HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\npong\r\n")
    assert ask(daemon, SPAM, "Origin: https://site.example")[0] == 403


def test_compressed_and_streamed_messages_get_the_same_reply(daemon):
    for message in SPAM, SPAM + b"\n" * 300_000:
        plain = ask(daemon, message)
        assert ask(daemon, zstandard.compress(message), "Compression: zstd") == plain
        head = b"POST /checkv2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
        reply = daemon.exchange("rspamd", head + b"%x\r\n%b\r\n0\r\n\r\n" % (len(message), message))
        assert json.loads(reply.partition(b"\r\n\r\n")[2]) == plain[1]


@pytest.mark.parametrize(
    "body, header",
    [
        (zstandard.compress(SPAM + b"\n" * 2**21), "Content-Encoding: zstd"),
        (zstandard.compress(SPAM)[:-9], "Compression: zstd"),
        (SPAM, "Compression: zstd"),
        (SPAM, "Content-Encoding: gzip"),
        (b"", "Pass: all"),
    ],
    ids=["too large", "cut short", "not compressed", "unknown compression", "empty"],
)
def test_what_cannot_be_read_passes_unscored_and_teaches_nothing(daemon, body, header):
    status, reply = ask(daemon, body, header)
    assert (status, reply["action"], reply["is_skipped"]) == (200, "no action", True)
    assert "X-Spam-Flag" in reply["milter"]["remove_headers"]
    password = f"Password: {daemon.token}"
    assert ask(daemon, body, header, password, route="/learnspam")[0] in (400, 413)


def test_mail_from_a_sender_who_logged_in_is_left_alone(daemon):
    _, reply = ask(daemon, SPAM, "User: ann")
    assert reply["action"] == "no action"
    assert reply["milter"] == {"add_headers": {}, "remove_headers": {}}


def test_a_flood_of_forged_headers_is_deferred(daemon):
    assert ask(daemon, b"X-Spam: no\n" * 1001 + SPAM)[1]["action"] == "soft reject"


NAMES = ["X-Spam", "x-spam-FLAG ", "X-Spam-Flags", "X-HAMWISE\t", "Subject", "X-Spam-Status"]


@given(st.lists(st.sampled_from(NAMES)), st.sampled_from(["\n", "\r\n"]))
def test_removing_the_spellings_that_are_listed_removes_every_verdict(names, end):
    body = f"{end}X-Spam: in the body{end}"
    raw = ("".join(f"{name}: x{end}" for name in names) + body).encode()
    listed = header_spellings(raw, VERDICT_HEADERS, 1000)
    kept = "".join(f"{name}: x{end}" for name in names if name not in listed) + body
    assert kept.encode() == stamp(raw, [])


def test_opensmtpd_files_spam_rejects_it_when_told_and_defers_when_hamwise_is_down(store, needs):
    forged = b"x-spam: yes\nX-Spam-Flag : YES\nX-HAMWISE: spam\n"
    large = HAM + (b"a" * 70 + b"\n") * 16_000
    with (
        Daemon(trained(store, SETTINGS), "--rspamd", "0") as daemon,
        OpenSmtpd(needs(OPENSMTPD), daemon.listeners["rspamd"]) as smtpd,
    ):
        smtpd.send([b"X-Hamwise: ham\n" + SPAM, forged + HAM, large], "ann")
        inbox, [junk] = delivered(smtpd.maildir, 3)
        good, unscored = sorted(inbox, key=len)
        assert good.endswith(HAM) and junk.endswith(SPAM) and unscored.endswith(large)
        assert good.lower().count(b"x-hamwise") == junk.lower().count(b"x-hamwise") == 1
        assert b"X-Hamwise: ham;" in good and b"x-spam" not in good.lower()
        assert b"X-Hamwise: spam;" in junk and b"X-Spam-Flag: YES" in junk

        daemon.reload(f"{SETTINGS}reject_cutoff = 0.6")
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*judged to be spam"):
            smtpd.send([SPAM], "ann")
        smtpd.send([SPAM], "ann", f"cautious@{DOMAIN}")
        lines = daemon.logged(5)
        assert [line["action"] for line in lines] == ["tag", "accept", "accept", "reject", "accept"]
        assert lines[0]["user"] == f"ann@{DOMAIN}" and lines[0]["queue"].encode() in junk

        daemon.process.terminate()
        daemon.process.wait()
        with pytest.raises(smtplib.SMTPDataError, match="421"):
            smtpd.send([HAM], "ann")
