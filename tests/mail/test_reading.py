"""What is read of a message's headers and MIME parts, whole or damaged."""

import base64
import binascii
import email.message
import email.utils
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.errors import MessageTooLargeError
from hamwise.mail import (
    MAX_MESSAGE_BYTES,
    attached_messages,
    decode_text,
    header,
    identify,
    is_mail,
    read,
    sent_at,
)

TOP = b"From: Ann <ann@example.com>\nSubject: Lunch\n"


def multipart(subtype, *parts, boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    head = b'Content-Type: multipart/%s; boundary="%s"\n\n' % (subtype, boundary)
    return head + body + b"--%s--\n" % boundary


def plain(body, charset="utf-8", encoding="8bit"):
    head = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + body


def test_a_plain_message():
    reading = read(b"From: Ann <ann@example.com>\nSubject:Lunch\n\tat  noon \n\nSee you.\n")

    assert reading.headers == "From: Ann <ann@example.com>\nSubject: Lunch at noon\n"
    assert (reading.kind, reading.sender) == ("mail", "Ann <ann@example.com>")
    assert (reading.subject, reading.text, reading.flaws) == ("Lunch at noon", "See you.", "")


@pytest.mark.parametrize(
    ("raw", "subject"),
    [
        (b"=?iso-8859-1?Q?caf=E9_noir?=", "café noir"),
        (b"a=?utf-8?b?w6k?=b", "aéb"),
        (b"=?utf-8?q?caf=C3?=\n =?UTF-8?b?qQ==?=", "café"),
        (b"=?utf-8*fr?q?un?= =?koi8-r?q?=C4=C1?= x", "unда x"),
        (b"=?idna?q?caf=C3=A9?=", "café"),
        (b"=?utf-8?q?a=0AFrom:_b=00?=", "a From: b"),
        ("café".encode(), "café"),
        ("发票".encode("gbk"), "发票"),
        ("こんにちは".encode("iso2022_jp"), "こんにちは"),
    ],
)
def test_headers_are_decoded(raw, subject):
    charset = b"iso-2022-jp" if b"\x1b" in raw else b"gb2312"
    reading = read(b"Subject: %s\nContent-Type: text/plain; charset=%s\n\nx" % (raw, charset))

    assert reading.subject == subject
    assert reading.headers.splitlines()[0] == f"Subject: {subject}"


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: ("8bit", data),
        lambda data: ("Base64 ", base64.encodebytes(data)),
        lambda data: ("quoted-printable", binascii.b2a_qp(data)),
        lambda data: ("x-uuencode", b"begin 644 a\n" + binascii.b2a_uu(data) + b"`\nend\n"),
    ],
)
@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("UTF-8", "utf-8", "Grüße"),
        ("iso-8859-1", "cp1252", "5 € “net”"),
        ("gb2312", "gb18030", "朱镕基 𠀀"),
        ("koi8-r", "koi8-r", "привет"),
        ("iso-2022-jp", "iso2022_jp", "こんにちは"),
        ("shift_jis", "cp932", "①番"),
        ("ks_c_5601-1987", "cp949", "안녕"),
        ("iso-2022-kr", "iso2022_kr", "안녕"),
        ("hz-gb-2312", "hz", "你好"),
        ("utf-7", "utf-7", "Grüße"),
        ("utf-16", "utf-16", "Grüße"),
        ("idna", "utf-8", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ("iso-2022-cn", "ascii", "hello"),
    ],
)
def test_text_is_the_same_in_any_charset_and_encoding(label, codec, text, encode):
    encoding, body = encode(text.encode(codec))

    assert read(TOP + plain(body, label, encoding)).text == text


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1251", "shift_jis"])
def test_undeclared_bytes_are_detected(codec):
    text = "Добрый день, коллеги. Высылаю вам отчёт за прошлый месяц."
    if codec == "shift_jis":
        text = "お世話になっております。先月の報告書をお送りします。"

    assert decode_text(text.encode(codec)) == text
    assert read(TOP + b"\n" + text.encode(codec)).text == text


def test_a_meta_charset_that_browsers_refuse_does_not_blank_the_text():
    body = b"Content-Type: text/html\n\n<meta charset=iso-2022-kr>cheap watches \xe9"

    assert "cheap watches" in read(TOP + body).text


