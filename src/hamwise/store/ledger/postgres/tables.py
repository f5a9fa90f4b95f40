"""What the server and the replica have in common, worked out from the ledger's one schema."""

from collections.abc import Iterable
from typing import NamedTuple

from hamwise.store.ledger.database import CACHES, Row
from hamwise.store.ledger.formats import FORMAT, tables_of

ROWS_PER_PAGE = 1000
POSTGRES_TYPES = {"INTEGER": "bigint", "BIGINT": "bigint", "TEXT": "text", "BLOB": "bytea"}


class Version(NamedTuple):
    """A commit. The random stamp tells it from one with the same number after a restore."""

    number: int
    stamp: str


EMPTY = Version(0, "")


class LedgerTable(NamedTuple):
    name: str
    types: dict[str, str]
    """PostgreSQL's type for each column, the key first."""

    @property
    def key(self) -> str:
        return next(iter(self.types))

    @property
    def columns(self) -> str:
        return ", ".join(f'"{column}"' for column in self.types)


class TableChanges(NamedTuple):
    """Some of the changes to one table. Deletions come before any row that reuses their key."""

    table: LedgerTable
    deleted: list[int | str]
    rows: list[Row]
    starts_afresh: bool = False
    """Every row goes, and those that should stay follow."""


class Changes(NamedTuple):
    """What takes one side to `version`. The pages stream, so they can be gone through once."""

    version: Version
    head: Row
    pages: Iterable[TableChanges]


def shared_tables(format: int) -> dict[str, LedgerTable]:
    """All but `head`."""
    left_out = "head", *CACHES
    return {name: _describe(name, format) for name in tables_of(format) if name not in left_out}


def _describe(name: str, format: int) -> LedgerTable:
    columns = sorted(tables_of(format)[name], key=lambda column: not column.is_key)
    assert name == "head" or sum(column.is_key for column in columns) == 1, f"{name} needs one key"
    # Each replica keeps its own store_id, so that a new one trusts no earlier snapshot.
    return LedgerTable(
        name, {one.name: POSTGRES_TYPES[one.type] for one in columns if one.name != "store_id"}
    )


HEAD, TABLES = _describe("head", FORMAT), shared_tables(FORMAT)
