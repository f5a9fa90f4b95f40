"""What each removal asked for, told to those who cannot see that from the rows that went.

Other hosts' review logs hold mail that was never a lesson, and an old backup holds the lessons of
a user who has left no row. A notice is a row of `runs` that belongs to no user: its id is minus
the number of its removal, and its action is the notice as JSON.
"""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from hamwise.store.ledger.database import Database, Session

_NO_USER = "\n"
_KEPT_SECONDS = 7 * 86_400
_OF_A_DEPARTURE = "json_extract(action, '$.everything')"


class Notice(NamedTuple):
    """With no fields it erases nothing, as after an undo."""

    whose: str = ""
    """The `alias` of a user, whose name may be among what is erased."""
    identities: Sequence[str] = ()
    before: float | None = None
    everything: bool = False


def alias(user: str) -> str:
    return xxh3_128_hexdigest(b"user\0" + user.encode())


def count_removal(database: Database, session: Session, notice: Notice, after: int = 0) -> None:
    """Only the notice that a user was taken out is kept for good, or in a store of one host.

    Whatever the clock says, it is dated no earlier than `after`.
    """
    [(removal,)] = session.execute("UPDATE head SET removals = removals + 1 RETURNING removals")
    if database.has_other_hosts or notice.everything:
        now = int(time.time())
        session.execute(
            f"DELETE FROM runs WHERE id < 0 AND time < ? AND NOT {_OF_A_DEPARTURE}",
            [now - _KEPT_SECONDS],
        )
        session.execute(
            "INSERT INTO runs (id, user_name, time, action) VALUES (?, ?, ?, ?)",
            [-removal, _NO_USER, max(now, after), json.dumps(notice._asdict())],
        )


def between(database: Database, after: int, through: int) -> list[Notice] | None:
    """The notices of those removals, or None unless every one is still there."""
    rows = database.read("SELECT action FROM runs WHERE id < ? AND id >= ?", [-after, -through])
    if len(rows) != through - after:
        return None
    return [Notice(**json.loads(notice)) for (notice,) in rows]


def departures(database: Database) -> dict[str, int]:
    """The alias of each user who was taken out, and when that last happened."""
    return dict(
        database.read(
            "SELECT json_extract(action, '$.whose'), max(time) FROM runs"
            f" WHERE id < 0 AND {_OF_A_DEPARTURE} GROUP BY 1"
        )
    )
