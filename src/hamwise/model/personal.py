"""One user's own judgement, over the shared model's.

A user's own model is made from their lessons alone, so nobody else's can make it stale. The
score is a mean of its log odds and the shared model's. Its say grows with how much the user has
taught, and with how much of this very message they have taught.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues, find_clues
from hamwise.evidence.sources import HEADERS
from hamwise.mail import Reading
from hamwise.model.model import AT_ONCE, CluesOf, Model, Parts
from hamwise.model.sparse_table import SparseTable
from hamwise.model.table import HAMS, SPAMS, Floats, Slots
from hamwise.model.testimony import Doubles, Testimony

if TYPE_CHECKING:
    from hamwise.explanation import Clue

SHARED = "shared model"

_USUAL_SAY, _LESSONS_FOR_HALF = 0.65, 10
# The user's own model has the whole say on mail that is familiar to it and that it is sure of,
# such as a newsletter's next issue, and on the very messages it was taught. Each pair is where
# that begins and where it is complete.
_FAMILIAR, _SURE, _TAUGHT = (0.3, 0.5), (3.0, 5.5), (0.97, 1.0)
# Many people only ever report spam. A model with few lessons of one kind is sure of nearly any
# mail, and after a hundred lessons most mail is familiar, so it must know the sender as well.
_BALANCED, _KNOWN_FROM = (10, 50), 2
_SHARED_SUSPECTS = 2.0


class PersonalModel(Model):
    @classmethod
    def fit(
        cls,
        is_spam: Sequence[bool],
        clues_of: CluesOf,
        progress: Callable[[float], None],
        insist: Sequence[bool] | None = None,
    ) -> Self:
        arrays = Model.fit(is_spam, clues_of, progress, insist).arrays()
        return cls.from_arrays(SparseTable.of(arrays.pop("slots")).arrays() | arrays)

    @staticmethod
    def _table_from(arrays: Mapping[str, NDArray[Any]]) -> SparseTable:
        return SparseTable.from_arrays(arrays)

    def sightings(self, slots: Slots) -> Floats:
        """How many lessons have had each clue."""
        rows = self._witnesses.table.rows(slots)
        return rows[:, HAMS] + rows[:, SPAMS]

    @property
    def size_in_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())


class _Opinions(NamedTuple):
    shared_odds: float
    own_odds: float
    say: float
    """The share of the score that the user's own model decides."""


class PersonalView:
    """Both models as one. Of the shared model it shows only a total: its clues are others' mail."""

    def __init__(self, shared: Model, own: PersonalModel | None) -> None:
        self._shared, self._own = shared, own
        self.spams = max(shared.spams, own.spams if own else 0)
        self.hams = max(shared.hams, own.hams if own else 0)

    def log_odds(self, readings: Sequence[Reading]) -> list[float]:
        if self._own is None:
            return self._shared.log_odds(readings)
        found: list[float] = []
        for start in range(0, len(readings), AT_ONCE):
            opinions = self._consult(self._own, readings[start : start + AT_ONCE])
            found += [(1 - say) * shared + say * own for shared, own, say in opinions]
        return found

    def parts(self, reading: Reading) -> Parts:
        if self._own is None:
            [log_odds] = self._shared.log_odds([reading])
            return Parts(log_odds, 0.0, {SHARED: log_odds})
        [(shared, own, say)] = self._consult(self._own, [reading])
        _, baseline, totals = self._own.parts(reading)
        totals = {part: say * said for part, said in totals.items()} | {SHARED: (1 - say) * shared}
        return Parts(totals[SHARED] + say * own, say * baseline, totals)

    def clues(self, reading: Reading) -> "list[Clue]":
        """The user's own only."""
        if self._own is None:
            return []
        [(_, _, say)] = self._consult(self._own, [reading])
        return [
            replace(one, contribution=say * one.contribution) for one in self._own.clues(reading)
        ]

    def _consult(self, own: PersonalModel, readings: Sequence[Reading]) -> Iterator[_Opinions]:
        clues = find_clues(readings)
        shared_odds, shared_testimony = self._shared.weigh(clues)
        own_odds, own_testimony = own.weigh(clues)
        fewer, lessons = min(own.hams, own.spams), self._shared.hams + self._shared.spams
        usual = _USUAL_SAY * fewer / (fewer + _LESSONS_FOR_HALF)
        familiarities: list[float] = []
        both = zip(shared_odds.tolist(), own_odds.tolist(), strict=True)
        for at, (shared, mine) in enumerate(both):
            precedent = 0.0
            # Where the shared model agrees and is surer still, there is nothing to overrule.
            if shared * mine < mine * mine:
                familiarities = familiarities or _familiarity(
                    own_testimony, shared_testimony, lessons, clues
                )
                precedent = _precedent(own, readings[at], familiarities[at], shared, mine)
            yield _Opinions(shared, mine, usual + (1 - usual) * precedent)


def _precedent(
    own: PersonalModel, reading: Reading, familiarity: float, shared_odds: float, own_odds: float
) -> float:
    """From 0 to 1, how far the user's lessons settle this message."""
    taught = _rise(familiarity, *_TAUGHT)
    likeness = _rise(familiarity, *_FAMILIAR) * _rise(abs(own_odds), *_SURE)
    # However many, a user's hams may all be of one kind, and then the rest looks like spam.
    condemns = own_odds > 0 and shared_odds < _SHARED_SUSPECTS
    balance = 0.0 if condemns else _rise(min(own.hams, own.spams), *_BALANCED)
    if likeness > taught and balance < 1 and not _knows_sender(own, reading):
        likeness *= balance
    return max(likeness, taught)


def _rise(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


def _knows_sender(own: PersonalModel, reading: Reading) -> bool:
    """By the clues of the address, since a model keeps no text. One sighting may be chance."""
    if "@" not in (address := reading.sender.rpartition("<")[2]):
        return False
    clues = find_clues([Reading("mail", f"From: {address}\n")])
    start, stop = clues.bounds[HEADERS : HEADERS + 2]
    return bool(own.sightings(clues.slots[start:stop]).min() >= _KNOWN_FROM)


def _familiarity(own: Testimony, shared: Testimony, lessons: int, clues: Clues) -> list[float]:
    """The share of each message's clues that the user has taught, rare ones counting most."""
    terms = np.zeros((2, len(own.hams) + 1), np.float32)
    rarity, taught = terms[:, :-1]
    # Clues that share a slot can be counted more often than there are lessons.
    np.log1p((lessons + 1) / (shared.seen + 1), out=rarity)
    np.multiply(rarity, own.seen > 0, out=taught)
    speaks = own.sizes > 0
    sums = np.add.reduceat(terms, clues.bounds, 1)[:, :-1].astype(np.float64)
    shares = (speaks * sums[1] / np.maximum(sums[0], 1e-6)).reshape(-1, len(WITNESSES))
    familiarity: Doubles = shares.cumsum(1)[:, -1] / speaks.reshape(shares.shape).sum(1)
    return list(familiarity.tolist())
