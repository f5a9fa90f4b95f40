"""Find and hash the words, pairs of words and character n-grams of passages.

Text is held as an array of code points, so that no Python loop runs per word or per character.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence.disguise import undisguised

Numbers: TypeAlias = NDArray[np.uint32]
Offsets: TypeAlias = NDArray[np.intp]

GAP, JOINS, STANDS_ALONE, SIGN = 0, 1, 2, 4
"""What a character is to a word. The last two are words in themselves."""

# Tables cover the basic plane. Later characters, mostly emoji, take its last entry.
_EVERY = np.arange(0x10000, dtype=np.uint32)
_IS_LETTER = np.strings.isalpha(_EVERY.view("U1"))
_UNSPACED_SCRIPTS = slice(0x0E00, 0x0F00), slice(0x3040, 0xA000)
_COMBINING_MARKS = slice(0x0300, 0x0370), slice(0x0900, 0x0964), slice(0x0966, 0x0E00)


def _kind_table() -> NDArray[np.uint8]:
    kinds = (_IS_LETTER | np.strings.isdecimal(_EVERY.view("U1"))).astype(np.uint8)
    for marks in _COMBINING_MARKS:
        kinds[marks] = JOINS
    for script in _UNSPACED_SCRIPTS:
        kinds[script] *= STANDS_ALONE
    kinds[(kinds == GAP) & ~np.strings.isspace(_EVERY.view("U1"))] = SIGN
    kinds[0] = GAP
    return kinds


def _shape_table() -> Numbers:
    shapes = np.where(_IS_LETTER, np.uint32(ord("x")), _EVERY)
    for first, last in "az", "AZ", "09":
        shapes[ord(first) : ord(last) + 1] = ord(first)
    return shapes


KINDS, SHAPES = _kind_table(), _shape_table()


BASE = 0x9E3779B1
"""The base of every polynomial hash. It is odd, so its powers have inverses modulo 2**32."""
MIXER = 0x85EBCA6B


def code_points(text: str) -> Numbers:
    return np.frombuffer(bytearray(text, "utf-32-le", "replace"), np.uint32)


class Words:
    """The words of the plain passages and then of the bodies.

    In a body, each sign is a word too, and all digits are alike.
    """

    def __init__(self, plain: Sequence[str], bodies: Sequence[str]) -> None:
        before_bodies = "\0".join(["", *plain])
        self._text = "\0".join([before_bodies, *bodies, ""])
        self._points = points = code_points(self._text)
        kinds = KINDS.take(points, mode="clip")
        unsigned, in_bodies = kinds[: len(before_bodies)], points[len(before_bodies) :]
        unsigned &= SIGN - 1
        # A price or a phone number comes back with other digits.
        digits = in_bodies - ord("0")
        digits *= digits < 10
        in_bodies -= digits

        this, following = kinds[:-1], kinds[1:]
        joined = this & following & JOINS
        self._before, self._last = (following > joined).nonzero()[0], (this > joined).nonzero()[0]
        self._firsts = self._before.searchsorted((points == 0).nonzero()[0])
        self.sizes = self._firsts[1:] - self._firsts[:-1]

    def hashes(self, salts: Numbers) -> tuple[Numbers, Numbers]:
        """Of each word, and of each word with the one before, given a salt for each passage."""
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
        earlier[self._firsts] = 0
        return hashes, earlier[:-1] + hashes

    def texts(self) -> list[str]:
        return self._between(self._before)

    def texts_of_pairs(self) -> list[str]:
        return [" ".join(pair.split()) for pair in self._between(np.roll(self._before, 1))]

    def spans(self) -> tuple[Offsets, Offsets]:
        """Where in its passage each word starts and stops."""
        passages = (self._points == 0).nonzero()[0][:-1].repeat(self.sizes)
        return self._before - passages, self._last - passages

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


LETTER_NGRAM_SIZE, SHAPE_NGRAM_SIZE = 4, 5

_PADDING = "\0" * (SHAPE_NGRAM_SIZE - 1)
"""Fills out the n-grams at the end of a passage."""


class NGrams:
    """Every few characters in a row, whatever words they belong to.

    One starts at each character of the lettered passages, then at each shape of the shaped ones.
    """

    def __init__(self, lettered: Sequence[str], shaped: Sequence[str]) -> None:
        letters = code_points(_PADDING.join(["", *lettered, ""]))
        self._points = np.concatenate([letters, _shapes("\0" + _PADDING.join([*shaped, ""]))])
        self._letters = len(letters)
        is_padding = self._points == 0
        self._starts_one = ~is_padding[: -len(_PADDING)]
        ends = is_padding.nonzero()[0][:: len(_PADDING)]
        self._padded_sizes = ends[1:] - ends[:-1]
        self.sizes = self._padded_sizes - len(_PADDING)

    def hashes(self, salts: Numbers) -> Numbers:
        """Given a salt for each passage."""
        hashes = salts.repeat(self._padded_sizes)
        for place in range(SHAPE_NGRAM_SIZE):
            start = 0 if place < LETTER_NGRAM_SIZE else self._letters
            unfinished = hashes[start:]
            unfinished *= BASE
            unfinished += self._points[start + place : len(hashes) + place]
        of_ngrams: Numbers = hashes[self._starts_one]
        return of_ngrams

    def texts(self) -> list[str]:
        text = self._points.tobytes().decode("utf-32-le", "replace")
        starts = self._starts_one.nonzero()[0]
        stops = starts + np.where(starts < self._letters, LETTER_NGRAM_SIZE, SHAPE_NGRAM_SIZE)
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        return [text[start:stop].rstrip("\0") for start, stop in spans]


def ngram_spans(lettered: Sequence[str], shaped: Sequence[str]) -> tuple[Offsets, Offsets]:
    """Where in its passage each of the `NGrams` starts and stops."""
    places = [(np.arange(len(text)), LETTER_NGRAM_SIZE, len(text)) for text in lettered]
    for text in shaped:
        places.append((_all_shapes(f"\0{text}")[1].nonzero()[0], SHAPE_NGRAM_SIZE, len(text)))
    stops = [np.append(starts, [end] * size)[size:] for starts, size, end in places]
    return np.concatenate([starts for starts, _, _ in places]), np.concatenate(stops)


def _shapes(text: str) -> Numbers:
    shapes, kept = _all_shapes(text)
    return shapes.compress(kept)


def _all_shapes(text: str) -> tuple[Numbers, NDArray[np.bool_]]:
    """Of all but the first character, letters become a, A or x (beyond ASCII) and digits 0.

    Only digits and line ends are kept when they repeat.
    """
    points = SHAPES.take(code_points(text), mode="clip")
    shapes = points[1:]
    kept = shapes != points[:-1]
    kept |= shapes <= ord("\n")
    kept |= shapes == ord("0")
    return shapes, kept
