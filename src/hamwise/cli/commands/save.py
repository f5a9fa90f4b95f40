"""hamwise save: the model without its lessons, as one file."""

import argparse
import os

from hamwise.cli.options import open_filter
from hamwise.cli.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="where to write; give it later as --store")


def run(args: argparse.Namespace) -> int:
    with open_filter(args) as spam_filter:
        spam_filter.save(args.file, user=args.user)
    size = os.path.getsize(args.file) / 1000
    print(f"Saved the model to {printable(args.file)} ({size:,.0f} kB). Use it with --store.")
    print(
        "It is no backup: keep the store, to teach it more and to save it again after an upgrade."
    )
    return 0
