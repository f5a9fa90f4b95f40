"""From readings to clues, and back to words."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.evidence import SLOTS, WITNESSES, find_clues, name_clues, words
from hamwise.evidence.clue_types import BODY, ClueType
from hamwise.mail import read
from hamwise.model import VERSION
from made_up import mail

lines = st.text(max_size=40).map(lambda line: " ".join(line.split()))
messages = st.one_of(
    st.text(max_size=200),
    st.dictionaries(lines, lines, max_size=3),
    st.builds(
        lambda *parts: "From: {}\nReceived: {}\nX-{{0}}: {}\n\n{}".format(*parts).encode(),
        *[lines] * 4,
    ),
)


def slots(message):
    return find_clues([read(message)]).slots.tolist()


def named(message):
    return set(name_clues(read(message)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Win $1,000 NOW!", ["win", "1", "000", "now"]),
        ("Grüße, ПРИВЕТ_κόσμε", ["grüße", "привет", "κόσμε"]),
        ("免费abc发票", ["免", "费", "abc", "发", "票"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        (" \n…🎉", []),
    ],
)
def test_words_are_split_in_any_script(text, expected):
    assert words(text) == expected


@given(st.lists(messages, min_size=1, max_size=5))
def test_a_message_has_the_same_clues_in_any_company(batch):
    readings = [read(message) for message in batch]
    together = find_clues(readings)
    for number, reading in enumerate(readings):
        alone, among = find_clues([reading]), together.of_readings(number, number + 1)
        assert np.array_equal(alone.slots, among.slots)
        assert np.array_equal(alone.bounds, among.bounds)


@given(messages)
def test_every_clue_has_a_slot_and_a_name(message):
    clues = find_clues([reading := read(message)])
    assert len(clues.bounds) == len(WITNESSES) + 1
    assert 0 <= clues.slots.min() <= clues.slots.max() < SLOTS
    assert len(name_clues(reading)) == len(clues.slots)


def test_clues_are_named_in_readable_words():
    assert named(
        b"Received: from relay.example by home.example; Mon, 2 Jun 2025 10:00:00 +0000\n"
        b"From: Ann <ann@mail.shop.example>\nSubject: Cheap pills\nX-Mailer: Blaster\n"
        b'Content-Type: text/html\n\n<a href="https://other.example/buy">Order today</a>'
    ) >= {
        "cheap",
        "order today",
        "X-Mailer: “blaster”",
        "Received: “from relay”",
        "link “buy”",
        "letters “Chea”",
        "the sender's domain is not in the links",
        "8 to 15 characters of text",
    }


def test_a_repeated_word_is_one_clue():
    assert name_clues(read("pills pills pills")).count("pills") == 1


def test_a_word_is_a_different_clue_in_each_header():
    assert slots(b"To: ann\nCc: bob\n\nhello") != slots(b"To: bob\nCc: ann\n\nhello")


def test_when_a_message_was_sent_is_no_clue():
    def sent(when):
        headers = f"Received: from a by b; {when}\nDate: {when}\nX-OriginalArrivalTime: {when}\n"
        return slots(headers.encode() + mail("ham", 1))

    assert sent("Mon, 2 Jun 2025 10:00:00 +0000") == sent("Tue, 9 Mar 1999 23:59:01 -0500")


def test_the_end_of_a_long_text_is_still_read():
    assert "pills" in named("meeting " * 3000 + "pills")


def test_hashes_change_only_with_the_models_version():
    """Snapshots and the starter counts hold these hashes, so a change needs a new version."""
    html = '<p>Dear Ann, <a href="https://shop.example/buy">order</a> 2 for $10</p>'
    message = (
        "Received: from relay.example by home.example\nDKIM-Signature: d=shop.example\n"
        "From: Corner Shop <news@shop.example>\nTo: ann@home.example\nReply-To: x@far.example\n"
        "Message-ID: <1@shop.example>\nSubject: Grüße\n"
        "Content-Type: multipart/mixed; boundary=b\n\n"
        f"--b\nContent-Type: text/html\n\n{html}\n--b\nContent-Type: image/png; name=a.png\n\nx\n"
    )
    found = [
        slots(one) for one in (message.encode(), "", {"name": "Ann", "message": "Hello there"})
    ]
    assert (VERSION, zlib.crc32(repr(found).encode())) == (8, 1494364687)


def test_rewording_a_clue_leaves_its_hash_alone():
    assert ClueType(BODY, "word", "{}").salt == ClueType(BODY, "word", "the word “{}”").salt
