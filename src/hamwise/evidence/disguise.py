"""Undo the tricks that change a word for a filter but not for its reader."""

import re
import unicodedata
from functools import cache

from hamwise.evidence.spacing import unspaced
from hamwise.mail.reading import IGNORABLE

# Circled, full-width and mathematical letters and digits, which never mean anything else.
_STYLED = r"\u24b6-\u24e9\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff"
# Blocks with small capitals and raised, lowered or boxed letters, among symbols in honest use.
_FANCY_BLOCKS = (
    *((0x0250, 0x02E4), (0x1D00, 0x1DBF), (0x2070, 0x209C), (0x2102, 0x217F), (0x249C, 0x24B5)),
    *((0x2C7C, 0x2C7D), (0xA730, 0xA731), (0xA7AE, 0xA7AF), (0xA7F2, 0xA7F4), (0x1F110, 0x1F189)),
)
_FANCY = "".join(f"{chr(first)}-{chr(last)}" for first, last in _FANCY_BLOCKS)
_FANCY_NAME = r"(?:LATIN .*SMALL CAPITAL|(?:SQUARED|CIRCLED|PARENTHESIZED) LATIN \w+ LETTER) (\w)$"
_STAND_INS = {"ғ": "f", "ǫ": "q", "ᶦ": "i", "ᶫ": "l", "ᶰ": "n", "ɡ": "g"}
"""What makers of fancy text use where fonts lack a letter."""
_NEVER_PHONETIC = r"[\u1d00-\u1d22\ua730\ua731\u2102-\u217f\u249c-\u24b5\U0001f110-\U0001f189]"
_STYLED_TRICK = "words in ornamental letters"
_GREEK_OR_CYRILLIC = r"\u0370-\u052f"
_NARROW_SPACES = r"\u2000-\u200a\u202f\u205f"
_ASCII = bytes(range(128))
_OVERRIDDEN = r"([\u202d\u202e])([^\u202c-\u202e\n]*)"
_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
# Other scripts need joiners and marks, and a soft hyphen between syllables is honest too.
_ALPHABETIC = rf"[A-Za-z{_GREEK_OR_CYRILLIC}]"
_SPLIT_WORD = rf"{_ALPHABETIC}(?!\xad{_ALPHABETIC}{{2}})[{IGNORABLE}]++{_ALPHABETIC}"


def _run_of(characters: str) -> str:
    # The search for a pattern that opens with a plain set is several times quicker than for a `+`.
    return f"[{characters}][{characters}]*"


_SUSPECTS = _run_of(IGNORABLE + _STYLED + _FANCY + _GREEK_OR_CYRILLIC + _NARROW_SPACES)
_IGNORABLE_RUN, _STYLED_RUN = _run_of(IGNORABLE), _run_of(_STYLED)

_CYRILLIC, _LIKE_CYRILLIC = "аеорсухіјѕԁһӏԛԝкАВЕКМНОРСТХУІЈЅ", "aeopcyxijsdhlqwkABEKMHOPCTXYIJS"
_GREEK, _LIKE_GREEK = "οαινρυκϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "oaivpukcjABEZHIKMNOPTYX"
_TO_LATIN = str.maketrans(_CYRILLIC + _GREEK, _LIKE_CYRILLIC + _LIKE_GREEK)
_TO_CYRILLIC = str.maketrans(_LIKE_CYRILLIC, _CYRILLIC)
_UNLIKE_LATIN = f"(?![{_CYRILLIC}{_GREEK}])[{_GREEK_OR_CYRILLIC}]"
_CHANGE_OF_SCRIPT = f"[{_GREEK_OR_CYRILLIC}](?:[A-Za-z]|(?<=[A-Za-z].))"
_LETTER = r"[^\W\d_]"
_LOOK_ALIKE_IN_WORD = f"[A-Za-z][{_CYRILLIC}{_GREEK}]++[A-Za-z]"
_MIXED_WORD = f"(?<!{_LETTER}){_LETTER}*?{_CHANGE_OF_SCRIPT}{_LETTER}*"


def undisguised(text: str, tricks: set[str] | None = None) -> str:
    """Prose as its reader takes it. The tricks that were undone are added to the set, in words."""
    tricks = set() if tricks is None else tricks
    text = in_plain_letters(text, tricks)
    closed_up = unspaced(text)
    if closed_up != text:
        tricks.add("words with their letters set apart")
    return closed_up


