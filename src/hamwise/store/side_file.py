"""A small private SQLite file beside the ledger, for what is no lesson."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import apsw

from hamwise.errors import StoreError
from hamwise.store.files import PATIENCE_MS, ensure_in_store, explain, explained

Mode = Literal["create", "existing", "trial"]
"""A `trial` works on a copy in memory, and writes no file."""


class Layout(NamedTuple):
    file_name: str
    application_id: bytes
    format: int
    schema: str
    remedy: str
    """What to do if the file is damaged."""


class SideFile:
    """One thread's connection. Every failure is a StoreError."""

    def __init__(
        self, folder: Path, layout: Layout, mode: Mode = "create", patience_ms: int = PATIENCE_MS
    ) -> None:
        self._path, self._layout, self._patience_ms = folder / layout.file_name, layout, patience_ms
        if mode == "create":
            with explained(self._path):
                ensure_in_store(self._path)
        try:
            self._connection = self._copy() if mode == "trial" else self._open()
        except apsw.Error as error:
            raise self._explain(error) from error
        try:
            self.run("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            self._check_format()
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *values: "apsw.SQLiteValue") -> Sequence[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except apsw.Error as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    def _open(self) -> apsw.Connection:
        connection = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
        connection.set_busy_timeout(self._patience_ms)
        return connection

    def _copy(self) -> apsw.Connection:
        copy = apsw.Connection(":memory:")
        if self._path.exists():
            with closing(self._open()) as file, copy.backup("main", file, "main") as backup:
                backup.step()
        return copy

    def _check_format(self) -> None:
        layout, ours = self._layout, int.from_bytes(self._layout.application_id)
        if self._is_blank():
            with self.transaction():
                if self._is_blank():
                    self.run(f"PRAGMA application_id = {ours}")
                    self.run(f"PRAGMA user_version = {layout.format}; {layout.schema}")
        if self.run("PRAGMA application_id") != [(ours,)]:
            raise self._damaged("it is another program's")
        [(found,)] = self.run("PRAGMA user_version")
        if found > layout.format:
            raise StoreError(
                f"{self._path} is of format {found}, and this hamwise reads up to {layout.format}. "
                "It was left untouched; upgrade hamwise."
            )

    def _is_blank(self) -> bool:
        return not self.run("SELECT 1 FROM sqlite_schema LIMIT 1")

    def _explain(self, error: apsw.Error) -> StoreError:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            return self._damaged(str(error))
        return explain(self._path, error)

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self._path} is damaged ({cause}) and was left untouched. {self._layout.remedy}"
        )
