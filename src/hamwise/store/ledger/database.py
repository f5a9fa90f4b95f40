"""What the ledger asks of a database. Its tables are in `formats`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

Value = int | str | bytes | None
Row = tuple[Any, ...]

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
