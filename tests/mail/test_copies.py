"""Every copy of a message has one Reading and one identity, and other messages have others."""

import email
import email.policy
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.mail import identify, is_mail, prepare, read

MESSAGE = b"""Received: from out.example by mx.example with ESMTP; 1 Jan 2026 10:00:01 +0000
From: Ann <ann@example.com>
Subject: Cheap replica watches
Date: Thu, 1 Jan 2026 10:00:00 +0000
Message-ID: <1@example.com>
Content-Type: multipart/alternative; boundary="b"

--b

Gold watches at half price.
From today only
>From the makers, caf\xe9 included
--b
Content-Type: text/html; charset=utf-8

<p>Gold watches at half price.
From <a href="http://shop.example/">our shop</a>
--b--
"""

REPORT = b"""Spam detection software, running on the system "mx.example",
has identified this incoming email as possible spam.  The original
message has been attached to this so you can view it or label
similar future email.  If you have any questions, see
the administrator of that system for details.

Content preview:  Gold watches at half price. From tod [...]

Content analysis details:   (7.5 points, 5.0 required)

 pts rule name              description
---- ---------------------- --------------------------------------------------
 7.5 BAYES_99               BODY: Bayes spam probability is 99 to 100%
                            [score: 1.0000]
-0.0 RCVD_IN_DNSWL_NONE     RBL: Sender listed at https://www.dnswl.org/, no
                            trust
"""


def wrapped(original, report=REPORT, kind=b"message/rfc822", subject=b"Cheap replica watches"):
    return (
        b"From: Ann <ann@example.com>\nSubject: *****SPAM***** %s\nX-Spam-Flag: YES\n"
        b'Content-Type: multipart/mixed; boundary="----------=_1.2"\n\n'
        b"------------=_1.2\nContent-Type: text/plain; charset=UTF-8\n\n%s\n"
        b"------------=_1.2\nContent-Type: %s; x-spam-type=original\n\n%s\n"
        b"------------=_1.2--\n"
    ) % (subject, report, kind, original)


def with_subject(subject):
    return MESSAGE.replace(b"Cheap replica watches", subject)


def folded(message):
    head, blank, body = message.partition(b"\n\n")
    return head.replace(b" ", b"\n\t") + blank + body


COPIES = {
    "CRLF": lambda message: message.replace(b"\n", b"\r\n"),
    "CR": lambda message: message.replace(b"\n", b"\r"),
    "CRLF twice": lambda message: message.replace(b"\n", b"\r\r\n"),
    "BOM": lambda message: b"\xef\xbb\xbf" + message,
    "From line": lambda message: b"From ann@example.com Thu Jan  1 10:00:00 2026\n" + message,
    "folded": folded,
    "blank lines at the end": lambda message: message + b"\n\n",
    "no last line end": lambda message: message.rstrip(b"\n"),
    "mboxo": lambda message: message.replace(b"\nFrom ", b"\n>From "),
    "mboxrd": lambda message: re.sub(rb"\n(>*From )", rb"\n>\1", message),
    "delivered": lambda message: (
        b"Return-Path: <ann@example.com>\nDelivered-To: bob@example.org\n"
        b"Received: from mx.example\n\tby mx.example with LMTP id 7\n" + message
    ),
}


def assert_same(copy, original=MESSAGE):
    assert prepare(copy) == (identify(original), read(original))


@pytest.mark.parametrize("saved", COPIES.values(), ids=COPIES)
def test_however_it_was_saved(saved):
    assert_same(saved(MESSAGE))
    assert_same(saved(wrapped(MESSAGE)))


@given(
    st.lists(st.sampled_from([b"From ", b">", b"\n", b" ", b"=", b"<b", b"a", b"\xe9", b"--"])),
    st.sampled_from([b"text/plain", b"text/html", b"multipart/mixed; boundary=a"]),
    st.sampled_from([b"8bit", b"quoted-printable"]),
)
def test_any_body_however_it_was_saved(pieces, kind, encoding):
    head = b"Subject: a\nContent-Type: %s\nContent-Transfer-Encoding: %s\n\n" % (kind, encoding)
    message = head + b"".join(pieces) + b".\n"

    for saved in COPIES.values():
        assert_same(saved(message), message)


@pytest.mark.parametrize("policy", [email.policy.compat32, email.policy.default])
@pytest.mark.parametrize("message", [MESSAGE, MESSAGE.removesuffix(b"--b--\n"), wrapped(MESSAGE)])
def test_parsed_by_the_standard_library(message, policy):
    assert_same(email.message_from_bytes(message, policy=policy), message)


