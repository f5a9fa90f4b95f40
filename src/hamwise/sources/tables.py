"""The rows of a CSV or JSON Lines file, and the cells of the columns that were asked for."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize

from hamwise.errors import InputError
from hamwise.mail import MAX_MESSAGE_BYTES
from hamwise.sources.table_text import TableText

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]*', re.IGNORECASE)
_JSON_LINES = re.compile(r'\{\s*(?:"|\})')
_JSON_ARRAY = re.compile(r"\[\s*(?:\{|$)")
_HEADER_WITHIN, _SAMPLED_ROWS = 20, 100


class RowKind(Enum):
    DATA = auto()
    HEADER = auto()
    TITLE = auto()
    BLANK = auto()


class TableRow(NamedTuple):
    number: int
    """As a spreadsheet shows it."""
    kind: RowKind
    cells: list[str]
    """All of them. A row of JSON Lines has one, its line."""
    asked: list[str]


def plain(name: str) -> str:
    """The form in which names of columns and labels are compared."""
    return normalize("NFC", " ".join(name.replace("\ufeff", "").split()).casefold())


def table_in(
    text: TableText, columns: Sequence[str], delimiter: str | None, has_header: bool
) -> "CsvTable | JsonTable":
    first = next(filter(None, map(str.strip, text.lines())), "")
    if not first:
        raise InputError(f"{text.name} is empty")
    if has_header and _JSON_ARRAY.match(first):
        raise InputError(
            f"{text.name} is a JSON array, not JSON Lines; write one object on each line, "
            'as pandas does with to_json(orient="records", lines=True)'
        )
    if has_header and (first == "{" or _JSON_LINES.match(first)):
        return JsonTable(text, columns)
    return CsvTable(text, columns, delimiter, has_header)


class JsonTable:
    def __init__(self, text: TableText, columns: Sequence[str]) -> None:
        self.text = text
        self.names = list({name: None for *_, record in self._records() for name in record})
        # Rows from different programs may spell one key differently.
        self._keys = [
            [self.names[at] for at in _alike(text.name, self.names, column)] for column in columns
        ]

    def rows(self) -> Iterator[TableRow]:
        for number, line, record in self._records():
            asked = [
                _as_cell(next((record[k] for k in keys if k in record), None))
                for keys in self._keys
            ]
            yield TableRow(number, RowKind.DATA if line else RowKind.BLANK, [line], asked)

    def _records(self) -> Iterator[tuple[int, str, dict[str, Any]]]:
        for number, line in enumerate(map(str.strip, self.text.lines()), 1):
            try:
                record = json.loads(line) if line else {}
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.text.name}, row {number}: this is not a whole JSON object, "
                    "which JSON Lines has on each line"
                )
            yield number, line, record


def _as_cell(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


class CsvTable:
    def __init__(
        self, text: TableText, columns: Sequence[str], delimiter: str | None, has_header: bool
    ) -> None:
        csv.field_size_limit(MAX_MESSAGE_BYTES)
        self.text, self._wanted, self._has_header = text, {*map(plain, columns)}, has_header
        declared = _DECLARED.fullmatch(next(text.lines()))
        self.declares_delimiter = bool(declared)
        marks = delimiter or (declared[1] if declared else _DELIMITERS)
        self.delimiter = max(marks, key=self._fit_of)
        self._header_at, self.names = self._header(self._sample(self.delimiter))
        self._places = [_place(text.name, self.names, column) for column in columns]
        self._style: dict[str, Any] = {"delimiter": self.delimiter, "strict": True}
        if len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:]):
            self._style["skipinitialspace"] = self.delimiter != "\t"
        if self.delimiter == "\t" and self._is_unquoted():
            self._style["quoting"] = csv.QUOTE_NONE

    def rows(self) -> Iterator[TableRow]:
        """Each at least as wide as the header."""
        width, number = len(self.names), 0
        header = [self.names[at] for at in self._places] if self._has_header else None
        try:
            for number, cells in enumerate(csv.reader(self._lines(), **self._style), 1):
                cells += [""] * (width - len(cells))
                asked = [cells[at] for at in self._places]
                if not any(map(str.strip, cells)):
                    kind = RowKind.BLANK
                elif number < self._header_at:
                    kind = RowKind.TITLE
                elif number == self._header_at or (
                    asked == header and width > 1 and cells == self.names
                ):
                    kind = RowKind.HEADER
                elif len(cells) > width and any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{self.text.name}, row {number}: it has {len(cells)} cells and the first "
                        f"row has {width}; put quotes around any text with {self.delimiter!r} in "
                        "it, or name the right --delimiter"
                    )
                else:
                    kind, cells = RowKind.DATA, cells[:width]
                yield TableRow(number, kind, cells, asked)
        except csv.Error as error:
            raise InputError(
                f"{self.text.name}, row {number + 1}: a quoted cell does not end properly "
                f'({error}); close its quotes, and write any " inside it as ""'
            ) from error

    def _lines(self) -> Iterator[str]:
        return islice(self.text.lines(), self.declares_delimiter, None)

    def _sample(self, delimiter: str) -> list[list[str]]:
        rows: list[list[str]] = []
        # What is wrong is reported, with its row, when the rows are read.
        with suppress(csv.Error):
            lines = islice(self._lines(), 10 * _SAMPLED_ROWS)
            rows.extend(islice(csv.reader(lines, delimiter=delimiter), _SAMPLED_ROWS))
        return rows

    def _header(self, sample: list[list[str]]) -> tuple[int, list[str]]:
        """Its row, or 0 if there is none, and the names. Titles above it have fewer cells."""
        filled = [(at, row) for at, row in enumerate(sample, 1) if any(map(str.strip, row))]
        at, first = filled[0] if filled else (0, [])
        if not self._has_header:
            return 0, [str(number) for number in range(1, len(first) + 1)]
        widest = 0
        for number, row in filled[:_HEADER_WITHIN]:
            width = sum(bool(cell.strip()) for cell in row)
            if width > widest and self._wanted <= {plain(cell.strip(' "')) for cell in row}:
                return number, row
            widest = max(widest, width)
        return at, first

    def _fit_of(self, delimiter: str) -> tuple[bool, bool, int, int]:
        at, names = self._header(sample := self._sample(delimiter))
        has_all = self._wanted <= {plain(name.strip(' "')) for name in names}
        regular = sum(len(row) == len(names) for row in sample[at:])
        # With one column, a comma in the text is a fault to report, not a sign of another mark.
        return has_all, len(names) > 1, regular * (len(names) > 1), len(names)

    def _is_unquoted(self) -> bool:
        """Google Sheets and many data sets put tabs between cells, and leave quotes as they are."""
        lines, opens_in_vain = islice(self._lines(), self._header_at, None), False
        for cells in (line.rstrip("\r\n").split("\t") for line in lines if line.strip()):
            if len(cells) != len(self.names) or len(cells) == 1:
                return False
            opens_in_vain = opens_in_vain or any(map(_is_misquoted, cells))
        return opens_in_vain


def _is_misquoted(cell: str) -> bool:
    return cell.startswith('"') and cell[1:].replace('""', "").partition('"')[1:] != ('"', "")


def _alike(source: str, names: Sequence[str], column: str) -> list[int]:
    """The places of the names that could be meant, exact spellings first."""
    found = [at for at, name in enumerate(names) if plain(name.strip(' "')) == plain(column)]
    if not found:
        listed = ", ".join(repr(name[:30]) for name in names[:20])
        raise InputError(
            f"{source} has no column {column!r}; it has {listed}. "
            "If its first row is not a header, add --no-header and number the columns from 1"
        )
    return sorted(found, key=lambda at: names[at] != column)


def _place(source: str, names: Sequence[str], column: str) -> int:
    alike = _alike(source, names, column)
    if len(alike) > 1 and names.count(column) != 1:
        raise InputError(f"{source} has {len(alike)} columns called {column!r}; rename one")
    return alike[0]


def message_of(columns: Sequence[str], cells: Sequence[str]) -> str | dict[str, str]:
    """One column is a text, and several are a form."""
    return cells[0] if len(columns) == 1 else dict(zip(columns, cells, strict=False))
