"""A verdict as mail headers. It imports next to nothing, since the quickest commands need it."""

import math

VERDICT_HEADERS = (
    "X-Hamwise",
    "X-Hamwise-Category",
    "X-Spam",
    "X-Spam-Bar",
    "X-Spam-Flag",
    "X-Spam-Level",
    "X-Spam-Score",
    "X-Spam-Status",
)
"""Ours, and those that rules written for another filter would take for ours."""
OWN_HEADERS = VERDICT_HEADERS[:2]
"""Beside another filter, the others are that filter's to write and to remove."""
SPAM_POINTS = 5.0

_MOST_POINTS = 999.9
_NEAREST_TO_CERTAIN = 1e-15
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LONGEST_LINE = 998
_CHARACTERS_IN_A_WORD = 11
"""At four bytes each, the most that fit in the 75 characters of an encoded word."""
_FOLDING = (b" ", b"\t")


def points(log_odds: float, label: str, spam_from: float) -> float:
    """The score on SpamAssassin's scale: 5.0 at the spam cut-off, a point per unit of log odds.

    Exim goes by the number alone, so it is kept on the label's side of 5.0.
    """
    cutoff = min(max(spam_from, _NEAREST_TO_CERTAIN), 1 - _NEAREST_TO_CERTAIN)
    score = SPAM_POINTS + log_odds - math.log(cutoff / (1 - cutoff))
    least, most = (
        (SPAM_POINTS, _MOST_POINTS) if label == "spam" else (-_MOST_POINTS, SPAM_POINTS - 0.1)
    )
    # Adding zero turns -0.0 into 0.0.
    return round(min(max(score, least), most), 1) + 0.0


def verdict_headers(
    label: str, probability: float, points: float, category: str | None = None
) -> list[tuple[str, str]]:
    answer = "Yes" if label == "spam" else "No"
    headers = [
        ("X-Hamwise", f"{label}; probability={probability:.6f}"),
        ("X-Spam-Status", f"{answer}, score={points:.1f} required={SPAM_POINTS:.1f}"),
    ]
    if category:
        headers.insert(1, ("X-Hamwise-Category", _encoded(category)))
    return [*headers, ("X-Spam-Flag", "YES")] if label == "spam" else headers


def _encoded(text: str) -> str:
    """As it is, or else as encoded words (RFC 2047), which Sieve decodes before it compares."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    from binascii import b2a_base64

    step = _CHARACTERS_IN_A_WORD
    pieces = (text[start : start + step].encode() for start in range(0, len(text), step))
    return " ".join(f"=?UTF-8?B?{b2a_base64(one, newline=False).decode()}?=" for one in pieces)


def stamp(
    raw: bytes,
    headers: list[tuple[str, str]],
    *,
    replacing: tuple[str, ...] = VERDICT_HEADERS,
    last: bool = False,
) -> bytes:
    """Put these headers first (or `last`), without any incoming copy of them or of `replacing`.

    Every other byte stays, except that a line with no ending gets one if headers must follow it.
    """
    line_end = b"\r" if b"\n" not in raw and b"\r" in raw else b"\n"
    start = len(_BYTE_ORDER_MARK) if raw.startswith(_BYTE_ORDER_MARK) else 0
    end = _header_block_end(raw, start, line_end)
    block = raw[start:end]
    for name in {*replacing, *(name for name, _ in headers)}:
        block = _without(block, name.lower().encode(), line_end)
    # An indented first line would become part of a header put above it.
    top = _field_end(block, 0, line_end) if block.startswith((b"From ", *_FOLDING)) else 0
    newline = _first_line_ending(block[top:] + raw[end : end + 2], line_end)
    newline = newline or _first_line_ending(raw, line_end) or b"\n"
    place = len(block) if last else top
    if newline == b"\r" and not place:
        # Whatever acts on the headers ends a line only at LF.
        newline = b"\n"
    added = b"".join(f"{name}: {value}".encode() + newline for name, value in headers)
    if added and place and not block.endswith(line_end, 0, place):
        added = newline + added
    return b"".join((raw[:start], block[:place], added, block[place:], memoryview(raw)[end:]))


def header_spellings(raw: bytes, names: tuple[str, ...], most: int) -> list[str]:
    """How the message spells each header of these names, up to the colon."""
    block = b"\n" + raw[: _header_block_end(raw, 0, b"\n")]
    lowered = block.lower()
    spellings: list[str] = []
    for name in (name.lower().encode() for name in names):
        start = 0
        while len(spellings) < most and (start := lowered.find(b"\n" + name, start) + 1):
            spelling, colon, _ = block[start : start + _LONGEST_LINE].partition(b":")
            if colon and len(spelling.rstrip(b" \t")) == len(name):
                spellings.append(spelling.decode())
    return spellings


def _header_block_end(raw: bytes, start: int, line_end: bytes) -> int:
    """Where the first empty line starts. Sieve and procmail read headers up to there, whatever
    malformed lines come before."""
    end = len(raw)
    for empty_line in line_end, b"\r\n":
        if raw.startswith(empty_line, start):
            return start
        if (found := raw.find(line_end + empty_line, start, end)) >= 0:
            end = found + 1
    return end


def _field_end(block: bytes, position: int, line_end: bytes) -> int:
    while position := block.find(line_end, position) + 1:
        if not block.startswith(_FOLDING, position):
            return position
    return len(block)


def _without(block: bytes, name: bytes, line_end: bytes) -> bytes:
    # One byte longer than the block, so that a match on the line end gives the field's offset.
    lowered = line_end + block.lower()
    kept, kept_from, end = [], 0, 0
    while (start := lowered.find(line_end + name, end)) >= 0:
        end = _field_end(block, start, line_end)
        if block[start + len(name) : end].lstrip().startswith(b":"):
            kept.append(block[kept_from:start])
            kept_from = end
    return b"".join([*kept, block[kept_from:]])


def _first_line_ending(text: bytes, line_end: bytes) -> bytes:
    if not (after := text.find(line_end) + 1):
        return b""
    return b"\r\n" if text.endswith(b"\r\n", 0, after) else line_end
