"""What several commands say in the same words."""

import shlex
from typing import TYPE_CHECKING

from hamwise.cli.terminal import printable, warn
from hamwise.store.location import locate

if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Sequence
    from datetime import datetime

    from hamwise.labels import Label
    from hamwise.store.ledger.records import Run, Status


def local_time(moment: "datetime") -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def run_summary(run: "Run") -> str:
    counts = {
        "new": run.tally.new,
        "corrected": run.tally.corrected,
        "overruled": run.tally.overruled,
        "forgotten": run.forgotten,
        "already known": run.tally.known,
        "people you write to": run.correspondents,
    }
    listed = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f"{run.action}: {listed or 'no lessons'}"


def on_this_store(args: "Namespace", command: str) -> str:
    return f"{command} --store {shlex.quote(locate(args.store)[0])}" if args.store else command


def training_command(args: "Namespace", kinds: "Sequence[Label]") -> str:
    words = ["hamwise train", *(f"--{kind} PATH" for kind in kinds)]
    whose = ["--user", shlex.quote(args.user)] if args.user else []
    return on_this_store(args, " ".join(words + whose))


def print_training_hint(args: "Namespace", status: "Status", *, starter: bool) -> None:
    """Where there are named users, the counts do not tell what the model knows."""
    if args.user or status.users or (status.hams and status.spams):
        return
    if lacking := status.lacking(starter=starter):
        hint = f"Every verdict is unsure until it has learned some {' and some '.join(lacking)}"
    else:
        hint = "Ham is enough to start on mail. For plain text, and to catch more, add some spam"
    print(f"{hint}: {printable(training_command(args, lacking or ['spam']))}")


def warn_of_contradiction(source: str) -> None:
    warn(f"{source}: given as both ham and spam, so left out")
