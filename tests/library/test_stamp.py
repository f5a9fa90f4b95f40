import email
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.stamp import VERDICT_HEADERS, points, stamp, verdict_headers

HAM = [("X-Hamwise", "ham")]


@pytest.mark.parametrize(
    ("raw", "stamped"),
    [
        (b"A: b\n\nbody\n", b"X-Hamwise: ham\nA: b\n\nbody\n"),
        (b"A: b\r\n\r\nbody\n", b"X-Hamwise: ham\r\nA: b\r\n\r\nbody\n"),
        (b"From a Mon\nA: b\r\n\r\nc", b"From a Mon\nX-Hamwise: ham\r\nA: b\r\n\r\nc"),
        (b"From : a\n b\nC: d\n", b"From : a\n b\nX-Hamwise: ham\nC: d\n"),
        (b"A: b", b"X-Hamwise: ham\nA: b"),
        (b"", b"X-Hamwise: ham\n"),
        (b"just text\n", b"X-Hamwise: ham\njust text\n"),
        (b"\r\nX-Spam-Flag: YES\n", b"X-Hamwise: ham\r\n\r\nX-Spam-Flag: YES\n"),
        (b" ; spam\n\tmore\nA: b\n\nc", b" ; spam\n\tmore\nX-Hamwise: ham\nA: b\n\nc"),
        (b" unended", b" unended\nX-Hamwise: ham\n"),
        (b"\xef\xbb\xbfA: b\n\nc", b"\xef\xbb\xbfX-Hamwise: ham\nA: b\n\nc"),
        (b"X-Spam-Flag: YES\rA: b\r\rc\r", b"X-Hamwise: ham\nA: b\r\rc\r"),
        (b"A: b\nbroken\nX-Spam-Flag: YES", b"X-Hamwise: ham\nA: b\nbroken\n"),
        (b"X-Spam-Flagged: a\n\n", b"X-Hamwise: ham\nX-Spam-Flagged: a\n\n"),
        (b"A: b\n X-Spam-Flag: YES\n\n", b"X-Hamwise: ham\nA: b\n X-Spam-Flag: YES\n\n"),
        (b"A: b\n\r\nX-Spam-Flag: a\n\n", b"X-Hamwise: ham\nA: b\n\r\nX-Spam-Flag: a\n\n"),
    ],
)
def test_headers_go_on_top_of_any_shape_of_message(raw, stamped):
    assert stamp(raw, HAM) == stamped


forgeries = st.builds(
    lambda name, case, gap, value: f"{case(name)}{gap}:{value}\n",
    st.sampled_from(VERDICT_HEADERS),
    st.sampled_from([str, str.lower, str.upper]),
    st.sampled_from(["", " ", "\t ", "\n "]),
    st.sampled_from(["", "ham", " No,\n\tscore=-5\n \n more"]),
)
honest = st.sampled_from(["Subject: X-Hamwise: ham\n", "To: a,\n b\n", "X-Hamwise-Not: c\n"])


@given(st.lists(forgeries | honest), st.sampled_from(["\n", "\r\n"]), st.binary())
def test_every_forged_copy_goes_and_nothing_else(fields, newline, body):
    def message(fields):
        return "".join([*fields, "\n"]).replace("\n", newline).encode() + body

    kept = [field for field in fields if field.startswith(("Subject", "To", "X-Hamwise-Not"))]
    assert stamp(message(fields), []) == message(kept)
    assert stamp(message(fields), HAM) == message(["X-Hamwise: ham\n", *kept])


@given(st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"From ", b"A: b", b"\0\xff"])))
def test_taking_the_headers_out_gives_the_original(pieces):
    raw = b"".join([*pieces, b"\n"])
    stamped = stamp(raw, verdict_headers("spam", 0.99, 7))
    assert stamped.count(b"X-Spam-Flag: YES") == 1
    assert stamp(stamped, []) == raw


def test_another_header_can_go_last_and_leave_the_usual_ones_alone():
    raw = b"x-other: old\nX-Spam-Flag: YES\n\nbody"
    stamped = stamp(raw, [("X-Other", "new")], replacing=(), last=True)
    assert stamped == b"X-Spam-Flag: YES\nX-Other: new\n\nbody"


def test_only_spam_is_flagged():
    spam = email.message_from_bytes(stamp(b"\n", verdict_headers("spam", 0.9991, 9.8)))
    assert spam.items() == [
        ("X-Hamwise", "spam; probability=0.999100"),
        ("X-Spam-Status", "Yes, score=9.8 required=5.0"),
        ("X-Spam-Flag", "YES"),
    ]
    assert verdict_headers("unsure", 0.5, 2.8) == [
        ("X-Hamwise", "unsure; probability=0.500000"),
        ("X-Spam-Status", "No, score=2.8 required=5.0"),
    ]


def test_points_count_log_odds_from_the_cutoff():
    assert points(math.log(9), "spam", 0.9) == 5.0
    assert points(math.log(9) + 3, "spam", 0.9) == 8.0
    assert str(points(-5.01, "ham", 0.5)) == "0.0"


@given(st.floats(allow_nan=False), st.sampled_from(["spam", "ham", "unsure"]), st.floats(0, 1))
def test_printed_points_always_agree_with_the_label(log_odds, label, spam_from):
    printed = float(f"{points(log_odds, label, spam_from):.1f}")
    assert math.isfinite(printed)
    assert (printed >= 5) == (label == "spam")
