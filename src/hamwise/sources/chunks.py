"""A file's bytes a piece at a time, and the layers that may have to come off them."""

import codecs
import io
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

GZIP = b"\x1f\x8b"

_CHUNK_BYTES = 1 << 16


def chunks_of(descriptor: int) -> Iterator[bytes]:
    # A file object would cost as much as all the rest of reading a short message.
    return iter(partial(os.read, descriptor, _CHUNK_BYTES), b"")


def head_of(chunks: Iterator[bytes]) -> bytes:
    """Enough to tell the format by, though a pipe may hand it over a byte at a time."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _CHUNK_BYTES:
            break
    return head


def gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        with gzip.open(io.BufferedReader(_Stream(chunks))) as file:
            yield from iter(partial(file.read1, _CHUNK_BYTES), b"")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise OSError("the gzip data is damaged or cut short") from error


def from_utf_16(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))


class _Stream(io.RawIOBase):
    """Chunks as a file again: a pipe cannot be wound back after a look at its head."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._current.readinto(buffer):
            return size
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)
