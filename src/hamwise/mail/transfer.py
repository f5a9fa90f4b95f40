"""Undoing base64, quoted-printable and uuencode, as leniently as mail programs do."""

import binascii
import re
from contextlib import suppress

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_FOREIGN = bytes(set(range(256)) - set(_ALPHABET + b"="))
_UNENCODED = ("", "7bit", "8bit", "binary")
_UUENCODED = ("x-uuencode", "uuencode", "x-uue", "uue")
# Transport may add white space before it (RFC 2045 §6.7), and an mbox its mark after it.
_SPOILED_SOFT_BREAK = re.compile(rb"=(?:[ \t]+\n|\n(?=>))(?:>+(?=From ))?")
# HTML has several `=` to a line, so this rules it out sooner.
_MAY_BE_SPOILED = re.compile(rb"\n(?:>+From |(?<=[= \t][ \t]\n))")
_MAX_FOOTER_BYTES = 4096


def decode_transfer(body: bytes, encoding: str, flaws: set[str]) -> bytes:
    if encoding in _UNENCODED:
        return body
    if encoding == "quoted-printable":
        if _MAY_BE_SPOILED.search(body):
            body = _SPOILED_SOFT_BREAK.sub(b"=\n", body)
        return binascii.a2b_qp(body)
    if encoding == "base64":
        return _from_base64_body(body, flaws)
    if encoding in _UUENCODED:
        return _from_uuencode(body) or body
    flaws.add("unknown transfer encoding")
    return body


def is_encoded(encoding: str) -> bool:
    return encoding in ("base64", "quoted-printable") or encoding in _UUENCODED


def from_base64(encoded: bytes) -> bytes:
    """Skips foreign bytes, and goes on after padding."""
    decoded = bytearray()
    for run in filter(None, encoded.translate(None, _FOREIGN).split(b"=")):
        # One letter over a multiple of four is less than a byte.
        decoded += binascii.a2b_base64(run[:-1] if len(run) % 4 == 1 else run + b"==")
    return bytes(decoded)


def _from_base64_body(body: bytes, flaws: set[str]) -> bytes:
    with suppress(binascii.Error):
        return binascii.a2b_base64(body.translate(None, b"\n\t "), strict_mode=True)
    flaws.add("damaged base64")
    body = body.strip()
    # Mailing lists append a plain footer without looking at the encoding.
    tail = max(0, len(body) - _MAX_FOOTER_BYTES)
    footer = re.compile(rb"(?m)^(?:--|__|>*[^\s]+ +[^\s]+ +[^\s])").search(body, tail)
    if footer is None:
        return from_base64(body)
    plain = body[footer.start() :]
    # Prose seldom has a capital after a small letter. Base64 made to look like a footer does.
    is_prose = len(re.findall(rb"[a-z][A-Z]", plain)) < 3
    return from_base64(body[: footer.start()] if is_prose else body) + b"\n" + plain


def _from_uuencode(body: bytes) -> bytes:
    lines = re.findall(rb"(?m)^[!-M][ -`]{2,}$", body.partition(b"begin ")[2])
    sextets = bytes.maketrans(bytes(range(32, 97)), _ALPHABET + b"A")
    return from_base64(b"".join(line[1:] for line in lines).translate(sextets))
