"""Reading and unpacking bytes a piece at a time, so that no file can fill the memory."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from typing import Any, BinaryIO

CHUNK_BYTES = 1 << 16

_DOVECOT_LZ4 = b"Dovecot-LZ4\r*\x9b\xc5"
_LARGEST_LZ4_BLOCK = 1 << 20
# Its decompressor has no limit on output, and this much can unpack to 8 MB.
_ZSTD_STEP_BYTES = 256

ENDING = r"(?:\.(?:gz|bz2|xz|zst))?\Z"
"""Matches at the end of any name, taking in what a compressor added."""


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


class DamagedError(OSError):
    def __init__(self) -> None:
        super().__init__("the compressed data is damaged or cut short")


def is_compressed(head: bytes) -> bool:
    return head.startswith(_SIGNATURES)


def unpacked(head: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """`chunks` is the whole stream, and `head` its first bytes."""
    [unpack] = (unpack for signature, unpack in _UNPACKERS.items() if head.startswith(signature))
    try:
        yield from filter(None, unpack(as_file(chunks)))
    except Exception as error:
        # Each library has errors of its own, some of them OSErrors that no system call raised.
        if getattr(error, "errno", None) or isinstance(error, ImportError | MemoryError):
            raise
        raise DamagedError from error


def _pieces(file: BufferedIOBase) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read1, CHUNK_BYTES), b"")


# Each library is imported when its format is met. Together they take 4 ms, which every command
# that reads a message would pay.
def _gzip(file: BinaryIO) -> Iterator[bytes]:
    import gzip

    return _pieces(gzip.open(file))


def _bzip2(file: BinaryIO) -> Iterator[bytes]:
    import bz2

    return _pieces(bz2.open(file))


def _xz(file: BinaryIO) -> Iterator[bytes]:
    import lzma

    return _pieces(lzma.open(file))


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    """The library's own reader takes a file that was cut short for a whole one."""
    from zstandard import ZstdDecompressor

    frame, left = ZstdDecompressor().decompressobj(), b""
    while piece := left or file.read(_ZSTD_STEP_BYTES):
        if frame.eof:
            frame = ZstdDecompressor().decompressobj()
        yield frame.decompress(piece)
        left = frame.unused_data
    if not frame.eof:
        raise EOFError


def _dovecot_lz4(file: BinaryIO) -> Iterator[bytes]:
    """After the signature and the size of a block come the blocks, each behind its length."""
    from lz4.block import decompress

    block_bytes = min(int.from_bytes(file.read(len(_DOVECOT_LZ4) + 4)[-4:]), _LARGEST_LZ4_BLOCK)
    while length := file.read(4):
        block = file.read(min(int.from_bytes(length), 2 * _LARGEST_LZ4_BLOCK))
        if len(block) != int.from_bytes(length):
            raise EOFError
        yield decompress(block, uncompressed_size=block_bytes)


_UNPACKERS: dict[bytes, Callable[[BinaryIO], Iterator[bytes]]] = {
    b"\x1f\x8b": _gzip,
    **{b"BZh%d1AY&SY" % level: _bzip2 for level in range(1, 10)},
    b"\xfd7zXZ\0": _xz,
    b"\x28\xb5\x2f\xfd": _zstd,
    _DOVECOT_LZ4: _dovecot_lz4,
}
_SIGNATURES = tuple(_UNPACKERS)
