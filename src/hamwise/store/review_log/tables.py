"""What the review log's file holds, and how it is kept within bounds."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hamwise.labels import VerdictLabel
from hamwise.mail import Reading, sent_at
from hamwise.store.ledger.headings import heading_of
from hamwise.store.ledger.notices import Notice
from hamwise.store.ledger.packing import pack, unpack
from hamwise.store.sqlite import FileFormat, SideFile

KEPT_DAYS = 7
MOST_PER_USER = 2_000
MOST_IN_ALL = 20_000

KEPT_SECONDS = KEPT_DAYS * 86_400
_TALLY_SECONDS = 900
"""Every time zone's midnight falls on a quarter of an hour."""

# `tallies` go on counting when `verdicts` is full. In `state`, `removals` is the ledger's count
# as far as this host has acted on it, and nothing seen before `erased_at` may still be added.
_FORMAT_1 = """
CREATE TABLE state (removals INTEGER NOT NULL, erased_at REAL NOT NULL);
INSERT INTO state VALUES (0, 0);
CREATE TABLE verdicts (
    user_name TEXT NOT NULL, identity TEXT NOT NULL, time REAL NOT NULL, seen_by TEXT NOT NULL,
    label TEXT NOT NULL, log_odds REAL NOT NULL, sent_at INTEGER, packed BLOB NOT NULL,
    UNIQUE (identity, user_name));
CREATE INDEX verdicts_by_user ON verdicts (user_name, time, identity, seen_by, label, log_odds);
CREATE INDEX verdicts_by_time ON verdicts (time);
CREATE TABLE tallies (
    user_name TEXT NOT NULL, time INTEGER NOT NULL, label TEXT NOT NULL, number INTEGER NOT NULL,
    PRIMARY KEY (user_name, time, label)) WITHOUT ROWID;
CREATE INDEX tallies_by_time ON tallies (time);
"""
_TO_FORMAT_2 = """
ALTER TABLE state ADD COLUMN began_at REAL NOT NULL DEFAULT 0;
UPDATE state SET began_at = ifnull((SELECT min(time) FROM verdicts), unixepoch());
"""
FILE = FileFormat(
    "review.sqlite3",
    b"HamR",
    [_FORMAT_1, _TO_FORMAT_2],
    "No lesson is in it; `hamwise web --log off` deletes it.",
)


class Seen(NamedTuple):
    """The verdict that a message got when it arrived."""

    id: str
    time: float
    seen_by: str
    label: VerdictLabel
    log_odds: float

    @property
    def came_before_training(self) -> bool:
        """A filter that has nothing to go by gives exactly even odds."""
        return self.label == "unsure" and self.log_odds == 0


class Delivery(NamedTuple):
    user: str
    seen: Seen


class Note(NamedTuple):
    user: str
    seen: Seen
    reading: Reading


class Whose(NamedTuple):
    """A condition on `user_name`, and the value of its one parameter."""

    condition: str
    value: str


EVERYONE = Whose("user_name >= ?", "")


def only(user: str) -> Whose:
    return Whose("user_name = ?", user)


def all_but(users: list[str]) -> Whose:
    return Whose("user_name NOT IN (SELECT value FROM json_each(?))", json.dumps(users))


