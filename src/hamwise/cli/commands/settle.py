"""hamwise settle: refit now."""

import argparse

from hamwise.cli import options
from hamwise.cli.terminal import ProgressBar


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--if-due", action="store_true", help="only finish routine upkeep, if any is waiting"
    )
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        spam_filter.settle(if_due=args.if_due, user=args.user, progress=progress.share("Refitting"))
    return 0
