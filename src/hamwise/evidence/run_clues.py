"""Hash every few characters in a row, whatever words they belong to."""

from collections.abc import Sequence

import numpy as np

from hamwise.evidence.characters import BASE, SHAPES, Numbers, code_points
from hamwise.evidence.operands import number

LETTERS_IN_A_RUN, SHAPES_IN_A_RUN = 4, 5

_PADDING = "\0" * (SHAPES_IN_A_RUN - 1)
"""Fills out the runs at the end of a passage."""
_BASE = number(BASE)
_NUL, _LINE_END, _ZERO = map(number, b"\0\n0")


class Runs:
    """One starts at each character of the lettered passages, then at each shape of the others."""

    def __init__(self, lettered: Sequence[str], shaped: Sequence[str]) -> None:
        letters = code_points(_PADDING.join(["", *lettered, ""]))
        self._points = np.concatenate([letters, _shapes("\0" + _PADDING.join([*shaped, ""]))])
        self._letters = len(letters)
        is_padding = self._points == _NUL
        self._starts_one = ~is_padding[: -len(_PADDING)]
        ends = is_padding.nonzero()[0][:: len(_PADDING)]
        self._padded_sizes = ends[1:] - ends[:-1]
        self.sizes = self._padded_sizes - len(_PADDING)

    def hashes(self, salts: Numbers) -> Numbers:
        """Given a salt for each passage."""
        hashes = salts.repeat(self._padded_sizes)
        for place in range(SHAPES_IN_A_RUN):
            start = 0 if place < LETTERS_IN_A_RUN else self._letters
            unfinished = hashes[start:]
            unfinished *= _BASE
            unfinished += self._points[start + place : len(hashes) + place]
        of_runs: Numbers = hashes[self._starts_one]
        return of_runs

    def texts(self) -> list[str]:
        text = self._points.tobytes().decode("utf-32-le", "replace")
        starts = self._starts_one.nonzero()[0]
        stops = starts + np.where(starts < self._letters, LETTERS_IN_A_RUN, SHAPES_IN_A_RUN)
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        return [text[start:stop].rstrip("\0") for start, stop in spans]


def _shapes(text: str) -> Numbers:
    """Of all but the first character, letters become a, A or x (beyond ASCII) and digits 0.

    Only digits and line ends repeat.
    """
    points = SHAPES.take(code_points(text), mode="clip")
    shapes = points[1:]
    kept = shapes != points[:-1]
    kept |= shapes <= _LINE_END
    kept |= shapes == _ZERO
    return shapes.compress(kept)
