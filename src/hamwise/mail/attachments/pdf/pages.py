"""Following a PDF's pages for their links, and the first one for its text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hamwise.mail import limits
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.document import Document
from hamwise.mail.attachments.pdf.file import PdfFile
from hamwise.mail.attachments.pdf.fonts import Font
from hamwise.mail.attachments.pdf.syntax import Keyword, values

# Most of a page is drawing, which is passed over without being taken apart.
_WANTED = re.compile(rb"BT(?<![A-Za-z0-9]BT)\b|/[^\s/]{1,99}+\s++(?:Do|[\d.]{1,20}+\s++Tf)\b")
_MAX_FORM_DEPTH = 8
# In units of the font's size.
_WORD_GAP = 0.15
_LINE_GAP = 0.5


def fill(found: Document, data: bytes, budget: Budget) -> None:
    file = PdfFile(data, budget)
    catalog = file.catalog()
    _add_link(found, file, catalog.get("OpenAction"))
    pages = islice(_pages(file, catalog), limits.MAX_PDF_PAGES)
    for number, (page, resources) in enumerate(pages):
        notes = []
        with budget.attempt():
            for note in map(file.dictionary, file.array(page.get("Annots"))):
                _add_link(found, file, note.get("A"))
                notes.append(note)
        if number == 0:
            with budget.attempt():
                _Pen(found.text, file, budget).draw_page(page, resources, notes)


def _pages(file: PdfFile, catalog: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each with its resources, which it may inherit."""
    waiting, seen = [(iter([catalog.get("Pages")]), None)], set()
    while waiting:
        children, inherited = waiting[-1]
        if (child := next(children, None)) is None:
            waiting.pop()
        elif (node := file.dictionary(child)) and id(node) not in seen:
            seen.add(id(node))
            resources = node.get("Resources", inherited)
            if "Kids" in node:
                waiting.append((iter(file.array(node["Kids"])), resources))
            else:
                yield node, resources


def _add_link(found: Document, file: PdfFile, action: Any) -> None:
    target = file.resolved(file.dictionary(action).get("URI"))
    if isinstance(target, bytes):
        # An address may be in UTF-16. In a file that needs a password it is noise.
        target = target[: 2 * limits.MAX_LINK_TARGET].removeprefix(b"\xfe\xff").replace(b"\0", b"")
        if re.match(rb"(?i)\s*(?:[a-z]{2,10}://|mailto:|tel:|www\.)", target):
            found.links.append(target.decode(errors="replace"))


class _Pen:
    """Writes down the text that is drawn. PDF has no words or lines, so gaps stand for them.

    Points and directions on the page are complex numbers.
    """

    def __init__(self, text: list[str], file: PdfFile, budget: Budget) -> None:
        self._text, self._file, self._budget = text, file, budget
        self._fonts: dict[int, Font] = {}
        self._font = self._plain_font = Font(file, {}, budget)
        self._size, self._spacing, self._room = 1.0, 0.0, limits.MAX_PDF_TEXT
        self._line = self._at = self._last_end = 0j
        self._along, self._up = 1 + 0j, 1j

    def draw_page(self, page: dict[str, Any], resources: Any, notes: list[dict[str, Any]]) -> None:
        file = self._file
        with self._budget.attempt():
            self._draw(b"\n".join(map(file.stream, file.array(page.get("Contents")))), resources, 0)
        for note in notes:
            self._draw_form(file.dictionary(note.get("AP")).get("N"), resources, 0)

    def _draw_form(self, reference: Any, resources: Any, depth: int) -> None:
        form = self._file.dictionary(reference)
        if form.get("Subtype") != "Image" and depth < _MAX_FORM_DEPTH and self._room > 0:
            self._text.append("\n")
            self._draw(self._file.stream(form), form.get("Resources", resources), depth + 1)

    def _draw(self, content: bytes, resources: Any, depth: int) -> None:
        self._budget.spend(5 + len(content) // 32)
        at, is_in_text = 0, False
        while found := _WANTED.search(content, at):
            at, operands = len(content), []
            for value in values(content, found.start(), self._budget):
                if not isinstance(value, Keyword):
                    operands.append(value)
                    continue
                if self._room <= 0:
                    return
                self._obey(value.word, operands, resources, depth)
                operands = []
                is_in_text = value.word == b"BT" or (is_in_text and value.word != b"ET")
                if not is_in_text:
                    at = value.end
                    break

    def _obey(self, operator: bytes, operands: list[Any], resources: Any, depth: int) -> None:
        self._budget.spend(2)
        match operator, operands:
            case b"Tj", [bytes(string)]:
                self._show(string)
            case b"Td" | b"TD", [float(x), float(y)]:
                self._line = self._at = self._line + x * self._along + y * self._up
            case b"TJ", [list(items)]:
                for item in items:
                    if isinstance(item, bytes):
                        self._show(item)
                    elif isinstance(item, float):
                        self._at -= item / 1000 * self._size * self._along
            case b"Tm", [float(a), float(b), float(c), float(d), float(x), float(y)]:
                self._along, self._up = complex(a, b), complex(c, d)
                self._line = self._at = complex(x, y)
            case b"BT", _:
                self._along, self._up, self._line, self._at = 1, 1j, 0, 0
            case b"T*" | b"'" | b'"', _:
                self._line = self._at = self._line - self._size * self._up
                if operands and isinstance(operands[-1], bytes):
                    self._show(operands[-1])
            case b"Tc", [float(spacing)]:
                self._spacing = spacing
            case b"Tf", [str(name), float(size)]:
                self._choose_font(self._resource(resources, "Font", name))
                self._size = size
            case b"Do", [str(name)]:
                self._draw_form(self._resource(resources, "XObject", name), resources, depth)

    def _resource(self, resources: Any, kind: str, name: str) -> dict[str, Any]:
        dictionary = self._file.dictionary
        return dictionary(dictionary(dictionary(resources).get(kind)).get(name))

    def _choose_font(self, font: dict[str, Any]) -> None:
        if font and id(font) not in self._fonts:
            self._budget.spend(20)
            self._fonts[id(font)] = self._plain_font
            with self._budget.attempt():
                self._fonts[id(font)] = Font(self._file, font, self._budget)
        self._font = self._fonts[id(font)] if font else self._plain_font

    def _show(self, string: bytes) -> None:
        text, width = self._font.shown(string[: 2 * limits.MAX_PDF_TEXT])
        unit = self._size * self._along
        gap = (self._at - self._last_end) / (unit or 1)
        if abs(gap.imag) > _LINE_GAP:
            self._text.append("\n")
        elif not -1 < gap.real < _WORD_GAP:
            self._text.append(" ")
        self._text.append(text[: max(self._room, 0)])
        self._room -= len(text.strip())
        self._at = self._last_end = (
            self._at + width * unit + len(text) * self._spacing * self._along
        )
