"""Unpacking a compressed stream a piece at a time, so that no small file can fill the memory."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from typing import BinaryIO

from hamwise.sources.chunks import CHUNK_BYTES, as_file

_DOVECOT_LZ4 = b"Dovecot-LZ4\r*\x9b\xc5"
_LARGEST_LZ4_BLOCK = 1 << 20
# Its decompressor has no limit on output, and this much can unpack to 8 MB.
_ZSTD_STEP_BYTES = 256

ENDING = r"(?:\.(?:gz|bz2|xz|zst))?\Z"
"""Matches at the end of any name, taking in what a compressor added."""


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
