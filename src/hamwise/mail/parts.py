"""One part of a MIME message, and what its headers say about it."""

import re
from functools import lru_cache
from typing import NamedTuple

from hamwise.mail.charsets import decode_declared
from hamwise.mail.header_block import field
from hamwise.mail.header_values import decode_value, parameter, parameters
from hamwise.mail.ignored import untagged
from hamwise.mail.limits import (
    MAX_HEADER_VALUE,
    MAX_LABEL,
    both_ends,
    lines_at_both_ends,
)
from hamwise.mail.transfer import decode_transfer

_TYPE = re.compile(rb"[\w.+-]{1,40} ?/ ?[\w.+-]{1,100}")
_TOKEN = re.compile(rb"[\w.:-]{1,40}")
_CONTENT_FIELD = re.compile(rb"\n[Cc](?i:ontent-(?:type|transfer-encoding|disposition)):.*")
_MAX_CACHED_FIELDS = 300
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/news")


class Part:
    """A range of the message, so that a large attachment is never copied."""

    is_shown = True
    enclosed: "Part | None" = None

    def __init__(
        self, data: bytes, head: bytes, start: int, end: int, default_type: str = "text/plain"
    ) -> None:
        self.data, self.head, self.start, self.end = data, head, start, end
        fields = b"".join(_CONTENT_FIELD.findall(head)) + b"\n"
        describe = _described if len(fields) > _MAX_CACHED_FIELDS else _described_from_cache
        (
            self.type,
            self.parameters,
            self.charset,
            self.encoding,
            self.name,
            self.is_message,
            self.is_text,
        ) = describe(fields, default_type)

    def subject(self) -> str:
        value = field(self.head, self.head.lower(), b"subject")
        return untagged(decode_value(both_ends(value, MAX_HEADER_VALUE, b" "), "", set()))

    def content(self, size: int, flaws: set[str]) -> bytes:
        """The body without its transfer encoding, from at most `size` of its bytes."""
        if self.end - self.start > size:
            flaws.add("more text than is decoded")
        body = lines_at_both_ends(self.data, self.start, self.end, size)
        return decode_transfer(body, self.encoding, flaws)


class _Description(NamedTuple):
    """What a part's Content headers say. Most parts have the same few."""

    type: str
    parameters: dict[bytes, bytes]
    charset: str
    encoding: str
    name: str
    is_message: bool
    is_text: bool


def _described(fields: bytes, default_type: str) -> _Description:
    lowered = fields.lower()
    declared = field(fields, lowered, b"content-type")
    found, named = _TYPE.search(declared.partition(b";")[0]), parameters(declared)
    kind = found[0].replace(b" ", b"").decode().lower() if found else default_type
    charset = _token(parameter(named, b"charset")[0].lower())
    encoding = _token(field(lowered, lowered, b"content-transfer-encoding"))
    name = ""
    if lowered.find(b"name") >= 0:
        name = _file_name(parameters(field(fields, lowered, b"content-disposition")), named)
    is_message = (
        kind in _MESSAGE_TYPES
        or (kind == "message/partial" and named.get(b"number") == b"1")
        or (kind == "application/octet-stream" and name.lower().endswith(".eml"))
    )
    is_text = kind.startswith(("text/", "message/")) and not is_message
    return _Description(kind, named, charset, encoding, name, is_message, is_text)


_described_from_cache = lru_cache(maxsize=512)(_described)


def _file_name(of_disposition: dict[bytes, bytes], of_type: dict[bytes, bytes]) -> str:
    name, charset = parameter(of_disposition, b"filename")
    if not name:
        name, charset = parameter(of_type, b"name")
    if charset:
        name = decode_declared(name, charset, set()).encode()
    return both_ends(decode_value(name, "", set()), MAX_LABEL, " ") if name else ""


def _token(value: bytes) -> str:
    found = _TOKEN.search(value)
    return found[0].decode() if found else ""
