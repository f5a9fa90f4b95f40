"""Each witness weighs the clues in one part of a message, and learns from its own mistakes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues
from hamwise.evidence.witnesses import BODY
from hamwise.model.table import CERTAINTY, HAMS, SPAMS, WEIGHT, Slots, Table
from hamwise.model.testimony import SPEAKS, WEIGHED, Doubles, Labels, Testimony

_MARGIN = 2.2
_CERTAINTY_GAIN = 2.0
_LARGEST_SURPRISE = 4.0


class Witnesses:
    def __init__(self, table: Table, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self.table = table
        self.lessons = arrays["lessons"] if arrays else np.zeros(2, np.int64)
        """How many hams, and how many spams."""
        self._taught = arrays["taught"] if arrays else np.arange(len(WITNESSES)) == BODY
        """Which witnesses have had a clue. Text teaches nothing about a form's other fields."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.table.arrays(), "lessons": self.lessons, "taught": self._taught}

    def hear(
        self, clues: Clues, counted_as: Labels | None = None, ignoring_lone: bool = False
    ) -> Testimony:
        """Lessons whose labels are given are heard as if they had not been counted.

        With `ignoring_lone`, a clue that a single spam has had is heard as if it were new.
        """
        rows, (hams, spams) = self.table.rows(clues.slots), self.lessons.tolist()
        if counted_as is not None:
            rows[np.arange(len(rows)), _columns(clues, counted_as)] -= 1
        if ignoring_lone:
            rows[(rows[:, HAMS] == 0) & (rows[:, SPAMS] == 1)] = 0
        testimony = Testimony(clues, rows, max(1, hams) / max(1, spams))
        testimony.statements[:, :, SPEAKS] *= self._taught
        return testimony

    def count(self, clues: Clues, is_spam: Labels) -> None:
        self.table.add(clues.slots, _columns(clues, is_spam), np.ones(len(clues.slots), np.float32))
        self.lessons += np.bincount(is_spam, minlength=2)
        self._taught |= np.diff(clues.bounds).reshape(-1, len(WITNESSES)).any(0)

    def uncount(self, clues: Clues, was_spam: bool) -> None:
        """Take back one lesson's counts. Its weights stay until the next fit."""
        column, slots = HAMS + was_spam, np.unique(clues.slots)
        # Another copy of the message may have been the one counted.
        self.table.add(slots, column, -np.minimum(self.table.rows(slots)[:, column], 1))
        self.lessons[int(was_spam)] -= min(1, self.lessons[int(was_spam)])

    def reweigh(self, testimony: Testimony, is_spam: Labels) -> None:
        """Assumed-density filtering for a probit likelihood, with a margin."""
        signs = np.where(is_spam, 1.0, -1.0).repeat(len(WITNESSES))
        agreement = signs * testimony.statements[:, :, WEIGHED].ravel() - _MARGIN
        agreement = np.maximum(agreement, -_LARGEST_SURPRISE)
        pull = np.interp(agreement, _AGREEMENTS, _PULLS)
        scale = testimony.scale
        steps = np.array(
            [signs * pull * scale, _CERTAINTY_GAIN * pull * (pull + agreement) * scale * scale],
            np.float32,
        ).repeat(testimony.sizes, 1)
        steps[0] *= testimony.variance
        steps[1] *= testimony.emphasis
        steps *= testimony.emphasis
        self.table.add(testimony.slots, WEIGHT, steps[0])
        self.table.add(testimony.slots, CERTAINTY, steps[1])

    def shift(self, testimony: Testimony, trust: Doubles, change: float) -> None:
        """Change Σ trust × weighed opinion for one reading, sparing the clues that others share."""
        leverage = (trust * testimony.scale).repeat(testimony.sizes) * testimony.emphasis
        steps = leverage * testimony.variance / np.maximum(testimony.seen, 1)
        steps *= change / (steps @ leverage)
        self.table.add(testimony.slots, WEIGHT, steps.astype(np.float32))


def _columns(clues: Clues, is_spam: Labels) -> Slots:
    """Where each clue is counted."""
    bounds = clues.bounds[:: len(WITNESSES)]
    return (HAMS + is_spam).repeat(bounds[1:] - bounds[:-1])


# φ(t)/Φ(t), tabled because NumPy has no Φ.
_AGREEMENTS = np.linspace(-_LARGEST_SURPRISE, 5, 181)
_PULLS = np.array(
    [math.exp(-t * t / 2) * math.sqrt(2 / math.pi) / math.erfc(-t / 2**0.5) for t in _AGREEMENTS]
)
_PULLS[-1] = 0
