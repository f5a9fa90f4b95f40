import struct
import subprocess

import pytest

from daemon import MILTER_OFFER, Daemon, milter_message, milter_reply, packet, trained
from hamwise import Filter
from made_up import mail
from servers import PATIENCE_SECONDS, eventually

SPAM, HAM = mail("spam", 900), mail("ham", 900)
NEWSLETTER = b"From: club@chess.example\nSubject: openings\n monthly\n\nGambits galore\n"
FORGED = b"X-Spam-Flag: YES\nx-spam-flag: NO\nX-Hamwise: ham\n"
DELETIONS = [
    (b"m", b"\0\0\0\2X-Spam-Flag\0\0"),
    (b"m", b"\0\0\0\1X-Spam-Flag\0\0"),
    (b"m", b"\0\0\0\1X-Hamwise\0\0"),
]
ACCEPT = (b"a", b"")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    store = trained(tmp_path_factory.mktemp("milter"), "[serve]\nmax_message_mb = 1")
    with Filter(store) as spam_filter:
        spam_filter.learn(NEWSLETTER, "ham", user="ann@home.example")
        spam_filter.learn(NEWSLETTER, "spam", user="bob@home.example")
        spam_filter.learn(NEWSLETTER, "spam", user="j\N{REPLACEMENT CHARACTER}rgen@home.example")
    with Daemon(store, "--milter", "0") as running:
        yield running


def deliver(daemon, *messages):
    """The reply to each, over one connection."""
    with daemon.connect("milter") as link, link.makefile("rb") as stream:
        replies = []
        for request in MILTER_OFFER, *messages:
            link.sendall(request)
            replies.append(milter_reply(stream))
        return replies[1:]


def added(reply):
    inserted = (data[4:].decode().split("\0") for command, data in reply if command == b"i")
    return {name: value for name, value, _ in inserted}


def test_spam_is_tagged_and_forged_headers_go_from_the_last_copy_down(daemon):
    spam, ham = deliver(daemon, milter_message(FORGED + SPAM), milter_message(HAM))
    assert spam[:3] == DELETIONS
    assert added(spam)["X-Spam-Flag"] == " YES"
    assert spam[-1] == ham[-1] == ACCEPT
    assert set(added(ham)) == {"X-Hamwise", "X-Spam-Status"}
    assert len(ham) == 3


@pytest.mark.parametrize(
    ("recipients", "user"),
    [
        ([b"Ann@Home.example"], "ann@home.example"),
        ([b"ann@home.example", b"bob@home.example"], ""),
        ([b"j\xfcrgen@home.example"], ""),
        ([b"a" * 400 + b"@home.example"], ""),
    ],
)
def test_the_verdict_is_the_library_s_for_the_one_recipient(daemon, recipients, user):
    [reply] = deliver(daemon, milter_message(NEWSLETTER, recipients))
    with Filter(daemon.store) as spam_filter:
        verdict = spam_filter.classify(NEWSLETTER, user=user)
    assert added(reply)["X-Hamwise"] == f" {verdict.label}; probability={verdict.probability:.6f}"


def test_the_client_s_address_counts_as_it_does_in_delivered_copies(store):
    def delivered(address, number):
        return (
            f"Received: from relay.example (unknown [{address}])\n\tby mx.home.example (Postfix)"
            f" with ESMTP id A{number}; Sat, 2 Jan 2027 07:00:00 +0000\nSubject: {number}\n\nhi\n"
        ).encode()

    clients = {"spam": "203.0.113.9", "ham": "198.51.100.7"}
    with Filter(store) as spam_filter:
        spam_filter.learn_many(
            (delivered(address, f"{label}{number}"), label)
            for number in range(30)
            for label, address in clients.items()
        )
    with Daemon(store, "--milter", "0") as daemon:
        said = {}
        for label, address in clients.items():
            session = packet(b"C", f"[{address}]\x004\0\x19{address}\0".encode())
            session += packet(b"H", b"relay.example\0")
            [reply] = deliver(daemon, session + milter_message(b"Subject: x\n\nhi\n"))
            said[label] = float(added(reply)["X-Hamwise"].partition("=")[2])
    assert said["spam"] > said["ham"]


def test_authenticated_mail_is_left_alone_but_not_the_next_message(daemon):
    outgoing, incoming = deliver(
        daemon, milter_message(FORGED + SPAM, login=b"me"), milter_message(SPAM)
    )
    assert outgoing == [ACCEPT]
    assert "X-Spam-Flag" in added(incoming)


