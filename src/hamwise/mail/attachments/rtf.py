"""The compressed RTF in which Outlook keeps a body, as HTML.

It is either true RTF, or HTML that is wrapped in RTF (MS-OXRTFEX).
"""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from hamwise.mail.attachments.budget import UNREAD, Budget

_HEADER = 16
_BYTES_PER_STEP = 4
_WINDOW = 4096
# What a reference can repeat before anything is unpacked (MS-OXRTFCP §2.1.2.1).
_PRESET = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript "
    rb"\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)
# A run is decoded whole, since a line end or an escape may fall inside a character of two bytes.
_TOKEN = re.compile(
    rb"[\r\n]*+(?:\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|([{}]|\\[^'\\{}])"
    rb"|((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}]|)*+))"
)
_IN_RUN = re.compile(rb"\\'(..)|\\(.)|[\r\n]")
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
                    # References such as `&amp;` can stand here as they stood in the HTML.
                    pieces.append(text.replace("<", "&lt;"))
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
    # It leaves most of the steps for reading what it unpacks.
    size = min(len(data), budget.steps // 4 * _BYTES_PER_STEP)
    if size < len(data):
        budget.flaws.add(UNREAD)
    budget.spend(size // _BYTES_PER_STEP)
    whole, at, flags = bytearray(_WINDOW) + _PRESET, _HEADER, 1
    while at + 1 < size:
        # A byte of flags says which of the next eight items are references to earlier bytes.
        if flags == 1:
            flags, at = data[at] | 256, at + 1
            continue
        if flags & 1:
            place, length = divmod(data[at] << 8 | data[at + 1], 16)
            if not (distance := (len(whole) - place) % _WINDOW):
                break
            earlier = whole[len(whole) - distance : len(whole) - distance + length + 2]
            whole += (earlier * (length + 2))[: length + 2] if distance < length + 2 else earlier
            at += 2
        else:
            whole.append(data[at])
            at += 1
        flags >>= 1
    return bytes(whole[_WINDOW + len(_PRESET) :])


def _pieces(rtf: bytes, budget: Budget) -> Iterator[tuple[_Group, str]]:
    group, outer = _Group(), []
    code_pages, to_skip, is_optional = {-1: 1252}, 0, False
    for token in _TOKEN.finditer(rtf):
        budget.spend(2 + len(token[0]) // 32)
        word, digits, symbol, run = token.groups()
        if run:
            budget.spend(2 + run.count(b"\\") + run.count(b"\n") + run.count(b"\r"))
            raw = _IN_RUN.sub(_unescaped, run)[to_skip:]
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


def _unescaped(escape: re.Match[bytes]) -> bytes:
    code, itself = escape.groups(b"")
    return bytes([int(code, 16)]) if code else itself
