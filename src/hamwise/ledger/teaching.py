"""Adding lessons, and the rules for a message that is already known."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from hamwise.ledger.database import Database, Session, Value, marks
from hamwise.ledger.head import advance, head_in, mark_refit_if_grown, rows_since
from hamwise.ledger.records import Entry
from hamwise.ledger.reports import Tally
from hamwise.ledger.scopes import QUICK_SHARE


class _Standing(NamedTuple):
    """The row in force for a message."""

    seq: int
    label: str | None
    inferred: bool
    copy_rank: int
    effect: str


class Teaching:
    """One run of lessons: a line in the history, and what `undo` takes back.

    Quick lessons are in force at once. The others wait for the refit that ends their run, so
    that nobody is served by a model that has seen all the ham and none of the spam.
    """

    def __init__(self, database: Database, action: str, user: str, *, quick: bool) -> None:
        self._database, self._action, self._user, self._quick = database, action, user, quick
        self.run: int | None = None
        self.tally = Tally()

    def add(self, entries: Sequence[Entry]) -> None:
        """Store the entries in one durable step."""
        if not entries:
            return
        with self._database.write() as session:
            run = self.run or start_run(session, self._action, self._user)
            batch = _Batch(session, run, entries, quick=self._quick)
            for entry in entries:
                batch.consider(entry, self.tally)
            batch.store()
            self.write_tally(session, run)
            if self._quick:
                for user in {"", self._user}:
                    mark_refit_if_grown(session, user)
        # The number of a run that was rolled back goes to the next writer.
        self.run = run

    def write_tally(self, session: Session, run: int) -> None:
        tally = self.tally
        session.execute(
            "UPDATE runs SET new = ?, corrected = ?, known = ?, overruled = ? WHERE id = ?",
            [tally.new, tally.corrected, tally.known, tally.overruled, run],
        )


def start_run(session: Session, action: str, user: str) -> int:
    run: int = session.execute("SELECT coalesce(max(id), 0) + 1 FROM runs")[0][0]
    session.execute(
        "INSERT INTO runs (id, user_name, time, action) VALUES (?, ?, ?, ?)",
        [run, user, int(time.time()), action],
    )
    return run


def add_markers(session: Session, run: int, user: str, identities: Sequence[str]) -> None:
    now = int(time.time())
    batch = _Batch(session, run, [], quick=False)
    for identity in identities:
        batch.consider(Entry(user, identity, None, False, now, ""), Tally())
    batch.store()


class _Batch:
    def __init__(self, session: Session, run: int, entries: Sequence[Entry], *, quick: bool):
        self._session, self._run, self._quick = session, run, quick
        head = head_in(session)
        self._seq, self._refit_seq = head.last_seq, head.refit_seq
        self._rows: list[Sequence[Value]] = []
        self._readings: dict[int, bytes] = {}
        self._last_seqs: dict[str, int] = {}
        self._share_left: dict[str, int] = {}
        self._standing: dict[tuple[str, str], _Standing] = {}
        for user in {entry.user for entry in entries}:
            if user and quick:
                used = rows_since(session.execute, user, self._refit_seq, QUICK_SHARE)
                self._share_left[user] = QUICK_SHARE - used
            identities = [entry.identity for entry in entries if entry.user == user]
            for identity, *row in session.execute(
                "SELECT identity, seq, label, inferred, copy_rank, effect FROM lessons"
                f" WHERE user_name = ? AND identity IN ({marks(identities)})"
                " ORDER BY identity, seq",
                [user, *identities],
            ):
                self._standing[user, identity] = _Standing._make(row)

    def consider(self, entry: Entry, tally: Tally) -> None:
        old = self._standing.get((entry.user, entry.identity))
        if entry.packed is None:
            if old is None:
                self._append(entry, "none")
            return
        if old and entry.inferred and not old.inferred and old.label != entry.label:
            tally.overruled += 1
        elif old is None or old.label is None:
            tally.new += 1
            self._append(entry, "new")
        elif old.label != entry.label:
            tally.corrected += 1
            self._replace(old, entry, "new" if self._is_waiting(entry.user, old) else "correction")
        else:
            tally.known += 1
            entry = entry._replace(inferred=entry.inferred and bool(old.inferred))
            waiting = self._is_waiting(entry.user, old)
            is_better = entry.copy_rank < old.copy_rank or entry.inferred != old.inferred
            if is_better or (waiting and self._quick):
                self._replace(old, entry, "new" if waiting else "none")

    def store(self) -> None:
        if self._rows:
            self._session.executemany(
                f"INSERT INTO lessons VALUES ({marks(self._rows[0])})", self._rows
            )
            self._session.executemany("INSERT INTO readings VALUES (?, ?)", self._readings.items())
            advance(self._session, self._last_seqs)

    def _is_waiting(self, user: str, row: _Standing) -> bool:
        return row.effect == "waiting" and row.seq > head_in(self._session, user).refit_seq

    def _replace(self, old: _Standing, entry: Entry, effect: str) -> None:
        if entry.copy_rank > old.copy_rank:
            if not (packed := self._readings.get(old.seq)):
                stored = "SELECT packed FROM readings WHERE seq = ?"
                [(packed,)] = self._session.execute(stored, [old.seq])
            entry = entry._replace(packed=packed, copy_rank=old.copy_rank)
        self._append(entry, effect)

    def _append(self, entry: Entry, effect: str) -> None:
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
        self._standing[user, identity] = _Standing(self._seq, label, inferred, rank, effect)
