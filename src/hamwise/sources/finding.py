"""From the paths a person gives to the messages in them."""

import os
from collections.abc import Iterable, Iterator

from hamwise.sources.files import FileReader
from hamwise.sources.found import STDIN, Found, Skipped, unreadable
from hamwise.sources.tree import MailFile, is_housekeeping_file, walk

_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def find_messages(
    paths: Iterable[str], *, text: bool = False, training: bool = False
) -> Iterator[Found | Skipped]:
    """Stream the messages in files, folders and mailboxes, in a fixed order. "-" is stdin.

    With `text` each file is one plain text. With `training`, what has no header block is skipped.
    Whatever cannot be read is yielded as `Skipped`, and the search goes on.
    """
    reader = FileReader(text, training)
    for path in paths:
        if is_housekeeping_file(path.rpartition(os.sep)[2]):
            yield Skipped(path, "a mail program's own file")
            continue
        try:
            yield from _read(reader, MailFile(path))
        except OSError as error:
            # Asking first would cost every plain file a system call.
            if os.path.isdir(path):
                yield from _read_directory(reader, path)
            else:
                yield unreadable(path, error)


def _read_directory(reader: FileReader, path: str) -> Iterator[Found | Skipped]:
    empty = True
    for file in walk(path):
        empty = False
        if isinstance(file, Skipped):
            yield file
            continue
        try:
            yield from _read(reader, file)
        except OSError as error:
            yield unreadable(file.path, error)
    if empty:
        yield Skipped(path, "no mail in this folder")


def _read(reader: FileReader, file: MailFile) -> Iterator[Found | Skipped]:
    descriptor = os.dup(0) if file.path == STDIN else os.open(file.path, _READ_BYTES)
    try:
        yield from reader.messages(file, descriptor)
    finally:
        os.close(descriptor)
