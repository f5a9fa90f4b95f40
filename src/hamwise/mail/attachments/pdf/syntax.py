"""The values that PDF is written in (ISO 32000 §7.3)."""

import binascii
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hamwise.mail.attachments.budget import Budget


class Reference(NamedTuple):
    number: int


class Keyword(NamedTuple):
    word: bytes
    end: int


_REGULAR = rb"[^\0\s()<>\[\]{}/%]"
_TOKEN = re.compile(
    rb"[\0\s]*+(?:(\d{1,9})\s{1,9}\d{1,5}\s{1,9}R\b|([+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20}))"
    rb"|/(%s*+)|(<<|\[)|(>>|\])|<([^<>]*+)>?|(\()|(%s++)|%%[^\r\n]*+|.|\Z)" % (_REGULAR, _REGULAR),
    re.DOTALL,
)
_REFERENCE, _NUMBER, _NAME, _OPENING, _CLOSING, _HEX, _STRING, _WORD = range(1, 9)
_IN_STRING = re.compile(rb"[()]|\\(?:[0-7]{1,3}|\r\n|.)", re.DOTALL)
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\n": b"", b"\r": b"", b"\r\n": b""}
_NOT_HEX = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))
_MAX_NESTING = 50
_BYTES_PER_STEP = 32


def values(data: bytes, at: int, budget: Budget) -> Iterator[Any]:
    """Names come as `str`, strings as `bytes` and numbers as `float`."""
    unfinished: list[list[Any]] = []
    value: Any
    while at < len(data) and (token := _TOKEN.match(data, at, _reach(at, budget))):
        budget.spend(1 + (token.end() - at) // _BYTES_PER_STEP)
        at, kind = token.end(), token.lastindex
        if kind is None:
            continue
        text = token[kind]
        if kind == _NUMBER:
            value = float(text)
        elif kind == _WORD:
            value = Keyword(text, at)
        elif kind == _NAME:
            value = (_unescaped_name(text) if b"#" in text else text).decode("latin-1")
        elif kind == _STRING:
            value, at = _string(data, at, budget)
        elif kind == _HEX:
            value = from_hex(text)
        elif kind == _REFERENCE:
            value = Reference(int(text))
        elif kind == _OPENING:
            if len(unfinished) == _MAX_NESTING:
                raise ValueError("values nested too deep")
            unfinished.append([])
            continue
        elif not unfinished:
            continue
        elif text == b"]":
            value = unfinished.pop()
        else:
            items = unfinished.pop()
            pairs = zip(items[::2], items[1::2], strict=False)
            value = {key: item for key, item in pairs if isinstance(key, str)}
        if unfinished:
            unfinished[-1].append(value)
        else:
            yield value


def _reach(at: int, budget: Budget) -> int:
    """Just beyond what can be paid for, so that no search goes further."""
    return at + _BYTES_PER_STEP * (budget.steps + 1)


def from_hex(text: bytes) -> bytes:
    digits = text.translate(None, _NOT_HEX)
    return binascii.a2b_hex(digits + b"0" * (len(digits) % 2))


def _unescaped_name(name: bytes) -> bytes:
    return binascii.a2b_qp(name.replace(b"=", b"#3D").replace(b"#", b"="))


def _string(data: bytes, at: int, budget: Budget) -> tuple[bytes, int]:
    pieces, depth = [], 1
    for mark in _IN_STRING.finditer(data, at, _reach(at, budget)):
        budget.spend(1 + (mark.end() - at) // _BYTES_PER_STEP)
        pieces.append(data[at : mark.start()])
        at, text = mark.end(), mark[0]
        depth += (text == b"(") - (text == b")")
        if not depth:
            return b"".join(pieces), at
        if escaped := text[1:]:
            is_octal = escaped[0] in b"01234567"
            text = bytes([int(escaped, 8) % 256]) if is_octal else _ESCAPES.get(escaped, escaped)
        pieces.append(text)
    budget.spend((len(data) - at) // _BYTES_PER_STEP)
    return b"".join(pieces), len(data)
