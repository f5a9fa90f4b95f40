import grp
import os
import re
import subprocess
import zlib
from contextlib import ExitStack

import pytest

from daemon import Daemon, spamd_request, trained
from hamwise import Filter
from made_up import mail
from servers import PATIENCE_SECONDS

SPAM, HAM = mail("spam", 900), mail("ham", 900)
FORGED = b"X-Spam-Flag: YES\nx-hamwise: forged\nX-Spam-Level: ******\n"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    store = trained(tmp_path_factory.mktemp("spamd"), "[serve]\nmax_message_mb = 1")
    with Daemon(store, "--spamd", "0", "--allow-tell") as running:
        yield running


@pytest.fixture
def spamc(daemon, needs):
    def run(*options, message=b"", to=daemon, strict=True):
        address = to.listeners["spamd"]
        where = (
            ["-U", address] if "/" in address else ["-d", "127.0.0.1", "-p", str(to.port("spamd"))]
        )
        command = [needs("spamc"), "-F", "/dev/null", *["-x"] * strict, *where, *options]
        done = subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE_SECONDS)
        return done.returncode, done.stdout

    return run


def test_check_puts_spam_over_five_points_and_ham_under(spamc):
    for message, is_spam in (SPAM, True), (HAM, False):
        status, said = spamc("-c", message=message)
        points, required = map(float, said.split(b"/"))
        assert (status, points >= 5, required) == (is_spam, is_spam, 5)


@pytest.mark.parametrize("options", [(), ("--headers",)])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_verdict_headers_replace_forged_ones_and_nothing_else_changes(spamc, options, line_end):
    original = HAM.replace(b"\n", line_end)
    status, stamped = spamc(*options, message=FORGED.replace(b"\n", line_end) + original)
    assert status == 0
    assert stamped.endswith(original)
    added = stamped.removesuffix(original)
    assert added.startswith(b"X-Hamwise: ham")
    assert not re.search(rb"forged|X-Spam-Flag|\*{5}", added)


@pytest.mark.parametrize(
    "message",
    [
        b"Subject: mixed line endings\n\r\nfirst\n\nsecond\n",
        b"Subject: the other way\r\n\nfirst\r\n\r\nsecond\r\n",
        b"\nno headers\n\nsecond\n",
        b"Subject: no body\n",
        b"Subject: headers over the limit\n" + b"To: me@home.example\n" * 60_000 + b"\nbody\n",
    ],
    ids=lambda message: repr(message[:30]),
)
def test_no_byte_is_lost_where_spamc_joins_our_headers_to_its_body(spamc, message):
    _, stamped = spamc("-s", "9000000", "--headers", message=message, strict=False)
    assert stamped.endswith(message)


def test_processed_spam_is_flagged(spamc):
    status, stamped = spamc("-E", message=SPAM)
    assert status == 1
    assert b"X-Spam-Flag: YES\n" in stamped
    assert b"X-Spam-Level: *****" in stamped


def test_reports_name_witnesses_and_never_words(spamc):
    symbols, report = spamc("-y", message=SPAM)[1], spamc("-R", message=SPAM)[1]
    assert re.fullmatch(rb"HAMWISE_SPAM(,HAMWISE_[A-Z_]+)+", symbols)
    assert re.fullmatch(rb"\S+/5.0\nspam; probability=\S+\n( *\S+ HAMWISE_[A-Z_]+\n)+", report)
    assert spamc("-r", message=SPAM)[1] == report.partition(b"\n")[2]
    assert spamc("-r", message=HAM) == (0, b"")


@pytest.mark.parametrize("headers", [(), ("User: ann",)])
def test_reports_that_are_asked_for_together_are_the_same_as_alone(daemon, headers):
    messages = [mail(label, 910 + number) for number in range(12) for label in ("ham", "spam")]
    requests = [spamd_request("REPORT", message, *headers) for message in messages]
    alone = [daemon.exchange("spamd", request) for request in requests]
    with ExitStack() as cleanup:
        links = [cleanup.enter_context(daemon.connect("spamd")) for _ in requests]
        for link, request in zip(links, requests, strict=True):
            link.sendall(request)
        assert [link.makefile("rb").read() for link in links] == alone
    assert len(set(alone)) > 2


