"""What the store's SQLite files share, and the small ones that lie beside the ledger."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import apsw

from hamwise.errors import StoreError
from hamwise.store.files import PATIENCE_MS, ensure_in_store, explain, explained

Mode = Literal["create", "existing", "trial"]
"""A `trial` works on a copy in memory, and writes no file."""


@contextmanager
def transaction(connection: apsw.Connection) -> Iterator[None]:
    """With no other writer beside it from the start."""
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def refuse_newer(store: object, found: int, newest: int) -> None:
    if found > newest:
        raise StoreError(
            f"{store} was written by a newer hamwise (format {found}; this one reads "
            f"up to {newest}) and was left untouched. Upgrade, or choose another store."
        )


class FileFormat(NamedTuple):
    file_name: str
    application_id: bytes
    steps: Sequence[str]
    """The SQL that makes format 1, and then the SQL that takes each format to the next."""
    remedy: str
    """What to do if the file is damaged."""


class SideFile:
    """A small private file for what is no lesson, with one thread's connection to it.

    Every failure is a StoreError.
    """

    def __init__(
        self,
        folder: Path,
        format: FileFormat,
        mode: Mode = "create",
        patience_ms: int = PATIENCE_MS,
    ) -> None:
        self._path, self._format, self._patience_ms = folder / format.file_name, format, patience_ms
        if mode == "create":
            with explained(self._path):
                ensure_in_store(self._path)
        try:
            self._connection = self._copy() if mode == "trial" else self._open()
        except apsw.Error as error:
            raise self._explain(error) from error
        try:
            self.run("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            self._bring_up_to_date()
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
        try:
            with transaction(self._connection):
                yield
        except apsw.Error as error:
            raise self._explain(error) from error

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

    def _bring_up_to_date(self) -> None:
        steps = self._format.steps
        if self._format_found() < len(steps):
            with self.transaction():
                # Another process may have done it meanwhile.
                for step in steps[self._format_found() :]:
                    self.run(step)
                self.run(f"PRAGMA application_id = {int.from_bytes(self._format.application_id)}")
                self.run(f"PRAGMA user_version = {len(steps)}")

    def _format_found(self) -> int:
        """0 for a file that is still blank."""
        if not self.run("SELECT 1 FROM sqlite_schema LIMIT 1"):
            return 0
        if self.run("PRAGMA application_id") != [(int.from_bytes(self._format.application_id),)]:
            raise self._damaged("it is another program's")
        found: int = self.run("PRAGMA user_version")[0][0]
        refuse_newer(self._path, found, len(self._format.steps))
        return found

    def _explain(self, error: apsw.Error) -> StoreError:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            return self._damaged(str(error))
        return explain(self._path, error)

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self._path} is damaged ({cause}) and was left untouched. {self._format.remedy}"
        )
