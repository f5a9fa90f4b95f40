"""Adding to a store's lessons, and bringing its models after them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from hamwise.errors import InputError, StoreError
from hamwise.filter.limiting import DONE, Limiter
from hamwise.fitted.models import Models
from hamwise.labels import LABELS, Label
from hamwise.lesson import AnyLesson, Lesson, PackedMessage, is_one_message
from hamwise.mail import AnyMessage, prepare
from hamwise.parallel import Progress, batches
from hamwise.store.ledger import removal
from hamwise.store.ledger.categories import checked_category
from hamwise.store.ledger.head import user_names
from hamwise.store.ledger.packing import for_row
from hamwise.store.ledger.records import Correspondent, CorrespondentRow, LessonRow, Tally
from hamwise.store.ledger.teaching import RunWriter
from hamwise.store.store import Store

_LESSONS_PER_COMMIT, _BYTES_PER_COMMIT = 2_500, 1_000_000


class Learner:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self.limiter = Limiter(store, models)

    def learn(
        self,
        pairs: Iterable[AnyLesson],
        quick: bool,
        on_contradiction: Callable[[str], None] | None,
        user: str,
        progress: Progress | None,
        correspondents: Iterable[Correspondent],
    ) -> Tally:
        self._store.require_lessons()
        writer = RunWriter(self._store.ledger, "learn" if quick else "train", user, quick=quick)
        rows = (row_for(pair, user) for pair in pairs)

        def teach(given: Iterable[LessonRow]) -> None:
            for batch in _commits(given):
                wanted = self.limiter.worth_teaching(batch, quick=quick)
                writer.tally.known += len(batch) - len(wanted)
                writer.add(wanted)

        try:
            if on_contradiction:
                _teach_consistent(self._store, writer, rows, teach, on_contradiction)
            else:
                teach(rows)
            now = int(time.time())
            if written_to := [CorrespondentRow(user, *one, now) for one in correspondents]:
                writer.add_correspondents(written_to)
        except Exception:
            if writer.run and not quick:
                with suppress(StoreError):
                    self._models.refit([user], progress)
            raise
        if quick:
            self.limiter.ask_if_due()
            self._models.after_learning(user)
        else:
            self._refit_within_limits([user], progress)
        return writer.tally

    def settle(self, user: str, progress: Progress | None) -> None:
        self._store.require_lessons()
        self._store.ledger.sync()
        everyone = [user] if user else ["", *user_names(self._store.ledger)]
        self._refit_within_limits(everyone, progress)

    def _refit_within_limits(self, users: list[str], progress: Progress | None) -> None:
        has_dropped = bool(self.limiter.apply(users))
        self._models.refit(users, progress)
        if has_dropped:
            self._store.scrub(DONE)


def row_for(pair: AnyLesson, user: str) -> LessonRow:
    if is_one_message(pair):
        raise TypeError(f"expected a (message, label) pair, not a {type(pair).__name__} alone")
    message, label, origin, inferred, category = Lesson(*pair)
    if label not in LABELS:
        raise InputError(f'the label must be "spam" or "ham", not {label!r:.40}')
    # File names need not be valid Unicode.
    origin = str(origin).encode(errors="backslashreplace").decode().replace("\0", "")
    kept = message if isinstance(message, PackedMessage) else packed(message)
    facts = user, kept.identity, label, bool(inferred), int(time.time()), origin
    return LessonRow(*facts, *kept[1:], checked_category(category, label))


def packed(message: AnyMessage) -> PackedMessage:
    """Nearly all the work of a lesson before its refit, and none that needs the store."""
    identity, reading = prepare(message)
    return PackedMessage(identity, *for_row(reading))


def teach_all(writer: RunWriter, rows: Iterable[LessonRow]) -> None:
    for batch in _commits(rows):
        writer.add(batch)


def _commits(rows: Iterable[LessonRow]) -> Iterator[list[LessonRow]]:
    """Each rewrites much of an index, which costs more than hundreds of short texts do."""
    return batches(rows, _LESSONS_PER_COMMIT, lambda row: len(row.packed or b""), _BYTES_PER_COMMIT)


def _teach_consistent(
    store: Store,
    writer: RunWriter,
    rows: Iterable[LessonRow],
    teach: Callable[[Iterable[LessonRow]], None],
    on_contradiction: Callable[[str], None],
) -> None:
    """Leave out each message that comes under both labels, and report its second origin."""
    seen: dict[int, Label | None] = {}
    categories: dict[int, str] = {}
    contradicted: list[LessonRow] = []

    def consistent() -> Iterator[LessonRow]:
        for row in rows:
            first = seen.setdefault(key := int(row.identity, 16), row.label)
            if first == row.label:
                # The first category stands, or every repeat of the run would change it twice.
                category = row.category and categories.setdefault(key, row.category)
                yield row._replace(category=category)
            elif first:
                seen[key] = None
                contradicted.append(row._replace(packed=None))
                on_contradiction(row.origin)

    try:
        teach(consistent())
    finally:
        if contradicted and writer.run:
            removal.withdraw(store.ledger, writer, contradicted)
            store.scrub("The mail with both labels was left out")
