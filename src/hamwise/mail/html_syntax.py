"""Ordinary HTML as tags and the text between them, just as WHATWG's tokenizer would have it.

Importing the tokenizer takes as long as reading two hundred messages, so it is kept for what these
patterns cannot be sure of. None of them goes back over what it has passed.
"""

import re
from collections.abc import Callable
from itertools import compress, count

from hamwise.mail.memo import remembered

CODE = ("style", "script")

Divided = tuple[list[str | None], list[str | None], list[str]]
"""Three lists in step: a tag without its `<`, or None; the code inside it, if any; and the
text after that."""

_SPACE = r" \t\n\f"
# Inside these, other rules say what is a tag. The pattern knows those of the first three.
_KNOWN_SPECIAL = (*CODE, "title")
_OTHER_SPECIAL = "textarea|xmp|iframe|noembed|noframes|noscript|plaintext|svg|math"
_SPECIAL = "|".join([*_KNOWN_SPECIAL, _OTHER_SPECIAL])
# Their first two letters, which spare most tags the slow comparison of names.
_MAY_BE_SPECIAL = "(?=[stxinpmSTXINPM][tciemfolvaTCIEMFOLVA])"
_MARKUP = re.compile(
    rf"""<(?:
        ( (?: {_MAY_BE_SPECIAL} ((?ai:{_SPECIAL})) (?=[{_SPACE}/>]) | /?[a-zA-Z] ) [^>]*+> )
        (?(2) ( [^<]*+ (?: <(?!/(?ai:\2)[{_SPACE}/>]) [^<]*+ | )*+ ) )
      | !-- (?: -?> | [^-]*+ (?: -(?!-!?>) [^-]*+ | )*+ (?:--!?>)? )
      | /?[a-zA-Z] .*                 # A tag that never ends.
      | (?: [!?] | /(?=.) ) [^>]*+>?  # What counts as a comment, such as a doctype.
    )""",
    re.VERBOSE | re.DOTALL,
)
_TAG_NAME = re.compile(rf"/?([^{_SPACE}/>]*+)")
_ATTRIBUTE = re.compile(
    rf"[{_SPACE}/]*+([^>][^{_SPACE}/>=]*+)"
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"([^"]*+)"|'([^']*+)'|(["'].*|[^{_SPACE}>]*+))|)""",
    re.DOTALL,
)
_REFERENCE = re.compile(r"(&(?:[a-zA-Z0-9]{2,32}+|#[0-9]++|#[xX][0-9a-fA-F]++)[;=]?)")
_LONGEST_REFERENCE = 40


class Unusual(Exception):
    """Only the tokenizer can divide this HTML."""


def divided(html: str) -> Divided:
    """Ends each tag at its first `>`. If that stands between quotes, `parsed` raises Unusual."""
    pieces = _MARKUP.split(html)
    pieces[:0] = None, None, None
    sources, contents, texts = pieces[::4], pieces[2::4], pieces[3::4]
    names = pieces[1::4]
    for at in compress(count(), names):
        name = names[at].lower()
        # A script that quotes another may run on past the first end tag.
        if name not in _KNOWN_SPECIAL or (name == "script" and "<script" in contents[at].lower()):
            raise Unusual
        if name == "title":
            texts[at], contents[at] = contents[at], None
    if "&" in html:
        texts = [_unescaped(text, _in_text) if "&" in text else text for text in texts]
    return sources, contents, texts


def parsed(tag: str) -> tuple[str, dict[str, str]]:
    """The name, and the first value of each attribute."""
    name = _TAG_NAME.match(tag)
    assert name
    attributes = {}
    for key, double_quoted, single_quoted, bare in _ATTRIBUTE.findall(tag, name.end())[::-1]:
        if bare and bare[-1] == ">":
            raise Unusual
        value = double_quoted or single_quoted or bare
        attributes[key.lower()] = _unescaped(value, _in_value) if "&" in value else value
    return name[1].lower(), attributes


def count_attributes(tag: str) -> int:
    return _ATTRIBUTE.subn("", tag)[1]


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


def _unescaped(text: str, meaning: Callable[[str], str]) -> str:
    pieces = _REFERENCE.split(text)
    pieces[1::2] = map(meaning, pieces[1::2])
    return "".join(pieces)
