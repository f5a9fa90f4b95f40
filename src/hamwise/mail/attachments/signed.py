"""The content of an opaque S/MIME signature (RFC 5652 §5). The signature is not checked."""

import re
from collections.abc import Iterator

from hamwise.mail.attachments.budget import Budget

_CONSTRUCTED = 0x20
_OCTETS, _IDENTIFIER, _SET, _CONTENT = 0x04, 0x06, 0x31, 0xA0
_HEADERS = re.compile(rb"\r?\n|[!-9;-~]{1,99}:")


def entity(data: bytes, budget: Budget) -> bytes:
    content = bytearray()
    with budget.attempt():
        for piece in _content(data, budget):
            content += piece
    if not content or _HEADERS.match(content):
        return bytes(content).replace(b"\r\n", b"\n")
    # A file can be signed as it stands.
    is_file = content.startswith((b"%PDF", b"<")) or b"\0" in content[:1024]
    return (b"Content-Type: application/octet-stream\n\n" if is_file else b"\n") + content


def _content(data: bytes, budget: Budget) -> Iterator[bytes]:
    values = _values(data, budget)
    # The digest algorithms come first. Then the type of the content, and the content in pieces.
    for wanted in _SET, _IDENTIFIER:
        next(tag for tag, _ in values if tag == wanted)
    if next(values)[0] != _CONTENT:
        return
    for tag, value in values:
        if tag & ~_CONSTRUCTED != _OCTETS:
            return
        yield value


def _values(data: bytes, budget: Budget) -> Iterator[tuple[int, bytes]]:
    """The tags of BER in the order written, without those inside sets."""
    at, open_in_set = 0, 0
    while at + 2 <= len(data):
        budget.spend(1)
        tag, size = data[at : at + 2]
        at += 2
        is_open = size == 0x80
        if size >= 0x80:
            digits = size - 0x80
            size, at = int.from_bytes(data[at : at + digits]), at + digits
        if tag & _CONSTRUCTED and (is_open or (tag != _SET and not open_in_set)):
            size = 0
        if open_in_set:
            open_in_set += is_open - (tag == 0)
        else:
            open_in_set = int(tag == _SET and is_open)
            yield tag, data[at : at + size]
        at += size
