"""Options that several commands share, and opening the store that `--store` names."""

import argparse
import codecs
from typing import TYPE_CHECKING, Any

from hamwise.client.quick_filter import QuickFilter
from hamwise.labels import LABELS
from hamwise.parallel import cores

if TYPE_CHECKING:
    from datetime import datetime

    from hamwise.filter import Filter


TEXT_HELP = "read each file as plain text"
_MOST_JOBS = 8
"""One process finds the mail, and cannot keep more workers busy."""


def chance(text: str) -> float:
    """A probability as people type it: 0.4, 40% or 2/5."""
    # At the top, this would add a tenth to a command that the daemon answers.
    from decimal import Decimal

    figure = text.strip()
    part, slash, whole = figure.removesuffix("%").partition("/")
    try:
        share = Decimal(part) / Decimal(whole if slash else 1)
        value = float(share / (100 if figure.endswith("%") else 1))
    except ArithmeticError:
        value = -1
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a probability: write one from 0 to 1, such as 0.4, 40% or 2/5"
        )
    return value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def moment(text: str) -> "datetime":
    # At the top, this would be loaded by every command that the daemon answers.
    from datetime import datetime

    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError, OSError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a date: write year-month-day, such as 2026-03-31"
        ) from None


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, an object per line")


def add_messages(parser: argparse.ArgumentParser, default: str = "standard input") -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help=f"a message, a folder of them, an mbox, a Maildir or - (default: {default})",
    )


def add_threshold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threshold", type=chance, metavar="P", help="the cut-off for spam")


def add_prior(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prior", type=chance, default=0.5, metavar="P", help="the textbook's P(spam) (0.5)"
    )


def add_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=["default", "textbook"], default="default")
    add_threshold(parser)
    add_prior(parser)


def add_text(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--text", action="store_true", help=TEXT_HELP)


def add_labels(parser: argparse.ArgumentParser) -> None:
    for label in LABELS:
        parser.add_argument(
            f"--{label}",
            nargs="+",
            action="extend",
            default=[],
            metavar="PATH",
            help=f"{label}: a message, a folder of them, an mbox, a Maildir or -",
        )


def add_table(parser: argparse.ArgumentParser, *, labelled: bool) -> None:
    add = parser.add_argument_group("CSV and JSON Lines").add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--text-column",
        **many,
        metavar="NAME",
        help="read each PATH as a table, with a message in this column; repeat it for more fields",
    )
    if labelled:
        add("--label-column", metavar="NAME", help="holds spam and ham, 1 and 0, or true and false")
        add("--category-column", metavar="NAME", help="holds the category of each good message")
        for label in LABELS:
            add(f"--{label}-label", **many, metavar="VALUE", help=f"a label that means {label}")
    add("--no-header", action="store_true", help="the columns have no names, and count from 1")
    add("--delimiter", type=_delimiter, metavar="MARK", help="between cells, such as ';' or tab")
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1252, if it is not UTF-8")


def names_a_table(args: argparse.Namespace) -> bool:
    """Its other options would else be ignored, and the file read as mail."""
    others = "label_column category_column ham_label spam_label no_header delimiter encoding"
    if args.text_column:
        others = "text attached categories"
    for name in others.split():
        if getattr(args, name, None):
            fault = "does not go with" if args.text_column else "needs"
            args.parser.error(f"--{name.replace('_', '-')} {fault} --text-column")
    return bool(args.text_column)


def _delimiter(text: str) -> str:
    mark = "\t" if text in ("tab", r"\t") else text
    if len(mark) != 1 or mark in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, such as ';', or tab")
    return mark


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not an encoding, such as cp1252") from None
    return codecs.lookup(text).name


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=positive,
        default=min(cores(), _MOST_JOBS),
        metavar="N",
        help=f"processes to use (default: one per core, up to {_MOST_JOBS})",
    )


def quick_filter(args: argparse.Namespace) -> QuickFilter:
    return QuickFilter(args.store, getattr(args, "jobs", 1))


def open_filter(args: argparse.Namespace) -> "Filter":
    return quick_filter(args).local
