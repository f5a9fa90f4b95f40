"""Lessons that go because of the store's limits, and the markers that keep them from returning.

Such a marker is `inferred`, unlike one left by `forget`, so every later lesson wins over it. Its
origin is the label that was dropped and the limits that dropped it. It stays in the lesson's run.
"""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hamwise.store.ledger.database import Database, marks
from hamwise.store.ledger.head import advance, head_in, mark_refit, read_head
from hamwise.store.ledger.lessons import DROPPED, EVER, IN_FORCE
from hamwise.store.ledger.notices import Notice, count_removal
from hamwise.store.ledger.records import LessonRow
from hamwise.store.ledger.removal import delete_lessons
from hamwise.store.ledger.teaching import start_run

_MARKER_SECONDS = 365 * 86_400

_HELD = f"""
SELECT seq, label = 'spam', min(ifnull(sent_at, time), time), identity,
    has_changed OR (is_single AND label = 'ham'), is_single AND label = 'spam' AND NOT has_changed
FROM (
    SELECT max(seq) AS seq,
        count(DISTINCT CASE WHEN {DROPPED} THEN trim(substr(origin, 1, 4)) ELSE label END) > 1
            AS has_changed,
        max(label IS NOT NULL AND NOT inferred AND action != 'train') AS is_single
    FROM lessons JOIN runs ON runs.id = run WHERE lessons.user_name = ? GROUP BY identity
) JOIN lessons USING (seq) WHERE label IS NOT NULL
"""


class HeldLesson(NamedTuple):
    seq: int
    is_spam: bool
    date: int
    """When it was sent or taught, whichever is earlier."""
    identity: str
    is_correction: bool
    """Its label has changed, or a person called it ham other than by bulk training."""
    is_report: bool
    """It is no correction, but a person called it spam other than by bulk training."""


def held_lessons(database: Database, user: str) -> list[HeldLesson]:
    return list(map(HeldLesson._make, database.read(_HELD, [user])))


def is_in_training(database: Database, user: str) -> bool:
    waiting = "SELECT 1 FROM lessons WHERE user_name = ? AND seq > ? AND effect = 'waiting' LIMIT 1"
    return bool(database.read(waiting, [user, read_head(database, user).refit_seq]))


def drop(database: Database, user: str, lessons: Sequence[HeldLesson], limits: str) -> None:
    """Erase them as one run, except any that have been taught again since they were listed."""
    now = int(time.time())
    with database.write() as session:
        standing = [
            row
            for lesson in lessons
            for row in session.execute(
                "SELECT identity, label, run FROM lessons"
                f" WHERE seq = ? AND label IS NOT NULL AND {IN_FORCE}",
                [lesson.seq, EVER],
            )
        ]
        if not standing:
            return
        messages = [(user, identity) for identity, _, _ in standing]
        delete_lessons(session, "user_name = ? AND identity = ?", messages)
        expired = f"user_name = ? AND {DROPPED} AND time < ?"
        delete_lessons(session, expired, [(user, now - _MARKER_SECONDS)])
        last_seq = head_in(session).last_seq
        session.executemany(
            "INSERT INTO lessons"
            " (seq, run, user_name, identity, inferred, time, origin, copy_rank, effect, shared)"
            " VALUES (?, ?, ?, ?, 1, ?, ?, 0, 'none', 0)",
            [
                (seq, run, user, identity, now, f"{label} {limits}")
                for seq, (identity, label, run) in enumerate(standing, last_seq + 1)
            ],
        )
        advance(session, {user: last_seq + len(standing)})
        run = start_run(session, "limit", user)
        session.execute("UPDATE runs SET forgotten = ? WHERE id = ?", [len(standing), run])
        count_removal(database, session, Notice())
        mark_refit(session, [user])


def labels_dropped(
    database: Database, user: str, lessons: Sequence[LessonRow], limits: str
) -> Mapping[str, str]:
    """By identity, for those of the messages that these very limits have dropped."""
    rows = database.read(
        "SELECT identity, origin FROM lessons INDEXED BY lessons_by_message"
        f" WHERE user_name = ? AND identity IN ({marks(lessons)}) AND {DROPPED} AND {IN_FORCE}",
        [user, *(lesson.identity for lesson in lessons), EVER],
    )
    parted = ((identity, *origin.split(" ", 1)) for identity, origin in rows)
    return {identity: label for identity, label, under in parted if under == limits}
