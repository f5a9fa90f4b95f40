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
from hamwise.parallel import Progress, map_in_workers
from hamwise.store.ledger import categories, lessons
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import Head, RecentLesson
from hamwise.store.ledger.removal import Removal
from hamwise.store.ledger.scopes import Scope

_SLOW_TO_LIST = 10_000
_QUICK_TO_SORT = 300
"""Up to this many lessons with a category, a refit of the categories alone is hardly a wait."""
_WORTH_WORKERS = 5
"""Batches. Workers start before any is learned, or the model's pages would be copied for them."""


class Fitted:
    """A model, the refit that it began from, and how far it has followed the ledger since."""

    def __init__(
        self, model: Model, categories: FittedCategories, refit_id: str, removals: int, seq: int
    ) -> None:
        self.model, self.categories = model, categories
        self.refit_id, self.removals, self.seq = refit_id, removals, seq
        self._categories_seq = seq

    def learn_recent(self, scope: Scope, through: int) -> None:
        for lesson in scope.recent_lessons(self.seq, through):
            self._learn(lesson)
            self.seq = lesson.seq
        self.categories.learn_recent(scope, self._categories_seq, through)
        self.seq = self._categories_seq = max(self.seq, through)
        vars(self).pop("size_in_bytes", None)

    def take_out(self, scope: Scope, removal: Removal, head: Head) -> bool:
        """Come close to the refit that a removal calls for. False if the categories must wait."""
        is_sorted = any(
            row.has_category and row.user == scope.user and row.seq <= self.seq
            for row in removal.gone
        )
        self.learn_recent(scope, head.last_seq)
        unlearned: set[tuple[str, str]] = set()
        for user, identity, seq, is_spam, _, _, packed in removal.gone:
            if (user, identity) not in unlearned and self.model.unlearn(
                unpack(packed), is_spam, seq
            ):
                unlearned.add((user, identity))
        for user, identity, seq, is_spam, inferred, _, packed in removal.standing:
            if (user, identity) in unlearned:
                is_own = user == scope.user
                self._learn(RecentLesson(seq, is_spam, is_own, inferred, False, unpack(packed)))
        self.removals = head.removals
        if is_sorted:
            if sum(categories.sizes(scope.database, scope.user).values()) > _QUICK_TO_SORT:
                return False
            self.categories = FittedCategories.fit(scope, self.seq)
        return True

    def _learn(self, lesson: RecentLesson) -> None:
        model, (seq, is_spam, is_own, inferred, corrects, reading) = self.model, lesson
        if is_own or is_expected(float(model.weigh(find_clues([reading]))[0][0]), is_spam):
            model.learn(
                reading, is_spam, corrects=corrects, reinforce=is_own and not inferred, seq=seq
            )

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

    @staticmethod
    def categories_for_user(own: "Fitted | None") -> FittedCategories:
        return own.categories if own else FittedCategories(None, 0, 1)


def load(scope: Scope, snapshot: Snapshot) -> Fitted | None:
    if not (found := arrays.load(snapshot.path)):
        return None
    point = snapshot.refit_id, snapshot.removals, snapshot.seq
    return Fitted(_kind(scope)(found), FittedCategories.from_arrays(found), *point)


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
    point = head.refit_id, head.removals, head.refit_seq
    return Fitted(model, FittedCategories.fit(scope, head.refit_seq), *point)


def _kind(scope: Scope) -> type[Model]:
    return PersonalModel if scope.user else Model


def _stored_clues(database: Database, rows: Sequence[Sequence[int]], jobs: int) -> Iterator[Batch]:
    """Those of each batch of rows, in turn. It is most of a refit, and what cores can share."""
    packed = (lessons.packed_readings(database, seqs) for seqs in rows)
    jobs = jobs if len(rows) >= _WORTH_WORKERS else 1
    for found in map_in_workers(_narrow_clues, packed, jobs, alone=0):
        yield _with_slots_as(np.intp, found)


def _narrow_clues(packed: list[bytes]) -> Batch:
    """In half the bytes, to cross between processes."""
    return _with_slots_as(np.int32, Batch.of([*map(unpack, packed)]))


def _with_slots_as(kind: type[np.signedinteger], batch: Batch) -> Batch:
    return batch._replace(clues=Clues(batch.clues.slots.astype(kind), batch.clues.bounds))
