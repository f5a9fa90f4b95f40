"""No input makes the reader raise, outgrow its caps or lose sight of the text."""

import base64
import binascii
import email
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import fuzz, hostile
from hamwise.mail import read


@pytest.mark.parametrize("name", hostile.MESSAGES)
def test_padding_does_not_hide_the_text(name):
    reading = read(hostile.MESSAGES[name]())

    assert hostile.PITCH.decode() in reading.text
    fuzz.check_reading(reading)


@pytest.mark.parametrize(
    ("name", "flaw"),
    [
        ("multipart 300 deep", "parts nested too deep"),
        ("100,000 empty parts", "too many parts"),
        ("100,000 headers", "more headers than are read"),
        ("100,000 links", "more HTML than is laid out"),
    ],
)
def test_reaching_a_budget_is_a_clue(name, flaw):
    assert flaw in read(hostile.MESSAGES[name]()).flaws.splitlines()


@pytest.mark.parametrize("count", [5_000, 100_000])
def test_padding_does_not_hide_the_sender_or_subject(count):
    fields = b"From: ann@example.com\nSubject:" + b" " * 10 * count + b"cheap watches\n\nhi"
    reading = read(b"X-Pad: aaaa\n" * count + fields)

    assert (reading.sender, reading.subject) == ("ann@example.com", "cheap watches")
    assert "Subject: cheap watches\n" in reading.headers


@settings(max_examples=400)
@given(st.lists(st.sampled_from(fuzz.FRAGMENTS) | st.binary(max_size=4), max_size=60))
def test_any_bytes_give_a_well_formed_reading(fragments):
    fuzz.check(b"Subject: a\n" + b"".join(fragments))


@pytest.mark.parametrize(
    "data",
    [b" (\nFrom:\nTo:", b"Content-Type: text/plain; charset=iso-2022-jp-2\n\n\x1b.J\x1bN)"],
)
def test_what_fuzzing_found(data):
    fuzz.check(data)


@st.composite
def trees(draw, depth=0):
    """A MIME entity and the words in it."""
    kind = draw(st.sampled_from(["text", "text", "mixed", "alternative", "message"]))
    if kind == "text" or depth == 4:
        word = draw(st.text("abcéж語", min_size=1, max_size=8))
        name, encode = draw(
            st.sampled_from(
                [(b"base64", base64.encodebytes), (b"quoted-printable", binascii.b2a_qp)]
            )
        )
        subtype = draw(st.sampled_from([b"plain", b"html"]))
        head = b"Content-Type: text/%s; charset=utf-8\nContent-Transfer-Encoding: %s\n\n"
        return head % (subtype, name) + encode(word.encode()), [word]
    if kind == "message":
        inner, words = draw(trees(depth + 1))
        return b"Content-Type: message/rfc822\n\n" + inner, words
    children = draw(st.lists(trees(depth + 1), min_size=1, max_size=3))
    boundary = b"b" * (depth + 1)
    head = b"Content-Type: multipart/%s; boundary=%s\n\n" % (kind.encode(), boundary)
    body = b"".join(b"--%s\n%s\n" % (boundary, child) for child, _ in children)
    return head + body + b"--%s--" % boundary, [word for _, words in children for word in words]


@given(trees())
def test_every_word_of_a_mime_tree_is_read_once(tree):
    message, words = tree
    reading = read(message)

    found = reading.text.replace("> ", "").split() + reading.alternative.split()
    assert sorted(found) == sorted(words)
    assert reading.flaws == ""


def plain_words_by_the_standard_library(data):
    parts = list(email.message_from_bytes(data).walk())
    if any(part.defects or part.get_content_type() == "message/partial" for part in parts):
        return
    for part in parts:
        encoding = part.get("content-transfer-encoding", "")
        if part.get_content_type() == "text/plain" and str(encoding) == str(encoding).strip():
            try:
                text = part.get_payload(decode=True).decode(part.get_content_charset("ascii"))
            except (LookupError, ValueError):
                continue
            # Beyond ASCII, Python's charsets and WHATWG's differ by design.
            yield from re.findall(r"[A-Za-z0-9]+", text)


def test_no_text_that_the_standard_library_finds_is_lost(corpora):
    paths = [path for path in (corpora / "mail-samples").rglob("*") if path.is_file()]
    for name, step in ("modern", 1), ("spamassassin", 10), ("trec06p", 30):
        paths += sorted((corpora / name / "data").iterdir())[::step]
    lost = {}
    for path in paths:
        reading = read(data := path.read_bytes())
        if "more text" not in reading.flaws and len(reading.alternative) < 7_900:
            found = reading.text + reading.alternative + reading.headers
            words = set(plain_words_by_the_standard_library(data))
            lost[path] = [word for word in words if word not in found]

    assert len(lost) > 2_000
    assert {path: words for path, words in lost.items() if words} == {}
