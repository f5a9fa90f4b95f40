"""Following what a page draws, for its text (ISO 32000 §8.4 and §9.4)."""

import re
from typing import Any

from hamwise.mail import limits
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.pdf.file import PdfFile
from hamwise.mail.attachments.pdf.fonts import Font
from hamwise.mail.attachments.pdf.syntax import HEX, LITERAL, NUMBER, REGULAR, name_from
from hamwise.mail.attachments.pdf.words import NARROW_GAP, as_written

_PARTS = {
    b"literal": LITERAL,
    b"hex": HEX,
    b"number": NUMBER,
    b"regular": REGULAR,
    b"gap": rb"[\0\s]*+(?:%[^\r\n]*+[\0\s]*+|)*+",
}
# Most of a page is drawing. Each choice begins with a fixed byte, which lets the search pass over
# the rest quickly. So an operator is found first, and its numbers are taken from before it.
_OPERATION = re.compile(
    rb"""
      T[dD] (?P<move>) (?: \s*+ (?P<move_and_show> %(hex)s | %(literal)s ) \s*+ Tj )?
    | %(hex)s (?: %(gap)s (?: (?P<hex>Tj) | (?P<hex_below>['"]) ) )?
    | %(literal)s (?: %(gap)s (?: (?P<literal>Tj) | (?P<literal_below>['"]) ) )?
    | \[ (?!\]) (?: [^][(]++ | %(literal)s | )*+ (?: \] %(gap)s (?P<array>TJ) )?
    | / (?P<name>%(regular)s*+) %(gap)s (?: (?P<form>Do) | (?P<font>%(number)s) %(gap)s Tf )
    | T (?: (?P<place>m) | (?P<below>\*) | (?P<spacing>c) | (?P<word_spacing>w) | (?P<stretch>z) )
    | B (?<!%(regular)s.) (?P<begin>T)
    | c (?<![a-zA-Z/].) (?P<transform>m)
    | q (?<![a-zA-Z/].) (?![a-zA-Z]) (?: [^qQTD(]*+ Q | (?P<save>) )
    | Q (?<![a-zA-Z/].) (?![a-zA-Z]) (?P<restore>)
    | I (?<=\sI) D\s .*? (?: EI(?=\s) | \Z )  # A picture.
    | %% [^\r\n]*+
    """
    % _PARTS,
    re.DOTALL | re.VERBOSE,
)
_IN_ARRAY = re.compile(rb"(?:(%(number)s)\s*+)?(%(hex)s|%(literal)s|)" % _PARTS, re.DOTALL)
_STRING = re.compile(HEX + b"|" + LITERAL, re.DOTALL)
_MAX_FORM_DEPTH = 8
# In units of the font's size.
_WORD_GAP = 0.15
_WIDE_GAP = 0.45
_LINE_GAP = 0.5


