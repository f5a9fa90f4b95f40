"""Telling what a sender wrote from what they quote or forward."""

import re

_FORWARD_TAG = re.compile(
    r"(?:\[[^]]{0,40}\] ?)?(?:fwd?|wg|tr|rv|enc|doorst|vs|vb|转发|轉寄) ?[:：]", re.IGNORECASE
)
# Mail programs put a forwarded message below its headers, whose names are in the user's language.
# The first names its sender, and one of the next three has its time.
_HEADER_NAME = r"[ \t*]{0,9}+\w[\w -]{0,19}+[*]?[:：]"
_FORWARDED = re.compile(
    r"\n(?:[ \t_-]{0,40}+(?i:(?:begin )?(?:forwarded|original) message)"
    rf"|(?:{_HEADER_NAME}.{{0,300}}+\n){{1,3}}{_HEADER_NAME}.{{0,60}}\d:\d\d.*+\n{_HEADER_NAME})"
)


def has_quotes(text: str) -> bool:
    lines = f"\n{text}"
    return "\n>" in lines or bool(_FORWARDED.search(lines))


def is_quoted(passage: str, text: str) -> bool:
    """Whether most of a passage of the text is someone else's words."""
    start = text.find(passage)
    own = passage
    if forwarded := _FORWARDED.search(f"\n{text}"):
        own = passage[: max(0, forwarded.start() - start)]
    # It may begin in the middle of a line, after the mark.
    is_after_mark = text.startswith(">", text.rfind("\n", 0, start) + 1)
    lines = own.splitlines(keepends=True)[is_after_mark:]
    return 2 * sum(len(line) for line in lines if not line.startswith(">")) < len(passage)


def says_forwarded(subject: str) -> bool:
    return bool(_FORWARD_TAG.match(subject))
