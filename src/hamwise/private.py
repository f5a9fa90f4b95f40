"""Files that only their owner can read, and that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"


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
