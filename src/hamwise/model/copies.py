"""Recognising a near copy of a lesson, by a fingerprint of each (one-permutation MinHash)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import SLOTS, Clues
from hamwise.evidence.clue_types import BODY, SENDER

Fingerprint = NDArray[np.uint8]

_SIZE = 64
_NEAR = 50
"""Two fingerprints agree in about the share of places that their messages' clues overlap."""
_FEWEST_CLUES = 30
_EDGES = np.arange(_SIZE) * (SLOTS // _SIZE)
_NAMES = "ham prints", "spam prints"


def fingerprint(clues: Clues, number: int) -> Fingerprint:
    """Of one reading's subject and text. Where there is hardly any, the sender counts too."""
    slots = clues.of_witness(number, BODY)
    if len(slots) < _FEWEST_CLUES:
        slots = np.union1d(slots, clues.of_witness(number, SENDER))
    return slots.take(slots.searchsorted(_EDGES), mode="wrap").astype(np.uint8)


class Copies:
    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        empty = np.zeros((_SIZE, 0), np.uint8)
        self._prints = [arrays[name] if arrays else empty for name in _NAMES]
        """For hams and for spams, a column a lesson, with room to spare after the last."""
        self._counts = [prints.shape[1] for prints in self._prints]

    def add(self, mine: Fingerprint, is_spam: bool) -> None:
        count = self._counts[is_spam]
        if count == self._prints[is_spam].shape[1]:
            self._prints[is_spam] = np.pad(self._prints[is_spam], [(0, 0), (0, 16 + count // 4)])
        self._prints[is_spam][:, count] = mine
        self._counts[is_spam] += 1

    def remove(self, mine: Fingerprint, was_spam: bool) -> None:
        likeness = self._likeness(mine, was_spam)
        if likeness.max(initial=0) >= _NEAR:
            self._counts[was_spam] -= 1
            prints = self._prints[was_spam]
            prints[:, likeness.argmax()] = prints[:, self._counts[was_spam]]

    def is_copy(self, mine: Fingerprint, of_spam: bool) -> bool:
        """Whether it is near a lesson with that label and no nearer to another. Ham wins a tie."""
        best = int(self._likeness(mine, of_spam).max(initial=0))
        if best < _NEAR:
            return False
        return best >= int(self._likeness(mine, not of_spam).max(initial=0)) + of_spam

    def arrays(self) -> dict[str, NDArray[Any]]:
        return dict(zip(_NAMES, map(self._in_use, (False, True)), strict=True))

    def _in_use(self, is_spam: bool) -> Fingerprint:
        return self._prints[is_spam][:, : self._counts[is_spam]]

    def _likeness(self, mine: Fingerprint, of_spam: bool) -> Fingerprint:
        agreed: Fingerprint = (
            (self._in_use(of_spam) == mine[:, None]).view(np.uint8).sum(0, np.uint8)
        )
        return agreed
