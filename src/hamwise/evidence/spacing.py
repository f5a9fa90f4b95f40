"""Close up s p a c e d and d.o.t.t.e.d words, but not initials, lists or tables of letters."""

import re

from hamwise.mail.reading import spaced_stretches

_LETTER = r"[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0370-\u052f]"
_SINGLES = r"(?<![\w'’])\w(?:\s{1,12}+\S(?!\w))(?>(?:\s{1,12}+\S(?!\w)|[,.!?:](?!\w)){2,})"
_DOTTED = rf"(?<![\w@.*|~/·-]){_LETTER}([._*|~/·-]){_LETTER}(?>(?:\1{_LETTER}){{2,}})(?!\w|\1\w)"
_VOWELS = frozenset("aeiouyàáâäèéêëìíîïòóôöùúûüаеиоуыэюяαεηιουω")
# Marks, hexadecimal digits, notes, bases, variables and answers.
_SYMBOL_SETS = [frozenset(one) for one in ("abcdefg", "acgtun", "ijklmnuvwxyz", "ynxo")]


def unspaced(text: str) -> str:
    pieces, done = [], 0
    for start, stop in spaced_stretches(text):
        closed_up = re.sub(_SINGLES, _closed_up, text[start:stop])
        pieces += [text[done:start], re.sub(_DOTTED, _undotted, closed_up)]
        done = stop
    return "".join([*pieces, text[done:]])


def _undotted(found: re.Match[str]) -> str:
    word = found[0][::2]
    is_abbreviation = (
        found[1] == "." and found.string.startswith(".", found.end()) and len(word) < 6
    )
    return word if _is_like_a_word(word) and not is_abbreviation else found[0]


def _closed_up(found: re.Match[str]) -> str:
    """The narrowest gap parts letters, and any wider one parts words."""
    rows = found[0].replace("\xa0", " ").split("\n")
    widths = [len(row.split()) for row in rows]
    is_table = (
        len(rows) > 1 and len(set(widths)) == 1 and "  " not in " ".join(map(str.strip, rows))
    )
    gap = min(re.findall(r"(?<=\w)[ \t]+(?=\w)", "\n".join(rows)), key=len, default="")
    if is_table or not gap or "\t" in gap:
        return found[0]
    closed = "\n".join(
        " ".join(word.replace(" ", "") for word in re.split(f"{gap} +", row)) for row in rows
    )
    words = re.findall(f"{_LETTER}+", closed)
    if len(gap) > 1 and len(words) <= len(rows):
        # Columns are set wide apart, and have no wider gaps between them.
        return found[0]
    return closed if any(map(_is_like_a_word, words)) else found[0]


def _is_like_a_word(word: str) -> bool:
    letters = word.lower()
    distinct = set(letters)
    return (
        len(letters) >= (4 if letters.isascii() else 5)
        and len(distinct) >= 3
        and 0.2 <= sum(map(_VOWELS.__contains__, letters)) / len(letters) <= 0.7
        and list(letters) != sorted(letters)
        and not any(distinct <= symbols for symbols in _SYMBOL_SETS)
    )
