"""Which lessons a model is made from, and in what order.

A named user's own model has all their lessons. The shared model has all the owner's, and a
capped share of each named user's, which it vets further.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import SHARED_POOL, read_head, rows_since
from hamwise.store.ledger.lessons import IN_FORCE, PAGE
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import Head, LessonKey, RecentLesson

FITTED_SHARE = 2500
"""How many of a user's latest lessons of each label a refit of the shared model takes."""
QUICK_SHARE = 500
"""How many more it takes before the next refit."""

# The order owes nothing to when the lessons arrived.
_ONE_USER = (
    "SELECT seq, label = 'spam', inferred, '' FROM lessons"
    f" WHERE user_name = ? AND seq <= ? AND label IS NOT NULL AND {IN_FORCE}"
    " ORDER BY sent_at, identity"
)
# The pool is filled a round at a time, each user giving their next latest lesson. A message that
# several people taught counts once for each label it was given.
_SHARED = f"""
WITH ranked AS MATERIALIZED (
    SELECT seq, user_name, identity, label, inferred, sent_at, row_number() OVER (
        PARTITION BY user_name, label ORDER BY sent_at DESC, identity
    ) AS turn
    FROM lessons NOT INDEXED WHERE seq <= ? AND label IS NOT NULL AND {IN_FORCE}
), pooled AS (
    SELECT * FROM ranked WHERE user_name = ''
    UNION ALL SELECT * FROM (
        SELECT * FROM ranked WHERE user_name != '' AND turn <= ?
        ORDER BY turn, identity, user_name LIMIT ?
    )
)
SELECT seq, label = 'spam', inferred, min(user_name) FROM pooled GROUP BY identity, label
ORDER BY sent_at, identity, label
"""


class Scope(NamedTuple):
    database: Database
    user: str
    """Empty for the shared model."""

    def head(self) -> Head:
        return read_head(self.database, self.user)

    def rows_since(self, seq: int, at_most: int) -> int:
        return rows_since(self.database.read, self.user, seq, at_most)

    def began_after(self, seq: int) -> bool:
        """If so, a model from that point is of someone who had this user's name before."""
        earlier = "SELECT 1 FROM lessons WHERE user_name = ? AND seq <= ? LIMIT 1"
        return bool(self.user) and not self.database.read(earlier, [self.user, seq])

    def in_fitting_order(self, through: int) -> list[LessonKey]:
        if self.user or not self.database.read("SELECT 1 FROM users LIMIT 1"):
            rows = self.database.read(_ONE_USER, [self.user, through, through])
        else:
            rows = self.database.read(_SHARED, [through, through, FITTED_SHARE, SHARED_POOL])
        return [LessonKey(seq, bool(spam), bool(inferred), by) for seq, spam, inferred, by in rows]

    def recent_lessons(self, after: int, through: int) -> Iterator[RecentLesson]:
        """What to learn, in order, to take the model from one point to another."""
        whose, value = ("user_name", self.user) if self.user else ("shared", 1)
        while after < through:
            rows = self.database.read(
                "SELECT seq, label, user_name, inferred, effect, packed"
                " FROM lessons JOIN readings USING (seq)"
                f" WHERE {whose} = ? AND seq > ? AND seq <= ? AND effect IN ('new', 'correction')"
                " ORDER BY seq LIMIT ?",
                [value, after, through, PAGE],
            )
            for seq, label, user, inferred, effect, packed in rows:
                is_own, corrects = user == self.user, effect == "correction"
                yield RecentLesson(
                    seq, label == "spam", is_own, bool(inferred), corrects, unpack(packed)
                )
            after = rows[-1][0] if len(rows) == PAGE else through
