"""Splitting an mbox as it streams by, holding one message at a time."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import NamedTuple

from hamwise.mail import MAX_MESSAGE_BYTES

# A body may hold an unquoted "From " line, so that alone does not start a message: it takes an
# envelope's sender and date (or Thunderbird's bare "From -"), and then a header.
_DATE = (
    rb"[A-Z][a-z]{2},? {1,3}(?:[A-Z][a-z]{2} {1,3}\d\d? {1,3}\d\d?:\d\d[^\r\n]{1,30}\d{4}"
    rb"|\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d)"
)
_SENDER = rb"(?:[^ \r\n]{0,320}+ {1,30}+){1,8}?"
_ENVELOPE = rb"(?:(?>" + _SENDER + _DATE + rb")[^\r\n]{0,80}+|-? ?)"
_ANY_ENVELOPE = rb"(?![ \t]{0,80}:)[^\r\n]{0,500}+"
_LINE_END = rb"(?:\r{0,2}\n|\r)"
# An export or an import may put an envelope of its own before the one that was there.
_THEN_A_HEADER = (
    rb"%b(?:(?:\r{0,2}\n|\r)?>?From %b%b){0,4}(?=(?:\xef\xbb\xbf)?[!-9;-~]{1,200}+ ?:)"
) % (_LINE_END, _ANY_ENVELOPE, _LINE_END)
_LONGEST_SEPARATOR = 4096
_STEP_BYTES = 1 << 20

# These are compiled on first use, since most commands meet no mbox.
_OPENING = rb"(?:\xef\xbb\xbf)?[\r\n]{0,80}+From (?:(?P<usual>%b)(?:%b|%b)|%b%b)" % (
    _ENVELOPE,
    _THEN_A_HEADER,
    _LINE_END,
    _ANY_ENVELOPE,
    _THEN_A_HEADER,
)
# A glance at the next line turns most false starts away before the slow search for a date.
_GLANCE = rb"(?=[^\r\n]*+[\r\n]++(?:[^ \n:]*+ ?:|>|From ))"
_SEPARATOR = rb"\nFrom " + _GLANCE + rb"%b" + _THEN_A_HEADER
_QUOTED_FROM = re.compile(rb"\n>(?=>*+From )")


class MboxEntry(NamedTuple):
    message: bytes | None
    """None if it is over the size limit."""
    last: bool


def is_mbox(head: bytes) -> bool:
    return head.find(b"From ", 0, 99) >= 0 and re.match(_OPENING, head) is not None


def has_many(head: bytes) -> bool:
    """Whether it is an mbox by more than a first line that any text might have."""
    opening = re.match(_OPENING, head)
    return bool(opening and (opening["usual"] or not next(split(head, ())).last))


def split(head: bytes, rest: Iterable[bytes]) -> Iterator[MboxEntry]:
    """The messages of an mbox, without the envelopes and quoting that it added."""
    opening = re.match(_OPENING, head)
    assert opening
    # A program that writes an odd first envelope writes the others that way too.
    separator = re.compile(_SEPARATOR % (_ENVELOPE if opening["usual"] else _ANY_ENVELOPE))
    chunks: Iterable[bytes] = chain([head[opening.end() :]], rest)
    if opening[0].endswith(b"\r"):
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    held, searched, too_large = bytearray(), 0, False
    for chunk in chunks:
        held += chunk
        while found := separator.search(held, searched):
            yield MboxEntry(_take(held, found.start() + 1, found.end(), too_large), last=False)
            searched, too_large = 0, False
        if too_large or len(held) > MAX_MESSAGE_BYTES + _LONGEST_SEPARATOR:
            del held[:-_LONGEST_SEPARATOR]
            too_large = True
        searched = max(0, len(held) - _LONGEST_SEPARATOR)
    yield MboxEntry(_take(held, len(held), len(held), too_large), last=True)


def _take(held: bytearray, end: int, next_start: int, too_large: bool) -> bytes | None:
    # The blank line before an envelope belongs to the mbox.
    if held.endswith(b"\n\n", 0, end):
        end -= 1
    elif held.endswith(b"\n\r\n", 0, end):
        end -= 2
    message = None if too_large or end > MAX_MESSAGE_BYTES else _unquoted(held, end)
    del held[:next_start]
    return message


def _unquoted(held: bytearray, end: int) -> bytes:
    """In steps, since one substitution over a message of quoted lines takes many times its size."""
    message, start = BytesIO(), 0
    while start < end:
        stop = held.find(b"\n", start + _STEP_BYTES, end)
        stop = end if stop < 0 else stop
        message.write(_QUOTED_FROM.sub(b"\n", memoryview(held)[start:stop]))
        start = stop
    return message.getvalue()
