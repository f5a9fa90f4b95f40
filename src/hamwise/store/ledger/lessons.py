"""The lessons in force, in the forms that models are made from."""

from collections.abc import Callable, Iterator, Sequence
from itertools import starmap

from hamwise.mail import Reading
from hamwise.store.ledger.database import Database, marks
from hamwise.store.ledger.head import read_head
from hamwise.store.ledger.packing import damaged_record, unpack
from hamwise.store.ledger.records import Head, LessonKey, LessonRow

PAGE = 256
EVER = 2**62

IN_FORCE = (
    "NOT EXISTS (SELECT 1 FROM lessons AS later WHERE later.user_name = lessons.user_name"
    " AND later.identity = lessons.identity AND later.seq > lessons.seq AND later.seq <= ?)"
)
"""True of a row that had not been replaced by the given point."""
DROPPED = "(label IS NULL AND inferred)"
"""True of the marker that the store's limits leave in a lesson's place. It is never exported."""
_KEY = "seq, label = 'spam', inferred, '', category"


class LessonsRemovedError(Exception):
    """Lessons were taken back while they were being read. Start again from the new head."""


def check_removed_since(database: Database, before: Head) -> None:
    """After LessonsRemovedError: if nothing was taken back, the ledger is damaged."""
    if read_head(database).removals == before.removals:
        raise damaged_record("a lesson's text is missing")


def changed_between(
    database: Database, user: str, after: int, through: int
) -> tuple[list[LessonKey], list[LessonKey]]:
    """The user's lessons that went out of force between two points, and those that came in."""
    gone = database.read(
        f"SELECT {_KEY} FROM lessons WHERE user_name = ? AND identity IN"
        " (SELECT identity FROM lessons WHERE seq > ? AND seq <= ? AND user_name = ?)"
        f" AND seq <= ? AND label IS NOT NULL AND {IN_FORCE}",
        [user, after, through, user, after, after],
    )
    come = database.read(
        f"SELECT {_KEY} FROM lessons WHERE seq > ? AND seq <= ? AND user_name = ?"
        f" AND label IS NOT NULL AND {IN_FORCE}",
        [after, through, user, through],
    )
    return list(starmap(LessonKey, gone)), list(starmap(LessonKey, come))


def readings(database: Database, seqs: Sequence[int]) -> list[Reading]:
    return list(map(unpack, packed_readings(database, seqs)))


def packed_readings(database: Database, seqs: Sequence[int]) -> list[bytes]:
    packed: dict[int, bytes] = {}
    for start in range(0, len(seqs), PAGE):
        page = seqs[start : start + PAGE]
        packed.update(
            database.read(f"SELECT seq, packed FROM readings WHERE seq IN ({marks(page)})", page)
        )
    if len(packed) < len(set(seqs)):
        raise LessonsRemovedError
    return [packed[seq] for seq in seqs]


def rows_in_force(
    database: Database, user: str, progress: Callable[[float], None] | None
) -> Iterator[LessonRow]:
    """The lessons and markers in force: a named user's, or else everyone's.

    Each message comes once, whatever writers do meanwhile.
    """
    [(total, last_user)] = database.read(
        "SELECT count(*), max(user_name) FROM lessons WHERE ? IN ('', user_name)", [user]
    )
    last, done = [user, ""], 0
    while rows := database.read(
        "SELECT user_name, identity, label, inferred, time, origin, packed, copy_rank, sent_at,"
        " category FROM lessons LEFT JOIN readings USING (seq)"
        f" WHERE (user_name, identity) > (?, ?) AND user_name <= ? AND {IN_FORCE}"
        f" AND NOT {DROPPED}"
        " ORDER BY user_name, identity LIMIT ?",
        [*last, last_user, EVER, PAGE],
    ):
        for name, identity, label, inferred, *rest in rows:
            yield LessonRow(name, identity, label, bool(inferred), *rest)
        last = list(rows[-1][:2])
        done += len(rows)
        if progress:
            progress(done / max(done, total))


def standing_for(
    database: Database, seqs: Sequence[int], identity: str, user: str, *, anyones: bool
) -> list[LessonRow]:
    """The user's lesson of one message, and those now in force of the messages in some rows."""
    rows = database.read(
        "SELECT user_name, identity, label, inferred, time, origin, packed, copy_rank, sent_at"
        f" FROM (SELECT user_name, identity FROM lessons WHERE seq IN ({marks(seqs)})"
        " AND (? OR user_name = ?) UNION SELECT ?, ?)"
        " CROSS JOIN lessons INDEXED BY lessons_by_message USING (user_name, identity)"
        f" JOIN readings USING (seq) WHERE label IS NOT NULL AND {IN_FORCE}",
        [*seqs, int(anyones), user, user, identity, EVER],
    )
    return [
        LessonRow(name, key, label, bool(guess), *rest) for name, key, label, guess, *rest in rows
    ]
