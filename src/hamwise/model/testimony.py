"""What the witnesses make of some readings, before the judge has heard it."""

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues
from hamwise.evidence.operands import single
from hamwise.model.table import CERTAINTY, HAMS, SPAMS, WEIGHT, Floats

Doubles = NDArray[np.float64]
Labels = NDArray[np.bool_]

WEIGHED, EXCLUSIVE, UNSEEN, SPEAKS = STATEMENT = range(4)
"""What a witness says of a message: its two opinions, the share of its clues that it has never
seen, and whether it has anything to go on."""


_SMOOTHING = single(0.25)
_MOST_HAMMY, _MOST_SPAMMY = single(-4), single(4)
_LEAST_EMPHASIS = single(0.5)
_LEAN_AS_WEIGHT = single(0.3)
_PRIOR_CERTAINTY = single(1 / 6)
_SHORT_PASSAGE = 10.0
_ZERO, _NEARLY_ZERO, _ONE = single(0), single(1e-12), single(1)


class Testimony:
    def __init__(self, clues: Clues, rows: Floats, hams_per_spam: float) -> None:
        self.slots, self.sizes = clues.slots, clues.bounds[1:] - clues.bounds[:-1]
        columns = rows.T.copy()
        self.hams, self.spams = columns[HAMS], columns[SPAMS]
        self.seen = self.hams + self.spams
        lean = _lean(self.hams, self.spams, self.seen, hams_per_spam)
        self.emphasis = np.abs(lean)
        self.emphasis += _LEAST_EMPHASIS
        self.variance = _ONE / (columns[CERTAINTY] + _PRIOR_CERTAINTY)

        # The last column stays zero, for empty groups at the end to point at.
        terms = np.zeros((5, len(lean) + 1), np.float32)
        lean *= _LEAN_AS_WEIGHT
        lean += columns[WEIGHT]
        self._weighed = np.multiply(lean, self.emphasis, terms[0, :-1])
        np.multiply(self.variance + _ONE, self.emphasis * self.emphasis, terms[1, :-1])
        is_seen, in_ham, in_spam = flags = np.empty((3, len(lean)), bool)
        np.greater(self.hams, _ZERO, in_ham)
        np.greater(self.spams, _ZERO, in_spam)
        np.logical_or(in_ham, in_spam, is_seen)
        terms[2:, :-1] = flags

        # NumPy is slow to mix types, so from here on all are doubles.
        sizes = self.sizes.astype(float)
        speaks = np.sign(sizes)
        sums = np.add.reduceat(terms, clues.bounds, 1)[:, :-1].astype(float)
        sums *= speaks
        self.scale: Doubles = 1.0 / np.sqrt(sums[1] + _SHORT_PASSAGE)
        # A clue that was seen, and not in ham, was seen only in spam.
        self._exclusives = sums[2] - sums[3:5]
        logs = np.log1p(self._exclusives)
        unseen = speaks - sums[2] / np.maximum(sizes, 1.0)
        said = np.array([sums[0] * self.scale, logs[0] - logs[1], unseen, speaks])
        self.statements: Doubles = said.T.copy().reshape(-1, len(WITNESSES), len(STATEMENT))
        """By reading, then witness, then STATEMENT."""

    def is_lone(self, span: slice) -> Labels:
        """Which of these clues a single spam has had, and no other lesson."""
        lone: Labels = (self.seen[span] == _ONE) & (self.spams[span] == _ONE)
        return lone

    def shares(self) -> tuple[Doubles, Doubles]:
        """Each clue's part in its witness's weighed opinion, and in its exclusive one."""
        each = np.log1p(self._exclusives) / np.maximum(self._exclusives, 1)
        for_spam, for_ham = each.repeat(self.sizes, 1)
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
    as_spam = spams * single(hams_per_spam)
    scaled = as_spam + hams
    scaled += _NEARLY_ZERO
    as_spam *= np.divide(seen, scaled, scaled)
    as_ham = np.abs(np.subtract(seen, as_spam, scaled), scaled)
    as_spam += _SMOOTHING
    as_ham += _SMOOTHING
    as_spam /= as_ham
    lean: Floats = np.log(as_spam, as_spam).clip(_MOST_HAMMY, _MOST_SPAMMY)
    return lean
