"""The messages that a bogofilter command line names, cut up as bogofilter cuts them."""

import os
import sys
from collections.abc import Iterable, Iterator
from io import BufferedReader

from hamwise.cli.bogofilter.options import Options
from hamwise.cli.commands.filter import report
from hamwise.parallel import batches

Named = tuple[str, bytes | None]
"""The name to print, if any, and the message, or None if it could not be read."""

BATCH = 64
_BATCH_BYTES = 1 << 22
_CHUNK_BYTES = 1 << 16


class BogofilterInputs:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.failed = False

    def batches(self) -> Iterator[list[Named]]:
        """Never waits for another name while a message is unanswered: Claws Mail would hang."""
        options = self._options
        groups: Iterable[Iterator[Named]]
        if options.has("b"):
            groups = map(self._in_paths, _names_as_they_come())
        elif options.has("B"):
            groups = [self._in_paths(options.paths)]
        elif options.input_file:
            groups = [self._in_paths([options.input_file])]
        else:
            groups = [(("", message) for message in self._cut(_stdin()))]
        for group in groups:
            yield from batches(group, BATCH, lambda named: len(named[1] or b""), _BATCH_BYTES)

    def _in_paths(self, paths: list[str]) -> Iterator[Named]:
        for path in paths:
            is_folder = os.path.isdir(path)
            for name in _files_in(path) if is_folder else [path]:
                shown = name if is_folder or self._options.has("bB") else ""
                try:
                    with open(name, "rb") as file:
                        messages = [file.read()] if is_folder else self._cut(file)
                        yield from ((shown, message) for message in messages)
                except OSError as error:
                    report(error)
                    self.failed = True
                    yield shown, None

    def _cut(self, file: BufferedReader) -> Iterable[bytes | None]:
        if self._options.has("snSN") and not self._options.has("p"):
            return self._lessons(file)
        return _at_envelopes(file) if self._options.has("M") else [file.read()]

    def _lessons(self, file: BufferedReader) -> Iterator[bytes | None]:
        """Learning takes an mbox apart unasked, and must know each message as `train` does."""
        head = file.read(_CHUNK_BYTES)
        if head.startswith(b"From "):
            from hamwise.sources import mbox

            if mbox.is_mbox(head):
                pieces = mbox.split(head, iter(lambda: file.read(_CHUNK_BYTES), b""))
                for message, _ in pieces:
                    if message is None:
                        report(OSError("a message in the mbox is over the size limit; left out"))
                        self.failed = True
                    yield message
                return
        yield head + file.read()


def _stdin() -> BufferedReader:
    assert isinstance(sys.stdin.buffer, BufferedReader)
    return sys.stdin.buffer


def _names_as_they_come() -> Iterator[list[str]]:
    unfinished = b""
    while more := _stdin().read1(_CHUNK_BYTES):
        *lines, unfinished = (unfinished + more).split(b"\n")
        yield [os.fsdecode(name) for line in lines if (name := line.removesuffix(b"\r"))]
    if unfinished:
        yield [os.fsdecode(unfinished)]


def _files_in(folder: str) -> list[str]:
    """One Maildir or MH folder. Its subfolders hold other kinds of mail, and are left out."""
    if os.path.isdir(os.path.join(folder, "cur")):
        parts = [os.path.join(folder, part) for part in ("new", "cur")]
        entries = [entry for part in filter(os.path.isdir, parts) for entry in os.scandir(part)]
    else:
        entries = [
            entry
            for entry in os.scandir(folder)
            if entry.name.isdecimal() or entry.name.endswith(".eml")
        ]
    return sorted(entry.path for entry in entries if entry.is_file() and entry.name[0] != ".")


def _at_envelopes(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces that join up to the mbox again, as -p needs."""
    held, after_blank = bytearray(), False
    for line in lines:
        if after_blank and line.startswith(b"From "):
            yield bytes(held)
            held.clear()
        held += line
        after_blank = line in (b"\n", b"\r\n") and len(held) > len(line)
    if held:
        yield bytes(held)
