"""Witnesses and their judge, fitted to lessons and asked about messages."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues, find_clues, name_clues
from hamwise.mail.reading import Reading
from hamwise.model.judge import Experience, Judge, Ruling
from hamwise.model.table import DenseTable, Table
from hamwise.model.testimony import STATEMENT, WEIGHED, Doubles, Labels, Testimony
from hamwise.model.witnesses import Witnesses
from hamwise.verdict import Cutoffs

if TYPE_CHECKING:
    from hamwise.explanation import Clue

VERSION = 7
DEFAULT_CUTOFFS = Cutoffs(ham_below=0.1, spam_from=0.98)

CluesOf = Callable[[list[list[int]]], Iterable[Clues]]
"""Given batches of lessons by number, the clues of each batch in turn."""

BATCH = 32
"""The most lessons that are learned in one step."""
AT_ONCE = 64
"""Weighing more messages together would overflow the processor's cache."""
_KNOWN_PER_LESSON_IN_A_STEP = 16
_JUDGED_ON = 40_000
_REVISED = 2_000
_SAMPLE_OF_HAMS = 4
_MOST_INSISTED, _ALWAYS_INSISTED = 1_000, 10
_ROOM = 1.5
"""How far past its cut-off, in log odds, a lesson is put when it is insisted on."""
# Copies of one message differ in their headers, so insisting rests on the other witnesses.
_IN_EVERY_COPY = np.array(["headers" not in name for name in WITNESSES])
_DOUBT = "doubt"
_HAM_BELOW, _SPAM_FROM = (math.log(p / (1 - p)) for p in astuple(DEFAULT_CUTOFFS))


class Parts(NamedTuple):
    log_odds: float
    baseline: float
    totals: dict[str, float]


