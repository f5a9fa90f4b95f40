"""HTML's character references, such as `&amp;` and `&#65;`."""

import re
from collections.abc import Callable

from hamwise.mail.memo import remembered

_REFERENCE = re.compile(r"(&(?:[a-zA-Z0-9]{2,32}+|#[0-9]++|#[xX][0-9a-fA-F]++)[;=]?)")
_LONGEST_REFERENCE = 40


@remembered(most=1024, longest=200)
def unescaped_text(text: str) -> str:
    return _replaced(text, _in_text)


def unescaped_value(value: str) -> str:
    return _replaced(value, _in_value)


def _replaced(text: str, meaning: Callable[[str], str]) -> str:
    pieces = _REFERENCE.split(text)
    pieces[1::2] = map(meaning, pieces[1::2])
    return "".join(pieces)


@remembered(most=1024, longest=_LONGEST_REFERENCE)
def _in_text(reference: str) -> str:
    # Imported late: its table of names takes as long as reading twenty messages.
    from html import unescape

    if len(reference) > _LONGEST_REFERENCE:
        # It raises on a number of thousands of digits.
        reference = re.sub("(#[xX]?)0+", r"\g<1>0", reference)[:_LONGEST_REFERENCE]
    return unescape(reference)


@remembered(most=1024, longest=_LONGEST_REFERENCE)
def _in_value(reference: str) -> str:
    """The `&copy=` and `&region` in an address are not references."""
    from html.entities import html5

    return _in_text(reference) if reference[1] == "#" else html5.get(reference[1:], reference)