@pytest.mark.parametrize(
    ("client", "mailer", "is_judged"),
    [
        (b"127.0.0.1", b"smtp", False),
        (b"192.168.1.9", b"smtp", False),
        (b"127.0.0.1", b"lmtp", True),
        (b"192.168.1.9", b"relay", True),
        (b"2.3.4.5", b"smtp", True),
    ],
)
def test_mail_from_our_own_network_to_elsewhere_is_left_alone(daemon, client, mailer, is_judged):
    session = packet(b"C", b"host\x004\0\x19%b\0" % client)
    session += packet(b"D", b"R{rcpt_mailer}\0%b\0" % mailer)
    [reply] = deliver(daemon, session + milter_message(SPAM))
    assert bool(added(reply)) == is_judged


def test_a_carriage_return_inside_a_header_starts_no_other(daemon):
    hidden, plain = (
        milter_message(b"X: a%bFrom: b@deals.example\n%b" % (gap, NEWSLETTER))
        for gap in (b"\r", b" ")
    )
    assert deliver(daemon, hidden) == deliver(daemon, plain)


def test_an_aborted_message_leaves_nothing_behind(daemon):
    aborted = milter_message(FORGED + SPAM).removesuffix(packet(b"E")) + packet(b"A") * 2
    assert deliver(daemon, aborted + milter_message(HAM)) == deliver(daemon, milter_message(HAM))


def test_mail_over_the_limit_passes_without_its_forged_headers(daemon):
    [reply] = deliver(daemon, milter_message(FORGED + SPAM + b"x" * 2_000_000))
    assert reply == [*DELETIONS, ACCEPT]
    eventually(
        lambda: "QUEUE1 went through unscored: the message is over the limit of 1 MB" in daemon.log
    )


def test_mail_with_too_many_forged_headers_to_remove_is_deferred(daemon):
    most, more = deliver(
        daemon, *(milter_message(b"X-Spam-Flag: NO\n" * copies + SPAM) for copies in (1000, 1001))
    )
    assert (sum(command == b"m" for command, _ in most), most[-1]) == (1000, ACCEPT)
    assert more[0][1].startswith(b"451 ")


def test_a_flood_of_packets_is_taken_in_turns_and_whole(daemon):
    flood = milter_message(SPAM).removesuffix(packet(b"E")) + packet(b"B") * 200_000 + packet(b"E")
    assert deliver(daemon, flood) == deliver(daemon, milter_message(SPAM))


def test_a_server_that_waits_for_every_step_is_answered_at_every_step(daemon):
    steps = [
        packet(b"C", b"host\0U"),
        packet(b"M", b"<>\0"),
        packet(b"R", b"<me@home.example>\0"),
        packet(b"L", b"Subject\0hello\0"),
        packet(b"N"),
        packet(b"B", b"hello\r\n"),
    ]
    with daemon.connect("milter") as link, link.makefile("rb") as stream:
        link.sendall(packet(b"O", struct.pack("!III", 2, 0x3F, 0)))
        assert milter_reply(stream) == [(b"O", struct.pack("!III", 2, 0x11, 0))]
        for step in steps:
            link.sendall(step)
            assert milter_reply(stream) == [(b"c", b"")]
        link.sendall(packet(b"E"))
        assert added(milter_reply(stream))["X-Hamwise"][0] != " "


@pytest.mark.parametrize("junk", [b"\xff\xff\xff\xffB", b"\0\0\0\0\0", packet(b"?"), packet(b"O")])
def test_a_client_that_breaks_the_protocol_is_cut_off(daemon, junk):
    with pytest.raises(ConnectionResetError):
        deliver(daemon, junk)


def test_only_spam_past_the_reject_cutoff_is_rejected(store):
    trained(store, 'spam_cutoff = 0.6\nnever_spam = ["promo0@deals.example"]')
    with Daemon(store, "--milter", "0", "--reject-cutoff", "0.7") as daemon:
        spam, ham, trusted = deliver(daemon, *map(milter_message, [SPAM, HAM, mail("spam", 700)]))
    assert spam == [(b"y", b"550 5.7.1 This message was judged to be spam\0")]
    assert ham[-1] == trusted[-1] == ACCEPT


def test_miltertest_sees_the_edits(daemon, needs, tmp_path):
    script = tmp_path / "milter.lua"
    script.write_text(f"""
        local link = assert(mt.connect("inet:{daemon.port("milter")}@127.0.0.1"))
        assert(mt.negotiate(link, nil, nil, nil) == nil)
        assert(mt.mailfrom(link, "<promo@deals.example>") == nil)
        assert(mt.rcptto(link, "<me@home.example>") == nil)
        assert(mt.header(link, "X-Spam-Flag", "NO") == nil)
        assert(mt.bodystring(link, "hello\\r\\n") == nil)
        assert(mt.eom(link) == nil)
        assert(mt.getreply(link) == SMFIR_ACCEPT)
        assert(mt.eom_check(link, MT_HDRDELETE, "X-Spam-Flag"))
        assert(mt.eom_check(link, MT_HDRINSERT, "X-Hamwise"))
    """)
    done = subprocess.run(
        [needs("miltertest"), "-s", script], capture_output=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 0, done
