"""Everything that is learned from a set of lessons, and the learning of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues, find_clues
from hamwise.evidence.clue_types import HEADERS
from hamwise.evidence.origin import Origin, origin_of
from hamwise.mail.reading import Reading
from hamwise.model import starter
from hamwise.model.copies import Copies, fingerprint
from hamwise.model.doubt import HAM_BELOW, SPAM_FROM, Thresholds
from hamwise.model.judge import APART, Judge, scarcity
from hamwise.model.reputation import Reputation
from hamwise.model.strangers import Scale, Strangers
from hamwise.model.tables import HAMS, SPAMS, DenseTable, Doubles, Labels, Slots, Table
from hamwise.model.witnesses import SPEAKS, STATEMENT, UNSEEN, WEIGHED, Testimony, Witnesses
from hamwise.parallel import batches

VERSION = 8

BATCH = 32
"""The most lessons that are learned in one step."""
_FETCHED_AT_ONCE = 7 * BATCH
_KNOWN_PER_LESSON_IN_A_STEP = 16
_JUDGED_ON = 40_000
_REVISED = 2_000
_MOST_REINFORCED, _ALWAYS_REINFORCED = 1_000, 10
_REINFORCED_TO = HAM_BELOW - 1.5, SPAM_FROM + 2
"""The log odds that a ham and a spam are given, with room for their near copies to differ."""
# Copies of one message differ in their headers, so reinforcing rests on the other witnesses.
_IN_EVERY_COPY = np.array(["headers" not in name for name in WITNESSES])
_FOR_NEW_HEADERS = 13.0
"""Spam is forever finding new words, but new headers suggest a new correspondent."""


class Batch(NamedTuple):
    """Some lessons, as the model takes them."""

    clues: Clues
    origins: Sequence[Origin]
    prints: NDArray[np.uint8]

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> Self:
        clues = find_clues(readings)
        prints = np.array([fingerprint(clues, at) for at in range(len(readings))])
        return cls(clues, [*map(origin_of, readings)], prints)

    def part(self, start: int, stop: int) -> "Batch":
        some = slice(start, stop)
        return Batch(self.clues.of_readings(start, stop), self.origins[some], self.prints[some])


BatchesOf = Callable[[list[list[int]]], Iterable[Batch]]
"""Given batches of lessons by number, each batch in turn."""


class Model:
    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        """Empty, or from what `arrays` gave."""
        self._witnesses = Witnesses(self._table_from(arrays) if arrays else DenseTable(), arrays)
        self.judge, self.reputation, self.copies = Judge(arrays), Reputation(arrays), Copies(arrays)
        self._strangers = Strangers(self.reputation, arrays)
        self._thresholds: Thresholds | None = None
        self._scale: Scale | None = None

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = self._witnesses, self.judge, self.reputation, self.copies, self._strangers
        return {name: array for part in parts for name, array in part.arrays().items()}

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, NDArray[Any]]]]:
        return type(self), (self.arrays(),)

    @staticmethod
    def _table_from(arrays: Mapping[str, NDArray[Any]]) -> Table:
        return DenseTable(arrays["slots"])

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
        batches_of: BatchesOf,
        progress: Callable[[float], None],
        reinforce: Sequence[bool] | None = None,
        seqs: Sequence[int] | None = None,
    ) -> Self:
        """Lessons are numbered in an order that owes nothing to their arrival.

        `reinforce` picks out those that must end up with their own label; by default, all.
        `seqs` are the numbers that `copies` will know them by.
        """
        model, labels = cls(), np.array(is_spam, bool)
        order = mixed_order(labels)
        is_scarce = scarcity(int(labels.sum())) > 0
        statements = np.zeros((len(order), len(WITNESSES), len(STATEMENT)))
        first: list[tuple[list[int], Clues]] = []
        strangers: list[tuple[Origin, Doubles, float]] = []
        for numbers, batch in _in_batches(order, batches_of):
            if (wanted := _REVISED - BATCH * len(first)) > 0:
                first.append((numbers[:wanted], batch.clues.of_readings(0, wanted)))
            said, suspicions = model._study(batch.clues, labels[numbers], is_scarce)
            known_as = [seqs[number] for number in numbers] if seqs else numbers
            for at in model._record_origins(batch, labels[numbers], known_as):
                strangers.append((batch.origins[at], said[at].copy(), suspicions[at]))
            statements[numbers] = said
            progress((model.hams + model.spams) / len(order))
        # The first lessons were weighed when little was known, so they are weighed again.
        for numbers, clues in first:
            testimony = model._witnesses.testify(clues, counted_as=labels[numbers])
            model._witnesses.reweigh(testimony, labels[numbers])
        judged = order[-_JUDGED_ON:]
        model.judge = Judge.fit(statements[judged], labels[judged], model.hams, model.spams)
        if strangers:
            origins, theirs, suspected = zip(*strangers, strict=True)
            model._add_strangers(origins, np.array(theirs), np.array(suspected))
        marked = order if reinforce is None else order[np.array(reinforce, bool)[order]]
        hardest = marked[model._hardest(model._opinions(statements)[marked], labels[marked])]
        for numbers, batch in _in_batches(hardest, batches_of):
            model._reinforce(batch.clues, labels[numbers])
        return model

    def learn(
        self,
        reading: Reading,
        is_spam: bool,
        *,
        corrects: bool = False,
        reinforce: bool = True,
        seq: int = 0,
    ) -> None:
        """One more lesson. The judge stays as it was fitted.

        `corrects` says that it was learned with the other label. Unless `reinforce` is off, it is
        made to get its own label.
        """
        batch, labels = Batch.of([reading]), np.array([is_spam])
        if corrects:
            self._witnesses.uncount(batch.clues, not is_spam)
            self.reputation.count(batch.origins[0], not is_spam, -1)
            self.copies.remove(batch.prints[0], not is_spam)
        said, suspicions = self._study(batch.clues, labels, scarcity(self.spams) > 0)
        if self._record_origins(batch, labels, [seq]) and not corrects:
            self._add_strangers(batch.origins, said, suspicions)
        if reinforce and (corrects or self._is_hard(self._opinions(said), labels)[0]):
            self._reinforce(batch.clues, labels)

    def unlearn(self, reading: Reading, was_spam: bool, seq: int) -> bool:
        """Take a lesson out, nearly as a fit without it would. False if it was never learned."""
        if not self.copies.remove_lesson(seq, was_spam):
            return False
        clues, [origin], _ = Batch.of([reading])
        self._witnesses.unlearn(clues, was_spam)
        self.reputation.count(origin, was_spam, -1)
        self._strangers.remove_if_unknown(origin)
        self._thresholds = self._scale = None
        return True

    def train_witnesses(self, clues: Clues, is_spam: Labels) -> None:
        """Leaves the judge and the senders' records as they are."""
        self._study(clues, is_spam, with_starter=False)

    def _study(self, clues: Clues, is_spam: Labels, with_starter: bool) -> tuple[Doubles, Doubles]:
        """Learn a step at a time. Gives what the witnesses and the starter said beforehand."""
        said, suspicions, start = [], np.zeros(len(is_spam)), 0
        while start < len(is_spam):
            # Lessons in one step cannot learn from each other, which matters while few are known.
            stop = start + 1 + (self.hams + self.spams) // _KNOWN_PER_LESSON_IN_A_STEP
            some, labels = clues.of_readings(start, stop), is_spam[start:stop]
            testimony = self._witnesses.testify(some)
            if with_starter:
                suspicions[start:stop] = starter.suspicion(some, testimony, self.hams)
            self._witnesses.reweigh(testimony, labels)
            self._witnesses.count(some, labels)
            said.append(testimony.statements)
            start = stop
        return np.concatenate(said), suspicions

    def _record_origins(self, batch: Batch, is_spam: Labels, seqs: Sequence[int]) -> list[int]:
        """Remember whom the lessons came from and how they read. Gives the strangers' hams."""
        self._thresholds = self._scale = None
        strangers = []
        for at, (origin, label) in enumerate(zip(batch.origins, is_spam.tolist(), strict=True)):
            if not label and self.reputation.is_stranger(origin):
                strangers.append(at)
            self.reputation.count(origin, label)
            self.copies.add(batch.prints[at], label, seqs[at], origin.address)
        return strangers

    def _opinions(self, statements: Doubles) -> Doubles:
        return self.judge.log_odds(statements, self.hams, self.spams)

    def _add_strangers(self, origins: Sequence[Origin], said: Doubles, suspicions: Doubles) -> None:
        opinions = self._opinions(said)
        meant = ~self.judge.takes_for_slip(opinions, np.zeros(len(origins), bool))
        meant |= [self.reputation.from_address(origin.address)[0] > 1 for origin in origins]
        found = self.findings(said, opinions, suspicions)
        self._strangers.add([*compress(origins, meant)], found[meant])

    def _is_hard(self, log_odds: Doubles, is_spam: Labels) -> Labels:
        """Whether a lesson did not get its label beforehand, and was meant all the same."""
        misjudged = np.where(is_spam, log_odds < SPAM_FROM, log_odds >= HAM_BELOW)
        return misjudged & ~self.judge.takes_for_slip(log_odds, is_spam)

    def _hardest(self, log_odds: Doubles, is_spam: Labels) -> NDArray[np.intp]:
        """The lessons to reinforce after a fit. Hams come last, and so have the last word."""
        rising = log_odds.argsort(kind="stable")
        rising = rising[self._is_hard(log_odds, is_spam)[rising]]
        spams, hams = rising[is_spam[rising]], rising[~is_spam[rising]]
        # With few hams to push back, reinforcing many spams would make everything look like one.
        most_spams = min(_MOST_REINFORCED, _ALWAYS_REINFORCED + self.hams // 2)
        return np.concatenate([spams[:most_spams], hams[-_MOST_REINFORCED:]])

    def _reinforce(self, lessons: Clues, is_spam: Labels) -> None:
        """Make lessons that are already counted get their own labels, with or without a starter."""
        for number, label in enumerate(is_spam.tolist()):
            clues = lessons.of_readings(number, number + 1)
            opinions, testimony = self.weigh(clues)
            sign, added = (1 if label else -1), 0.0
            if self.spams and scarcity(self.spams):
                _, trusted, offset, _ = self.scale()
                added = trusted * float(starter.suspicion(clues, testimony, self.hams)[0]) + offset
            wanted = _REINFORCED_TO[label] + sign * max(0, -sign * added)
            if (short_by := wanted - float(opinions[0])) * sign > 0:
                trust = self.judge.weights(testimony.statements)[0, :, WEIGHED] * _IN_EVERY_COPY
                self._witnesses.shift(testimony, trust, short_by)

    def weigh(
        self, clues: Clues, *, ignoring_spam_hapaxes: bool = False
    ) -> tuple[Doubles, Testimony]:
        """The witnesses' log odds for each reading, and what they rest on."""
        testimony = self._witnesses.testify(clues, ignoring_spam_hapaxes=ignoring_spam_hapaxes)
        return self._opinions(testimony.statements), testimony

    def testify(self, clues: Clues) -> Testimony:
        return self._witnesses.testify(clues)

    def rarity(self, slots: Slots) -> Doubles:
        """Of each clue: above 0, and the larger the fewer lessons have had it."""
        lessons = self.hams + self.spams
        seen = self._witnesses.table.rows(slots)[:, [HAMS, SPAMS]].sum(1, float)
        rarity: Doubles = np.log((lessons + 2) / (seen.clip(0, lessons) + 1))
        return rarity

    def findings(self, statements: Doubles, opinions: Doubles, suspicions: Doubles) -> Doubles:
        """By reading, the `strangers.FINDINGS`."""
        by_headers = self.judge.sums(statements)[APART]
        novelty = _FOR_NEW_HEADERS * statements[:, HEADERS, UNSEEN] * statements[:, HEADERS, SPEAKS]
        return np.array([opinions, by_headers, suspicions, novelty]).T

    def is_known_spam(self, origin: Origin, clues: Clues, number: int) -> bool:
        """Whether a reading is a near copy of a spam that was taught. That is beyond doubt."""
        if self.reputation.may_be_imitated(origin):
            return False
        return self.copies.is_copy(fingerprint(clues, number), of_spam=True)

    def scale(self) -> Scale:
        """For mail, with the starter."""
        if not self._scale:
            self._scale = starter.scale(self.hams, self.spams, self._strangers)
        return self._scale

    def thresholds(self) -> Thresholds:
        if not self._thresholds:
            self._thresholds = Thresholds(self.reputation, self._strangers)
        return self._thresholds


def mixed_order(is_spam: Labels) -> NDArray[np.intp]:
    """Each class shuffled, the same way every time, and the two merged in proportion."""
    places = np.zeros(len(is_spam))
    for members in is_spam, ~is_spam:
        count = int(members.sum())
        shuffled = (np.arange(count) * 0.6180339887498949 % 1).argsort(kind="stable").argsort()
        places[members] = (shuffled + 0.5) / max(1, count)
    return places.argsort(kind="stable")


def _in_batches(
    order: NDArray[np.intp], batches_of: BatchesOf
) -> Iterator[tuple[list[int], Batch]]:
    groups = [*batches(order.tolist(), _FETCHED_AT_ONCE)]
    for numbers, batch in zip(groups, batches_of(groups), strict=True):
        for start in range(0, len(numbers), BATCH):
            yield numbers[start : start + BATCH], batch.part(start, start + BATCH)
