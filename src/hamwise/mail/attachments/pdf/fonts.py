"""The letters and widths that a PDF font gives to the codes in a string."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from struct import unpack_from
from typing import Any

from hamwise.mail import limits
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.pdf.file import PdfFile
from hamwise.mail.attachments.pdf.standard_fonts import standard_widths
from hamwise.mail.attachments.pdf.syntax import Keyword, string_from, values

_WINDOWS = bytes(range(256)).decode("cp1252", "replace")
_MAC = bytes(range(256)).decode("mac-roman")
_GLYPHS = {"period": ".", "hyphen": "-", "at": "@", "slash": "/", "exclam": "!", "question": "?"}
_GLYPHS |= {"quoteleft": "‘", "quoteright": "’", "quotedblleft": "“", "quotedblright": "”"}
_GLYPHS |= {"quotesingle": "'", "endash": "–", "emdash": "—", "ellipsis": "…", "sterling": "£"}
_GLYPHS |= {"parenleft": "(", "parenright": ")", "germandbls": "ß", "ae": "æ", "oslash": "ø"}
_ACCENTS = "acute|grave|circumflex|tilde|dieresis|cedilla|caron|ring|ogonek|breve"
_LONGEST_LIGATURE = 16
_LONG_BLANK = re.compile(r"\s{3,}")


class Font(dict[bytes, tuple[str, float, int, int]]):
    """By each string as it is written: its text, its width in units of the font's size, and how
    many codes and spaces it has. A page repeats its strings, so each is worked out only once.
    """

    def __init__(self, file: PdfFile, font: dict[str, Any], budget: Budget) -> None:
        self._file, self._budget = file, budget
        self._letters: dict[int, str] = {}
        self._ranges: list[tuple[int, int, int]] = []
        self._widths: dict[int, Any] = {}
        self._is_wide = font.get("Subtype") == "Type0"
        self._usual_width = 500.0
        self._scale = float(file.array(font.get("FontMatrix", [0.001]))[0])
        encoding = file.resolved(font.get("Encoding"))
        self._is_unicode = isinstance(encoding, str) and encoding.startswith("Uni")
        base = file.dictionary(encoding).get("BaseEncoding", encoding)
        self._base = _MAC if base == "MacRomanEncoding" else _WINDOWS
        if self._is_wide:
            for descendant in map(file.dictionary, file.array(font.get("DescendantFonts"))):
                self._usual_width = file.resolved(descendant.get("DW", 1000.0))
                self._add_wide_widths(file.array(descendant.get("W")))
        else:
            if "Widths" not in font and isinstance(name := font.get("BaseFont"), str):
                self._widths = standard_widths(name[:100])
            self._add_widths(file.resolved(font.get("FirstChar", 0)), font.get("Widths"))
            self._add_differences(file.array(file.dictionary(encoding).get("Differences")))
        self._add_unicode(file.stream(font.get("ToUnicode")))

    def __missing__(self, written: bytes) -> tuple[str, float, int, int]:
        string = string_from(written, self._budget)[: 2 * limits.MAX_PDF_TEXT]
        self._budget.spend(3 + len(string) // 4)
        codes: Sequence[int] = string
        spaces = string.count(b" ")
        if self._is_wide:
            codes, spaces = unpack_from(f">{len(string) // 2}H", string), 0
        width = sum(map(self._widths.get, codes, repeat(self._usual_width))) * self._scale
        text = _LONG_BLANK.sub("  ", "".join(map(self._letter, codes)))
        self[written] = shown = text, width, len(codes), spaces
        return shown

    def _letter(self, code: int) -> str:
        if code not in self._letters:
            self._budget.spend(1 + len(self._ranges) // 8)
            letter = chr(code) if self._is_unicode else "" if self._is_wide else self._base[code]
            for first, last, target in self._ranges:
                if first <= code <= last:
                    letter = chr((target + code - first) % 0x10000)
            self._letters[code] = letter
        return self._letters[code]

    def _add_widths(self, first: float, widths: Any) -> None:
        self._widths.update(
            enumerate(map(self._file.resolved, self._file.array(widths)), int(first))
        )

    def _add_wide_widths(self, runs: list[Any]) -> None:
        items = map(self._file.resolved, runs)
        for first, then in zip(items, items, strict=False):
            if isinstance(then, list):
                self._add_widths(first, then)
            else:
                codes = range(int(first), int(then) + 1)
                self._budget.spend(len(codes) // 8)
                self._widths.update(dict.fromkeys(codes, next(items, 0)))

    def _add_differences(self, differences: list[Any]) -> None:
        code = 0
        for item in differences:
            self._budget.spend(4)
            if isinstance(item, float):
                code = int(item)
                continue
            if letter := _letter_named(item[:40]):
                self._letters[code] = letter
            code += 1

    def _add_unicode(self, table: bytes) -> None:
        items: list[Any] = []
        for value in values(table, 0, self._budget):
            if not isinstance(value, Keyword):
                items.append(value)
                continue
            each = iter(items)
            if value.word == b"endbfchar":
                for code, target in zip(each, each, strict=False):
                    self._letters[int.from_bytes(code[:4])] = _from_utf_16(target)
            elif value.word == b"endbfrange":
                for low, high, target in zip(each, each, each, strict=False):
                    first, last = int.from_bytes(low[:4]), int.from_bytes(high[:4])
                    if isinstance(target, list):
                        self._letters.update(enumerate(map(_from_utf_16, target), first))
                    elif first == last:
                        self._letters[first] = _from_utf_16(target)
                    else:
                        self._ranges.append((first, last, int.from_bytes(target[-2:])))
            items = []


def _from_utf_16(target: bytes) -> str:
    return target[:_LONGEST_LIGATURE].rjust(2, b"\0").decode("utf-16-be", "replace")


@lru_cache(maxsize=1024)
def _letter_named(glyph: str) -> str:
    if len(glyph) == 1 or re.fullmatch("f_?f?_?[fil]", glyph):
        return glyph.replace("_", "")
    if re.fullmatch("uni[0-9A-F]{4}", glyph):
        return chr(int(glyph[3:], 16))
    names = [glyph, f"DIGIT {glyph}", f"{glyph} SIGN"]
    if accented := re.fullmatch(f"([A-Za-z])({_ACCENTS})", glyph):
        case = "CAPITAL" if accented[1].isupper() else "SMALL"
        accent = accented[2].replace("dieresis", "diaeresis").replace("ring", "ring above")
        names = [f"LATIN {case} LETTER {accented[1]} WITH {accent}"]
    for name in names:
        with suppress(KeyError):
            return _GLYPHS.get(glyph) or unicodedata.lookup(name)
    return ""
