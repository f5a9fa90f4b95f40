"""hamwise classify: a line per message, in input order."""

import argparse
import json
import sys
from collections.abc import Iterator
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from hamwise.cli import options
from hamwise.cli.bulk import spread
from hamwise.cli.inputs import Inputs
from hamwise.cli.terminal import ProgressBar, printable, warn
from hamwise.client.quick_filter import QuickFilter
from hamwise.labels import VerdictLabel
from hamwise.parallel import only_one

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


def run(args: argparse.Namespace) -> int:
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
    scoring = {name: getattr(args, name) for name in ("method", "threshold", "prior", "user")}
    return spread(partial(_classify, args.store, scoring), messages, args.jobs)


def _classify(store: str | None, scoring: dict[str, Any], messages: list[bytes | str]) -> list[Row]:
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
