"""Each witness weighs the clues in one part of a message, and learns from its own mistakes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues
from hamwise.evidence.clue_types import BODY
from hamwise.model.tables import (
    CERTAINTY,
    HAMS,
    SPAMS,
    WEIGHT,
    Doubles,
    Floats,
    Labels,
    Slots,
    Table,
)

WEIGHED, EXCLUSIVE, UNSEEN, SPEAKS = STATEMENT = range(4)
"""What a witness says of a message: its two opinions, the share of its clues that it has never
seen, and whether it has anything to go on."""


_SMOOTHING = 0.25
_MOST_HAMMY, _MOST_SPAMMY = -4, 4
_LEAST_EMPHASIS = 0.5
_LEAN_AS_WEIGHT = 0.3
_PRIOR_CERTAINTY = 1 / 6
_SHORT_PASSAGE = 10.0
_NEARLY_ZERO = 1e-12
_MARGIN = 2.2
_CERTAINTY_GAIN = 2.0
_LARGEST_SURPRISE = 4.0
_AS_MANY_LESSONS = 10
"""A lesson that is taken back was most likely a surprise, which moved weights as far as this."""


class Testimony:
    """What the witnesses make of some readings, before the judge combines it."""

    def __init__(self, clues: Clues, rows: Floats, hams_per_spam: float) -> None:
        self.slots, self.sizes = clues.slots, clues.bounds[1:] - clues.bounds[:-1]
        columns = rows.T.copy()
        self.hams, self.spams = columns[HAMS], columns[SPAMS]
        self.seen = self.hams + self.spams
        lean = _lean(self.hams, self.spams, self.seen, hams_per_spam)
        self.emphasis = np.abs(lean)
        self.emphasis += _LEAST_EMPHASIS
        self.variance = 1 / (columns[CERTAINTY] + _PRIOR_CERTAINTY)

        # Five terms for each clue, to be summed by group in one call. The last column stays zero,
        # for empty groups at the end to point at.
        terms = np.zeros((5, len(lean) + 1), np.float32)
        self._weighed, spread, is_seen, in_ham, in_spam = terms[:, :-1]
        lean *= _LEAN_AS_WEIGHT
        lean += columns[WEIGHT]
        np.multiply(lean, self.emphasis, self._weighed)
        np.multiply(self.variance + 1, self.emphasis * self.emphasis, spread)
        in_ham[:] = has_ham = self.hams > 0
        in_spam[:] = has_spam = self.spams > 0
        is_seen[:] = has_ham | has_spam

        # NumPy is slow to mix types, so from here on all are doubles.
        sizes = self.sizes.astype(float)
        speaks = np.sign(sizes)
        sums = np.add.reduceat(terms, clues.bounds, 1)[:, :-1].astype(float)
        sums *= speaks
        total_weighed, total_spread, known, known_in_ham, known_in_spam = sums
        self.scale: Doubles = 1.0 / np.sqrt(total_spread + _SHORT_PASSAGE)
        self._only_in_spam, self._only_in_ham = known - known_in_ham, known - known_in_spam
        exclusive = np.log1p(self._only_in_spam) - np.log1p(self._only_in_ham)
        unseen = speaks - known / np.maximum(sizes, 1.0)
        said = np.array([total_weighed * self.scale, exclusive, unseen, speaks])
        self.statements: Doubles = said.T.copy().reshape(-1, len(WITNESSES), len(STATEMENT))
        """By reading, then witness, then STATEMENT."""

    def is_spam_hapax(self, span: slice) -> Labels:
        """Which of these clues a single spam has had, and no other lesson."""
        is_hapax: Labels = (self.seen[span] == 1) & (self.spams[span] == 1)
        return is_hapax

    def shares(self) -> tuple[Doubles, Doubles]:
        """Each clue's part in its witness's weighed opinion, and in its exclusive one."""
        counts = np.array([self._only_in_spam, self._only_in_ham])
        for_spam, for_ham = (np.log1p(counts) / np.maximum(counts, 1)).repeat(self.sizes, 1)
        exclusive = (self.seen > 0) * ((self.hams == 0) * for_spam - (self.spams == 0) * for_ham)
        weighed = self._weighed * self.scale.repeat(self.sizes)
        # The opinion was summed in single precision, and its rounding must be in the shares too.
        count = len(self.sizes)
        groups, size = np.arange(count).repeat(self.sizes), np.abs(weighed)
        rounding = self.statements[:, :, WEIGHED].ravel() - np.bincount(groups, weighed, count)
        rounding /= np.maximum(np.bincount(groups, size, count), 1e-30)
        return weighed + size * rounding[groups], exclusive


def _lean(hams: Floats, spams: Floats, seen: Floats, hams_per_spam: float) -> Floats:
    """The textbook's ln(p/q), drawn towards 0 for a clue seen only a few times."""
    as_spam = spams * hams_per_spam
    scaled = as_spam + hams
    scaled += _NEARLY_ZERO
    as_spam *= np.divide(seen, scaled, scaled)
    as_ham = np.abs(np.subtract(seen, as_spam, scaled), scaled)
    as_spam += _SMOOTHING
    as_ham += _SMOOTHING
    as_spam /= as_ham
    lean: Floats = np.log(as_spam, as_spam).clip(_MOST_HAMMY, _MOST_SPAMMY)
    return lean


class Witnesses:
    def __init__(self, table: Table, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self.table = table
        self.lessons = arrays["lessons"] if arrays else np.zeros(2, np.int64)
        """How many hams, and how many spams."""
        self._taught = arrays["taught"] if arrays else np.arange(len(WITNESSES)) == BODY
        """Which witnesses have had a clue. Text teaches nothing about a form's other fields."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.table.arrays(), "lessons": self.lessons, "taught": self._taught}

    def testify(
        self, clues: Clues, counted_as: Labels | None = None, ignoring_spam_hapaxes: bool = False
    ) -> Testimony:
        """Lessons whose labels are given are weighed as if they had not been counted.

        With `ignoring_spam_hapaxes`, a clue seen only once, in a spam, is weighed as new.
        """
        rows, (hams, spams) = self.table.rows(clues.slots), self.lessons.tolist()
        if counted_as is not None:
            rows[np.arange(len(rows)), _columns(clues, counted_as)] -= 1
        if ignoring_spam_hapaxes:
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

    def unlearn(self, clues: Clues, was_spam: bool) -> None:
        """Take back one lesson's counts, and an estimate of what it did to the weights.

        It moved them only towards its label, and the more so the fewer others had that label.
        """
        self.uncount(clues, was_spam)
        rows = self.table.rows(slots := np.unique(clues.slots))
        its_share = _AS_MANY_LESSONS / (_AS_MANY_LESSONS + rows[:, HAMS + was_spam])
        was_alone = rows[:, HAMS] + rows[:, SPAMS] == 0
        moved = was_alone | ((rows[:, WEIGHT] > 0) == was_spam)
        self.table.add(slots, WEIGHT, -rows[:, WEIGHT] * its_share * moved)
        self.table.add(slots, CERTAINTY, -rows[:, CERTAINTY] * was_alone)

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