class Pen:
    """Writes down the text that is drawn. PDF has no words or lines, so gaps stand for them.

    Points and directions on the page are complex numbers.
    """

    def __init__(self, file: PdfFile, budget: Budget) -> None:
        self._file, self._budget = file, budget
        self._text: list[str] = []
        self._room = limits.MAX_PDF_TEXT
        self._fonts: dict[int, Font] = {}
        self._font = self._plain_font = Font(file, {}, budget)
        self._size, self._stretch, self._spacing, self._word_spacing = 1.0, 1.0, 0.0, 0.0
        self._axes = 1 + 0j, 1j, 0j
        """Where the drawing's two directions and its origin lie on the page."""
        self._along, self._up, self._line = self._axes
        self._at = self._last_end = 0j

    def text_of(self, page: dict[str, Any], resources: Any, notes: list[dict[str, Any]]) -> str:
        file, attempt = self._file, self._budget.attempt
        with attempt():
            with attempt():
                streams = map(file.stream, file.array(page.get("Contents")))
                self._draw(b"\n".join(streams), resources, 0)
            for note in notes:
                self._draw_form(file.dictionary(note.get("AP")).get("N"), resources, 0)
        return as_written("".join(self._text))

    def _draw_form(self, reference: Any, resources: Any, depth: int) -> None:
        form = self._file.dictionary(reference)
        if form.get("Subtype") != "Image" and depth < _MAX_FORM_DEPTH and self._room > 0:
            self._text.append("\n")
            state = self._state()
            self._draw(self._file.stream(form), form.get("Resources", resources), depth + 1)
            self._restore(state)

    def _draw(self, content: bytes, resources: Any, depth: int) -> None:
        spend = self._budget.spend
        spend(5 + len(content) // 32)
        fonts: dict[bytes, Font] = {}
        saved, end = [], 0
        for found in _OPERATION.finditer(content):
            spend(2)
            if self._room <= 0:
                return
            start, end = end, found.end()
            match found.lastgroup:
                case "move" | "move_and_show":
                    x, y = _shift(content[start : found.start()])
                    self._line = self._at = self._line + x * self._along + y * self._up
                    if string := found["move_and_show"]:
                        self._show(string)
                case "literal" | "hex":
                    self._show(_STRING.match(found[0])[0])  # type: ignore[index]
                case "array":
                    self._show_array(found[0])
                case "save":
                    saved.append(self._state())
                case "restore" if saved:
                    self._restore(saved.pop())
                case "begin":
                    self._along, self._up, self._line = self._axes
                    self._at = self._line
                case "place":
                    self._along, self._up, self._line = self._placed(content[start : found.start()])
                    self._at = self._line
                case "transform":
                    self._axes = self._placed(content[start : found.start()])
                case "font":
                    if (name := found["name"]) not in fonts:
                        fonts[name] = self._loaded(self._resource(resources, "Font", name))
                    self._font, self._size = fonts[name], float(found["font"])
                case "spacing":
                    [self._spacing] = _numbers(content[start : found.start()], 1)
                case "word_spacing":
                    [self._word_spacing] = _numbers(content[start : found.start()], 1)
                case "stretch":
                    self._stretch = _numbers(content[start : found.start()], 1)[0] / 100
                case "below" | "literal_below" | "hex_below":
                    self._line = self._at = self._line - self._size * self._up
                    if written := _STRING.match(found[0]):
                        self._show(written[0])
                case "form":
                    form = self._resource(resources, "XObject", found["name"])
                    self._draw_form(form, resources, depth)

    def _state(self) -> tuple[Any, ...]:
        return self._axes, self._font, self._size, self._stretch, self._spacing, self._word_spacing

    def _restore(self, state: tuple[Any, ...]) -> None:
        self._axes, self._font, self._size, self._stretch, self._spacing, self._word_spacing = state

    def _placed(self, operands: bytes) -> tuple[complex, complex, complex]:
        a, b, c, d, x, y = _numbers(operands, 6)
        along, up, origin = self._axes
        return a * along + b * up, c * along + d * up, origin + x * along + y * up

    def _resource(self, resources: Any, kind: str, name: bytes) -> dict[str, Any]:
        dictionary = self._file.dictionary
        return dictionary(dictionary(dictionary(resources).get(kind)).get(name_from(name)))

    def _loaded(self, font: dict[str, Any]) -> Font:
        if font and id(font) not in self._fonts:
            self._budget.spend(20)
            self._fonts[id(font)] = self._plain_font
            with self._budget.attempt():
                self._fonts[id(font)] = Font(self._file, font, self._budget)
        return self._fonts.get(id(font), self._plain_font)

    def _show_array(self, array: bytes) -> None:
        self._budget.spend(len(array) // 8)
        self._budget.spend(len(items := _IN_ARRAY.findall(array)))
        unit = self._size * self._stretch * self._along / 1000
        for shift, string in items:
            if shift:
                self._at -= float(shift) * unit
            if string:
                self._show(string)

    def _show(self, string: bytes) -> None:
        text, width, codes, spaces = self._font[string]
        along = self._stretch * self._along
        gap = (self._at - self._last_end) / (self._size * along or 1)
        if abs(gap.imag) > _LINE_GAP:
            self._text.append("\n")
        elif not -1 < gap.real < _WORD_GAP:
            self._text.append(NARROW_GAP if 0 < gap.real < _WIDE_GAP else " ")
        if self._room > 0:
            self._text.append(text[: self._room])
            self._room -= len(text.strip())
        width = width * self._size + codes * self._spacing + spaces * self._word_spacing
        self._at = self._last_end = self._at + width * along


@limits.remembered(most=2000, longest=40)
def _shift(operands: bytes) -> list[float]:
    """Many programs move for each letter, and so by the same few amounts."""
    return _numbers(operands, 2)


def _numbers(operands: bytes, count: int) -> list[float]:
    """The last ones, or zeros if they are damaged."""
    try:
        found = [*map(float, operands.rsplit(None, count)[-count:])]
    except ValueError:
        found = []
    return found if len(found) == count else [0.0] * count
