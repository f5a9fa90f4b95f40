"""A store's files: private to their owner, written whole or not at all, and locked."""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import apsw

from hamwise.errors import StoreError

PARTIAL_SUFFIX = ".partial"
_SPARE_BYTES = 2**20


def _create_private(path: Path, *, in_store: bool) -> BinaryIO:
    """Create a file that must not exist yet."""
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    if in_store:
        _leave_with_owner(path)
    return file


def ensure_in_store(path: Path) -> None:
    """Make sure of a store's folder, and of a private file in it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        _create_private(path, in_store=True).close()


def create_subfolder(path: Path) -> None:
    """Make sure of a private folder inside a store."""
    with suppress(FileExistsError):
        path.mkdir(mode=0o700)
        _leave_with_owner(path)


def _leave_with_owner(path: Path) -> None:
    """What root creates goes to the folder's owner, who could not otherwise use it."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


@contextmanager
def replacing(path: Path, *, in_store: bool = False, durable: bool = True) -> Iterator[BinaryIO]:
    """Write a private file that takes the place of `path` only if all goes well."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        with _create_private(partial, in_store=in_store) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial), partial):
            error.filename = str(path)
        raise
    finally:
        if partial.exists():
            partial.unlink()


def output_file(path: Path) -> AbstractContextManager[BinaryIO]:
    """Where a person asked for output. A pipe or device is written to, and a link followed."""
    if path.exists() and not path.is_file():
        return path.open("wb")
    return replacing(path.resolve())


def room_needed(folder: Path) -> int:
    """A refit writes a second snapshot, and a removal a second copy of the ledger."""
    needed = _SPARE_BYTES
    for path in *folder.glob("*.snapshot"), *folder.glob("*.sqlite3"):
        with suppress(FileNotFoundError):
            needed += path.stat().st_size
    return needed


PATIENCE_MS = 3_600_000
"""How long to wait for another process. Only one that is stopped or hung takes so long."""


@contextmanager
def locked(folder: Path, name: str, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock across threads and processes; yields False if it is taken and `wait` is off.

    It is a transaction on an empty database, which works on every platform and ends with
    its process.
    """
    path = folder / f"{name}.lock"
    with explained(path):
        ensure_in_store(path)
        connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
    with closing(connection):
        with explained(path):
            if connection.readonly("main"):
                raise apsw.ReadOnlyError
            # Short waits, so that Ctrl-C is heard between them.
            connection.set_busy_timeout(100 if wait else 0)
            while not (held := _begin(connection)) and wait:
                pass
        yield held


def _begin(connection: apsw.Connection) -> bool:
    try:
        connection.execute("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE").fetchall()
    except apsw.BusyError:
        return False
    return True


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure of SQLite or of the system into one that says what to do."""
    try:
        yield
    except (apsw.Error, OSError) as error:
        raise explain(path, error) from error


def explain(path: Path, error: apsw.Error | OSError) -> StoreError:
    code = error.errno if isinstance(error, OSError) else None
    cause = error.strerror if isinstance(error, OSError) else error
    if isinstance(error, apsw.CorruptError | apsw.NotADBError | apsw.SQLError):
        return damaged(path, str(cause))
    if isinstance(error, apsw.FullError) or code in (errno.ENOSPC, errno.EDQUOT):
        return StoreError(
            f"{path}: the disk is full. Earlier lessons are safe; free some space and try again."
        )
    if isinstance(error, NotADirectoryError | FileExistsError):
        return StoreError(f"{path.parent} is not a folder. Name a folder as the store.")
    if isinstance(error, apsw.BusyError):
        return StoreError(f"{path} is held by a process that has stopped. End it and try again.")
    if (
        isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | PermissionError)
        or code == errno.EROFS
    ):
        return _no_access(path)
    return StoreError(
        f"{path}: {cause}. Earlier lessons are safe; check the disk and its free space, "
        "then try again."
    )


def damaged(path: Path, cause: str) -> StoreError:
    return StoreError(
        f"{path} is damaged or is not a hamwise ledger ({cause}), and was left untouched. "
        "Restore it from a backup, or move the folder aside and run `hamwise import` "
        "or `hamwise train` again."
    )


def _no_access(path: Path) -> StoreError:
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
    facts = nearest.stat()
    owner = f"user {facts.st_uid}"
    with suppress(KeyError, NotImplementedError):
        owner = nearest.owner()
    need = "written" if os.access(nearest, os.R_OK) else "read"
    return StoreError(
        f"{path} cannot be {need}: permission denied or a read-only disk. {nearest} belongs to "
        f"{owner} and has mode {facts.st_mode & 0o777:o}. Run hamwise as its owner, mend the "
        "owner or mode (chown, chmod), or choose another store."
    )
