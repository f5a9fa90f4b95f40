"""Reading a request in SpamAssassin's spamd protocol."""

import os
import re
from typing import NamedTuple

from hamwise.errors import InputError
from hamwise.store.users import checked_user

MAX_HEAD_BYTES = 8192

_VERBS = "CHECK SYMBOLS REPORT REPORT_IFSPAM PROCESS HEADERS PING SKIP TELL".split()  # noqa: SIM905
_FIRST_LINE = re.compile(rf"({'|'.join(_VERBS)}) SPAMC/(\d{{1,3}})\.(\d{{1,3}})")
_END_OF_HEAD = re.compile(rb"\n\r?\n")


class RefusedError(Exception):
    """A request that gets one line in reply: a code from sysexits.h and why."""

    def __init__(self, reason: str, code: int = os.EX_PROTOCOL) -> None:
        super().__init__(f"SPAMD/1.0 {code} {reason}\r\n")


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By lower-case name."""
    length: int | None

    def listed(self, header: str) -> set[str]:
        return set(self.headers.get(header, "").lower().replace(",", " ").split())


def take_head(buffer: bytearray, *, ended: bool) -> Request | None:
    """Remove everything before the message from the buffer, or return None until it is whole."""
    first_end = buffer.find(b"\n", 0, MAX_HEAD_BYTES)
    blank = _END_OF_HEAD.search(buffer, 0, MAX_HEAD_BYTES)
    if not blank and len(buffer) >= MAX_HEAD_BYTES:
        raise RefusedError(f"the request's headers are over {MAX_HEAD_BYTES} bytes")
    if first_end >= 0:
        first = _FIRST_LINE.fullmatch(buffer[:first_end].decode("latin-1").rstrip())
        if not first:
            raise RefusedError("the first line must be a verb and SPAMC/1.x")
        verb, version = first[1], (int(first[2]), int(first[3]))
        # Scripts that check for life often send these with no empty line after.
        if verb in ("PING", "SKIP"):
            return Request(verb, version, {}, 0)
        if blank:
            headers = _headers(buffer[first_end + 1 : blank.start()])
            del buffer[: blank.end()]
            return Request(verb, version, headers, _length(headers.get("content-length")))
    if ended and buffer:
        raise RefusedError("the request ended before its headers did")
    return None


def _headers(block: bytearray) -> dict[str, str]:
    # With bad bytes replaced, two names in Latin-1 could become one user.
    headers, text = {}, block.decode(errors="surrogateescape")
    for line in text.split("\n") if text else ():
        name, colon, value = line.partition(":")
        if not colon:
            raise RefusedError("a header has no colon")
        headers[name.lower()] = value.strip()
    try:
        checked_user(headers.get("user", ""))
    except InputError as error:
        raise RefusedError("User is too long, or is not printable UTF-8") from error
    if headers.get("compress", "zlib").lower() != "zlib":
        raise RefusedError("Compress must be zlib")
    return headers


def _length(text: str | None) -> int | None:
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 16):
        raise RefusedError("Content-length is not a number")
    return None if text is None else int(text)
