"""The witnesses, and the places in a message that their clues come from."""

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


class ClueType:
    """A place that clues come from, such as the body or one header."""

    def __init__(self, witness: int, key: str, wording: str) -> None:
        self.witness = witness
        self.salt = crc32(key.encode(errors="replace")) // 256 * len(WITNESSES) + witness
        """It makes a word a different clue in each place, and its remainder gives the witness.
        Snapshots depend on the `key` that it is made from, which nobody reads."""
        self.wording = wording
        """How to describe a clue, with {} for its text. A fact has no text."""


def literally(text: str) -> str:
    """As part of a wording."""
    return text.replace("{", "{{").replace("}", "}}")
