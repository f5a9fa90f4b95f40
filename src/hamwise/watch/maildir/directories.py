"""Directories that someone else controls, reached without following a link.

Every step is taken from an open directory, so a link swapped in meanwhile leads nowhere.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def descend(start: Path, steps: Sequence[str]) -> Iterator[int]:
    """An open directory. Links are followed only in `start`, which the operator wrote."""
    directory = os.open(start, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for step in steps:
            above = directory
            directory = os.open(step, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)
            os.close(above)
        yield directory
    finally:
        os.close(directory)


def subdirectories(directory: int) -> list[str]:
    with os.scandir(directory) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))


def open_regular(directory: int, name: str, *, to_append: bool = False) -> BinaryIO:
    access = os.O_RDWR | os.O_APPEND if to_append else os.O_RDONLY
    # Opening a pipe would wait for ever.
    number = os.open(name, access | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
    facts = os.fstat(number)
    is_borrowed = facts.st_nlink > 1 and facts.st_uid != os.fstat(directory).st_uid
    if is_borrowed or not stat.S_ISREG(facts.st_mode):
        os.close(number)
        raise PermissionError(0, "not a file of the mailbox's own", name)
    return open(number, "rb+" if to_append else "rb")


def create_file(directory: int, name: str) -> BinaryIO:
    number = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)
    _make_like(number, directory, 0o666)
    return open(number, "wb")


def create_directory(directory: int, name: str) -> None:
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=directory)
    made = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)
    try:
        if not os.listdir(made):
            _make_like(made, directory, 0o2777)
    finally:
        os.close(made)


def _make_like(made: int, directory: int, mode_bits: int) -> None:
    """The mail server must be able to use whatever is made in a mailbox."""
    model = os.fstat(directory)
    with suppress(PermissionError):
        os.fchown(made, model.st_uid, model.st_gid)
        os.fchmod(made, model.st_mode & mode_bits)
