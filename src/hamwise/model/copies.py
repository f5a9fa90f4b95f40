"""Recognising lessons like a message, by a fingerprint of each (one-permutation MinHash)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import SLOTS, Clues
from hamwise.evidence.clue_types import BODY, SENDER
from hamwise.model.reputation import key_of

Fingerprint = NDArray[np.uint8]

_SIZE = 64
_NEAR = 50
"""Two fingerprints agree in about the share of places that their messages' clues overlap."""
_TRIED_FIRST = 26
"""After so many places, nearly every lesson has disagreed too often to be near."""
_FEWEST_CLUES = 30
_EDGES = np.arange(_SIZE) * (SLOTS // _SIZE)
_NAMES = "ham prints", "spam prints"
_SOURCE_NAMES = "ham sources", "spam sources"
_SOURCE = np.dtype([("lesson", "<i8"), ("sender", "<u4")])
_NEAREST, _NEAREST_OF_A_SENDER = 16, 4


def fingerprint(clues: Clues, number: int) -> Fingerprint:
    """Of one reading's subject and text. Where there is hardly any, the sender counts too."""
    slots = clues.of_witness(number, BODY)
    if len(slots) < _FEWEST_CLUES and len(of_sender := clues.of_witness(number, SENDER)):
        slots = np.union1d(slots, of_sender)
    return slots.take(slots.searchsorted(_EDGES), mode="wrap").astype(np.uint8)


class Copies:
    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        empty = np.zeros((_SIZE, 0), np.uint8)
        self._prints = [arrays[name] if arrays else empty for name in _NAMES]
        """For hams and for spams, a column a lesson, with room to spare after the last."""
        self._sources = [arrays[name] if arrays else np.zeros(0, _SOURCE) for name in _SOURCE_NAMES]
        """For each column, the number that its lesson was given and a hash of its sender."""
        self._counts = [prints.shape[1] for prints in self._prints]

    def add(self, mine: Fingerprint, is_spam: bool, lesson: int, address: str) -> None:
        count = self._counts[is_spam]
        if count == self._prints[is_spam].shape[1]:
            self._prints[is_spam] = np.pad(self._prints[is_spam], [(0, 0), (0, 16 + count // 4)])
            room = np.zeros(self._prints[is_spam].shape[1] - count, _SOURCE)
            self._sources[is_spam] = np.concatenate([self._sources[is_spam], room])
        self._prints[is_spam][:, count] = mine
        self._sources[is_spam][count] = lesson, _hashed(address)
        self._counts[is_spam] += 1

    def remove(self, mine: Fingerprint, was_spam: bool) -> None:
        likeness, column = self._closest(mine, was_spam)
        if likeness:
            self._drop(column, was_spam)

    def remove_lesson(self, lesson: int, was_spam: bool) -> bool:
        """False if no lesson has that number."""
        columns = np.flatnonzero(
            self._sources[was_spam]["lesson"][: self._counts[was_spam]] == lesson
        )
        if len(columns):
            self._drop(int(columns[0]), was_spam)
        return bool(len(columns))

    def is_copy(self, mine: Fingerprint, of_spam: bool) -> bool:
        """Whether it is near a lesson with that label and no nearer to another. Ham wins a tie."""
        best, _ = self._closest(mine, of_spam)
        return best > 0 and best >= self._closest(mine, not of_spam)[0] + of_spam

    def nearest(self, mine: Fingerprint, address: str) -> list[int]:
        """The numbers of the likeliest lessons of each label, and of those from that address."""
        agreed = [self._in_use(is_spam) == mine[:, None] for is_spam in (False, True)]
        # Where many lessons agree, the place holds a common word, which shows little.
        sharing = sum(np.count_nonzero(places, 1) for places in agreed)
        rarity = np.log((sum(self._counts) + 2) / (sharing + 1)).astype(np.float32)
        found: list[int] = []
        for places, sources in zip(agreed, self._sources, strict=True):
            order = np.argsort(-np.einsum("p,pl->l", rarity, places), kind="stable")
            ranked = sources[order]
            theirs = ranked[ranked["sender"] == _hashed(address)] if address else ranked[:0]
            for some in ranked[:_NEAREST], theirs[:_NEAREST_OF_A_SENDER]:
                found += some["lesson"].tolist()
        return found

    def arrays(self) -> dict[str, NDArray[Any]]:
        sources = (kept[:count] for kept, count in zip(self._sources, self._counts, strict=True))
        kept = *map(self._in_use, (False, True)), *sources
        return dict(zip(_NAMES + _SOURCE_NAMES, kept, strict=True))

    def _drop(self, column: int, was_spam: bool) -> None:
        self._counts[was_spam] -= 1
        for kept in self._prints[was_spam], self._sources[was_spam]:
            kept[..., column] = kept[..., self._counts[was_spam]]

    def _in_use(self, is_spam: bool) -> Fingerprint:
        return self._prints[is_spam][:, : self._counts[is_spam]]

    def _closest(self, mine: Fingerprint, of_spam: bool) -> tuple[int, int]:
        """The places that agree and the column, or zeros if no lesson is near."""
        prints = self._in_use(of_spam)
        at_first = _agreeing(prints[:_TRIED_FIRST], mine[:_TRIED_FIRST])
        [columns] = (at_first >= _NEAR - (_SIZE - _TRIED_FIRST)).nonzero()
        if not len(columns):
            return 0, 0
        best = (agreed := _agreeing(prints[:, columns], mine)).argmax()
        return (int(agreed[best]), int(columns[best])) if agreed[best] >= _NEAR else (0, 0)


def _agreeing(prints: Fingerprint, mine: Fingerprint) -> Fingerprint:
    agreed: Fingerprint = (prints == mine[:, None]).view(np.uint8).sum(0, np.uint8)
    return agreed


def _hashed(address: str) -> int:
    return key_of(address) >> 32
