"""Options and kinds of value that several commands share."""

import argparse


def chance(text: str) -> float:
    """A probability as people type it: 0.4 or 40%."""
    from decimal import Decimal

    figure = text.strip()
    try:
        value = float(Decimal(figure.removesuffix("%")) / (100 if figure.endswith("%") else 1))
    except ArithmeticError:
        value = -1
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a probability: write one from 0 to 1, such as 0.4 or 40%"
        )
    return value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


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
