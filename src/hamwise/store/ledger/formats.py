"""The ledger's tables, as the steps that lead from each format to the next.

A new ledger takes every step, and an older one takes the rest at its first write. A step may only
create tables and indexes, and add columns, with a constant default, to any table but `head`.
From those, `stand_ins` and PostgreSQL's migration are worked out.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import NamedTuple

import apsw

# A message's latest row of `lessons` is the one in force, so deleting a run's rows brings back
# what stood before it. Its `effect` is what it does to the model until the next refit: 'new',
# 'correction', 'category' if only that changes, 'none', or 'waiting' for the end of a training run.
# It has that effect on its user's own model and, if `shared`, on everyone's. Nothing that a model
# reads is ever changed: only `time` moves, when a person says the same again, and with it a
# marker's `run`.
# The rows of `runs` with an id below 0 are not runs: see `notices`.
# PostgreSQL's tables are made from these, which asks that each but `head` has a one-column key.
_FORMAT_1 = """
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
_TO_FORMAT_2 = """
CREATE TABLE correspondents (
    id INTEGER PRIMARY KEY,
    run BIGINT NOT NULL,
    user_name TEXT NOT NULL,
    digest TEXT NOT NULL,
    is_own BIGINT NOT NULL,
    time BIGINT NOT NULL
);
CREATE INDEX correspondents_by_digest ON correspondents (user_name, digest);
CREATE INDEX correspondents_by_run ON correspondents (run);
CREATE TABLE headings (seq INTEGER PRIMARY KEY, heading TEXT NOT NULL);
ALTER TABLE lessons ADD COLUMN category TEXT;
CREATE INDEX lessons_with_category ON lessons (user_name, category) WHERE category IS NOT NULL;
"""
_STEPS = _FORMAT_1, _TO_FORMAT_2
FORMAT = len(_STEPS)


class Column(NamedTuple):
    name: str
    type: str
    default: str
    """As SQL."""
    is_key: bool


def steps_after(found: int) -> str:
    """The SQL that brings a SQLite ledger of that format, or with 0 a blank one, up to date."""
    return f"{''.join(_STEPS[found:])} PRAGMA user_version = {FORMAT};"


@cache
def tables_of(format: int) -> dict[str, list[Column]]:
    with closing(apsw.Connection(":memory:")) as blank:
        blank.execute("".join(_STEPS[:format]))
        names = blank.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        columns = "SELECT name, type, ifnull(dflt_value, 'NULL'), pk FROM pragma_table_info(?)"
        return {
            str(name): [*map(Column._make, blank.execute(columns, [name]))] for (name,) in names
        }


def added_since(found: int) -> dict[str, list[Column]]:
    """The columns that a ledger of that format lacks, by table."""
    old, new = tables_of(found), tables_of(FORMAT)
    return {name: new[name][len(old.get(name, ())) :] for name in new if new[name] != old.get(name)}


def stand_ins(found: int) -> Iterator[str]:
    """Views through which a ledger of that format reads as if it were up to date."""
    for name, columns in added_since(found).items():
        added = ", ".join(f'{column.default} AS "{column.name}"' for column in columns)
        rows = f"*, {added} FROM main.{name}" if name in tables_of(found) else f"{added} WHERE 0"
        yield f"CREATE TEMP VIEW {name} AS SELECT {rows}"
