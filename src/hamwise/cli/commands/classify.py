"""hamwise classify: a line per message, in input order."""

import argparse
import io
import json
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from hamwise.cli import options
from hamwise.cli.bulk import Unread, spread
from hamwise.cli.inputs import Inputs
from hamwise.cli.terminal import ProgressBar, printable, warn
from hamwise.client.quick_filter import QuickFilter
from hamwise.labels import VerdictLabel
from hamwise.parallel import only_one
from hamwise.sources import STDIN
from hamwise.sources.files import is_named_as_table

if TYPE_CHECKING:
    from hamwise.filter import Filter

Row = tuple[VerdictLabel, float, float, str, str | None, dict[str, float]]
"""The fields of a verdict, whether it came from the daemon or from a `Filter`."""
_FIELDS = "label", "probability", "log_odds", "reason", "category", "categories"
row_of = attrgetter(*_FIELDS)


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_messages(parser)
    options.add_text(parser)
    options.add_json(parser)
    options.add_method(parser)
    options.add_jobs(parser)
    options.add_table(parser, labelled=False)


def run(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Containers often set PYTHONUNBUFFERED, which would make a system call of each line.
        sys.stdout.reconfigure(write_through=False)
    if options.names_a_table(args):
        _classify_table(args)
        return 0
    if table := next(filter(is_named_as_table, args.paths), None):
        warn(f"{table} is read as one text; to classify its rows, name the --text-column")
    inputs = Inputs(text=args.text, training=False)
    messages = ((found.source, found.message) for found in inputs.messages(args.paths))
    line = json_line if args.json else text_line
    warned = False
    with QuickFilter(args.store) as spam_filter, ProgressBar() as progress:
        verdicts = _verdicts(spam_filter, messages, args, progress)
        if not sys.stdout.isatty():
            verdicts = progress.count("Classifying", verdicts)
        for source, row in verdicts:
            label, _, log_odds, reason, _, categories = row
            if not warned and label == "unsure" and not log_odds and not categories:
                warn(f"{reason} (store: {spam_filter.store})")
                warned = True
            sys.stdout.write(line(row, source) + "\n")
    return inputs.exit_status


def _classify_table(args: argparse.Namespace) -> None:
    # Detecting encodings takes a library that short commands do without.
    from hamwise.cli.table_lessons import open_table
    from hamwise.cli.verdict_columns import write_table
    from hamwise.sources.tables import message_of

    path, *others = args.paths or [STDIN]
    if others:
        args.parser.error("give one table at a time, since it is written out with its verdicts")
    with ExitStack() as cleanup:
        table = open_table(path, args.text_column, args, cleanup)
        # A fault in the last row must not leave what looks like a whole table.
        deque(table.rows(), 0)
        trial = _filter_at(args.store).classify("", **_scoring(args))
        if trial.label == "unsure" and not (trial.log_odds or trial.categories):
            warn(f"{trial.reason} (store: {_filter_at(args.store).store.name})")
        rows = ((row, message_of(args.text_column, row.asked)) for row in table.rows())
        judged = spread(partial(_classify, args.store, _scoring(args)), rows, args.jobs)
        if not sys.stdout.isatty():
            judged = cleanup.enter_context(ProgressBar()).count("Classifying", judged)
        write_table(table, judged, categories=bool(trial.categories), as_json=args.json)


def _verdicts(
    quick: QuickFilter,
    messages: Iterator[tuple[str, bytes | str]],
    args: argparse.Namespace,
    progress: ProgressBar,
) -> Iterator[tuple[str, Row]]:
    only, messages = only_one(messages)
    if only is not None and (args.method, args.prior) == ("default", 0.5):
        source, message = only
        score = quick.classify(message, threshold=args.threshold, user=args.user)
        return iter([(source, row_of(score))])
    if args.method == "textbook":
        _filter_at(args.store).words([], user=args.user, progress=progress.share("Counting words"))
    return spread(partial(_classify, args.store, _scoring(args)), messages, args.jobs)


def _scoring(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("method", "threshold", "prior", "user")}


def _classify(store: str | None, scoring: dict[str, Any], messages: list[Unread]) -> list[Row]:
    return list(map(row_of, _filter_at(store).classify_many(messages, **scoring)))


@cache
def _filter_at(store: str | None) -> "Filter":
    """One for each process, kept from batch to batch."""
    return QuickFilter(store).local


def text_line(row: Row, source: str) -> str:
    label, probability, _, _, category, categories = row
    line = f"{label}\t{probability:.6f}\t{printable(source)}"
    if not categories:
        return line
    return f"{line}\t{printable(category or '')}\t{max(categories.values()):.6f}"


def json_line(row: Row, source: str, **more: object) -> str:
    return json.dumps({"source": source, **dict(zip(_FIELDS, row, strict=True)), **more})
