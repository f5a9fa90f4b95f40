"""hamwise import: restore a backup, or add it to a store."""

import argparse
import sys

from hamwise.cli import options
from hamwise.cli.terminal import ProgressBar, counted, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an export, or - for standard input")
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    source = sys.stdin.fileno() if args.file == "-" else args.file
    with (
        open(source, encoding="utf-8-sig", errors="surrogateescape") as file,
        options.open_filter(args) as spam_filter,
        ProgressBar() as progress,
    ):
        tally = spam_filter.admin.import_(
            progress.count("Importing", file),
            name="standard input" if args.file == "-" else args.file,
            user=args.user,
            progress=progress.share("Refitting"),
        )
    print(
        f"Imported {tally.new:,} new, {tally.corrected:,} corrected, {tally.known:,} already known"
        f" into {printable(spam_filter.store.name)}"
    )
    if tally.overruled:
        print(f"Left out {tally.overruled:,} overruled here, as by a later correction or forget")
    if tally.forgotten:
        print(f"Erased {counted(tally.forgotten, 'message')} that the export lists as forgotten")
    return 0
