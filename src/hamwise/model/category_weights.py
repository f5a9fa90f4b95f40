"""A linear classifier over clues, with one score for each category.

It is a support vector machine with squared hinge loss, each category against the rest, solved
by coordinate descent on its dual. A clue counts for more if it is rare and keeps to few categories.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import SLOTS, WITNESSES, Clues
from hamwise.model.tables import Doubles, Floats, Slots
from hamwise.parallel import batches

Keys = NDArray[np.uint32]

_CATEGORY_BITS = 11
MOST_CATEGORIES = 2**_CATEGORY_BITS - 1
"""A weight's key holds its slot above its category."""

_BY_WITNESS = np.array([1, 0.5, 1, 0.7, 0.6, 0.6, 0.4, 0.5], np.float32)
"""Runs of letters overlap, and say several times what a word says once."""
_SLACK = 0.1
_LEAST_ROUNDS, _MOST_ROUNDS, _ENOUGH_STEPS = 3, 8, 40_000
"""Many lessons say the same thing many times, so each needs fewer rounds."""
_CLUES_AT_ONCE, _LESSONS_AT_ONCE = 100_000, 64
_FOCUS, _LEAST_FOCUS = 0.5, 0.02
_WORKING_CELLS = 16_000_000
_MOST_WEIGHTS = 1_000_000
_RIVALS = 2


class ClueSet(NamedTuple):
    """One reading's clues."""

    slots: Keys
    witnesses: NDArray[np.uint8]


def clue_sets(clues: Clues) -> list[ClueSet]:
    groups = np.arange(len(clues.bounds) - 1) % len(WITNESSES)
    witnesses = groups.astype(np.uint8).repeat(np.diff(clues.bounds))
    ends = clues.bounds[:: len(WITNESSES)].tolist()
    slots = clues.slots.astype(np.uint32)
    return [ClueSet(slots[a:b], witnesses[a:b]) for a, b in pairwise(ends)]


