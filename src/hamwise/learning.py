"""Adding to a store's lessons, and bringing its models after them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from hamwise.batches import batches
from hamwise.derived.fitting import Progress
from hamwise.derived.models import Models
from hamwise.errors import InputError, StoreError
from hamwise.forgetting import Eraser
from hamwise.labels import LABELS, Label
from hamwise.ledger import notices, removal
from hamwise.ledger.database import Database
from hamwise.ledger.head import user_names
from hamwise.ledger.packing import for_entry
from hamwise.ledger.records import Entry
from hamwise.ledger.reports import Tally
from hamwise.ledger.teaching import Teaching
from hamwise.prepared import AnyMessage, Labelled, Lesson, Packed, is_one_message, prepare

_LESSONS_PER_COMMIT = 500


@dataclass(frozen=True, slots=True)
class Learner:
    ledger: Database
    models: Models
    eraser: Eraser

    def learn(
        self,
        pairs: Iterable[Labelled],
        quick: bool,
        on_contradiction: Callable[[str], None] | None,
        user: str,
        progress: Progress | None,
    ) -> Tally:
        teaching = Teaching(self.ledger, "learn" if quick else "train", user, quick=quick)
        entries = (entry_for(pair, user) for pair in pairs)
        try:
            if on_contradiction:
                _teach_consistent(self.eraser, teaching, entries, on_contradiction)
            else:
                teach_all(teaching, entries)
        except Exception:
            if teaching.run and not quick:
                with suppress(StoreError):
                    self.models.refit([user], progress)
            raise
        if quick:
            self.models.after_learning(user)
        else:
            self.models.refit([user], progress)
        return teaching.tally

    def import_(
        self, lines: Iterable[str], name: str, user: str, progress: Progress | None
    ) -> Tally:
        from hamwise.ledger import archive

        self.ledger.catch_up()
        teaching = Teaching(self.ledger, "import", user, quick=False)
        entries = archive.read(lines, name, user)
        try:
            # To name a user is to ask for their lessons, even if they were once taken out.
            teach_all(teaching, entries if user else self._of_present_users(entries, teaching))
        except BaseException:
            if teaching.run:
                with suppress(StoreError):
                    self.eraser.undo(teaching.run, user, wait=False, scrub=True, progress=None)
            raise
        self.eraser.forget_as_imported(progress)
        self.settle(user, progress)
        return teaching.tally

    def _of_present_users(self, entries: Iterable[Entry], teaching: Teaching) -> Iterator[Entry]:
        """Leave out what users had decided before they were taken out."""
        departures = notices.departures(self.ledger)
        for entry in entries:
            if entry.time > departures.get(notices.alias(entry.user), -1):
                yield entry
            elif entry.label:
                teaching.tally.overruled += 1

    def settle(self, user: str, progress: Progress | None) -> None:
        self.ledger.catch_up()
        self.models.refit([user] if user else ["", *user_names(self.ledger)], progress)


def entry_for(pair: Labelled, user: str) -> Entry:
    if is_one_message(pair):
        raise TypeError(f"expected a (message, label) pair, not a {type(pair).__name__} alone")
    message, label, origin, inferred = Lesson(*pair)
    if label not in LABELS:
        raise InputError(f'the label must be "spam" or "ham", not {label!r:.40}')
    # File names need not be valid Unicode.
    origin = str(origin).encode(errors="backslashreplace").decode().replace("\0", "")
    kept = message if isinstance(message, Packed) else packed(message)
    return Entry(user, kept.identity, label, bool(inferred), int(time.time()), origin, *kept[1:])


def packed(message: AnyMessage) -> Packed:
    """Nearly all the work of a lesson before its refit, and none that needs the store."""
    identity, reading = prepare(message)
    return Packed(identity, *for_entry(reading))


def teach_all(teaching: Teaching, entries: Iterable[Entry]) -> None:
    for batch in batches(entries, _LESSONS_PER_COMMIT):
        teaching.add(batch)


def _teach_consistent(
    eraser: Eraser,
    teaching: Teaching,
    entries: Iterable[Entry],
    on_contradiction: Callable[[str], None],
) -> None:
    """Leave out each message that comes under both labels, and report its second origin."""
    seen: dict[int, Label | None] = {}
    contradicted: list[Entry] = []

    def consistent() -> Iterator[Entry]:
        for entry in entries:
            first = seen.setdefault(key := int(entry.identity, 16), entry.label)
            if first == entry.label:
                yield entry
            elif first:
                seen[key] = None
                contradicted.append(entry._replace(packed=None))
                on_contradiction(entry.origin)

    try:
        teach_all(teaching, consistent())
    finally:
        if contradicted and teaching.run:
            removal.withdraw(eraser.ledger, teaching, contradicted)
            eraser.scrub("The mail with both labels was left out")
