"""A file's bytes a piece at a time."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

CHUNK_BYTES = 1 << 16


def chunks_of(descriptor: int) -> Iterator[bytes]:
    # A file object would cost as much as all the rest of reading a short message.
    return iter(partial(os.read, descriptor, CHUNK_BYTES), b"")


def head_of(chunks: Iterator[bytes]) -> bytes:
    """Enough to tell the format by, though a pipe may hand it over a byte at a time."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= CHUNK_BYTES:
            break
    return head


def joined(chunks: Iterable[bytes], limit: int) -> bytes | None:
    """None as soon as they exceed the limit."""
    whole = io.BytesIO()
    for chunk in chunks:
        whole.write(chunk)
        if whole.tell() > limit:
            return None
    return whole.getvalue()


def as_file(chunks: Iterator[bytes]) -> BinaryIO:
    """A pipe cannot be wound back after a look at its head."""
    return io.BufferedReader(_Stream(chunks))


def from_utf_16(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._current.readinto(buffer):
            return size
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)
