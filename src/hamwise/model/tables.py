"""Where the witnesses keep what they know about each clue."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import SLOTS

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Labels = NDArray[np.bool_]
Slots = NDArray[np.intp]

HAMS, SPAMS, WEIGHT, CERTAINTY = range(4)
"""A slot's columns. All are zero for a clue never seen, and learning only ever adds to them."""


class Table(Protocol):
    def rows(self, slots: Slots) -> Floats:
        """A copy, with a row per slot."""

    def add(self, slots: Slots, columns: Slots | int, amounts: Floats) -> None:
        """A slot that is named twice gets both amounts."""

    def arrays(self) -> dict[str, NDArray[np.generic]]: ...


class DenseTable:
    def __init__(self, cells: Floats | None = None) -> None:
        self._cells = np.zeros((SLOTS, 4), np.float32) if cells is None else cells

    def rows(self, slots: Slots) -> Floats:
        return self._cells.take(slots, 0, mode="clip")

    def add(self, slots: Slots, columns: Slots | int, amounts: Floats) -> None:
        np.add.at(self._cells.reshape(-1), slots * 4 + columns, amounts)

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        return {"slots": self._cells}


_ONE = np.uint64(1)


class SparseTable:
    """Holds only the slots in use, for the many small models of single users.

    A bit per slot says whether it has a row. The bits before it, counted, say which row.
    Row 0 stays zero and answers for every slot that has none.
    """

    def __init__(self, bits: NDArray[np.uint64], before: NDArray[np.int32], cells: Floats) -> None:
        self._bits, self._before, self._cells = bits, before, cells

    @classmethod
    def of(cls, table: Floats) -> Self:
        in_use = np.zeros(-(-SLOTS // 64) * 64, bool)
        # A row's four flags, read as one number, are quicker than `any`.
        in_use[:SLOTS] = (table != 0).view(np.uint32)[:, 0] != 0
        bits = np.packbits(in_use, bitorder="little").view("<u8")
        cells = np.concatenate([np.zeros_like(table[:1]), table[in_use[:SLOTS]]])
        return cls(bits, _counts_before(bits), cells)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(arrays["bits"], arrays["before"], arrays["cells"])

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        return {"bits": self._bits, "before": self._before, "cells": self._cells}

    def rows(self, slots: Slots) -> Floats:
        places, has_row = self._find(slots)
        places *= has_row
        return self._cells.take(places, 0, mode="clip")

    def add(self, slots: Slots, columns: Slots | int, amounts: Floats) -> None:
        places, has_row = self._find(slots)
        if not has_row.all():
            new = np.unique(slots[~has_row])
            self._cells = _with_zero_rows(self._cells, self._find(new)[0] + 1)
            np.bitwise_or.at(self._bits, new >> 6, _ONE << (new & 63).astype(np.uint64))
            self._before = _counts_before(self._bits)
            places, _ = self._find(slots)
        np.add.at(self._cells.reshape(-1), places * self._cells.shape[1] + columns, amounts)

    def _find(self, slots: Slots) -> tuple[Slots, NDArray[np.bool_]]:
        """How many rows there are up to and including each slot, and whether it has one."""
        words = slots >> 6
        up_to = self._bits.take(words, mode="clip") << (~slots & 63).view(np.uint64)
        places = np.add(
            self._before.take(words, mode="clip"), np.bitwise_count(up_to), dtype=np.intp
        )
        return places, up_to.view(np.int64) < 0


def _counts_before(bits: NDArray[np.uint64]) -> NDArray[np.int32]:
    counts = np.bitwise_count(bits)
    before: NDArray[np.int32] = counts.cumsum(dtype=np.int32) - counts
    return before


def _with_zero_rows(cells: Floats, places: Slots) -> Floats:
    # Whole rows as single items, which NumPy moves several times faster.
    rows = cells.view(f"V{cells.strides[0]}")[:, 0]
    grown = np.insert(rows, places, np.zeros(1, rows.dtype))
    return grown.view(cells.dtype).reshape(-1, cells.shape[1])
