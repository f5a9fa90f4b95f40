"""The witnesses, and the places in a message that their clues come from."""

from typing import Self
from zlib import crc32

WITNESSES = (
    "headers",
    "route headers",
    "body",
    "links",
    "sender and subject",
    "opening",
    "layout",
    "sender consistency",
)
HEADERS, ROUTE, BODY, LINKS, SENDER, OPENING, LAYOUT, CONSISTENCY = range(len(WITNESSES))


class ClueType(int):
    """A place that clues come from, such as the body or one header.

    As a number it is a salt, so that a word is a different clue in each place.
    It is made from the `key`, which snapshots depend on and nobody reads. Its remainder by the
    number of witnesses says whose it is.
    """

    wording: str
    """How to describe a clue, with {} for its text. A fact has no text."""

    def __new__(cls, witness: int, key: str, wording: str) -> Self:
        salt = crc32(key.encode(errors="replace"))
        clue_type = super().__new__(cls, salt // 256 * len(WITNESSES) + witness)
        clue_type.wording = wording
        return clue_type


def literally(text: str) -> str:
    """As part of a wording."""
    return text.replace("{", "{{").replace("}", "}}")
