"""Bytes to text."""

import codecs
from contextlib import suppress
from functools import lru_cache

import webencodings

from hamwise.mail.reading import storable

NUL, CR, ESCAPE = b"\0\r\x1b"
UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Browsers refuse or lack these, but mail programs show them.
_MAIL_ONLY = {
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
    "iso-2022-kr": "iso2022_kr",
    "csiso2022kr": "iso2022_kr",
    "hz-gb-2312": "hz",
    "iso-2022-jp-2": "iso2022_jp_ext",  # Python's own codec for it raises on some escapes.
    "utf-32": "utf-32",
    "cp932": "cp932",
    "cp936": "gb18030",
    "cp949": "cp949",
    "cp850": "cp850",
    "ibm850": "cp850",
}
# WHATWG's decoders of these names accept more than Python's.
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# The commonest, for which Python has no quick way through plain ASCII.
_ASCII_BASED = ("windows-1252", "utf-8", "iso-8859-2", "windows-1250", "windows-1251")
# Mail programs write these when they know nothing about the bytes.
_NO_CLAIM = ("", "us-ascii", "ascii")


def decode_text(data: bytes) -> str:
    """The text in bytes whose charset nobody declared."""
    # ISO-2022-JP is 7-bit too, but has escapes. All else spares a slow import.
    if data.isascii() and ESCAPE not in data:
        return data.decode("ascii")
    from turbohtml.detect import detect

    found = detect(data)
    # A `<meta>` tag can name a charset that browsers refuse, which would blank the whole text.
    codec = found.codec if found.codec and found.encoding != "replacement" else "utf-8"
    return data.decode(codec, "replace").removeprefix("\ufeff")


def decode_declared(data: bytes, label: str, flaws: set[str]) -> str:
    """The text, in the form that a Reading holds."""
    codec = _codec(label)
    if codec is None:
        if label not in _NO_CLAIM:
            flaws.add("unknown charset")
        elif not data.isascii():
            flaws.add("8-bit text with no charset")
        text = decode_text(data)
    elif codec.name in _ASCII_BASED and data.isascii():
        text = data.decode("ascii")
    else:
        text = webencodings.decode(data, codec)[0]
        if "\ufffd" in text:
            flaws.add("text that does not fit its charset")
    # Bytes are much quicker to search than text, and only UTF-7 can disguise what is sought.
    if NUL in data or CR in data or label.endswith("utf-7"):
        if "\0" in text:
            flaws.add("NUL bytes in the text")
        return storable(text)
    return text


def encode_declared(text: str, label: str) -> bytes:
    """Bytes that are read as this text under that label."""
    codec = _codec(label)
    if codec is None or text.isascii():
        return text.encode(errors="replace")
    with suppress(UnicodeError):
        if codec.codec_info.encode("\n-")[0] == b"\n-":
            return bytes(codec.codec_info.encode(text)[0])
    # The mark overrules the label.
    return codecs.BOM_UTF8 + text.encode(errors="replace")


@lru_cache(maxsize=256)
def _codec(label: str) -> webencodings.Encoding | None:
    if label in _NO_CLAIM:
        return None
    if name := _MAIL_ONLY.get(label):
        return webencodings.Encoding(label, codecs.lookup(name))
    found = webencodings.lookup(label) or webencodings.lookup(label.replace("_", "-"))
    if found is None or found.name in ("replacement", "x-user-defined"):
        return None
    if name := _SUPERSETS.get(found.name):
        return webencodings.Encoding(label, codecs.lookup(name))
    return found
