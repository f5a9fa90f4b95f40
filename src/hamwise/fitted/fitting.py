"""Making a model from a scope's lessons or from a snapshot, and teaching it the latest ones.

This is where NumPy comes in. The modules that decide when to refit do without it, so that one
lesson can be learned without waiting for it to load.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from hamwise.evidence import Clues, find_clues
from hamwise.fitted import arrays
from hamwise.fitted.categories import FittedCategories
from hamwise.fitted.snapshots import Snapshot
from hamwise.mail import Reading
from hamwise.model.model import Batch, Model
from hamwise.model.personal import PersonalModel, PersonalScorer
from hamwise.model.scoring import Scorer
from hamwise.model.screening import is_expected, screened
from hamwise.parallel import Progress, batches, map_in_workers
from hamwise.store.ledger import lessons
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import Head
from hamwise.store.ledger.scopes import Scope

_SLOW_TO_LIST = 10_000
_BATCHES_IN_A_TASK = 8
_WORTH_WORKERS = 32
"""Batches. Workers start before any is learned, or the model's pages would be copied for them."""


class Fitted:
    """A model, the refit that it began from, and the last row of the ledger that it has learned."""

    def __init__(self, model: Model, categories: FittedCategories, refit_id: str, seq: int) -> None:
        self.model, self.categories, self.refit_id, self.seq = model, categories, refit_id, seq
        self._categories_seq = seq

    def learn_recent(self, scope: Scope, through: int) -> None:
        model = self.model
        for seq, is_spam, is_own, inferred, corrects, reading in scope.recent_lessons(
            self.seq, through
        ):
            if is_own or is_expected(float(model.weigh(find_clues([reading]))[0][0]), is_spam):
                model.learn(
                    reading, is_spam, corrects=corrects, reinforce=is_own and not inferred, seq=seq
                )
            self.seq = seq
        self.categories.learn_recent(scope, self._categories_seq, through)
        self.seq = self._categories_seq = max(self.seq, through)
        vars(self).pop("size_in_bytes", None)

    def arrays(self) -> arrays.Arrays:
        return self.model.arrays() | self.categories.arrays()

    @cached_property
    def size_in_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())

    def save(self, path: Path) -> None:
        arrays.save(path, self.arrays())

    def scorer(self, with_starter: bool) -> Scorer:
        return Scorer(self.model, with_starter=with_starter)

    def scorer_for_user(self, with_starter: bool, own: "Fitted | None") -> PersonalScorer:
        return PersonalScorer(self.scorer(with_starter), own.model if own else None)


def load(scope: Scope, snapshot: Snapshot) -> Fitted | None:
    if not (found := arrays.load(snapshot.path)):
        return None
    categories = FittedCategories.from_arrays(found)
    return Fitted(_kind(scope)(found), categories, snapshot.refit_id, snapshot.seq)


def fit(scope: Scope, head: Head, progress: Progress, jobs: int) -> Fitted:
    if head.refit_size >= _SLOW_TO_LIST:
        progress(0)
    keys, done = scope.in_fitting_order(head.refit_seq), 0.0

    def readings_of(numbers: Sequence[int]) -> list[Reading]:
        return lessons.readings(scope.database, [keys[number].seq for number in numbers])

    def batches_of(groups: list[list[int]]) -> Iterator[Batch]:
        seqs = [[keys[number].seq for number in numbers] for numbers in groups]
        return _stored_clues(scope.database, seqs, jobs)

    if any(teachers := [key.teacher for key in keys]):
        taken = screened(
            [key.is_spam for key in keys], teachers, readings_of, lambda n: progress(n / 2)
        )
        keys, done = [keys[number] for number in taken], 0.5
    is_spam = [key.is_spam for key in keys]
    # A folder is less sure of a label than a person is: inboxes hold spam, and Junk good mail.
    reinforce = [not (key.teacher or key.inferred) for key in keys]
    model = _kind(scope).fit(
        is_spam,
        batches_of,
        lambda share: progress(done + (1 - done) * share),
        reinforce,
        [key.seq for key in keys],
    )
    return Fitted(model, FittedCategories.fit(scope, head.refit_seq), head.refit_id, head.refit_seq)


def _kind(scope: Scope) -> type[Model]:
    return PersonalModel if scope.user else Model


def _stored_clues(database: Database, rows: Sequence[Sequence[int]], jobs: int) -> Iterator[Batch]:
    """Those of each batch of rows, in turn. It is most of a refit, and what cores can share."""
    packed = (lessons.packed_readings(database, seqs) for seqs in rows)
    tasks = batches(packed, _BATCHES_IN_A_TASK)
    jobs = jobs if len(rows) >= _WORTH_WORKERS else 1
    for found in map_in_workers(_narrow_clues, tasks, jobs, alone=0):
        for (slots, bounds), marks in found:
            yield Batch(Clues(slots.astype(np.intp), bounds), marks)


def _narrow_clues(task: list[list[bytes]]) -> list[Batch]:
    """In half the bytes, to cross between processes."""
    found = (Batch.of(list(map(unpack, batch))) for batch in task)
    return [Batch(Clues(slots.astype(np.int32), bounds), marks) for (slots, bounds), marks in found]