@pytest.mark.parametrize("charset", ["utf-8", "koi8-r", "unknown"])
@pytest.mark.parametrize("body", [b"caf\xc3\xa9 =41", b"caf\xe9", b"\xef\xbf\xbd caf\xe9", b""])
def test_a_parsed_message_keeps_its_8_bit_bytes_and_is_left_as_it_was(charset, body):
    message = (
        f"Subject: Menu\nContent-Type: text/plain; charset={charset}\n"
        "Content-Transfer-Encoding: quoted-printable\n\n"
    ).encode() + body
    parsed = [email.message_from_bytes(message)]
    if charset == "utf-8":
        parsed.append(email.message_from_string(message.decode(errors="surrogateescape")))

    for one in parsed:
        assert prepare(one) == prepare(message)
        assert len(one) == 3


@pytest.mark.parametrize(
    "name",
    re.findall(
        rb"\S+",
        b"""X-Hamwise X-Spam-Status x-spam-flag X-Spam X-Spamd-Result X-Rspamd-Server X-Bogosity
        X-DSPAM-Result X-CRM114-Status X-Forefront-Antispam-Report X-Microsoft-Antispam
        X-MS-Exchange-Organization-SCL X-Gm-Spam X-Gm-Phishy X-Proofpoint-Spam-Details
        X-Barracuda-Spam-Score X-Amavis-Alert X-Virus-Scanned X-Example-MailScanner-SpamCheck
        Status X-Status X-Keywords X-UID X-IMAPbase X-Mozilla-Status2 X-Mozilla-Keys X-Gmail-Labels
        X-GM-THRID Content-Length Lines X-Original-To""",
    ),
)
def test_verdicts_and_mailbox_state_leave_no_trace(name):
    assert_same(name + b": Yes \xff\n\t=?x?q?more?=\n" + MESSAGE)


@pytest.mark.parametrize(
    "tag",
    [
        b"[SPAM]",
        b"***SPAM***",
        b"*** SPAM ***",
        b"*****SPAM(7.5)*****",
        b"{Spam?}",
        b"[Possible Spam]",
        b"[SPAM 12.3] [Junk]",
        b"SPAM:",
        b"=?utf-8?q?=5BSPAM=5D?=",
    ],
)
def test_subject_tags_leave_no_trace(tag):
    assert_same(with_subject(tag + b" Cheap replica watches"))


@pytest.mark.parametrize("subject", ["[spambayes] Re: spam filters", "Junk sale (spam and eggs)"])
def test_talk_of_spam_is_not_a_tag(subject):
    assert read(with_subject(subject.encode())).subject == subject


def test_trace_headers_do_not_change_the_identity():
    assert identify(b"Received: by mx.example\nX-Other: 1\n" + MESSAGE) == identify(MESSAGE)


def test_different_messages_have_different_identities():
    changes = [b"Ann", b"Cheap", b"10:00:00", b"<1@", b"today", b"our shop"]
    messages = [MESSAGE, *(MESSAGE.replace(old, old + b"x") for old in changes)]
    messages += ["a b", "ab", "", {"a": "b"}, {"ab": ""}, {"b": "a"}, b"Subject: a\n\nb"]
    identities = {identify(message) for message in messages}

    assert len(identities) == len(messages)
    assert all(re.fullmatch("[0-9a-f]{32}", identity) for identity in identities)


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.text())))
def test_the_order_of_fields_does_not_matter(form):
    assert_same(dict(reversed(form.items())), form)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x1b\ufeff")))
def test_text_is_the_same_as_str_and_as_bytes(text):
    if not is_mail(text.encode()):
        assert_same(text.encode(), text)


@pytest.mark.parametrize(
    "saved", ["cafe\u0301 noir\nnow", "café\xa0noir\nnow", "café noir \t\r\nnow "]
)
def test_text_is_read_the_same_whatever_the_editor(saved):
    assert read(saved) == read(saved.encode()) == read("café noir\nnow")
    assert read({"message": saved}).text == "café noir\nnow"


@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])
def test_a_spamassassin_report_is_read_as_the_original(kind):
    assert_same(wrapped(MESSAGE, kind=kind))


PITCH = b"Claim your lottery prize from our agent"


@pytest.mark.parametrize(
    "fake",
    [
        wrapped(MESSAGE, PITCH),
        wrapped(MESSAGE, REPORT + PITCH),
        wrapped(MESSAGE, REPORT.replace(b"From tod", PITCH)),
        wrapped(MESSAGE, REPORT.replace(b"mx.example", PITCH)),
        wrapped(MESSAGE, REPORT + b" 1.0 PRIZE see http://lottery.example"),
        wrapped(MESSAGE, REPORT + b"http://lottery.example"),
        wrapped(MESSAGE, REPORT + b"\n------------=_1.2\n\n" + PITCH),
        wrapped(MESSAGE, subject=PITCH),
    ],
    ids=range(8),
)
def test_a_faked_report_hides_nothing(fake):
    reading = read(fake)

    assert "lottery" in reading.subject + reading.text
    assert identify(fake) != identify(MESSAGE)
