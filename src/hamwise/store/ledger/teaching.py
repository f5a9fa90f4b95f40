"""Adding lessons, and the rules for a message that is already known."""

import time
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from hamwise.parallel import batches
from hamwise.store.ledger.database import Database, Session, Value, marks
from hamwise.store.ledger.head import (
    advance,
    head_in,
    mark_refit_if_grown,
    mark_refit_if_label_grown,
    rows_since,
)
from hamwise.store.ledger.lessons import PAGE
from hamwise.store.ledger.records import LessonRow, Tally
from hamwise.store.ledger.scopes import QUICK_SHARE


class _Standing(NamedTuple):
    """The row in force for a message."""

    seq: int
    label: str | None
    inferred: bool
    time: int
    copy_rank: int
    effect: str


class RunWriter:
    """One run of lessons: a line in the history, and what `undo` takes back.

    Quick lessons are in force at once. The others wait for the refit that ends their run, so
    that nobody is served by a model that has seen all the ham and none of the spam.
    """

    def __init__(self, database: Database, action: str, user: str, *, quick: bool) -> None:
        self._database, self._action, self._user, self._quick = database, action, user, quick
        self.run: int | None = None
        self.tally = Tally()

    def add(self, entries: Sequence[LessonRow]) -> None:
        """Store the entries in one durable step."""
        if not entries:
            return
        with self._database.write() as session:
            run = self.run or start_run(session, self._action, self._user)
            batch = _Batch(session, run, entries, quick=self._quick, dated=self._action == "import")
            for entry in entries:
                batch.consider(entry, self.tally)
            batch.store()
            self.write_tally(session, run)
            if self._quick:
                for user in {"", self._user}:
                    mark_refit_if_grown(session, user)
                    for label in sorted({entry.label for entry in entries if entry.label}):
                        mark_refit_if_label_grown(session, user, label)
        # The number of a run that was rolled back goes to the next writer.
        self.run = run

    def write_tally(self, session: Session, run: int) -> None:
        session.execute(
            "UPDATE runs SET (new, corrected, known, overruled, forgotten) = (?, ?, ?, ?, ?)"
            " WHERE id = ?",
            [*astuple(self.tally), run],
        )


def rehearse(database: Database) -> None:
    """Commit as much as a large lesson would, under a number that none has, and delete it."""
    with database.write() as session:
        session.execute("REPLACE INTO readings VALUES (0, zeroblob(100000))")
    with database.write() as session:
        session.execute("DELETE FROM readings WHERE seq = 0")


def start_run(session: Session, action: str, user: str) -> int:
    run: int = session.execute("SELECT ifnull(max(id), 0) + 1 FROM runs WHERE id > 0")[0][0]
    session.execute(
        "INSERT INTO runs (id, user_name, time, action) VALUES (?, ?, ?, ?)",
        [run, user, int(time.time()), action],
    )
    return run


def add_markers(session: Session, user: str, identities: Sequence[str], learned: int) -> None:
    """As one run. The lessons that they replace, `learned` in all, are the caller's to delete."""
    run, now = start_run(session, "forget", user), int(time.time())
    session.execute("UPDATE runs SET forgotten = ? WHERE id = ?", [learned, run])
    for page in batches(identities, PAGE):
        markers = [LessonRow(user, identity, None, False, now, "") for identity in page]
        batch = _Batch(session, run, markers, quick=False, dated=False)
        for marker in markers:
            batch.consider(marker, Tally())
        batch.store()
        # One that an import had brought would otherwise go with an undo of that import.
        session.execute(
            "UPDATE lessons INDEXED BY lessons_by_message SET run = ?"
            f" WHERE user_name = ? AND identity IN ({marks(page)}) AND label IS NULL",
            [run, user, *page],
        )


