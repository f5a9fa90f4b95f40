"""hamwise status: where the store is and what it has learned."""

import argparse
import json
from datetime import datetime

from hamwise.cli import options
from hamwise.cli.terminal import counted, printable
from hamwise.cli.wording import local_time, on_this_store, print_training_hint


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_filter(args) as spam_filter:
        status = spam_filter.store.history.status(user=args.user)
    if args.json:
        print(json.dumps(status._asdict(), default=datetime.isoformat))
        return 0
    print(f"Store:         {printable(status.store)}")
    inferred = f" ({status.inferred:,} inferred from folders)" if status.inferred else ""
    print(f"Lessons:       {status.hams:,} ham, {status.spams:,} spam{inferred}")
    if status.users:
        print(f"Named users:   {status.users:,} (see one with --user)")
    if status.forgotten:
        print(f"Forgotten:     {status.forgotten:,}")
    if status.last_learned:
        print(f"Last learned:  {local_time(status.last_learned)}")
    if status.waiting:
        settle = printable(on_this_store(args, "hamwise settle"))
        print(
            f"Not in force yet: {counted(status.waiting, 'lesson')} of a training run that is "
            f"under way or was interrupted. Run it again, or run `{settle}`."
        )
    print_training_hint(args, status, starter=spam_filter.settings.starter)
    return 0