def add(file: SideFile, notes: Sequence[Note]) -> None:
    [(erased_at,)] = file.run("SELECT erased_at FROM state")
    for user, seen, reading in notes:
        # Another process may have been asked to forget it while it waited to be written.
        if seen.time <= erased_at:
            continue
        if not erase(file, only(user), [seen.id]):
            file.run(
                "INSERT INTO tallies VALUES (?, ?, ?, 1)"
                " ON CONFLICT DO UPDATE SET number = number + 1",
                *(user, int(seen.time // _TALLY_SECONDS * _TALLY_SECONDS), seen.label),
            )
        file.run(
            "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(user, *seen, sent_at(reading), pack(reading)),
        )
    for user in {note.user for note in notes}:
        _keep_newest(file, MOST_PER_USER, *only(user))
    _keep_newest(file, MOST_IN_ALL, "TRUE")


def _keep_newest(file: SideFile, most: int, condition: str, *values: str) -> None:
    file.run(
        "DELETE FROM verdicts WHERE rowid IN"
        f" (SELECT rowid FROM verdicts WHERE {condition} ORDER BY time DESC LIMIT -1 OFFSET ?)",
        *values,
        most,
    )


def erase(file: SideFile, whose: Whose, identities: Iterable[str]) -> bool:
    """True if any of them was there."""
    sql = f"DELETE FROM verdicts WHERE {whose.condition} AND identity = ? RETURNING 1"
    return sum(len(file.run(sql, whose.value, identity)) for identity in identities) > 0


def forget(file: SideFile, whose: Whose, notice: Notice) -> None:
    erase(file, whose, notice.identities)
    if notice.before is not None:
        older = f"{whose.condition} AND (sent_at < ?2 OR time < ?2)"
        file.run(f"DELETE FROM verdicts WHERE {older}", whose.value, notice.before)
    if notice.everything:
        erase_where(file, *whose)


def rewrite(file: SideFile) -> None:
    """`secure_delete` zeroes a row, but not copies left where pages were once rearranged."""
    file.run("VACUUM")


def users(file: SideFile) -> list[str]:
    both = "SELECT user_name FROM verdicts UNION SELECT user_name FROM tallies"
    return [name for (name,) in file.run(both)]


def erase_where(file: SideFile, condition: str, *values: str | float) -> None:
    for table in "verdicts", "tallies":
        file.run(f"DELETE FROM {table} WHERE {condition}", *values)


def holds_older(file: SideFile, moment: float) -> bool:
    either = (
        "SELECT 1 FROM verdicts WHERE time < ?1 UNION ALL SELECT 1 FROM tallies WHERE time < ?1"
    )
    return bool(file.run(f"{either} LIMIT 1", moment))


def verdicts(file: SideFile, whose: Whose) -> list[Seen]:
    """The newest messages, each once, the most doubtful first."""
    rows = file.run(
        "SELECT * FROM (SELECT identity, max(time) AS latest, seen_by, label, log_odds"
        f" FROM verdicts INDEXED BY verdicts_by_user WHERE {whose.condition}"
        " GROUP BY identity ORDER BY latest DESC LIMIT ?)"
        " ORDER BY label != 'unsure', abs(log_odds), latest DESC",
        *(whose.value, MOST_PER_USER),
    )
    return list(map(Seen._make, rows))


def deliveries(file: SideFile, whose: Whose, words: Sequence[str]) -> list[Delivery]:
    """The newest, newest first. Their senders and subjects must hold all of any words."""
    rows = file.run(
        f"SELECT user_name, identity, time, seen_by, label, log_odds, {'packed' if words else 0}"
        " FROM verdicts WHERE rowid IN"
        f" (SELECT rowid FROM verdicts WHERE {whose.condition} ORDER BY time DESC LIMIT ?)"
        " ORDER BY time DESC",
        *(whose.value, MOST_PER_USER),
    )
    return [
        Delivery(user, Seen._make(seen))
        for user, *seen, packed in rows
        if not words or all(map(heading_of(packed).__contains__, words))
    ]


def notes(file: SideFile, whose: Whose, identities: Iterable[str]) -> list[Note]:
    return [
        Note(user, Seen._make(seen), unpack(packed))
        for identity in identities
        for user, *seen, packed in file.run(
            "SELECT user_name, identity, time, seen_by, label, log_odds, packed FROM verdicts"
            f" WHERE {whose.condition} AND identity = ? ORDER BY time DESC LIMIT 1",
            *(whose.value, identity),
        )
    ]


def tallies(file: SideFile, whose: Whose) -> list[tuple[int, VerdictLabel, int]]:
    sql = f"SELECT time, label, sum(number) FROM tallies WHERE {whose.condition} GROUP BY 1, 2"
    return list(file.run(sql, whose.value))
