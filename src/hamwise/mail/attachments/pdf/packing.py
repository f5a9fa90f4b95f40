"""Undoing the filters of a PDF stream (ISO 32000 §7.4)."""

import zlib
from base64 import a85decode
from contextlib import suppress

from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.pdf.syntax import from_hex

_CLEAR, _END = 256, 257
_END_OF_RUNS = 128
_UP = 2
_PIECE = 256


def unpacked(data: bytes, packing: object, size: int, budget: Budget) -> bytes:
    """It stops near `size` bytes. The filters that are meant for pictures give nothing."""
    match packing:
        case "FlateDecode" | "Fl":
            return _inflated(data, size)
        case "ASCII85Decode" | "A85":
            budget.spend(len(data) // 3)
            return a85decode(data.strip().removeprefix(b"<~").partition(b"~")[0])
        case "ASCIIHexDecode" | "AHx":
            return from_hex(data.partition(b">")[0])
        case "LZWDecode" | "LZW":
            budget.spend(50 + len(data) // 2)
            return _from_lzw(data, size)
        case "RunLengthDecode" | "RL":
            budget.spend(len(data) // 4)
            return _from_runs(data, size)
    return b""


def _inflated(data: bytes, size: int) -> bytes:
    """In pieces, so that what came before any damage is kept."""
    # Without the header, so that a wrong checksum is passed over as viewers do.
    inflater, whole = zlib.decompressobj(-zlib.MAX_WBITS), bytearray()
    with suppress(zlib.error):
        for at in range(2, len(data), _PIECE):
            whole += inflater.decompress(data[at : at + _PIECE], size - len(whole))
            if inflater.eof or len(whole) >= size:
                break
    return bytes(whole)


def _from_lzw(data: bytes, size: int) -> bytes:
    table = [bytes([byte]) for byte in range(256)] + [b"", b""]
    whole, last, bits, count = bytearray(), b"", 0, 0
    for byte in data:
        bits, count = bits << 8 | byte, count + 8
        width = min((len(table) + 1).bit_length(), 12)
        if count < width:
            continue
        count -= width
        code, bits = divmod(bits, 1 << count)
        if code == _END or len(whole) >= size:
            break
        if code == _CLEAR:
            del table[_END + 1 :]
            last = b""
            continue
        entry = table[code] if code < len(table) else last + last[:1]
        if last:
            table.append(last + entry[:1])
        whole += (last := entry)
    return bytes(whole)


def _from_runs(data: bytes, size: int) -> bytes:
    whole, at = bytearray(), 0
    while at < len(data) and len(whole) < size and (length := data[at]) != _END_OF_RUNS:
        count, times = (length + 1, 1) if length < _END_OF_RUNS else (1, 257 - length)
        whole += data[at + 1 : at + 1 + count] * times
        at += 1 + count
    return bytes(whole)


def unpredicted(data: bytes, columns: int, budget: Budget) -> bytes:
    """Rows of bytes, each given as its difference from its neighbours as in PNG."""
    whole, above = bytearray(), bytearray(min(columns, len(data)))
    for at in range(0, len(data), columns + 1):
        way, row = data[at], bytearray(data[at + 1 : at + 1 + columns])
        budget.spend(1 + len(row) // (4 if way in (0, _UP) else 1) + len(row) * (way > 3))
        for column, up in enumerate(above[: len(row)] if way else b""):
            guess = up
            if way != _UP:
                left, corner = (row[column - 1], above[column - 1]) if column else (0, 0)
                guess = (
                    left if way == 1 else (left + up) // 2 if way == 3 else _paeth(left, up, corner)
                )
            row[column] = (row[column] + guess) % 256
        whole += (above := row)
    return bytes(whole)


def _paeth(left: int, up: int, corner: int) -> int:
    return min(left, up, corner, key=lambda near: abs(left + up - corner - near))
