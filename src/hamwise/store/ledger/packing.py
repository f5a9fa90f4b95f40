"""Readings as they are stored: their fields in order, parted by NUL, as UTF-8 in Zstandard."""

import threading

import zstandard
from xxhash import xxh32_intdigest

from hamwise.errors import StoreError
from hamwise.mail import Reading, sent_at


class _Codecs(threading.local):
    """Making these costs more than using them, and threads cannot share them."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()


def compress(text: str) -> bytes:
    return _codecs.compress(text.encode())


def decompress(packed: bytes) -> str:
    try:
        return _codecs.decompress(packed).decode()
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise damaged_record(str(error)) from error


def damaged_record(cause: str) -> StoreError:
    return StoreError(
        f"the store's ledger.sqlite3 holds a damaged record ({cause}) and was left untouched. "
        "Restore the store from a backup, or move it aside and train again."
    )


def pack(reading: Reading) -> bytes:
    return _codecs.compress(_joined(reading))


def unpack(packed: bytes) -> Reading:
    return Reading._make(decompress(packed).split("\0"))


def unpack_heading(packed: bytes) -> tuple[str, str]:
    """The sender; and the subject, or else the text."""
    _, _, sender, subject, rest = decompress(packed).split("\0", 4)
    return sender, subject or rest.partition("\0")[0]


def for_row(reading: Reading) -> tuple[bytes, int, int | None]:
    """The reading packed, its rank among copies, and when it was sent.

    Of two copies of a message the lower is kept: the one that delivery has added least to.
    """
    joined = _joined(reading)
    rank = len(reading.headers) << 32 | xxh32_intdigest(joined)
    return _codecs.compress(joined), rank, sent_at(reading)


def _joined(reading: Reading) -> bytes:
    return "\0".join(reading).encode()
