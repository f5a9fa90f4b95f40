"""Finding a header block, and the fields in it.

A *head* is a header block, unfolded, as bytes with an LF before each field and after the last.
"""

import re

from hamwise.mail.limits import MAX_FIELD_BYTES, MAX_HEADER_BYTES, both_ends

STRAY_FIELD = b"\nStray-Line:"
"""Put before a line among the headers that has no name."""

_NAME = rb"[!-9;-~]{1,99} {0,9}:"
FIELDS = rb"(?:%s.*+\n?(?:[ \t].*+\n?|)*+|)*+"
"""Any number of fields, given a pattern for the name and colon. Without the empty branches, Python
3.11.2 ends the match inside the first line that is no field."""
_BLOCK = re.compile(FIELDS % _NAME)
_MODERN_BLOCK = re.compile(FIELDS % rb"[!-9;-~]{1,99}+:")
_FOLD = re.compile(rb"\n[ \t]+")
_STRAY_LINE = re.compile(rb"\n(?![ \t]|%s|\Z)>*" % _NAME)
_INDENTED_FIELD = re.compile(rb"[ \t]+(?=%s)" % _NAME)
_SPACES = re.compile(rb"   *")
_ESSENTIAL = (
    b"from",
    b"subject",
    b"date",
    b"message-id",
    b"content-type",
    b"content-transfer-encoding",
    b"content-disposition",
)
_USUAL = (*_ESSENTIAL, b"to", b"cc", b"received", b"return-path", b"mime-version", b"reply-to")
USUAL_FIELD = re.compile(rb"\n(?:%s) *:" % b"|".join(_USUAL), re.IGNORECASE)
_LF = ord("\n")
_SEARCH_STEP = 2**20


def split_head(data: bytes, start: int, end: int, flaws: set[str]) -> tuple[bytes, int]:
    """The head of the message or part in this range, and where its body starts."""
    limit = min(end, start + MAX_HEADER_BYTES)
    stop = _MODERN_BLOCK.match(data, start, limit).end()  # type: ignore[union-attr]
    if stop == end or (stop < limit and data[stop] == _LF):
        return _unfold(b"\n" + data[start:stop]), min(stop + 1, end)
    head, body_start = _split_odd_head(data, start, end, limit, flaws)
    # RFC 5322 §4.5 allowed spaces before the colon.
    return re.sub(rb"(\n[!-9;-~]+) +:", rb"\1:", head), body_start


def _split_odd_head(
    data: bytes, start: int, end: int, limit: int, flaws: set[str]
) -> tuple[bytes, int]:
    stop = _BLOCK.match(data, start, limit).end()  # type: ignore[union-attr]
    if stop == start and (indent := _INDENTED_FIELD.match(data, start, limit)):
        flaws.add("indented first header")
        return split_head(data, indent.end(), end, flaws)
    blank = data.find(b"\n\n", max(start, stop - 1), end)
    block_end = end if blank < 0 else blank + 1
    if stop == block_end:
        return _unfold(b"\n" + data[start:stop]), min(stop + 1, end)
    if block_end > limit and stop > start and data.find(b"\n", stop, limit) < 0:
        flaws.add("more headers than are read")
        return _essentials_first(data, start, block_end), min(block_end + 1, end)
    if block_end <= limit and USUAL_FIELD.search(data, stop, block_end):
        flaws.add("stray line among the headers")
        block = _STRAY_LINE.sub(STRAY_FIELD + b" ", b"\n" + data[start:block_end].lstrip())
        return _unfold(block), min(block_end + 1, end)
    flaws.add("no blank line after the headers")
    return _unfold(b"\n" + data[start:stop]), stop


def field(head: bytes, lowered: bytes, name: bytes) -> bytes:
    """The first value under a lower-case name. `lowered` is `head.lower()`."""
    at = lowered.find(b"\n%s:" % name)
    if at < 0:
        return b""
    at += len(name) + 2
    return head[at : head.find(b"\n", at)].strip()


def single_spaced(head: bytes) -> bytes:
    return _SPACES.sub(b" ", head)


def _unfold(block: bytes) -> bytes:
    head = _FOLD.sub(b" ", block).replace(b"\t", b" ")
    return head if head[-1] == _LF else head + b"\n"


def _essentials_first(data: bytes, start: int, end: int) -> bytes:
    """Of a block too long to read, the fields that matter most and then its beginning."""
    places: dict[bytes, int] = {}
    for at in range(start, end, _SEARCH_STEP):
        before = b"\n" if at == start else data[at - 1 : at]
        lowered = before + data[at : min(end, at + _SEARCH_STEP + 32)].lower()
        for name in _ESSENTIAL:
            if name not in places and (found := lowered.find(b"\n%s:" % name)) >= 0:
                places[name] = at + found
    fields = []
    for at in sorted(places.values()):
        whole = _unfold(data[at : min(end, at + 2 * _SEARCH_STEP)]).partition(b"\n")[0]
        fields.append(b"\n" + both_ends(single_spaced(whole), MAX_FIELD_BYTES, b" "))
    beginning = data[start : max(start, data.rfind(b"\n", start, start + MAX_HEADER_BYTES))]
    return b"".join(fields) + _unfold(b"\n" + beginning)
