"""The compressed RTF in which Outlook keeps a body, as HTML.

It is either true RTF, or HTML that is wrapped in RTF (MS-OXRTFEX).
"""

import re
import zlib
from collections.abc import Iterator
from html import escape
from struct import pack
from typing import NamedTuple

from compressed_rtf import decompress

from hamwise.mail.attachments.budget import UNREAD, Budget

_HEADER = 16
# A byte can unpack to eight, which the library does a byte at a time.
_STEPS_PER_BYTE = 3
_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2}|[^\\{}\r\n]){1,500})|([{}]|\\.)",
    re.DOTALL,
)
_UNSHOWN = (b"colortbl", b"stylesheet", b"info", b"pict", b"object", b"fonttbl", b"mhtmltag")
_CHARACTERS = {
    b"par": "\n",
    b"line": "\n",
    b"row": "\n",
    b"\\\n": "\n",
    b"\\\r": "\n",
    b"tab": " ",
    b"cell": " ",
    b"\\~": " ",
    b"\\_": "-",
    b"\\{": "{",
    b"\\}": "}",
    b"\\\\": "\\",
    b"lquote": "‘",
    b"rquote": "’",
    b"ldblquote": "“",
    b"rdblquote": "”",
    b"endash": "–",
    b"emdash": "—",
}
_CODE_PAGES = (874, 932, 936, 949, 950, *range(1250, 1259), 65001)
_FONT_CHARSETS = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_FONT_CHARSETS |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}


class _Group(NamedTuple):
    destination: bytes = b""
    """Empty for the text itself."""
    is_rtf_only: bool = False
    is_hidden: bool = False
    font: int = -1
    stand_in: int = 1
    """How many characters follow a Unicode one, for readers that lack Unicode."""


def as_html(compressed: bytes, budget: Budget) -> str:
    pieces = []
    with budget.attempt():
        rtf = _decompressed(compressed, budget)
        wraps_html = b"\\fromhtml" in rtf[:200]
        for group, text in _pieces(rtf, budget):
            if wraps_html:
                if group.destination == b"htmltag":
                    pieces.append(text)
                elif not (group.destination or group.is_rtf_only):
                    pieces.append(escape(text, quote=False))
            elif group.destination == b"fldinst":
                if link := re.search(r'\w{1,9}://[^\s"]+', text):
                    pieces.append(f'<a href="{escape(link[0])}"></a>')
            elif not group.destination:
                html = escape(text).replace("\n", "<br>")
                pieces.append(f"<span hidden>{html}</span>" if group.is_hidden else html)
    # RTF writes a character beyond the first 65,536 as two.
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decompressed(data: bytes, budget: Budget) -> bytes:
    if data[8:12] != b"LZFu":
        return data[_HEADER:]
    body = data[_HEADER : _HEADER + budget.steps // (2 * _STEPS_PER_BYTE)]
    if _HEADER + len(body) < len(data):
        budget.flaws.add(UNREAD)
        body = body[: _end_of_last_run(body)]
    budget.spend(len(body) * _STEPS_PER_BYTE)
    # The library has no limit of its own, so it gets a header for just as much as it may unpack.
    checksum = zlib.crc32(body, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return bytes(decompress(pack("<II4sI", len(body) + 12, 0, b"LZFu", checksum) + body))


def _end_of_last_run(body: bytes) -> int:
    """A run is a byte of flags and eight items, which take a second byte if their flag is set."""
    end = 0
    while end < len(body) and (after := end + 9 + body[end].bit_count()) <= len(body):
        end = after
    return end


def _pieces(rtf: bytes, budget: Budget) -> Iterator[tuple[_Group, str]]:
    group, outer = _Group(), []
    code_pages, to_skip, is_optional = {-1: 1252}, 0, False
    for token in _TOKEN.finditer(rtf):
        budget.spend(2)
        word, digits, run, symbol = token.groups()
        if run:
            budget.spend(2 + run.count(b"\\") + len(run) // 50)
            raw = re.sub(rb"\\'(..)", lambda code: bytes([int(code[1], 16)]), run)[to_skip:]
            code_page, to_skip = code_pages.get(group.font, code_pages[-1]), 0
            yield group, raw.decode(f"cp{code_page}", "replace")
            continue
        word, number, to_skip = word or symbol, int(digits or 1), 0
        if word == b"{":
            outer.append(group)
        elif word == b"}":
            group = outer.pop() if outer else group
        elif is_optional or word in _UNSHOWN:
            group = _Group(word, *group[1:])
        elif word in _CHARACTERS:
            yield group, _CHARACTERS[word]
        elif word == b"u":
            to_skip = group.stand_in
            yield group, chr(number % 0x10000)
        elif word == b"uc":
            group = group._replace(stand_in=max(number, 0))
        elif word == b"htmlrtf":
            group = group._replace(is_rtf_only=bool(number))
        elif word in (b"v", b"plain"):
            group = group._replace(is_hidden=word == b"v" and bool(number))
        elif word == b"f":
            group = group._replace(font=number)
        elif word == b"fcharset" and number in _FONT_CHARSETS:
            code_pages[group.font] = _FONT_CHARSETS[number]
        elif word == b"ansicpg" and number in _CODE_PAGES:
            code_pages[-1] = number
        is_optional = word == b"\\*"