class Model:
    def __init__(self, table: Table | None = None) -> None:
        self._witnesses = Witnesses(table or DenseTable(), np.zeros(2, np.int64))
        self._judge = Judge(Experience())

    @property
    def hams(self) -> int:
        return int(self._witnesses.lessons[0])

    @property
    def spams(self) -> int:
        return int(self._witnesses.lessons[1])

    @classmethod
    def fit(
        cls,
        is_spam: Sequence[bool],
        clues_of: CluesOf,
        progress: Callable[[float], None],
        insist: Sequence[bool] | None = None,
    ) -> Self:
        """Lessons are numbered in an order that owes nothing to their arrival.

        `insist` marks those that must end up with their own label; by default, all.
        """
        model, labels = cls(), np.array(is_spam, bool)
        order = mixed_order(labels)
        judged = order[-_JUDGED_ON:]
        statements = np.zeros((len(judged), len(WITNESSES), len(STATEMENT)))
        done = len(judged) - len(order)
        first: list[tuple[list[int], Clues]] = []
        for numbers, clues in _in_batches(order, clues_of):
            if (wanted := _REVISED - BATCH * len(first)) > 0:
                first.append((numbers[:wanted], clues.of_readings(0, wanted)))
            for said in model._study(clues, labels[numbers]):
                done += len(said)
                if done > 0:
                    statements[max(0, done - len(said)) : done] = said[-done:]
            progress((model.hams + model.spams) / len(order))
        # The first lessons were weighed when little was known, so they are weighed again.
        for numbers, clues in first:
            testimony = model._witnesses.hear(clues, counted_as=labels[numbers])
            model._witnesses.reweigh(testimony, labels[numbers])
        if model.hams and model.spams:
            [(_, some_hams)] = _in_batches(order[~labels[order]][:_SAMPLE_OF_HAMS], clues_of)
            hallmarks = model._witnesses.hallmarks(some_hams)
            model._judge = Judge.fit(statements, labels[judged], hallmarks)
        if insist is not None:
            marked = np.array(insist, bool)[judged]
            judged, statements = judged[marked], statements[marked]
        hardest = judged[model._hardest(statements, labels[judged])]
        hard = [(clues, labels[numbers]) for numbers, clues in _in_batches(hardest, clues_of)]
        for clues, wanted_labels in hard:
            model._insist(clues, wanted_labels)
        # Lessons that are much alike pull against each other, so some have lost their labels again.
        for clues, wanted_labels in hard:
            for at in model._is_hard(model.weigh(clues)[0], wanted_labels).nonzero()[0].tolist():
                model._insist(clues.of_readings(at, at + 1), wanted_labels[at : at + 1])
        return model

    def learn(
        self, reading: Reading, is_spam: bool, *, corrects: bool = False, insist: bool = True
    ) -> None:
        """One more lesson. The judge stays as it was fitted.

        `corrects` says that it was learned with the other label. Unless `insist` is off, it is
        made to get its own label.
        """
        clues, labels = find_clues([reading]), np.array([is_spam])
        if corrects:
            self._witnesses.uncount(clues, not is_spam)
        [said] = self._study(clues, labels)
        if insist and (corrects or self._is_hard(self._rule(said).log_odds, labels)[0]):
            self._insist(clues, labels)

    def take_in(self, clues: Clues, is_spam: Labels) -> None:
        """Teach the witnesses alone."""
        list(self._study(clues, is_spam))

    def _study(self, clues: Clues, is_spam: Labels) -> Iterator[Doubles]:
        """Learn a step at a time, giving what the witnesses said of each lesson beforehand."""
        start = 0
        while start < len(is_spam):
            # Lessons in one step cannot learn from each other, which matters while few are known.
            stop = start + 1 + (self.hams + self.spams) // _KNOWN_PER_LESSON_IN_A_STEP
            some, labels = clues.of_readings(start, stop), is_spam[start:stop]
            testimony = self._witnesses.hear(some)
            self._witnesses.reweigh(testimony, labels)
            self._witnesses.count(some, labels)
            yield testimony.statements
            start = stop

    def _rule(self, statements: Doubles) -> Ruling:
        return self._judge.rule(statements, self.hams, self.spams)

    def _is_hard(self, log_odds: Doubles, is_spam: Labels) -> Labels:
        """Whether a lesson did not get its label beforehand, and was meant all the same."""
        misjudged = np.where(is_spam, log_odds < _SPAM_FROM, log_odds >= _HAM_BELOW)
        return misjudged & ~self._judge.takes_for_slip(log_odds, is_spam)

    def _hardest(self, statements: Doubles, is_spam: Labels) -> NDArray[np.intp]:
        """The lessons to insist on after a fit. Hams come last, and so have the last word."""
        log_odds = self._rule(statements).log_odds
        rising = log_odds.argsort(kind="stable")
        rising = rising[self._is_hard(log_odds, is_spam)[rising]]
        spams, hams = rising[is_spam[rising]], rising[~is_spam[rising]]
        # With few hams to push back, insisting on many spams would make everything look like one.
        most_spams = min(_MOST_INSISTED, _ALWAYS_INSISTED + self.hams // 2)
        return np.concatenate([spams[:most_spams], hams[-_MOST_INSISTED:]])

    def _insist(self, clues: Clues, is_spam: Labels) -> None:
        """Make lessons that are already counted get their own labels."""
        for number, label in enumerate(is_spam.tolist()):
            testimony = self._witnesses.hear(clues.of_readings(number, number + 1))
            ruling = self._rule(testimony.statements)
            wanted = _SPAM_FROM + ruling.doubt[0] + _ROOM if label else _HAM_BELOW - _ROOM
            short_by = float(wanted - ruling.log_odds[0] - ruling.doubted[0])
            if (short_by > 0) == label:
                trust = self._judge.weights(testimony.statements)[0, :, WEIGHED] * _IN_EVERY_COPY
                self._witnesses.shift(testimony, trust, short_by)

    def log_odds(self, readings: Sequence[Reading]) -> list[float]:
        found: list[float] = []
        for start in range(0, len(readings), AT_ONCE):
            found += self.weigh(find_clues(readings[start : start + AT_ONCE]))[0].tolist()
        return found

    def weigh(self, clues: Clues) -> tuple[Doubles, Testimony]:
        """The log odds of each reading, and what they rest on."""
        testimony = self._witnesses.hear(clues)
        return self._rule(testimony.statements).log_odds, testimony

    def parts(self, reading: Reading) -> Parts:
        """The totals of `clues` by part, without the cost of naming them."""
        testimony = self._witnesses.hear(find_clues([reading]))
        ruling = self._rule(testimony.statements)
        totals = zip(WITNESSES, self._judge.parts(testimony.statements)[0].tolist(), strict=True)
        parts = dict(total for total, size in zip(totals, testimony.sizes, strict=True) if size)
        if doubted := float(ruling.doubted[0]):
            parts[_DOUBT] = -doubted
        return Parts(float(ruling.log_odds[0]), ruling.baseline, parts)

    def clues(self, reading: Reading) -> "list[Clue]":
        """Every clue. With the baseline, they add up to the log odds."""
        from hamwise.explanation import Clue

        testimony = self._witnesses.hear(find_clues([reading]))
        ruling = self._rule(testimony.statements)
        weights = self._judge.weights(testimony.statements)[0].repeat(testimony.sizes, 0)
        contributions = (np.transpose(testimony.shares()) * weights).sum(1)
        found = list(
            map(
                Clue,
                np.repeat(WITNESSES, testimony.sizes).tolist(),
                name_clues(reading),
                contributions.tolist(),
                testimony.spams.astype(int).tolist(),
                testimony.hams.astype(int).tolist(),
            )
        )
        if doubted := float(ruling.doubted[0]):
            found.append(
                Clue(_DOUBT, "few lessons, or none much like this message", -doubted, 0, 0)
            )
        return found

    def arrays(self) -> dict[str, NDArray[Any]]:
        witnesses, experience = self._witnesses, self._judge.experience._asdict()
        return {**witnesses.table.arrays(), "lessons": witnesses.lessons, **experience}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        model = cls()
        model._witnesses = Witnesses(cls._table_from(arrays), arrays["lessons"])
        model._judge = Judge(Experience(*(arrays[name] for name in Experience._fields)))
        return model

    @staticmethod
    def _table_from(arrays: Mapping[str, NDArray[Any]]) -> Table:
        return DenseTable(arrays["slots"])


def mixed_order(is_spam: Labels) -> NDArray[np.intp]:
    """Each class shuffled, the same way every time, and the two merged in proportion."""
    places = np.zeros(len(is_spam))
    for members in is_spam, ~is_spam:
        count = int(members.sum())
        shuffled = (np.arange(count) * 0.6180339887498949 % 1).argsort(kind="stable").argsort()
        places[members] = (shuffled + 0.5) / max(1, count)
    return places.argsort(kind="stable")


def _in_batches(order: NDArray[np.intp], clues_of: CluesOf) -> Iterator[tuple[list[int], Clues]]:
    batches = [order[start : start + BATCH].tolist() for start in range(0, len(order), BATCH)]
    return zip(batches, clues_of(batches), strict=True)
