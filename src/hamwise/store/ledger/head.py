"""How far the ledger has got, and where each model was last refitted.

The shared model, whose user is "", has the one row of `head`. A named user's is in `users`.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence

from hamwise.labels import Label
from hamwise.store.ledger.database import Database, Row, Session, Value
from hamwise.store.ledger.records import Head

Query = Callable[[str, Sequence[Value]], list[Row]]

REFIT_GROWTH = 0.25
"""Refitting each time a model grows by this share keeps the cost per lesson constant."""
_PLENTY = 500
"""Under this many lessons of one label, their growth alone calls for a refit too."""
SHARED_POOL = 100_000
"""The most lessons that the shared model takes from named users, all together."""


def read_head(database: Database, user: str = "") -> Head:
    return _head(database.read, user)


def head_in(session: Session, user: str = "") -> Head:
    return _head(session.execute, user)


def _head(query: Query, user: str) -> Head:
    if not user:
        [row] = query(
            "SELECT store_id, last_seq, removals, refit_id, refit_seq, refit_size FROM head", ()
        )
    else:
        [row] = query(
            "SELECT store_id, ifnull(u.last_seq, 0), removals, ifnull(u.refit_id, ''),"
            " ifnull(u.refit_seq, 0), ifnull(u.refit_size, 0)"
            " FROM head LEFT JOIN users AS u ON user_name = ?",
            [user],
        )
    return Head._make(row)


def user_names(database: Database) -> list[str]:
    return [name for (name,) in database.read("SELECT user_name FROM users ORDER BY 1")]


def is_blank(database: Database) -> bool:
    """Asked before a removal, which would else create a store under a mistyped name."""
    database.sync()
    return not database.read("SELECT 1 FROM runs UNION ALL SELECT 1 FROM tokens LIMIT 1")


def rows_since(query: Query, user: str, seq: int, at_most: int) -> int:
    """How many rows came after that point: a named user's, or else anyone's."""
    if not user:
        return min(at_most, _head(query, "").last_seq - seq)
    [(rows,)] = query(
        "SELECT count(*) FROM (SELECT 1 FROM lessons WHERE user_name = ? AND seq > ? LIMIT ?)",
        [user, seq, at_most],
    )
    return int(rows)


def advance(session: Session, last_seqs: Mapping[str, int]) -> None:
    """Note each user's newest row."""
    session.execute("UPDATE head SET last_seq = ?", [max(last_seqs.values())])
    session.executemany(
        "INSERT INTO users VALUES (?, ?, ?, 0, 0)"
        " ON CONFLICT DO UPDATE SET last_seq = excluded.last_seq",
        [(user, seq, _new_id()) for user, seq in last_seqs.items() if user],
    )


def mark_refit(session: Session, users: Iterable[str]) -> None:
    """Call for a refit of the shared model, and of these users' own."""
    for user in {"", *users}:
        _mark(session, user)


def lessons_until_refit(size: int, growth: float = REFIT_GROWTH) -> int:
    return max(1, round(growth * size))


def mark_refit_if_grown(session: Session, user: str, growth: float = REFIT_GROWTH) -> None:
    head = head_in(session, user)
    enough = lessons_until_refit(head.refit_size, growth)
    if rows_since(session.execute, user, head.refit_seq, enough) == enough:
        _mark(session, user)


def is_scarce_label_outgrown(fitted: int, since: int) -> bool:
    """Beside years of ham, the first spams change everything and hardly add to the total."""
    return fitted + since < _PLENTY and since >= lessons_until_refit(fitted)


def mark_refit_if_label_grown(session: Session, user: str, label: Label) -> None:
    whose = "AND user_name = ?4" if user else "AND ?4 = ''"
    [(rows, since)] = session.execute(
        "SELECT count(*), total(seq > ?1)"
        f" FROM (SELECT seq FROM lessons WHERE label = ?2 {whose} LIMIT ?3)",
        [head_in(session, user).refit_seq, label, _PLENTY, user],
    )
    if is_scarce_label_outgrown(rows - int(since), int(since)):
        _mark(session, user)


def _mark(session: Session, user: str) -> None:
    if user:
        session.execute(
            "UPDATE users SET refit_id = ?1, refit_seq = last_seq, refit_size ="
            " (SELECT count(label) FROM lessons WHERE user_name = ?2) WHERE user_name = ?2",
            [_new_id(), user],
        )
    else:
        session.execute(
            "UPDATE head SET refit_id = ?, refit_seq = last_seq, refit_size ="
            " (SELECT count(label) FROM lessons WHERE user_name = '')"
            " + (SELECT count(*) FROM (SELECT 1 FROM lessons WHERE user_name > '' LIMIT ?))",
            [_new_id(), SHARED_POOL],
        )


def _new_id() -> str:
    return os.urandom(6).hex()