@pytest.mark.parametrize(
    ("rest", "text", "flaw"),
    [
        (plain(b"aGVs*bG8!", encoding="base64"), "hello", "damaged base64"),
        (plain(b"aGVsbG8gd", encoding="base64"), "hello", "damaged base64"),
        (plain(b"aGU=bGxv", encoding="base64"), "hello", "damaged base64"),
        (plain(b"hello", encoding="rot13"), "hello", "unknown transfer encoding"),
        (plain(b"hel\0lo"), "hello", "NUL bytes in the text"),
        (plain(b"hello \xff"), "hello \ufffd", "text that does not fit its charset"),
        (plain(b"hello", "default"), "hello", "unknown charset"),
        (b"\nh\xc3\xa9llo", "héllo", "8-bit text with no charset"),
        (b"hello there\n", "hello there", "no blank line after the headers"),
        (b"oops\n" + plain(b"aGk=", encoding="base64"), "hi", "stray line among the headers"),
        (multipart(b"mixed", b" " + plain(b"hi")), "hi", "indented first header"),
        (multipart(b"mixed", b"\nhello")[:-6], "hello", "final boundary missing"),
        (b"Content-Type: multipart/mixed\n\n<p>hel<b>lo", "hello", "boundary never appears"),
        (
            b"Content-Type: multipart/mixed; boundary=a\n\nhello\n--a--",
            "hello\n--a--",
            "boundary never appears",
        ),
        (
            b"Content-Type: multipart/mixed; boundary=a\n\n--z\n"
            + plain(b"aGk=", encoding="base64"),
            "hi",
            "boundary never appears",
        ),
        (
            b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
            + base64.encodebytes(b"Subject: inner\r\n\r\nhello"),
            "> inner\n> hello",
            "encoded attached message",
        ),
    ],
)
def test_damage_is_repaired_and_named(rest, text, flaw):
    reading = read(TOP + rest)

    assert (reading.text, reading.flaws) == (text, flaw + "\n")


def test_a_list_footer_after_base64_is_kept_apart():
    body = base64.encodebytes(b"hello you") + b"-- \nLeave the list at lists.example\n"
    text = read(TOP + plain(body, encoding="base64")).text

    assert text == "hello you\n-- \nLeave the list at lists.example"


def test_base64_made_to_look_like_a_footer_is_still_decoded():
    body = b"aGkg\n--\n" + base64.encodebytes(b"cheap replica watches")

    assert "cheap replica watches" in read(TOP + plain(body, encoding="base64")).text


def test_quoted_printable_keeps_8_bit_bytes_and_spoiled_soft_breaks():
    body = "é wat= \nches =\n>From here".encode()

    assert read(TOP + plain(body, encoding="quoted-printable")).text == "é watches From here"


def test_flowed_text_is_joined_inside_words():
    assert read(TOP + plain(b"wat \nches", "utf-8; format=flowed; delsp=yes")).text == "watches"


def test_junk_before_the_headers_is_only_a_flaw():
    clean, junked = read(TOP + b"\nhi"), read(b"Loading mail...\n" + TOP + b"\nhi")

    assert junked == clean._replace(flaws="stray line among the headers\n")


def test_a_part_without_headers_may_quote_some():
    part = b"She wrote\nSubject: prices\n\nand so on"

    assert read(TOP + multipart(b"mixed", part)).text == part.decode()


def test_a_boundary_may_begin_with_another():
    inner = multipart(b"mixed", b"\none", b"\ntwo", boundary=b"b2")

    assert read(TOP + multipart(b"mixed", inner, b"\nthree")).text == "one\ntwo\nthree"


@pytest.mark.parametrize("order", [1, -1])
def test_the_alternative_that_is_not_shown_is_kept_apart(order):
    parts = [plain(b"minutes of the meeting"), b"Content-Type: text/html\n\n<p>cheap watches"]
    watch = b"Content-Type: text/watch-html\n\nBrief"
    reading = read(TOP + multipart(b"alternative", *parts[::order], watch))

    assert (reading.text, reading.alternative) == ("cheap watches", "minutes of the meeting\nBrief")


@pytest.mark.parametrize(
    "naming",
    [
        b'; name="r\xc3\xa9 1.pdf"',
        b'; name="=?utf-8?q?r=C3=A9_1.pdf?="',
        b"\nContent-Disposition: attachment; filename*=iso-8859-1'fr'r%E9%201.pdf",
        b"\nContent-Disposition: inline;\n filename*0*=utf-8''r%C3; filename*2=\" 1.pdf\";"
        b" filename*1*=%A9",
    ],
)
def test_attachments_are_named(naming):
    reading = read(TOP + multipart(b"mixed", b"Content-Type: Application/PDF%s\n\n%%PDF" % naming))

    assert (reading.attachments, reading.text) == ("application/pdf\tré 1.pdf\n", "")


