"""Finding what counted in a message's text, to shade it as the explanation lists it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, chain
from typing import NamedTuple

from hamwise.evidence.disguise import undisguised
from hamwise.explaining.factors import WHO_FROM
from hamwise.mail import Reading
from hamwise.verdict import Clue, Factor, FactorKind

# Accents, vowel signs and invisible characters stay in their word. Thai, Chinese, Japanese and
# punctuation go a character at a time.
_JOINED = "\xad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0dff\u200b-\u200d\u2060\ufe0f\ufeff"
_WORD = re.compile(
    rf"(?:[^\W_\u0e00-\u0eff\u3040-\u9fff]|[{_JOINED}])+"
    rf"|\S[{_JOINED}\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*"
)
_OF_A_HEADER = re.compile("([^“]+): “(.*)”", re.DOTALL)
_DEPTHS = (0.08, 0.22, 0.5)
"""The shares of the strongest phrase's weight from which each deeper shade is used."""

_WHOLE_FIELDS = ("sender", "subject", "text", "hidden", "alternative", "links", "attachments")
_FOUND_IN: dict[FactorKind, tuple[str, ...]] = {
    "words": ("subject", "text"),
    "link": ("links", "text"),
    "attachment": ("attachments",),
    "other": (),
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

    def places_of(self, phrase: str) -> list[int]:
        """The numbers of its words, wherever it stands."""
        at, places = -1, list[int]()
        while phrase and (at := self._line.find(f" {phrase} ", at + 1)) >= 0:
            first = bisect_right(self._starts, at + 1) - 1
            places += range(first, bisect_right(self._starts, at + len(phrase)))
        return places

    def pieces(self, strongest: float) -> list[ShadedText]:
        pieces, done = [], 0
        for word, weight in zip(self._words, self.weights, strict=True):
            if depth := bisect_right(_DEPTHS, abs(weight) / strongest):
                pieces.append(ShadedText(self._text[done : word.start()], 0))
                pieces.append(ShadedText(word[0], depth if weight > 0 else -depth))
                done = word.end()
        return [piece for piece in (*pieces, ShadedText(self._text[done:], 0)) if piece.text]


def shade(
    reading: Reading, factors: Iterable[Factor], clues: Iterable[Clue]
) -> dict[str, list[ShadedText]]:
    """Each field that is shown, cut into pieces that join up to its whole text."""
    fields = {name: _Passage(getattr(reading, name)) for name in _WHOLE_FIELDS}
    # A word that counted alone in one place may be part of a phrase in another.
    for factor in sorted(factors, key=lambda one: -len(one.text)):
        phrase = _phrase(factor.text)
        for passage in map(fields.__getitem__, _FOUND_IN[factor.kind]):
            for at in passage.places_of(phrase):
                passage.weights[at] = passage.weights[at] or factor.contribution
        if (factor.kind, factor.text) == WHO_FROM:
            fields["sender"].weights = [factor.contribution for _ in fields["sender"].weights]
    strongest = max(map(abs, fields["subject"].weights + fields["text"].weights), default=0) or 1
    headers = (line.pieces(strongest) for line in _headers(reading, clues))
    shaded = {name: passage.pieces(strongest) for name, passage in fields.items()}
    return shaded | {"headers": [*chain.from_iterable(headers)]}


def _headers(reading: Reading, clues: Iterable[Clue]) -> list[_Passage]:
    """The factors lump the headers together, so these are shaded clue by clue."""
    passages, by_name = [], defaultdict(list)
    for line in reading.headers.splitlines(keepends=True):
        name, colon, value = line.partition(":")
        passages += [_Passage(name + colon), passage := _Passage(value)]
        by_name[name.lower()].append(passage)
    for clue in clues:
        if described := _OF_A_HEADER.fullmatch(clue.text):
            phrase = _phrase(described[2])
            for passage in by_name[described[1].lower()]:
                for at in passage.places_of(phrase):
                    passage.weights[at] += clue.contribution
    return passages


def _phrase(text: str) -> str:
    return " ".join(filter(None, map(_plain, _WORD.findall(text))))


def _plain(word: str) -> str:
    return word.lower() if word.isascii() else "".join(undisguised(word).lower().split())