class _Batch:
    """Of two words on a message a person's beats a folder's, and then the later one wins.

    Entries that are `dated` were decided when they say. Others are the latest, by any clock.
    """

    def __init__(
        self, session: Session, run: int, entries: Sequence[LessonRow], *, quick: bool, dated: bool
    ) -> None:
        self._session, self._run, self._quick, self._dated = session, run, quick, dated
        head = head_in(session)
        self._seq, self._refit_seq = head.last_seq, head.refit_seq
        self._rows: list[Sequence[Value]] = []
        self._readings: dict[int, bytes] = {}
        self._later_times: dict[int, int] = {}
        self._last_seqs: dict[str, int] = {}
        self._share_left: dict[str, int] = {}
        self._standing: dict[tuple[str, str], _Standing] = {}
        for user in {entry.user for entry in entries}:
            if user and quick:
                used = rows_since(session.execute, user, self._refit_seq, QUICK_SHARE)
                self._share_left[user] = QUICK_SHARE - used
            identities = [entry.identity for entry in entries if entry.user == user]
            for identity, *row in session.execute(
                "SELECT identity, seq, label, inferred, time, copy_rank, effect FROM lessons"
                f" WHERE user_name = ? AND identity IN ({marks(identities)})"
                " ORDER BY identity, seq",
                [user, *identities],
            ):
                self._standing[user, identity] = _Standing._make(row)

    def consider(self, entry: LessonRow, tally: Tally) -> None:
        if (old := self._standing.get((entry.user, entry.identity))) is None:
            tally.new += entry.label is not None
            self._append(entry, "new" if entry.label else "none")
            return
        if not self._dated:
            entry = entry._replace(time=max(entry.time, old.time + 1))
        wins = (not entry.inferred, entry.time) > (not old.inferred, old.time)
        if entry.label == old.label:
            tally.known += entry.label is not None
            self._confirm(old, entry, wins=wins)
        elif not wins:
            tally.overruled += 1
        elif entry.label is None:
            tally.forgotten += 1
            self._append(entry, "none")
        elif old.label is None:
            tally.new += 1
            self._append(entry, "new")
        else:
            tally.corrected += 1
            self._replace(old, entry, "new" if self._is_waiting(entry.user, old) else "correction")

    def _confirm(self, old: _Standing, entry: LessonRow, *, wins: bool) -> None:
        """The same word again gets a row only if it brings a better copy or weighs more.

        Otherwise a person's word moves the time of the row that stands, which stays in the run
        that taught it. No number of repeats takes that more than a second ahead of the clock.
        """
        if not wins:
            entry = entry._replace(inferred=bool(old.inferred), time=old.time)
        weighs_more = entry.inferred != old.inferred or (wins and self._dated)
        waiting = self._is_waiting(entry.user, old)
        if weighs_more or entry.copy_rank < old.copy_rank or (waiting and self._quick):
            self._replace(old, entry, "new" if waiting else "none")
        elif wins and not entry.inferred and old.time <= time.time():
            self._later_times[old.seq] = entry.time
            self._standing[entry.user, entry.identity] = old._replace(time=entry.time)

    def store(self) -> None:
        if self._rows:
            self._session.executemany(
                f"INSERT INTO lessons VALUES ({marks(self._rows[0])})", self._rows
            )
            self._session.executemany("INSERT INTO readings VALUES (?, ?)", self._readings.items())
            advance(self._session, self._last_seqs)
        self._session.executemany(
            "UPDATE lessons SET time = ?2 WHERE seq = ?1", self._later_times.items()
        )

    def _is_waiting(self, user: str, row: _Standing) -> bool:
        return row.effect == "waiting" and row.seq > head_in(self._session, user).refit_seq

    def _replace(self, old: _Standing, entry: LessonRow, effect: str) -> None:
        if entry.copy_rank > old.copy_rank:
            if not (packed := self._readings.get(old.seq)):
                stored = "SELECT packed FROM readings WHERE seq = ?"
                [(packed,)] = self._session.execute(stored, [old.seq])
            entry = entry._replace(packed=packed, copy_rank=old.copy_rank)
        self._append(entry, effect)

    def _append(self, entry: LessonRow, effect: str) -> None:
        self._seq += 1
        if not self._quick and effect != "none":
            effect = "waiting"
        user, identity, label, inferred, when, origin, packed, rank, date = entry
        shared = 1
        if user:
            # A correction might be of a lesson that the shared model never had.
            left = self._share_left[user] = self._share_left.get(user, 0) - 1
            shared = int(left >= 0 and effect == "new")
        facts = user, identity, label, int(inferred), when, origin
        self._rows.append((self._seq, self._run, *facts, date, rank, effect, shared))
        self._last_seqs[user] = self._seq
        if packed:
            self._readings[self._seq] = packed
        self._standing[user, identity] = _Standing(self._seq, label, inferred, when, rank, effect)
