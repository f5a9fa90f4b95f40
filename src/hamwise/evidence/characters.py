"""Text as an array of code points, and what each character is to a word or to a layout."""

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence.operands import number

Numbers = NDArray[np.uint32]
Offsets = NDArray[np.intp]

GAP, JOINS, STANDS_ALONE, SIGN = 0, 1, 2, 4

# Tables cover the basic plane. Later characters, mostly emoji, take its last entry.
_EVERY = np.arange(0x10000, dtype=np.uint32)
_IS_LETTER = np.strings.isalpha(_EVERY.view("U1"))
_UNSPACED_SCRIPTS = slice(0x0E00, 0x0F00), slice(0x3040, 0xA000)
_COMBINING_MARKS = slice(0x0300, 0x0370), slice(0x0900, 0x0964), slice(0x0966, 0x0E00)


def _kinds() -> NDArray[np.uint8]:
    kinds = (_IS_LETTER | np.strings.isdecimal(_EVERY.view("U1"))).astype(np.uint8)
    for marks in _COMBINING_MARKS:
        kinds[marks] = JOINS
    for script in _UNSPACED_SCRIPTS:
        kinds[script] *= STANDS_ALONE
    kinds[(kinds == GAP) & ~np.strings.isspace(_EVERY.view("U1"))] = SIGN
    kinds[0] = GAP
    return kinds


def _shapes() -> Numbers:
    shapes = np.where(_IS_LETTER, np.uint32(ord("x")), _EVERY)
    for first, last in "az", "AZ", "09":
        shapes[ord(first) : ord(last) + 1] = ord(first)
    return shapes


KINDS, SHAPES = _kinds(), _shapes()


BASE = 0x9E3779B1
"""Of every hash. Odd, so that its powers can be divided out again in arithmetic that wraps."""
MIXER = number(0x85EBCA6B)


def code_points(text: str) -> Numbers:
    return np.frombuffer(bytearray(text, "utf-32-le", "replace"), np.uint32)