def in_plain_letters(text: str, tricks: set[str] | None = None) -> str:
    """In reading order, without invisible characters, and with each word in one script."""
    if text.isascii():
        return text
    # Most text has few characters beyond ASCII, and dropping the rest is quicker than searching it.
    beyond_ascii = text.encode(errors="replace").translate(None, _ASCII).decode()
    suspects = "".join(re.findall(_SUSPECTS, beyond_ascii))
    if not suspects:
        return text
    tricks = set() if tricks is None else tricks
    if "\u202e" in suspects or "\u202d" in suspects:
        text = re.sub(_OVERRIDDEN, lambda run: _in_reading_order(run, tricks), text)
    if re.search(_IGNORABLE_RUN, suspects):
        if re.search(_SPLIT_WORD, text):
            tricks.add("invisible characters inside words")
        text = re.sub(_IGNORABLE_RUN, "", text)
    if re.search(f"[{_NARROW_SPACES}]", suspects):
        text = re.sub(f"[{_NARROW_SPACES}]", " ", text)
    if re.search(_STYLED_RUN, suspects):
        # Chinese and Japanese are typed with full-width letters, and formulas have short runs.
        if re.search(r"[\u24b6-\u24e9\U0001d400-\U0001d7cb]{4}", text):
            tricks.add(_STYLED_TRICK)
        text = re.sub(_STYLED_RUN, lambda run: unicodedata.normalize("NFKC", run[0]), text)
    if (plain := _without_fancy_letters(text, suspects)) != text:
        tricks.add(_STYLED_TRICK)
        text = suspects = plain
    if not (re.search(f"[{_GREEK_OR_CYRILLIC}]", suspects) and re.search(_CHANGE_OF_SCRIPT, text)):
        return text
    if re.search(_LOOK_ALIKE_IN_WORD, text):
        tricks.add("look-alike letters from another alphabet")
    if not re.search(_UNLIKE_LATIN, suspects):
        # Nothing here is really Greek or Russian, so words swapped whole are disguised too.
        return text.translate(_TO_LATIN)
    return re.sub(_MIXED_WORD, lambda word: _in_one_script(word[0]), text)


def _in_reading_order(run: re.Match[str], tricks: set[str]) -> str:
    """An override changes nothing for letters that run its way already."""
    text = run[2]
    letters = sum(map(str.isalpha, text))
    runs_leftward = 2 * len(re.findall(_RIGHT_TO_LEFT, text)) > letters
    if not letters or runs_leftward == (run[1] == "\u202e"):
        return text
    tricks.add("text written backwards")
    return text[::-1].translate(_MIRRORED)


@cache
def _fancy_letters() -> dict[int, str]:
    """From Unicode's decompositions, and from the names of letters that have none."""
    table = {ord(fancy): plain for fancy, plain in _STAND_INS.items()}
    for first, last in _FANCY_BLOCKS:
        for point in range(first, last + 1):
            plain = unicodedata.normalize("NFKC", chr(point))
            if named := re.search(
                _FANCY_NAME, unicodedata.name(plain[0] if plain[0] > "~" else chr(point), "")
            ):
                table[point] = named[1].lower()
            elif len(plain) == 1 and plain.isascii() and plain.isalpha():
                table[point] = plain
    return table


def _without_fancy_letters(text: str, suspects: str) -> str:
    """Only if some word cannot be phonetics or a formula, which use a few of the same letters."""
    blocks = re.findall(f"[{_FANCY}]", suspects)
    if not blocks or (table := _fancy_letters()).keys().isdisjoint(map(ord, blocks)):
        return text
    word = rf"(?:{_LETTER}|[{_FANCY}])++"
    found = {one: one.translate(table) for one in set(re.findall(word, text)) if not one.isascii()}
    plain = {fancy: letters for fancy, letters in found.items() if letters.isascii()}
    if not any(map(_is_dressed_up, plain)):
        return text
    return re.sub(word, lambda one: plain.get(one[0], one[0]), text)


def _is_dressed_up(word: str) -> bool:
    fancy = {letter for letter in word if not letter.isascii()}
    return len(fancy) >= 4 or (len(word) >= 4 and bool(re.search(_NEVER_PHONETIC, word)))


def _in_one_script(word: str) -> str:
    if not re.search(_UNLIKE_LATIN, word):
        return word.translate(_TO_LATIN)
    cyrillic = word.translate(_TO_CYRILLIC)
    return cyrillic if re.fullmatch(r"[\u0400-\u052f]+", cyrillic) else word.translate(_TO_LATIN)
