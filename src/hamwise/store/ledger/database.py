"""What the ledger asks of a database, and the tables it keeps there."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

FORMAT = 1

Value = int | str | bytes | None
Row = tuple[Any, ...]

# A message's latest row of `lessons` is the one in force, so deleting a run's rows brings back
# what stood before it. Its `effect` is what it does to the model until the next refit: 'new',
# 'correction', 'none', or 'waiting' for the end of a training run. It has that effect on its
# user's own model and, if `shared`, on everyone's. Nothing that a model reads is ever changed:
# only `time` moves, when a person says the same again, and with it a marker's `run`.
# The rows of `runs` with an id below 0 are not runs: see `notices`.
# PostgreSQL's tables are made from these, which asks that each but `head` has a one-column key.
SCHEMA = """
CREATE TABLE head (
    store_id TEXT NOT NULL,
    last_seq BIGINT NOT NULL DEFAULT 0,
    removals BIGINT NOT NULL DEFAULT 0,
    refit_id TEXT NOT NULL DEFAULT '',
    refit_seq BIGINT NOT NULL DEFAULT 0,
    refit_size BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE users (
    user_name TEXT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    refit_id TEXT NOT NULL,
    refit_seq BIGINT NOT NULL,
    refit_size BIGINT NOT NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    user_name TEXT NOT NULL,
    time BIGINT NOT NULL,
    action TEXT NOT NULL,
    new BIGINT NOT NULL DEFAULT 0,
    corrected BIGINT NOT NULL DEFAULT 0,
    known BIGINT NOT NULL DEFAULT 0,
    overruled BIGINT NOT NULL DEFAULT 0,
    forgotten BIGINT NOT NULL DEFAULT 0,
    undone BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_user ON runs (user_name, id);
CREATE TABLE lessons (
    seq INTEGER PRIMARY KEY,
    run BIGINT NOT NULL,
    user_name TEXT NOT NULL,
    identity TEXT NOT NULL,
    label TEXT,
    inferred BIGINT NOT NULL,
    time BIGINT NOT NULL,
    origin TEXT NOT NULL,
    sent_at BIGINT,
    copy_rank BIGINT NOT NULL,
    effect TEXT NOT NULL,
    shared BIGINT NOT NULL
);
CREATE INDEX lessons_by_message ON lessons (user_name, identity, seq);
CREATE INDEX lessons_by_user ON lessons (user_name, seq);
CREATE INDEX lessons_by_run ON lessons (run);
CREATE TABLE readings (seq INTEGER PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE tokens (digest TEXT PRIMARY KEY, user_name TEXT NOT NULL);
CREATE TABLE word_counts (user_name TEXT PRIMARY KEY, seq BIGINT NOT NULL, packed BLOB NOT NULL);
"""

CACHES = ("word_counts",)
"""Tables that stay on the host that filled them. Every removal empties them."""


class Session(Protocol):
    def execute(self, sql: str, values: Sequence[Value] = ()) -> list[Row]: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Value]]) -> None: ...


class Database(Protocol):
    """Safe across threads. Every failure is a StoreError."""

    has_other_hosts: bool

    def read(self, sql: str, values: Sequence[Value] = ()) -> list[Row]:
        """Run one query, without waiting for any writer."""

    def write(self) -> AbstractContextManager[Session]:
        """A transaction with no other writer beside it, durable when it ends."""

    def write_cache(self) -> AbstractContextManager[Session]:
        """A transaction that changes only CACHES, and so needs no server."""

    def sync(self) -> None:
        """Make reads show what other hosts have committed, which else takes a moment."""

    def needs_scrub(self) -> bool:
        """Whether this host's files may hold copies of deleted lessons."""

    def scrub(self) -> None:
        """Remove every such copy. What fails or is interrupted stays due."""

    def close(self) -> None: ...


AfterErasure = Callable[[Database, Path], None]
"""Tidies a host's folder once lessons have gone from its replica, wherever that was asked for."""


def marks(values: Sequence[object]) -> str:
    """The placeholders for `IN (...)`."""
    return ",".join("?" * len(values))
