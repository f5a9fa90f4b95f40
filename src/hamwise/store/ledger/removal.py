"""Taking lessons out of the ledger. Each removal calls for a refit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hamwise.errors import InputError
from hamwise.store.ledger.database import Database, Session, Value
from hamwise.store.ledger.head import Query, head_in, mark_refit
from hamwise.store.ledger.history import runs_where
from hamwise.store.ledger.lessons import EVER, IN_FORCE
from hamwise.store.ledger.notices import Notice, count_removal
from hamwise.store.ledger.records import LessonRow, Run
from hamwise.store.ledger.teaching import RunWriter, add_markers

SHORTEST_ID = 6
_CAN_BE_UNDONE = "action NOT IN ('forget', 'limit') AND undone = 0"
_OF_MESSAGE = "user_name = ? AND identity = ?"
_FEW = 100


class RemovedRow(NamedTuple):
    user: str
    identity: str
    seq: int
    is_spam: bool
    inferred: bool
    has_category: bool
    packed: bytes


class Removal(NamedTuple):
    """What a model needs to follow the removal of a few lessons ahead of its refit."""

    gone: list[RemovedRow]
    """The latest first."""
    standing: list[RemovedRow]
    """What is now in force of the same messages, such as the label before a correction."""


def forget(database: Database, user: str, notice: Notice) -> tuple[int, Removal | None]:
    """Erase its messages, leaving markers. Says how many had been learned, and which if few.

    One that is no lesson now gets a marker too, since a backup may hold it. But nothing is kept
    under a name that has no history, which may be mistyped or of someone who was taken out.
    """
    with database.write() as session:
        learned = [
            identity
            for identity in notice.identities
            if session.execute(
                f"SELECT 1 FROM lessons WHERE {_OF_MESSAGE} AND label IS NOT NULL",
                [user, identity],
            )
        ]
        if notice.identities and runs_where(session.execute, user, "TRUE", [], 1):
            add_markers(session, user, notice.identities, len(learned))
        gone = _rows_if_few(session, _OF_MESSAGE, messages := [(user, one) for one in learned])
        if learned:
            _delete_forgotten(session, messages)
        if learned or database.has_other_hosts:
            count_removal(database, session, notice)
    return len(learned), None if gone is None else Removal(gone, [])


def _rows_if_few(
    session: Session, condition: str, cases: Sequence[Sequence[Value]]
) -> list[RemovedRow] | None:
    rows: list[RemovedRow] = []
    for case in cases:
        for user, identity, seq, *flags, packed in session.execute(
            "SELECT user_name, identity, seq, label = 'spam', inferred, category IS NOT NULL,"
            f" packed FROM lessons JOIN readings USING (seq) WHERE {condition}"
            " ORDER BY seq DESC LIMIT ?",
            [*case, _FEW + 1],
        ):
            is_spam, inferred, has_category = map(bool, flags)
            rows.append(RemovedRow(user, identity, seq, is_spam, inferred, has_category, packed))
        if len(rows) > _FEW:
            return None
    return rows


def still_held(database: Database) -> dict[str, list[str]]:
    """By user, the messages that have lessons from before a marker, as an import leaves them."""
    held: dict[str, list[str]] = {}
    for user, identity in database.read(
        "SELECT DISTINCT user_name, identity FROM lessons AS marker JOIN lessons AS lesson"
        " USING (user_name, identity)"
        " WHERE marker.label IS NULL AND lesson.label IS NOT NULL AND lesson.seq < marker.seq"
    ):
        held.setdefault(user, []).append(identity)
    return held


def finish_forgetting(database: Database, user: str, notice: Notice) -> None:
    """Erase messages that have their markers already."""
    with database.write() as session:
        _delete_forgotten(session, [(user, identity) for identity in notice.identities])
        count_removal(database, session, notice)


def _delete_forgotten(session: Session, messages: Sequence[tuple[str, str]]) -> None:
    of_message = "user_name = ?1 AND identity = ?2"
    marker = f"SELECT max(seq) FROM lessons WHERE {of_message} AND label IS NULL"
    delete_lessons(session, f"{of_message} AND seq < ({marker})", messages)
    mark_refit(session, {user for user, _ in messages})


def forget_user(database: Database, user: str, notice: Notice) -> int:
    """Erase all that the ledger has of a named user. Returns how many messages that was."""
    with database.write() as session:
        [(learned, latest)] = session.execute(
            "SELECT count(DISTINCT identity) FILTER (WHERE label IS NOT NULL), ifnull(max(time), 0)"
            " FROM lessons WHERE user_name = ?",
            [user],
        )
        [(latest,)] = session.execute(
            "SELECT max(?, ifnull(max(time), 0)) FROM correspondents WHERE user_name = ?",
            [latest, user],
        )
        delete_lessons(session, "user_name = ?", [[user]])
        for table in "correspondents", "runs", "tokens", "users":
            session.execute(f"DELETE FROM {table} WHERE user_name = ?", [user])
        count_removal(database, session, notice, after=latest)
        mark_refit(session, [])
    return int(learned)


def identity_starting(database: Database, user: str, prefix: str) -> str:
    if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_ID},32}}", prefix := prefix.strip().lower()):
        raise InputError(
            f"{prefix!r} is not a lesson id: those are {SHORTEST_ID} or more hexadecimal digits, "
            "as `hamwise history --lessons` lists them"
        )
    found = database.read(
        "SELECT DISTINCT identity FROM lessons WHERE user_name = ? AND identity BETWEEN ? AND ?",
        [user, prefix, prefix.ljust(32, "f")],
    )
    if len(found) != 1:
        raise InputError(
            f"{len(found)} lessons have an id starting {prefix}; "
            "`hamwise history --lessons --json` lists the whole ids"
        )
    return str(found[0][0])


def identities_before(database: Database, user: str, moment: float) -> list[str]:
    """Messages sent before then. One that was learned before then counts, whatever its date."""
    rows = database.read(
        "SELECT identity FROM lessons WHERE user_name = ? AND (sent_at < ? OR time < ?)",
        [user, int(moment), int(moment)],
    )
    return [identity for (identity,) in rows]


def undo(database: Database, user: str, run: int | None) -> tuple[Run, list[str], Removal | None]:
    """Take back the run with that number, or the latest that taught. Says whose lessons it had."""
    database.sync()
    # Once before writing too, which would create a store under a mistyped name.
    _run_to_undo(database.read, user, run)
    with database.write() as session:
        chosen = _run_to_undo(session.execute, user, run)
        session.execute("UPDATE runs SET undone = 1 WHERE id = ?", [chosen.id])
        rows = session.execute("SELECT DISTINCT user_name FROM lessons WHERE run = ?", [chosen.id])
        users = [name for (name,) in rows]
        gone = _rows_if_few(session, "run = ?", [[chosen.id]])
        delete_lessons(session, "run = ?", [[chosen.id]])
        messages = sorted({(row.user, row.identity, EVER) for row in gone or []})
        standing = _rows_if_few(session, f"{_OF_MESSAGE} AND {IN_FORCE}", messages)
        session.execute("DELETE FROM correspondents WHERE run = ?", [chosen.id])
        session.executemany(
            "DELETE FROM users WHERE user_name = ?1"
            " AND NOT EXISTS (SELECT 1 FROM lessons WHERE user_name = ?1)",
            zip(users),
        )
        count_removal(database, session, Notice())
        mark_refit(session, users)
    return chosen, users, None if gone is None else Removal(gone, standing or [])


def _run_to_undo(query: Query, user: str, run: int | None) -> Run:
    if run is None:
        if not (found := runs_where(query, user, _CAN_BE_UNDONE, [], 1)):
            raise InputError("there is no training run to undo")
        return found[0]
    if not (0 < run < 2**63 and (found := runs_where(query, user, "id = ?", [run]))):
        raise InputError(f"there is no run {run}; `hamwise history` lists them")
    [chosen] = found
    if chosen.action in ("forget", "limit"):
        raise InputError(
            f"run {run} erased its messages, so it cannot be undone; teach them again instead"
        )
    if chosen.undone:
        raise InputError(f"run {run} has already been undone")
    return chosen


def withdraw(database: Database, writer: RunWriter, lessons: Sequence[LessonRow]) -> None:
    """Take some messages back out of a run, and of any interrupted attempt at it."""
    assert writer.run
    unsettled = f"{_OF_MESSAGE} AND (run = ? OR effect = 'waiting' AND seq > ?)"
    with database.write() as session:
        cases = [
            (lesson.user, lesson.identity, writer.run, head_in(session, lesson.user).refit_seq)
            for lesson in lessons
        ]
        for user, identity, run, _ in cases:
            rows = session.execute(
                f"SELECT run, label FROM lessons WHERE {_OF_MESSAGE} ORDER BY seq", [user, identity]
            )
            before = next((label for number, label in reversed(rows) if number != run), None)
            if rows and before != rows[-1][1]:
                writer.tally.new -= before is None
                writer.tally.corrected -= before is not None
        writer.write_tally(session, writer.run)
        delete_lessons(session, unsettled, cases)
        count_removal(database, session, Notice())
        mark_refit(session, {lesson.user for lesson in lessons})


def delete_lessons(session: Session, condition: str, cases: Sequence[Sequence[Value]]) -> None:
    for table in "readings", "headings":
        session.executemany(
            f"DELETE FROM {table} WHERE seq IN (SELECT seq FROM lessons WHERE {condition})", cases
        )
    session.executemany(f"DELETE FROM lessons WHERE {condition}", cases)
    session.execute("DELETE FROM word_counts")
