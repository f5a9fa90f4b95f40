"""Ordinary HTML as tags and the text between them, just as WHATWG's tokenizer would have it.

Importing the tokenizer takes as long as reading two hundred messages, so it is kept for what these
patterns cannot be sure of. None of them goes back over what it has passed.
"""

import re
from itertools import compress, count

from hamwise.mail.html_references import unescaped_text, unescaped_value

CODE = ("style", "script")

Divided = tuple[list[str | None], list[str | None], list[str]]
"""Three lists in step: each tag without its `<`, the code inside it, and the text after that.
The tag is None for a comment and at the start; the code is None but for a style or script."""

_SPACE = r" \t\n\f"
# Inside special elements, other rules say what is a tag.
_TEXT_ONLY = ("title", "textarea")
_VERBATIM = ("iframe", "xmp", "noembed", "noframes")
_SPECIAL = "|".join([*CODE, *_TEXT_ONLY, *_VERBATIM, "noscript", "plaintext", "svg", "math"])
# Their first two letters, which spare most tags the slow comparison of names.
_MAY_BE_SPECIAL = "(?=[stxinpmSTXINPM][tciemfolvaTCIEMFOLVA])"
# The groups are a tag, its name if it is special, and then all up to its end tag. The empty
# branches are there for the reason given at `header_block.FIELDS`.
_MARKUP = re.compile(
    rf"""<(?:
        ( (?: {_MAY_BE_SPECIAL} ((?ai:{_SPECIAL})) (?=[{_SPACE}/>]) | /?[a-zA-Z] ) [^>]*+> )
        (?(2) ( [^<]*+ (?: <(?!/(?ai:\2)[{_SPACE}/>]) [^<]*+ | )*+ ) )
      | !-- (?: -?> | [^-]*+ (?: -(?!-!?>) [^-]*+ | )*+ (?:--!?>)? )  # A comment.
      | /?[a-zA-Z] .*  # A tag that never ends.
      | (?: [!?] | /(?=.) ) [^>]*+>?  # What counts as a comment, such as a doctype.
    )""",
    re.VERBOSE | re.DOTALL,
)
_TAG_NAME = re.compile(rf"/?([^{_SPACE}/>]*+)")
# The `>` that ends the tag counts as a last attribute.
_ATTRIBUTE = re.compile(
    rf"""[{_SPACE}/]*+ ( > | . [^{_SPACE}/>=]*+ )
    (?: [{_SPACE}]*+ = [{_SPACE}]*+
        ["']?+ ( (?<=")[^"]*+ | (?<=')[^']*+ | [^{_SPACE}>]*+ ) ["']?+
    | )""",
    re.VERBOSE | re.DOTALL,
)


class Unusual(Exception):
    """Only the tokenizer can divide this HTML."""


def divided(html: str) -> Divided:
    """Ends each tag at its first `>`. If that stands between quotes, `parsed` raises Unusual."""
    pieces = _MARKUP.split(html)
    pieces[:0] = None, None, None
    sources, codes, texts = pieces[::4], pieces[2::4], pieces[3::4]
    if "&" in html:
        texts = [unescaped_text(text) if "&" in text else text for text in texts]
    names = pieces[1::4]
    for at in compress(count(), names):
        name, content = names[at].lower(), codes[at]
        if name in _TEXT_ONLY:
            texts[at], codes[at] = unescaped_text(content), None
        elif name in _VERBATIM:
            texts[at], codes[at] = content, None
        # A script that quotes another may run on past the first end tag.
        elif name not in CODE or (name == "script" and "<script" in content.lower()):
            raise Unusual
    return sources, codes, texts


def parsed(tag: str) -> tuple[str, dict[str, str]]:
    """The name, and the first value of each attribute."""
    name = _TAG_NAME.match(tag)
    assert name
    found = _ATTRIBUTE.findall(tag, name.end())
    if found.pop()[0] != ">":
        raise Unusual
    attributes = {}
    for key, value in reversed(found):
        attributes[key.lower()] = unescaped_value(value) if "&" in value else value
    return name[1].lower(), attributes


def count_attributes(tag: str) -> int:
    return _ATTRIBUTE.subn("", tag)[1]
