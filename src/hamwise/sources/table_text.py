"""A table's file as lines of text, which can be read more than once."""

import codecs
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import BinaryIO

import webencodings
from turbohtml.detect import detect

from hamwise.errors import InputError
from hamwise.mail import MAX_MESSAGE_BYTES
from hamwise.sources.files import is_foreign
from hamwise.sources.found import STDIN
from hamwise.sources.streams import (
    DamagedError,
    as_file,
    chunks_of,
    head_of,
    is_compressed,
    unpacked,
)

# UTF-32's mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_SAMPLED_LINES, _SAMPLED_BYTES = 1000, 1 << 18
_REMEDY = "save it as UTF-8, or name its encoding with --encoding"


def open_seekable(path: str, cleanup: ExitStack) -> BinaryIO:
    """A pipe is copied to a file that has no name."""
    file = sys.stdin.buffer if path == STDIN else cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
    if file.seekable() and not file.tell():
        return file
    copy = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.flush()
    return copy


class TableText:
    """Only one reading can be under way at a time."""

    def __init__(self, name: str, file: BinaryIO, encoding: str | None) -> None:
        self.name, self._descriptor, self.is_guessed = name, file.fileno(), False
        if is_foreign(head := head_of(self._chunks())):
            raise InputError(f"{name} is a workbook or an archive; save the sheet as CSV")
        marked = next((codec for mark, codec in _MARKS.items() if head.startswith(mark)), None)
        if b"\0" in head[:4] and not (marked or encoding):
            raise InputError(f"{name} is not text, or is UTF-16 with no mark; {_REMEDY}")
        self.encoding = marked or encoding or self._detected()

    def lines(self) -> Iterator[str]:
        """With their line ends."""
        try:
            yield from self._lines(self.encoding, "strict")
        except UnicodeError:
            replaced = enumerate(self._lines(self.encoding, "replace"), 1)
            number = next((number for number, line in replaced if "\ufffd" in line), 1)
            raise InputError(
                f"{self.name}, line {number}: the text is not {self.encoding}; {_REMEDY}"
            ) from None

    def _lines(self, encoding: str, errors: str) -> Iterator[str]:
        text = io.TextIOWrapper(as_file(self._chunks()), encoding, errors, newline="")
        while line := text.readline(MAX_MESSAGE_BYTES):
            if len(line) == MAX_MESSAGE_BYTES:
                limit = MAX_MESSAGE_BYTES // 2**20
                raise InputError(f"{self.name} has a line over the limit of {limit} MB")
            yield line

    def _chunks(self) -> Iterator[bytes]:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        head = head_of(rest := chunks_of(self._descriptor))
        whole = chain([head], rest)
        try:
            yield from unpacked(head, whole) if is_compressed(head) else whole
        except DamagedError as error:
            raise InputError(f"{self.name}: {error}") from error

    def _detected(self) -> str:
        """From the whole file, whose first accent may come after thousands of rows."""
        beyond_ascii = (line for line in self._lines("latin-1", "strict") if not line.isascii())
        sample = [
            line[:_SAMPLED_BYTES].encode("latin-1") for line in islice(beyond_ascii, _SAMPLED_LINES)
        ]
        # UTF-8 with a few bad bytes is damaged, and a code page would garble all the rest of it.
        if 2 * sum(map(_is_utf_8, sample)) >= len(sample):
            return "utf-8"
        self.is_guessed = True
        # The detector's own codecs cannot decode a stream.
        found = webencodings.lookup(detect(b"".join(sample)[:_SAMPLED_BYTES]).encoding or "")
        return str(found.codec_info.name) if found and found.name != "replacement" else "utf-8"


def _is_utf_8(line: bytes) -> bool:
    """A character that is cut off at the end does not count against it."""
    try:
        codecs.utf_8_decode(line, "strict", False)
    except UnicodeError:
        return False
    return True
