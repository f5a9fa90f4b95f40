"""Opening the tables that a command names, and taking lessons from their rows."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from hamwise.cli.bulk import Unread
from hamwise.cli.terminal import counted, warn
from hamwise.errors import InputError
from hamwise.labels import LABELS, Label
from hamwise.sources import STDIN
from hamwise.sources.table_labels import TableLabels
from hamwise.sources.table_text import TableText, open_seekable
from hamwise.sources.tables import CsvTable, JsonTable, RowKind, message_of, plain, table_in

RowLesson = tuple[tuple[Label, str, bool, str | None], Unread]
"""A label, its origin, False for not inferred and its category; and the message."""

_PASSED_OVER = {RowKind.TITLE: "above the header", RowKind.HEADER: "repeating the header"}


def open_table(
    path: str, columns: Sequence[str], args: argparse.Namespace, cleanup: ExitStack
) -> CsvTable | JsonTable:
    text = TableText(path, open_seekable(path, cleanup), args.encoding)
    if text.is_guessed:
        warn(f"{path}: not UTF-8, so read as {text.encoding}; if that is wrong, give --encoding")
    return table_in(text, columns, args.delimiter, not args.no_header)


def table_lessons(args: argparse.Namespace, paths: Sequence[str]) -> Iterator[RowLesson]:
    """Of `paths`, which label their own rows, and of the tables after --ham, --spam or --category.

    Every row is checked before the first is given, so that a fault leaves nothing half learned.
    """
    given: list[tuple[str, Label | None, str | None]] = [(path, None, None) for path in paths]
    given += [(path, label, None) for label in LABELS for path in getattr(args, label)]
    given += [(path, "ham", name) for name, *some in getattr(args, "category", ()) for path in some]
    _check_arguments(args, paths, [path for path, *_ in given])
    labels = TableLabels(args.label_column or "", args.ham_label, args.spam_label)
    columns = [*args.text_column, *filter(None, [args.label_column, args.category_column])]
    with ExitStack() as cleanup:
        tables = [
            (open_table(path, columns, args, cleanup), label, name) for path, label, name in given
        ]
        for table, label, category in tables:
            _check(table, _rows(table, args, labels, label, category))
        for table, label, category in tables:
            rows = _rows(table, args, labels, label, category)
            yield from (lesson for _, lesson in rows if not isinstance(lesson, str))


def _check_arguments(args: argparse.Namespace, own: Sequence[str], paths: Sequence[str]) -> None:
    if not paths:
        args.parser.error("give the table's PATH, or - for standard input")
    if paths.count(STDIN) > 1:
        args.parser.error("standard input (-) can be read only once")
    if own and not (args.label_column or args.category_column):
        args.parser.error("name the --label-column, or put --ham or --spam before the table")
    if len(own) < len(paths) and args.label_column:
        args.parser.error("with --label-column, give the table without --ham, --spam or --category")
    if args.label_column and args.label_column == args.category_column:
        args.parser.error(
            "for a column of both labels and categories, give --category-column alone"
        )
    if {*map(plain, args.text_column)} & {
        plain(args.label_column or ""),
        plain(args.category_column or ""),
    }:
        args.parser.error("a column of labels or categories cannot be a --text-column too")


def _check(table: CsvTable | JsonTable, rows: Iterator[tuple[int, RowLesson | str]]) -> None:
    skipped: Counter[str] = Counter()
    firsts: dict[str, int] = {}
    for number, reason in rows:
        if isinstance(reason, str):
            skipped[reason] += 1
            firsts.setdefault(reason, number)
    for reason, count in skipped.items():
        first = f"{'the first is ' * (count > 1)}row {firsts[reason]}"
        warn(f"{table.text.name}: skipped {counted(count, 'row')} {reason} ({first})")


def _rows(
    table: CsvTable | JsonTable,
    args: argparse.Namespace,
    labels: TableLabels,
    given_label: Label | None,
    given_category: str | None,
) -> Iterator[tuple[int, RowLesson | str]]:
    """Each row's number, and its lesson or why it has none."""
    name, texts, has_header = table.text.name, len(args.text_column), False
    for number, kind, _, asked in table.rows():
        if kind is not RowKind.DATA:
            if kind is RowKind.TITLE or (kind is RowKind.HEADER and has_header):
                yield number, _PASSED_OVER[kind]
            has_header |= kind is RowKind.HEADER
            continue
        label, category = given_label, given_category
        try:
            if args.label_column:
                label = labels.label(asked[texts])
            if args.category_column and not (label or args.label_column):
                label, category = labels.label_or_category(asked[-1])
            elif args.category_column and label == "ham":
                category = labels.category(asked[-1]) or category
        except InputError as error:
            raise InputError(f"{name}, row {number}: {error}") from None
        if not any(map(str.strip, asked[:texts])):
            yield number, "with no text"
        elif not label:
            yield number, "with no label"
        else:
            facts = label, f"{name}:{number}", False, category
            yield number, (facts, message_of(args.text_column, asked))
