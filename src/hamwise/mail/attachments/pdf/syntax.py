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


def _in_brackets(depth: int) -> bytes:
    """A pattern for what a string holds. It cannot fail, so nothing is searched twice."""
    inner = rb"\(%s\)?" % _in_brackets(depth - 1) if depth else rb"\("
    return rb"[^()\\]*+(?:(?:\\.|%s)[^()\\]*+|)*+" % inner


REGULAR = rb"[^\0\s()<>\[\]{}/%]"
NUMBER = rb"[+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})"
LITERAL = rb"\(%s\)?" % _in_brackets(10)
HEX = rb"<(?<!<<)(?!<)[^<>]*+>?"
_NUMBERS = re.compile(NUMBER)
_TOKEN = re.compile(
    rb"[\0\s]*+(?:(\d{1,9})\s{1,9}\d{1,5}\s{1,9}R\b|(%s)|/(%s*+)|\[([-\d\s.]*+)\]|(<<|\[)|(>>|\])"
    rb"|(%s|%s)|(%s++)|%%[^\r\n]*+|.|\Z)" % (NUMBER, REGULAR, HEX, LITERAL, REGULAR),
    re.DOTALL,
)
_REFERENCE, _NUMBER, _NAME, _ONLY_NUMBERS, _OPENING, _CLOSING, _STRING, _WORD = range(1, 9)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|\r\n?|\n|(.))")
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f", None: b""}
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
            value = name_from(text)
        elif kind == _STRING:
            value = string_from(text, budget)
        elif kind == _ONLY_NUMBERS:
            budget.spend(len(text) // 6)
            value = [*map(float, _NUMBERS.findall(text))]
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


def name_from(written: bytes) -> str:
    if b"#" in written:
        written = binascii.a2b_qp(written.replace(b"=", b"#3D").replace(b"#", b"="))
    return written.decode("latin-1")


def string_from(written: bytes, budget: Budget) -> bytes:
    """From what `LITERAL` or `HEX` matches."""
    if written.startswith(b"<"):
        return from_hex(written)
    budget.spend(written.count(b"\\") + written.count(b"("))
    return _ESCAPE.sub(_unescaped, written[1:].removesuffix(b")"))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, letter = escape.groups()
    return bytes([int(octal, 8) % 256]) if octal else _ESCAPES.get(letter, letter)