def test_ping_and_skip(spamc, daemon):
    assert spamc("-K")[0] == 0
    assert daemon.exchange("spamd", b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_tell_under_the_login_name_teaches_the_owner(spamc, daemon):
    message = mail("spam", 901)
    with Filter(daemon.store) as spam_filter:
        assert b"successfully" in spamc("-L", "spam", message=message)[1]
        assert b"already" in spamc("-L", "spam", message=message)[1]
        assert spam_filter.store.history.label_of(message) == "spam"
        spamc("-C", "revoke", message=message)
        assert spam_filter.store.history.label_of(message) == "ham"
        assert b"successfully" in spamc("-L", "forget", message=message)[1]
        assert b"already" in spamc("-L", "forget", message=message)[1]
        assert spam_filter.store.history.label_of(message) is None
        # Left to the background, the refit would move the scores in the middle of a later test.
        spam_filter.settle()


def test_named_users_start_from_the_shared_model_and_their_own_lessons_count(spamc, store):
    newsletter = b"From: club@chess.example\nSubject: openings\n\nGambits galore\n"
    with Daemon(trained(store), "--spamd", "0", "--allow-tell") as daemon:

        def points(user, message):
            return float(spamc("-c", "-u", user, message=message, to=daemon)[1].split(b"/")[0])

        assert points("ann", SPAM) >= 5 > points("ann", HAM)
        before = points("ann", newsletter)
        spamc("-L", "ham", "-u", "ann", message=newsletter, to=daemon)
        assert points("ann", newsletter) < before
    with Filter(store) as spam_filter:
        assert spam_filter.store.history.label_of(newsletter, user="ann") == "ham"
        assert spam_filter.store.history.label_of(newsletter) is None


def test_tell_is_off_by_default_on_a_socket_that_any_account_can_open(spamc, store, tmp_path):
    with Daemon(store, "--spamd", tmp_path / "s") as plain:
        assert (tmp_path / "s").stat().st_mode & 0o777 == 0o666
        assert spamc("-K", to=plain)[0] == 0
        assert spamc("-L", "spam", message=SPAM, to=plain)[0] != 0
    assert not (tmp_path / "s").exists()
    with Filter(store) as spam_filter:
        assert spam_filter.store.history.status().spams == 0


@pytest.mark.parametrize(
    ("is_a_path", "setting", "is_trusted"),
    [
        (False, "", False),
        (True, "", False),
        (False, 'socket_group = "{group}"', False),
        (True, 'socket_group = "{group}"', True),
        (False, "allow_tell = true", True),
    ],
)
def test_only_trusted_clients_add_to_a_named_user_s_review_log(
    store, tmp_path, is_a_path, setting, is_trusted
):
    trained(store, "[serve]\n" + setting.format(group=grp.getgrgid(os.getegid()).gr_name))
    asked = [(verb, user) for verb in ("CHECK", "REPORT") for user in ("ann", "nobody")]
    with Filter(store) as library:
        library.learn(HAM, "ham", user="ann")
        library.store.review_log.turn_on()
        with Daemon(store, "--spamd", tmp_path / "s" if is_a_path else "0") as daemon:
            for number, (verb, user) in enumerate(asked, 900):
                request = spamd_request(verb, mail("spam", number), f"User: {user}")
                assert b"Spam: True" in daemon.exchange("spamd", request)
        logged = [len(library.store.review_log.verdicts(user)) for user in ("ann", "")]
    assert logged == [2 * is_trusted, 2]


def test_exim_gets_the_reply_it_matches_by_position_and_its_envelope_is_no_clue(daemon):
    envelope = (
        b"From a@b.example Sat Jan  2 07:00:00 2027\n"
        b"X-Envelope-From: <a@b.example>\nX-Envelope-To: me@home.example\n"
    )
    plain, wrapped = (
        daemon.exchange("spamd", spamd_request("REPORT", one, "User: nobody", version="1.2"))
        for one in (SPAM, envelope + SPAM)
    )
    assert re.match(rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \S+ / 5.0\r\n\r\nspam; ", wrapped)
    assert wrapped == plain


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_message_may_be_compressed_or_have_no_length(daemon, padding):
    message = SPAM + b"\n" * padding
    replies = {
        daemon.exchange("spamd", request)
        for request in (
            spamd_request("PROCESS", message),
            spamd_request("PROCESS", zlib.compress(message), "Compress: zlib"),
            b"PROCESS SPAMC/1.5\r\n\r\n" + message,
        )
    }
    assert len(replies) == 1
    assert replies.pop().endswith(message)


def test_mail_over_the_limit_passes_unscored(daemon, spamc):
    large = FORGED + SPAM + b"x" * 3_000_000
    bomb = spamd_request("REPORT", zlib.compress(large), "Compress: zlib")
    assert daemon.exchange("spamd", bomb).endswith(b"Spam: False ; 0.0 / 5.0\r\n\r\nunscored\n")
    assert spamc("-s", "9000000", "-c", message=large) == (0, b"0.0/5.0\n")
    stamped = spamc("-s", "9000000", "--headers", message=large)[1]
    assert stamped == large.removeprefix(FORGED)
    assert daemon.exchange("spamd", spamd_request("PROCESS", large)).startswith(b"SPAMD/1.0 65 ")


@pytest.mark.parametrize(
    "request_",
    [
        b"DANCE SPAMC/1.5\r\n\r\n",
        b"GET / HTTP/1.1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\nshort",
        b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nUser: a\x1bb\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nUser: j\xfcrgen\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nUser: a",
        b"CHECK SPAMC/1.5\r\nUser: " + b"a" * 9000,
        spamd_request("CHECK", b"not zlib", "Compress: zlib"),
        spamd_request("TELL", SPAM, "Set: local"),
        spamd_request("TELL", SPAM, "Message-class: spam", "Set: local", "Remove: local"),
    ],
    ids=lambda request_: repr(request_[:45]),
)
def test_a_bad_request_gets_one_line(daemon, request_):
    assert re.fullmatch(rb"SPAMD/1.0 76 [ -~]+\r\n", daemon.exchange("spamd", request_))