def test_attached_messages_are_read_and_can_be_taken_out():
    innermost = b"Subject: innermost\n\nthree"
    one = b"Subject: first\n" + multipart(
        b"mixed", b"Content-Type: message/rfc822\n\n" + innermost, boundary=b"c"
    )
    two = b"Subject: second\r\n\r\ntwo"
    as_file = b"Content-Type: application/octet-stream; name=a.eml\n"
    as_file += b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(two)
    message = TOP + multipart(
        b"mixed", b"\nsee", b"Content-Type: message/rfc822\n\n" + one, as_file
    )

    assert attached_messages(message) == [one, two]
    assert read(message).text == "see\n> first\n> innermost\n> three\n> second\n> two"
    assert attached_messages(TOP + b"\nhi") == attached_messages(b"hi") == []


def test_a_bounce_shows_the_headers_it_quotes_without_their_verdicts():
    quoted = b"Content-Type: text/rfc822-headers\n\nX-Spam-Status: Yes,\n\tscore=9\nTo: bob"

    assert read(TOP + multipart(b"report", quoted)).text == "To: bob"


def test_header_finds_even_what_a_reading_leaves_out():
    message = (
        b"X-Mozilla-Status: 0008\r\nX-Empty:\r\nsubject: =?utf-8?q?=C3=A9?=\r\n b\r\n\r\nTo: x"
    )

    assert header(message, "x-mozilla-status") == "0008"
    assert (header(message, "Subject"), header(message, "X-Empty")) == ("é b", "")
    assert header(message, "To") is None


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"Subject: farm pictures\n\n", True),
        (b"Subject: farm pictures\nhere they are", True),
        (b"From ann Mon Jan  1 00:00:00 2001\nTo: bob\n\nhi", True),
        (b"From  : ann\nTo  : bob\n\nhi", True),
        ("Subject: hi\r\n\r\nthere".encode("utf-16"), True),
        (b"Received: from a.example by\nb.example\n\nhi", True),
        (b"Note: call me\n\nabout lunch", False),
        (b"Date: tomorrow\nbring cake", False),
        (b"From here on it is text", False),
        (b"http://example.com\n", False),
        (b"", False),
    ],
)
def test_only_bytes_with_a_header_block_are_mail(data, expected):
    assert is_mail(data) is expected
    assert read(data).kind == ("mail" if expected else "text")


def test_a_str_is_always_plain_text():
    assert read("Subject: hi\r\n\r\n<b>x\0\ud800").text == "Subject: hi\n\n<b>x?"


def test_form_fields():
    form = {"message": "Buy\nnow", "Email": "a@example.com", "subject": "Hi", "age": 7, "x": None}
    reading = read(form)

    assert reading.headers == "Email: a@example.com\nage: 7\nmessage: Buy now\nsubject: Hi\nx: \n"
    assert (reading.kind, reading.sender, reading.subject) == ("fields", "a@example.com", "Hi")
    assert reading.text == "Buy\nnow\n7"


def test_a_message_built_in_python_reads_like_its_bytes():
    message = email.message.EmailMessage()
    message["Subject"] = "Grüße"
    message.set_content("schön")
    message.add_alternative("<p>schöner", subtype="html")
    message.add_attachment(b"%PDF", "application", "pdf", filename="é.pdf")
    before = read(message)
    data = message.as_bytes()

    assert before._replace(headers="") == read(data)._replace(headers="")
    assert (before.subject, before.text, before.alternative) == ("Grüße", "schöner", "schön")
    assert identify(message) == identify(data)


@given(st.datetimes(datetime(1971, 1, 1), datetime(2100, 1, 1)), st.integers(-720, 840))
def test_sent_at_agrees_with_the_standard_library(moment, offset):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=offset)))
    message = f"Date: {email.utils.format_datetime(moment)}\n\n".encode()

    assert sent_at(read(message)) == moment.timestamp()


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("1 Jan 70 00:00 EST", 5 * 3600),
        ("Thu Jan  1 00:01:00 1970", 60),
        ("1970-01-01T01:00:00+01:00", 0),
        ("Thu, 1 Jan 1970 1:00:00 PM", 13 * 3600),
        ("30 Feb 2006 00:00:00 +0000", None),
        ("soon", None),
    ],
)
def test_sent_at_with_odd_dates(date, expected):
    assert sent_at(read(TOP + f"Date: {date}\n\n".encode())) == expected


@pytest.mark.parametrize("function", [read, identify])
def test_what_cannot_be_read_is_refused_by_name(function):
    with pytest.raises(MessageTooLargeError, match="limit of 100 MB"):
        function(bytes(MAX_MESSAGE_BYTES + 1))
    with pytest.raises(TypeError, match="not int"):
        function(7)


def test_plain_mail_needs_no_slow_import():
    message = b"Subject: a\n\nb"
    code = f"import sys, hamwise.mail as m; m.read({message}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "hamwise.mail" in loaded
    assert not {"email", "numpy", "turbohtml"} & set(loaded)
