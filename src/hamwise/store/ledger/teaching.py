"""Adding lessons, and the rules for a message that is already known."""

import time
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from hamwise.parallel import batches
from hamwise.store.ledger.categories import check_room
from hamwise.store.ledger.correspondents import unknown
from hamwise.store.ledger.database import Database, Session, Value, marks
from hamwise.store.ledger.head import (
    advance,
    head_in,
    mark_refit_if_grown,
    mark_refit_if_label_grown,
    rows_since,
)
from hamwise.store.ledger.headings import add_headings
from hamwise.store.ledger.lessons import PAGE
from hamwise.store.ledger.records import CorrespondentRow, LessonRow, Tally
from hamwise.store.ledger.scopes import QUICK_SHARE

_COLUMNS = (
    "seq, run, user_name, identity, label, inferred, time, origin, sent_at, copy_rank, effect,"
    " shared, category"
)


class _Standing(NamedTuple):
    """The row in force for a message."""

    seq: int
    label: str | None
    inferred: bool
    time: int
    copy_rank: int
    effect: str
    category: str | None


class RunWriter:
    """One run of lessons: a line in the history, and what `undo` takes back.

    Quick lessons are in force at once. The others wait for the refit that ends their run, so
    that nobody is served by a model that has seen all the ham and none of the spam.
    """

    def __init__(self, database: Database, action: str, user: str, *, quick: bool) -> None:
        self._database, self._action, self._user, self._quick = database, action, user, quick
        self.run: int | None = None
        self.tally = Tally()

    def add(self, lessons: Sequence[LessonRow]) -> None:
        """Store the lessons in one durable step."""
        if not lessons:
            return
        with self._database.write() as session:
            run = self.run or start_run(session, self._action, self._user)
            batch = _Batch(session, run, lessons, quick=self._quick, dated=self._action == "import")
            for lesson in lessons:
                batch.consider(lesson, self.tally)
            batch.store()
            self.write_tally(session, run)
            if self._quick:
                for user in {"", self._user}:
                    mark_refit_if_grown(session, user)
                    for label in sorted({lesson.label for lesson in lessons if lesson.label}):
                        mark_refit_if_label_grown(session, user, label)
        # The number of a run that was rolled back goes to the next writer.
        self.run = run

    def add_correspondents(self, rows: Sequence[CorrespondentRow]) -> None:
        """One that is known stays with the run that first brought it."""
        self._database.sync()
        if not unknown(self._database.read, rows):
            return
        with self._database.write() as session:
            run = self.run or start_run(session, self._action, self._user)
            session.executemany(
                "INSERT INTO correspondents (run, user_name, digest, is_own, time)"
                " VALUES (?, ?, ?, ?, ?)",
                [(run, *row) for row in unknown(session.execute, rows)],
            )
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

    Lessons that are `dated` were decided when they say. Others are the latest, by any clock.
    """

    def __init__(
        self, session: Session, run: int, lessons: Sequence[LessonRow], *, quick: bool, dated: bool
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
        for user in {lesson.user for lesson in lessons}:
            if user and quick:
                used = rows_since(session.execute, user, self._refit_seq, QUICK_SHARE)
                self._share_left[user] = QUICK_SHARE - used
            theirs = [lesson for lesson in lessons if lesson.user == user]
            if names := {lesson.category for lesson in theirs if lesson.category}:
                check_room(session, user, names)
            identities = [lesson.identity for lesson in theirs]
            for identity, *row in session.execute(
                "SELECT identity, seq, label, inferred, time, copy_rank, effect, category"
                f" FROM lessons WHERE user_name = ? AND identity IN ({marks(identities)})"
                " ORDER BY identity, seq",
                [user, *identities],
            ):
                self._standing[user, identity] = _Standing._make(row)

    def consider(self, lesson: LessonRow, tally: Tally) -> None:
        if (old := self._standing.get((lesson.user, lesson.identity))) is None:
            tally.new += lesson.label is not None
            self._append(lesson, "new" if lesson.label else "none")
            return
        if not self._dated:
            lesson = lesson._replace(time=max(lesson.time, old.time + 1))
        wins = (not lesson.inferred, lesson.time) > (not old.inferred, old.time)
        if lesson.label == old.label:
            # To say that it is ham says nothing of its category.
            if lesson.category is None or not (wins or old.category is None):
                lesson = lesson._replace(category=old.category)
            if lesson.category == old.category:
                tally.known += lesson.label is not None
            else:
                tally.corrected += 1
            self._confirm(old, lesson, wins=wins)
        elif not wins:
            tally.overruled += 1
        elif lesson.label is None:
            tally.forgotten += 1
            self._append(lesson, "none")
        elif old.label is None:
            tally.new += 1
            self._append(lesson, "new")
        else:
            tally.corrected += 1
            self._replace(
                old, lesson, "new" if self._is_waiting(lesson.user, old) else "correction"
            )

    def _confirm(self, old: _Standing, lesson: LessonRow, *, wins: bool) -> None:
        """The same word again gets a row only if it adds a better copy, weight or a category.

        Otherwise a person's word moves the time of the row that stands, which stays in the run
        that taught it. No number of repeats takes that more than a second ahead of the clock.
        """
        if not wins:
            lesson = lesson._replace(inferred=bool(old.inferred), time=old.time)
        weighs_more = lesson.inferred != old.inferred or (wins and self._dated)
        waiting = self._is_waiting(lesson.user, old)
        effect = "category" if self._quick and lesson.category != old.category else "none"
        if weighs_more or lesson.copy_rank < old.copy_rank or (waiting and self._quick):
            self._replace(old, lesson, "new" if waiting else effect)
        elif lesson.category != old.category:
            # Another copy would move the scores of ham and spam.
            self._append(self._with_copy_of(old, lesson), "new" if waiting else effect)
        elif wins and not lesson.inferred and old.time <= time.time():
            self._later_times[old.seq] = lesson.time
            self._standing[lesson.user, lesson.identity] = old._replace(time=lesson.time)

    def store(self) -> None:
        if self._rows:
            self._session.executemany(
                f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks(self._rows[0])})", self._rows
            )
            self._session.executemany("INSERT INTO readings VALUES (?, ?)", self._readings.items())
            add_headings(self._session, self._readings.items())
            advance(self._session, self._last_seqs)
        self._session.executemany(
            "UPDATE lessons SET time = ?2 WHERE seq = ?1", self._later_times.items()
        )

    def _is_waiting(self, user: str, row: _Standing) -> bool:
        return row.effect == "waiting" and row.seq > head_in(self._session, user).refit_seq

    def _replace(self, old: _Standing, lesson: LessonRow, effect: str) -> None:
        is_worse = lesson.copy_rank > old.copy_rank
        self._append(self._with_copy_of(old, lesson) if is_worse else lesson, effect)

    def _with_copy_of(self, old: _Standing, lesson: LessonRow) -> LessonRow:
        if not (packed := self._readings.get(old.seq)):
            stored = "SELECT packed FROM readings WHERE seq = ?"
            [(packed,)] = self._session.execute(stored, [old.seq])
        return lesson._replace(packed=packed, copy_rank=old.copy_rank)

    def _append(self, lesson: LessonRow, effect: str) -> None:
        self._seq += 1
        if not self._quick and effect != "none":
            effect = "waiting"
        user, identity, label, inferred, when, origin, packed, rank, date, category = lesson
        shared = 1
        if user:
            # A correction might be of a lesson that the shared model never had.
            left = self._share_left[user] = self._share_left.get(user, 0) - 1
            shared = int(left >= 0 and effect == "new")
        facts = user, identity, label, int(inferred), when, origin
        self._rows.append((self._seq, self._run, *facts, date, rank, effect, shared, category))
        self._last_seqs[user] = self._seq
        if packed:
            self._readings[self._seq] = packed
        self._standing[user, identity] = _Standing(
            self._seq, label, inferred, when, rank, effect, category
        )