class CategoryWeights:
    """Only the strongest weights are kept, so its size does not grow with the categories."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._keys: Keys = arrays["keys"]
        self._weights: Floats = arrays["weights"]
        self._common: Keys = arrays["common"]
        """The slots that several lessons had, and then one beyond them all."""
        self._worth: Floats = arrays["worth"]
        """Of each common slot, and last of any other."""
        self._offsets: Doubles = arrays["offsets"]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name.removeprefix("_"): array for name, array in vars(self).items()}

    @classmethod
    def fit(cls, lessons: Sequence[ClueSet], answers: Slots, count: int) -> Self:
        """`answers` gives each lesson's category, as a number below `count`."""
        seen, worth, unseen = _worth_of_slots(lessons, answers, count)
        common = np.flatnonzero(seen > 1)
        # The descent needs a full table, which has room for the commonest slots only. Each of the
        # others is taken to be one lesson's alone.
        tabled = common[np.argsort(-seen[common], kind="stable")[: _WORKING_CELLS // count]]
        row_of = np.full(SLOTS, -1, np.int32)
        row_of[tabled] = np.arange(len(tabled))
        shared: list[tuple[NDArray[np.int32], Floats]] = []
        alone = []
        for some in batches(lessons, _LESSONS_AT_ONCE):
            slots, witnesses = map(np.concatenate, zip(*some, strict=True))
            sizes, rows = [len(clues.slots) for clues in some], row_of.take(slots)
            values = _units(worth.take(slots) * _BY_WITNESS.take(witnesses), sizes)
            owners, is_tabled = np.arange(len(some)).repeat(sizes) + len(shared), rows >= 0
            alone.append((slots[~is_tabled], values[~is_tabled], owners[~is_tabled]))
            ends = is_tabled.nonzero()[0].searchsorted([0, *accumulate(sizes)]).tolist()
            rows, values = rows[is_tabled], values[is_tabled]
            shared += [(rows[a:b], values[a:b]) for a, b in pairwise(ends)]
        table, pulls = _descend(shared, answers, len(tabled), count)

        cells = _is_strong(table).nonzero()
        keys, weights = [_keys(tabled[cells[0]], cells[1])], [table[cells]]
        for slots, values, owners in alone:
            keys.append(_keys(slots, answers[owners]))
            weights.append(values * pulls[owners, answers[owners]])
        kept_keys, kept_weights = _strongest(np.concatenate(keys), np.concatenate(weights))
        return cls(
            {
                "keys": kept_keys,
                "weights": kept_weights,
                "common": np.append(common, SLOTS).astype(np.uint32),
                "worth": np.append(worth[common], unseen).astype(np.float32),
                "offsets": np.zeros(count),
            }
        )

    def scores(self, readings: Sequence[ClueSet]) -> Doubles:
        """By reading: about 1 for a category that it clearly belongs to, and -1 for the others."""
        count, sizes = len(self._offsets), [len(clues.slots) for clues in readings]
        if (half := len(readings) // 2) and sum(sizes) > min(
            _CLUES_AT_ONCE, _WORKING_CELLS // count
        ):
            return np.concatenate([self.scores(readings[:half]), self.scores(readings[half:])])
        # Readings share most of their clues, so each is looked up once.
        slots, rows = np.unique(np.concatenate([c.slots for c in readings]), return_inverse=True)
        table, witnesses = self._table(slots), np.concatenate([c.witnesses for c in readings])
        values = _units(self._worth_of(slots).take(rows) * _BY_WITNESS.take(witnesses), sizes)
        spans = pairwise(accumulate(sizes, initial=0))
        return np.add(self._offsets, [values[a:b] @ table.take(rows[a:b], 0) for a, b in spans])

    def shift(self, offsets: Doubles) -> None:
        self._offsets = self._offsets + offsets

    def add_category(self, offset: float) -> None:
        """No lesson has counted against it, so it begins at the score of a wrong category."""
        self._offsets = np.append(self._offsets, offset)

    def learn(self, clues: ClueSet, answer: int) -> None:
        """One step of the descent, for the lesson's category and its nearest rivals."""
        [scores], worth = self.scores([clues]), self._worth_of(clues.slots)
        values = _units(worth * _BY_WITNESS[clues.witnesses], [len(worth)])
        rivals = [one for one in np.argsort(-scores, kind="stable").tolist() if one != answer]
        keys, steps = [], []
        for category in answer, *rivals[:_RIVALS]:
            sign = 1 if category == answer else -1
            keys.append(_keys(clues.slots, category))
            steps.append(values * sign * max(0, 1 - sign * scores[category]) / (1 + _SLACK))
        changed, amounts = _summed(np.concatenate(keys), np.concatenate(steps))
        places = self._keys.searchsorted(changed)
        is_new = self._keys.searchsorted(changed, "right") == places
        self._keys = np.insert(self._keys, places[is_new], changed[is_new])
        self._weights = np.insert(self._weights, places[is_new], 0)
        self._weights[self._keys.searchsorted(changed)] += amounts
        if len(self._keys) > 2 * _MOST_WEIGHTS:
            self._keys, self._weights = _strongest(self._keys, self._weights)

    def _table(self, slots: Keys) -> Floats:
        """Their weights, by slot and category."""
        lowest = _keys(slots, 0)
        starts = self._keys.searchsorted(lowest)
        sizes = self._keys.searchsorted(lowest | MOST_CATEGORIES) - starts
        places = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        table = np.zeros((len(slots), len(self._offsets)), np.float32)
        firsts = np.arange(0, table.size, len(self._offsets)).repeat(sizes)
        table.put(firsts + (self._keys[places] & MOST_CATEGORIES), self._weights[places])
        return table

    def _worth_of(self, slots: Keys) -> Floats:
        places = self._common.searchsorted(slots)
        places[self._common[places] != slots] = -1
        return self._worth[places]


def _worth_of_slots(
    lessons: Sequence[ClueSet], answers: Slots, count: int
) -> tuple[NDArray[np.int32], Floats, float]:
    """How many lessons have each slot, how much it counts, and how much one of no lesson does."""
    seen, total, spread = np.zeros(SLOTS, np.int32), np.zeros(SLOTS), np.zeros(SLOTS)
    # Every category is granted a fraction of a sighting. The sums hold what real ones add to it.
    sizes = np.maximum(np.bincount(answers, minlength=count), 1)
    granted = np.full(count, 1 / count / sizes.mean())
    for category in np.unique(answers):
        members = [lessons[at].slots for at in np.flatnonzero(answers == category).tolist()]
        slots, times = np.unique(np.concatenate(members), return_counts=True)
        seen[slots] += times
        total[slots] += times / sizes[category]
        spread[slots] += _xlogx(times / sizes[category] + granted[0]) - _xlogx(granted[:1])

    def worth(times: NDArray[Any], total: Doubles, spread: Doubles) -> Doubles:
        whole = total + granted.sum()
        entropy = np.log(whole) - (spread + _xlogx(granted).sum()) / whole
        focus = 1 - entropy / np.log(max(count, 2)) + _LEAST_FOCUS
        rarity = 1 + np.log((len(lessons) + 1) / np.minimum(times + 1, len(lessons) + 1))
        found: Doubles = rarity * focus**_FOCUS
        return found

    once = np.array([1 / sizes.mean()])
    [unseen] = worth(np.ones(1), once, _xlogx(once + granted[0]) - _xlogx(granted[:1]))
    by_slot, common = np.full(SLOTS, unseen, np.float32), np.flatnonzero(seen > 1)
    by_slot[common] = worth(seen[common], total[common], spread[common])
    return seen, by_slot, unseen


def _descend(
    lessons: Sequence[tuple[NDArray[np.int32], Floats]], answers: Slots, rows: int, count: int
) -> tuple[Floats, Floats]:
    """The weights by row and category, and each lesson's pull on each category."""
    table, pulls = np.zeros((rows, count), np.float32), np.zeros((len(lessons), count), np.float32)
    signs = np.where(np.eye(count, dtype=bool), np.float32(1), np.float32(-1))
    # What a lesson's own slots add to its score follows from its pull, as they are in no table.
    own = [1 + _SLACK - float(values @ values) for _, values in lessons]
    # The old generator's sequence is the one that NumPy promises never to change.
    shuffler = np.random.RandomState(0)
    # NumPy moves a row several times faster as one item.
    as_items = table.view(row := f"V{table.itemsize * count}").ravel()
    for _ in range(min(max(_ENOUGH_STEPS // len(lessons), _LEAST_ROUNDS), _MOST_ROUNDS)):
        for at in shuffler.permutation(len(lessons)).tolist():
            (places, values), sign, pull = lessons[at], signs[answers[at]], pulls[at]
            cells = table.take(places, 0)
            wanted = pull + (sign - values.dot(cells) - own[at] * pull) / (1 + _SLACK)
            wanted *= wanted * sign > 0
            if np.count_nonzero(step := wanted - pull):
                cells += np.dot(values[:, None], step[None])
                as_items.put(places, cells.view(row))
                pull[:] = wanted
    return table, pulls


def _keys(slots: NDArray[Any], categories: NDArray[Any] | int) -> Keys:
    keys: Keys = slots.astype(np.uint32) << _CATEGORY_BITS | np.asarray(categories, np.uint32)
    return keys


def _summed(keys: Keys, weights: Floats) -> tuple[Keys, Floats]:
    distinct, places = np.unique(keys[weights != 0], return_inverse=True)
    return distinct, np.bincount(places, weights[weights != 0]).astype(np.float32)


def _strongest(keys: Keys, weights: Floats) -> tuple[Keys, Floats]:
    kept = _is_strong(weights)
    return _summed(keys[kept], weights[kept])


def _is_strong(weights: Floats) -> NDArray[np.bool_]:
    strengths, least = np.abs(weights[weights != 0]), 0
    if len(strengths) > _MOST_WEIGHTS:
        strengths.partition(-_MOST_WEIGHTS - 1)
        least = strengths[-_MOST_WEIGHTS - 1]
    return (weights > least) | (weights < -least)


def _units(values: Floats, sizes: Sequence[int]) -> Floats:
    """Each run of values scaled to a length of 1. No reading is without clues."""
    lengths = np.sqrt(np.add.reduceat(values * values, [0, *accumulate(sizes[:-1])]))
    return np.divide(values, lengths.repeat(sizes), dtype=np.float32)


def _xlogx(shares: Doubles) -> Doubles:
    return shares * np.log(shares)
