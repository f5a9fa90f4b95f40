"""What the server and the replica have in common, worked out from the ledger's one schema."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from hamwise.store.ledger.database import CACHES, Row
from hamwise.store.ledger.sqlite import MemoryDatabase

ROWS_PER_PAGE = 1000
_POSTGRES_TYPES = {"INTEGER": "bigint", "BIGINT": "bigint", "TEXT": "text", "BLOB": "bytea"}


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


def _describe() -> tuple[LedgerTable, dict[str, LedgerTable]]:
    tables = {}
    with closing(MemoryDatabase()) as blank:
        for (name,) in blank.read("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            if name in CACHES:
                continue
            # Each replica keeps its own store_id, so that a new one trusts no earlier snapshot.
            columns = blank.read(
                "SELECT name, type, pk FROM pragma_table_info(?) WHERE name != 'store_id'"
                " ORDER BY pk DESC, cid",
                [name],
            )
            assert name == "head" or sum(pk for _, _, pk in columns) == 1, f"{name} needs one key"
            types = {column: _POSTGRES_TYPES[kind] for column, kind, _ in columns}
            tables[name] = LedgerTable(name, types)
    return tables.pop("head"), tables


HEAD, TABLES = _describe()
