"""hamwise undo: take back a training run."""

import argparse

from hamwise.cli import options
from hamwise.cli.terminal import ProgressBar
from hamwise.cli.wording import local_time, run_summary


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "number",
        nargs="?",
        type=options.positive,
        metavar="RUN",
        help="a run's number in `hamwise history` (default: the latest train, learn or import)",
    )
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        undone = spam_filter.undo(args.number, user=args.user, progress=progress.share("Refitting"))
    print(f"Took back run {undone.id} of {local_time(undone.time)} ({run_summary(undone)})")
    if undone.forgotten:
        print("The messages that it erased do not come back; teach or import them again.")
    elif not (undone.tally.new or undone.tally.corrected or undone.correspondents):
        print("It had added and corrected nothing. `hamwise history` lists the earlier runs.")
    return 0
