"""Where work on one message stops, and how much of it is kept. docs/reading.md lists these."""

from collections.abc import Callable
from typing import Any, AnyStr, TypeVar

MAX_MESSAGE_BYTES = 100 * 2**20

MAX_HEADER_BYTES = 2**17
MAX_FIELD_BYTES = 2**13
MAX_DECODED_HEADERS = 500
MAX_PART_HEADER_BYTES = 2**20
MAX_DEPTH = 40
MAX_PARTS = 2_000
MAX_BOUNDARY_SEARCH_BYTES = 2**27
MAX_SALVAGED_BYTES = 2**23
MAX_DECODED_BYTES = 3 * 2**20
MAX_ATTACHMENT_BYTES = 2**23
MAX_ATTACHMENT_STEPS = 250_000
MAX_PDF_PAGES = 50
MAX_MARKUP = 400_000
MAX_STYLE_SHEETS = 150_000
MAX_SELECTOR_TESTS = 100_000
MAX_OUTLOOK_BLOCK = 50_000

# The rest count the characters kept in a Reading.
MAX_HEADERS = 16_000
MAX_HEADER_VALUE = 1_000
MAX_TEXT = 32_000
MIN_ATTACHED_TEXT = 4_000
MAX_PDF_TEXT = 6_000
MAX_UNSEEN_TEXT = 8_000
MAX_LINKS = 16_000
MAX_LINK_TARGET = 300
MAX_LABEL = 200
MAX_ATTACHMENTS = 4_000
MAX_TAGS = 200


def both_ends(whole: AnyStr, size: int, joint: AnyStr) -> AnyStr:
    """At most `size` of it. The end is kept too, because padding is put in front."""
    if len(whole) <= size:
        return whole
    half = (size - len(joint)) // 2
    either: Any = whole  # mypyc does not see that both are of one type.
    ends: AnyStr = either[:half] + joint + either[-half:]
    return ends


def lines_at_both_ends(data: bytes, start: int, end: int, size: int) -> bytes:
    """`both_ends` of a range, without copying all of it, cut between lines where it has any."""
    if end - start <= size:
        return data[start:end]
    half = size // 2
    head_end = data.rfind(b"\n", start + half // 2, start + half) + 1 or start + half
    tail_start = data.find(b"\n", end - half, end - half // 2) + 1
    if not tail_start:
        # One long line of base64 decodes only from a multiple of four.
        tail_start = end - half + (head_end - end + half) % 4
    return data[start:head_end] + data[tail_start:end]


_Text = TypeVar("_Text", bound=str | bytes | None)
_Answer = TypeVar("_Answer")


class _Answers(dict[_Text, _Answer]):
    def __init__(self, function: Callable[[_Text], _Answer], most: int, longest: int) -> None:
        self._function, self._most, self._longest = function, most, longest

    def __missing__(self, text: _Text) -> _Answer:
        answer = self._function(text)
        if text is None or len(text) <= self._longest:
            if len(self) >= self._most:
                self.clear()
            self[text] = answer
        return answer


def remembered(
    *, most: int, longest: int
) -> Callable[[Callable[[_Text], _Answer]], Callable[[_Text], _Answer]]:
    """Cache a function of one text, since mail repeats its tags, styles and header names.

    Unlike `lru_cache` it keeps no long text, so no sender can fill the memory.
    """
    return lambda function: _Answers(function, most, longest).__getitem__
