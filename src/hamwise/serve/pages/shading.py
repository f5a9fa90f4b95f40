"""Finding a message's clues in its text, to shade each word by what it added to the score."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate, chain
from typing import NamedTuple

from hamwise.evidence.disguise import undisguised
from hamwise.evidence.ngrams import LETTER_NGRAM_SIZE
from hamwise.mail import Reading
from hamwise.verdict import Clue

# Accents, vowel signs and invisible characters stay in their word. Chinese, Japanese and
# punctuation go a character at a time.
_JOINED = "\xad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0eff\u200b-\u200d\u2060\ufe0f\ufeff"
_WORD = re.compile(rf"(?:[^\W_\u3040-\u9fff]|[{_JOINED}])+|\S[{_JOINED}]*")
_DESCRIBED = re.compile("([^“]+) “(.*)”", re.DOTALL)
_DEPTHS = (0.08, 0.22, 0.5)
"""The shares of the strongest word's weight from which each deeper shade is used."""

_WHOLE_FIELDS = ("sender", "subject", "text", "hidden", "alternative", "links", "attachments")
# By the words before a clue's quotation. Any other header's clue is found in that header alone.
_FOUND_IN = {
    "": ("subject", "text"),
    "letters": ("subject", "text"),
    "from:": ("sender", "from:"),
    "subject:": ("subject", "subject:"),
    "link": ("links",),
    "attachment": ("attachments",),
}


class ShadedText(NamedTuple):
    text: str
    depth: int
    """From -3, strongly for ham, to 3, strongly for spam."""


class _Passage:
    def __init__(self, text: str) -> None:
        self._text, self._words = text, list(_WORD.finditer(text))
        plain = [_plain(word[0]) for word in self._words]
        self._line = f" {' '.join(plain)} "
        self._starts = list(accumulate((len(word) + 1 for word in plain), initial=1))
        self.weights = [0.0] * len(plain)

    def add_to_words(self, phrase: str, weight: float) -> None:
        at = -1
        while (at := self._line.find(f" {phrase} ", at + 1)) >= 0:
            self._share(at + 1, phrase, weight)

    def add_to_letters(self, letters: str, weight: float) -> bool:
        """Only where they first stand: they recur by chance in words that nobody weighed."""
        if (at := self._line.find(letters)) >= 0:
            self._share(at + letters.startswith(" "), letters.strip(), weight)
        return at >= 0

    def _share(self, at: int, phrase: str, weight: float) -> None:
        first, count = bisect_right(self._starts, at) - 1, phrase.count(" ") + 1
        for number in range(first, first + count):
            self.weights[number] += weight / count

    def pieces(self, strongest: float) -> list[ShadedText]:
        pieces, done = [], 0
        for word, weight in zip(self._words, self.weights, strict=True):
            if depth := bisect_right(_DEPTHS, abs(weight) / strongest):
                pieces.append(ShadedText(self._text[done : word.start()], 0))
                pieces.append(ShadedText(word[0], depth if weight > 0 else -depth))
                done = word.end()
        return [piece for piece in (*pieces, ShadedText(self._text[done:], 0)) if piece.text]


def shade(reading: Reading, clues: Iterable[Clue]) -> dict[str, list[ShadedText]]:
    """Each field that is shown, cut into pieces that join up to its whole text."""
    fields = {name: [_Passage(getattr(reading, name))] for name in _WHOLE_FIELDS}
    header_lines, by_header = [], defaultdict(list)
    for line in reading.headers.splitlines(keepends=True):
        name, colon, value = line.partition(":")
        header_lines += [_Passage(name + colon), passage := _Passage(value)]
        by_header[f"{name.lower()}:"].append(passage)
    passages = by_header | fields
    for clue in clues:
        _add(clue, passages)
    fields["headers"] = header_lines
    everything = chain.from_iterable(fields.values())
    strongest = max((abs(weight) for one in everything for weight in one.weights), default=0) or 1
    return {
        name: [piece for one in field for piece in one.pieces(strongest)]
        for name, field in fields.items()
    }


def _add(clue: Clue, passages: Mapping[str, list[_Passage]]) -> None:
    described = _DESCRIBED.fullmatch(clue.text)
    kind, quoted = (described[1].lower(), described[2]) if described else ("", clue.text)
    if not (phrase := " ".join(filter(None, map(_plain, _WORD.findall(quoted))))):
        return
    # A run of letters is short only where its passage ends.
    opens_word, closes_word = (
        quoted[0].isspace(),
        quoted[-1].isspace() or len(quoted) < LETTER_NGRAM_SIZE,
    )
    letters = " " * opens_word + phrase + " " * closes_word
    is_of_heading = kind == "letters" and "sender" in clue.part
    for name in ("sender", "subject") if is_of_heading else _FOUND_IN.get(kind, [kind]):
        for passage in passages.get(name, []):
            if kind != "letters":
                passage.add_to_words(phrase, clue.contribution)
            elif passage.add_to_letters(letters, clue.contribution):
                return


def _plain(word: str) -> str:
    return word.lower() if word.isascii() else "".join(undisguised(word).lower().split())
