"""A table written out again, with a verdict at the end of each row."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, TextIO

from hamwise.cli.terminal import printable
from hamwise.sources.tables import CsvTable, JsonTable, RowKind, TableRow, plain

_COLUMNS = "label", "probability", "reason"
_OF_CATEGORIES = "category", "category_probability"
_FORMULA_MARKS = tuple("=+-@＝＋－＠")
_NUMBER = re.compile(r"\s*[+-]?\d[\d.,]*(?:[eE][+-]?\d+)?%?\s*")

Judged = Iterable[tuple[TableRow, Sequence[Any]]]
"""Each row with the fields of its verdict."""


def write_table(
    table: CsvTable | JsonTable, judged: Judged, *, categories: bool, as_json: bool
) -> None:
    out: TextIO = sys.stdout
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if out.isatty():
        judged = ((row._replace(cells=[*map(printable, row.cells)]), one) for row, one in judged)
    names = _free_names(table.names, _COLUMNS + _OF_CATEGORIES * categories)
    if isinstance(table, CsvTable) and not as_json:
        _write_csv(table, judged, names, out)
        return
    start: Callable[[list[str]], str] = "".join
    if isinstance(table, CsvTable):
        keys = _distinct(table.names)
        start = lambda cells: json.dumps(dict(zip(keys, cells, strict=True)))  # noqa: E731
    for row, verdict in judged:
        if row.kind is RowKind.DATA:
            # Its own line keeps every number as it was written.
            opened = start(row.cells)[:-1].rstrip()
            added = json.dumps(dict(zip(names, _values(verdict), strict=False)))[1:]
            out.write(f"{opened}{', ' * (opened != '{')}{added}\n")


def _write_csv(table: CsvTable, judged: Judged, names: list[str], out: TextIO) -> None:
    # Excel takes a file without the mark to be in the system's code page.
    out.write("\ufeff" * (table.text.encoding != "utf-8"))
    out.write(f"sep={table.delimiter}\r\n" * table.declares_delimiter)
    writer = csv.writer(out, delimiter=table.delimiter)
    for row, verdict in judged:
        added = names if row.kind is RowKind.HEADER else [""] * len(names)
        if row.kind is RowKind.DATA:
            values = _values(verdict)[: len(names)]
            added = [f"{one:.6f}" if isinstance(one, float) else one or "" for one in values]
        writer.writerow(map(_as_text, row.cells + added))


def _values(verdict: Sequence[Any]) -> tuple[Any, ...]:
    label, probability, _, reason, category, categories = verdict
    return label, probability, reason, category, max(categories.values(), default=None)


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running it as a formula."""
    if cell.lstrip().startswith(_FORMULA_MARKS) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    # A spreadsheet that expects another delimiter begins a cell after that one too.
    return cell.replace(";=", ";'=").replace("\t=", "\t'=")


def _free_names(taken: Sequence[str], columns: Sequence[str]) -> list[str]:
    """A table that has been classified before keeps those verdicts too."""
    used = {*map(plain, taken)}
    choices = ([f"hamwise{n if n > 1 else ''}_{name}" for name in columns] for n in count(1))
    return next(filter(used.isdisjoint, choices))


def _distinct(names: Sequence[str]) -> list[str]:
    return [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]
