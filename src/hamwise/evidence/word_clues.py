"""Find and hash the words of passages, with no Python loop per word or per character."""

from collections.abc import Sequence

import numpy as np

from hamwise.evidence.characters import (
    BASE,
    JOINS,
    KINDS,
    MIXER,
    SIGN,
    Numbers,
    Offsets,
    code_points,
)
from hamwise.evidence.disguise import undisguised
from hamwise.evidence.operands import byte, number

_JOINS, _ALL_BUT_SIGNS = byte(JOINS), byte(SIGN - 1)
_NUL, _ZERO, _TEN = number(0), number(ord("0")), number(10)


class Words:
    """Of the plain passages and then the bodies, in which signs are words and digits all alike."""

    def __init__(self, plain: Sequence[str], bodies: Sequence[str]) -> None:
        before_bodies = "\0".join(["", *plain])
        self._text = "\0".join([before_bodies, *bodies, ""])
        self._points = points = code_points(self._text)
        kinds = KINDS.take(points, mode="clip")
        unsigned, in_bodies = kinds[: len(before_bodies)], points[len(before_bodies) :]
        unsigned &= _ALL_BUT_SIGNS
        # A price or a phone number comes back with other digits.
        digits = in_bodies - _ZERO
        digits *= digits < _TEN
        in_bodies -= digits

        this, following = kinds[:-1], kinds[1:]
        joined = this & following & _JOINS
        self._before, self._last = (following > joined).nonzero()[0], (this > joined).nonzero()[0]
        self._firsts = self._before.searchsorted((points == _NUL).nonzero()[0])
        self.sizes = self._firsts[1:] - self._firsts[:-1]

    def hashes(self, salts: Numbers) -> tuple[Numbers, Numbers]:
        """Given a salt for each passage: those of the words, and of each with the one before."""
        # One running sum of point × BASE^place serves every word, wherever in the text it is.
        powers, inverses = _POWERS.at_least(len(self._points))
        sums = self._points * powers[: len(self._points)]
        np.add.accumulate(sums, out=sums)
        hashes = sums.take(self._last)
        hashes -= sums.take(self._before)
        hashes *= inverses.take(self._before)
        hashes += salts.repeat(self.sizes)
        # The first word of a passage has none before it, so its pair is a repeat of itself.
        earlier = np.empty(len(hashes) + 1, np.uint32)
        np.multiply(hashes, MIXER, earlier[1:])
        earlier[self._firsts] = _NUL
        return hashes, earlier[:-1] + hashes

    def texts(self) -> list[str]:
        return self._between(self._before)

    def texts_of_pairs(self) -> list[str]:
        return [" ".join(pair.split()) for pair in self._between(np.roll(self._before, 1))]

    def _between(self, befores: Offsets) -> list[str]:
        spans = zip(befores.tolist(), self._last.tolist(), strict=True)
        return [self._text[before + 1 : last + 1] for before, last in spans]


class _Powers:
    """Of BASE and of its inverse, as far as the longest text has needed."""

    _known: tuple[Numbers, ...] = ()

    def at_least(self, count: int) -> tuple[Numbers, ...]:
        known = self._known
        if not known or len(known[0]) < count:
            bases = np.array([[BASE], [pow(BASE, -1, 2**32)]], np.uint32).repeat(count * 5 // 4, 1)
            known = self._known = tuple(bases.cumprod(1, np.uint32))
        return known


_POWERS = _Powers()


def words(text: str) -> list[str]:
    return Words([undisguised(text).lower().replace("\0", " ")], []).texts()
