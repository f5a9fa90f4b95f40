"""Making a model from a scope's lessons, and bringing it up to date."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from hamwise.ledger import lessons
from hamwise.ledger.records import Head
from hamwise.ledger.scopes import Scope
from hamwise.mail import Reading

if TYPE_CHECKING:
    from hamwise.model.model import Batch, Model

Progress = Callable[[float], None]
M = TypeVar("M", bound="Model")

_SLOW_TO_LIST = 10_000


class Fitted(Generic[M]):
    def __init__(self, model: M, refit_id: str, seq: int) -> None:
        self.model, self.refit_id, self.seq = model, refit_id, seq

    def catch_up(self, scope: Scope, through: int) -> None:
        from hamwise.evidence import find_clues
        from hamwise.model.vetting import is_expected

        model = self.model
        for seq, is_spam, is_own, inferred, corrects, reading in scope.quick_lessons(
            self.seq, through
        ):
            if is_own or is_expected(float(model.weigh(find_clues([reading]))[0][0]), is_spam):
                model.learn(reading, is_spam, corrects=corrects, insist=is_own and not inferred)
            self.seq = seq
        self.seq = max(self.seq, through)


def fit(kind: type[M], scope: Scope, head: Head, progress: Progress, jobs: int) -> Fitted[M]:
    from hamwise.derived.stored_clues import stored_clues
    from hamwise.model.vetting import vetted

    if head.refit_size >= _SLOW_TO_LIST:
        progress(0)
    keys, done = scope.in_fitting_order(head.refit_seq), 0.0

    def load(numbers: Sequence[int]) -> list[Reading]:
        return lessons.readings(scope.database, [keys[number].seq for number in numbers])

    def batches_of(batches: list[list[int]]) -> "Iterator[Batch]":
        seqs = [[keys[number].seq for number in numbers] for numbers in batches]
        return stored_clues(scope.database, seqs, jobs)

    if any(teachers := [key.teacher for key in keys]):
        taken = vetted([key.is_spam for key in keys], teachers, load, lambda n: progress(n / 2))
        keys, done = [keys[number] for number in taken], 0.5
    is_spam = [key.is_spam for key in keys]
    # A folder is less sure of a label than a person is: inboxes hold spam, and Junk good mail.
    insist = [not (key.teacher or key.inferred) for key in keys]
    model = kind.fit(is_spam, batches_of, lambda share: progress(done + (1 - done) * share), insist)
    return Fitted(model, head.refit_id, head.refit_seq)
