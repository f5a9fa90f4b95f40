"""The ledger's database as one SQLite file, or in memory."""

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from hamwise.errors import StoreError
from hamwise.store.files import PATIENCE_MS, damaged, explain, explained, locked, replacing
from hamwise.store.forks import Stage, pause_for_forks
from hamwise.store.ledger.database import Row, Session, Value
from hamwise.store.ledger.formats import FORMAT, stand_ins, steps_after
from hamwise.store.sqlite import refuse_newer, transaction

FILE_NAME = "ledger.sqlite3"
_APPLICATION_ID = int.from_bytes(b"HamW")


class _Link:
    """A connection, opened on demand and used by one thread at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connection: apsw.Connection | None = None

    def execute(self, sql: str, values: Sequence[Value] = ()) -> list[Row]:
        assert self.connection
        return self.connection.execute(sql, tuple(values)).fetchall()

    def executemany(self, sql: str, rows: Iterable[Sequence[Value]]) -> None:
        assert self.connection
        self.connection.executemany(sql, map(tuple, rows))

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        assert self.connection
        with transaction(self.connection):
            yield self

    def close(self) -> None:
        with self.lock:
            if self.connection:
                self.connection.close()
            self.connection = None


class MemoryDatabase:
    has_other_hosts = False

    def __init__(self, more_tables: str = "") -> None:
        self._link = _Link()
        self._link.connection = _blank(more_tables)

    def read(self, sql: str, values: Sequence[Value] = ()) -> list[Row]:
        with self._link.lock:
            return self._link.execute(sql, values)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._link.lock, self._link.transaction() as session:
            yield session

    write_cache = write

    def sync(self) -> None:
        """There are no other hosts."""

    def needs_scrub(self) -> bool:
        return False

    def scrub(self) -> None:
        """There are no files."""

    def close(self) -> None:
        self._link.close()


class FileDatabase:
    """Nothing is created until the first write: until then it reads as empty.

    Nor is an older format converted until then, so one that cannot be written is still read.
    """

    has_other_hosts = False

    def __init__(self, folder: Path, name: str = FILE_NAME, more_tables: str = "") -> None:
        self._path, self._more_tables = folder / name, more_tables
        self._scrub_record = self._path.with_suffix(".scrubbed")
        self._reader, self._writer = _Link(), _Link()
        self._format_read = FORMAT
        self._empty: MemoryDatabase | None = None
        pause_for_forks(Stage.CONNECTIONS, self)

    def read(self, sql: str, values: Sequence[Value] = ()) -> list[Row]:
        with self._reader.lock:
            try:
                if self._format_read < FORMAT and self._was_converted():
                    self._reader.close()
                if self._reader.connection is None and self._exists():
                    self._reader.connection = self._connect(self._prepare_to_read)
                if self._reader.connection:
                    if self._format_read < FORMAT:
                        # A view has no index to name.
                        sql = re.sub(r"INDEXED BY \w+", "", sql)
                    return self._reader.execute(sql, values)
            except (apsw.Error, OSError) as error:
                raise explain(self._path, error) from error
            self._empty = self._empty or MemoryDatabase(self._more_tables)
            return self._empty.read(sql, values)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._writing() as link, link.transaction() as session:
            yield session

    write_cache = write

    def sync(self) -> None:
        """There are no other hosts."""

    def needs_scrub(self) -> bool:
        return self._unscrubbed() is not None

    def scrub(self) -> None:
        if point := self._unscrubbed():
            self.rewrite()
            record = self._scrub_record
            with explained(record), replacing(record, in_store=True, durable=False) as file:
                file.write(point)

    def _unscrubbed(self) -> bytes | None:
        """Names the latest removal, unless the file has been rewritten since."""
        [(store_id, removals)] = self.read("SELECT store_id, removals FROM head")
        point = f"{store_id} {removals}\n".encode()
        with suppress(OSError):
            if self._scrub_record.read_bytes() == point:
                return None
        return point if removals else None

    def rewrite(self) -> None:
        """`secure_delete` zeroes a row, but not its copies in the log or in rearranged pages."""
        with self._writing() as link:
            try:
                link.execute("VACUUM")
            finally:
                # After a failure too, when the log has taken all the room that was left.
                self.empty_log()

    def empty_log(self) -> None:
        with self._writing() as link:
            # It reports, and does not wait, when another connection is checkpointing.
            while link.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                apsw.sleep(20)

    def close(self) -> None:
        with explained(self._path):
            self._reader.close()
            self._writer.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Each side of a fork opens its own connections."""
        with self._writer.lock, self._reader.lock:
            self.close()
            yield

    @contextmanager
    def _writing(self) -> Iterator[_Link]:
        with self._writer.lock, explained(self._path):
            if self._writer.connection is None:
                if not self._exists():
                    self._create()
                self._writer.connection = self._connect(_convert)
            elif _has_moved(self._writer.connection):
                raise StoreError(
                    f"{self._path} was deleted or moved while this process had it open, so it "
                    "learns nothing more. Restart it."
                )
            yield self._writer

    def _exists(self) -> bool:
        try:
            self._path.stat()
        except FileNotFoundError:
            return False
        return True

    def _create(self) -> None:
        """The file appears whole, so an empty or foreign one is always damage."""
        with locked(self._path.parent, "create"), closing(_blank(self._more_tables)) as blank:
            if self._exists():
                return
            image = bytearray(blank.serialize("main"))
            # The header's two version bytes select write-ahead logging. Switching later
            # would need the file to itself.
            image[18:20] = b"\2\2"
            for leftover in "-wal", "-shm":
                Path(f"{self._path}{leftover}").unlink(missing_ok=True)
            with replacing(self._path, in_store=True) as file:
                file.write(image)

    def _was_converted(self) -> bool:
        connection = self._reader.connection
        return connection is not None and _format_of(connection) != self._format_read

    def _prepare_to_read(self, connection: apsw.Connection) -> None:
        self._format_read = _format_of(connection)
        if self._format_read < FORMAT:
            connection.pragma("temp_store", "memory")
            for view in stand_ins(self._format_read):
                connection.execute(view)

    def _connect(self, prepare: Callable[[apsw.Connection], None]) -> apsw.Connection:
        address = self._path.as_uri()
        if not os.access(self._path.parent, os.W_OK) and not os.path.exists(f"{self._path}-wal"):
            address += "?immutable=1"
        connection = apsw.Connection(
            address, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
        )
        try:
            connection.set_busy_timeout(PATIENCE_MS)
            # Keeping the log's files lets a reader without write access follow a live store.
            keep = ctypes.c_int(1)
            connection.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, ctypes.addressof(keep))
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            self._check_format(connection)
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
            connection.execute(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 16000000"
            ).fetchall()
            prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_format(self, connection: apsw.Connection) -> None:
        if connection.pragma("application_id") != _APPLICATION_ID:
            raise damaged(self._path, "it is empty or another program's")
        refuse_newer(self._path, _format_of(connection), FORMAT)


def _format_of(connection: apsw.Connection) -> int:
    return int(connection.pragma("user_version"))


def _convert(connection: apsw.Connection) -> None:
    if _format_of(connection) < FORMAT:
        with transaction(connection):
            # Another process may have done it meanwhile.
            connection.execute(steps_after(_format_of(connection)))


def _has_moved(connection: apsw.Connection) -> bool:
    """With a write-ahead log, SQLite would go on committing to a file that has no name."""
    moved = ctypes.c_int(0)
    connection.file_control("main", apsw.SQLITE_FCNTL_HAS_MOVED, ctypes.addressof(moved))
    return bool(moved.value)


def _blank(more_tables: str) -> apsw.Connection:
    connection = apsw.Connection(":memory:")
    connection.execute(
        f"PRAGMA page_size = 8192; PRAGMA application_id = {_APPLICATION_ID};"
        f"{steps_after(0)} {more_tables}"
    )
    connection.execute("INSERT INTO head (store_id) VALUES (?)", (os.urandom(4).hex(),))
    return connection
