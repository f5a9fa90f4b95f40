"""What a person and a mail server see of a message, and the one form that its text takes."""

import re
import unicodedata
from typing import Literal, NamedTuple

from hamwise.mail.limits import both_ends


class Reading(NamedTuple):
    """The part of a message that is evidence. The ledger stores it, so fields keep their meaning.

    Every field is capped in size and holds valid Unicode with LF line ends and no NUL.
    """

    kind: Literal["mail", "text", "fields"]
    headers: str = ""
    """One decoded, unfolded `Name: value` per line, each ending in LF; or a form's fields."""
    sender: str = ""
    """The decoded From header."""
    subject: str = ""
    text: str = ""
    """What the reader is shown."""
    hidden: str = ""
    """Text in the shown parts that styling keeps from the reader."""
    alternative: str = ""
    """Text of the alternatives that a mail program does not show."""
    links: str = ""
    """A line per link or image in the HTML: its target, a tab, and the text it is shown as."""
    attachments: str = ""
    """A line per attachment: its type, a tab, and its name."""
    tags: str = ""
    """The first HTML tags, by name, between spaces."""
    flaws: str = ""
    """A line per repair that was needed or budget that was reached, in readable words."""


_MBOX_QUOTE = re.compile(r"\n>+From ")
IGNORABLE = (
    r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff"
)
"""For a regular expression's set: Default_Ignorable_Code_Point in Unicode 15."""
# White space, with the characters that draw nothing and are used in its place.
_BLANK = rf"[\s\x00-\x1f\x7f-\x9f\u2800{IGNORABLE}]"
# Encoding as Latin-1 turns the letters of other alphabets into question marks.
_SHAPES = "".join(
    "a" if one.isalpha() or one == "?" else "0" if one.isdigit() else " "
    for one in map(chr, range(256))
).encode()
_FOUR_SINGLES = re.compile(rb" a ( {0,11}+)a \1a \1a ")


def storable(text: str) -> str:
    """With LF line ends, and without NUL or lone surrogates."""
    if "\0" in text:
        text = text.replace("\0", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_typed(text: str) -> str:
    """Without the differences that an editor or a clipboard makes and nobody sees."""
    if not text.isascii():
        # In pieces, since sorting a long run of combining marks takes quadratic time.
        text = re.sub(".{1,2000}", lambda piece: unicodedata.normalize("NFC", piece[0]), text)
        text = text.replace("\xa0", " ")
    return "\n".join(map(str.rstrip, text.split("\n"))) if "\n" in text else text


def one_line(text: str) -> str:
    return " ".join(text.split())


def spaced_stretches(text: str) -> list[tuple[int, int]]:
    """Where four single letters may stand in a row, from within one long word to within the next.

    A pair would not do for a word, since it may be a single letter beside an emoji or a quote mark.
    """
    shapes = f" {text} ".replace("?", " ").encode("latin-1", "replace").translate(_SHAPES)
    stretches, stop = [], 0
    while found := _FOUR_SINGLES.search(shapes, stop):
        start = shapes.rfind(b"aaaa", stop, found.start()) + 1 or stop
        stop = shapes.find(b"aaaa", found.end()) + 1 or len(shapes)
        stretches.append((start, stop))
    return stretches


def without_mbox_quotes(text: str) -> str:
    # An mbox does not say how many of the marks it added, so all of them go.
    if ">" in text and ">From" in text:
        return _MBOX_QUOTE.sub("\nFrom ", "\n" + text)[1:]
    return text


def fitted(text: str, size: int, flaws: set[str]) -> str:
    """Within `size`, giving up blank space before any words."""
    text = text.strip()
    if len(text) <= size:
        return text
    # Only the ends are kept, so the middle is searched only if they are mostly blank.
    ends = [_squeezed(text[:size]), _squeezed(text[-size:])] if len(text) > 2 * size else []
    text = "\n".join(ends) if ends and min(map(len, ends)) > size // 2 else _squeezed(text)
    if len(text) > size:
        flaws.add("more text than is kept")
    return both_ends(text, size, "\n")


def _squeezed(text: str) -> str:
    return re.sub(f"{_BLANK}{_BLANK}{{3,}}", " ", text).strip()
