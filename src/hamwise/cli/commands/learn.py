"""hamwise learn: in force on return, with no wait for a refit."""

import argparse

from hamwise.cli import options
from hamwise.cli.inputs import Inputs
from hamwise.cli.teach import teach
from hamwise.lesson import Lesson


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", choices=["spam", "ham"])
    parser.add_argument(
        "--category", metavar="NAME", help="the kind of ham that it is; '' if it is of none"
    )
    options.add_messages(parser)
    options.add_text(parser)


def run(args: argparse.Namespace) -> int:
    inputs = Inputs(text=args.text, training=True)
    found = inputs.labelled(args.paths, args.label)
    lessons = (Lesson(one.message, args.label, one.source, category=args.category) for one in found)
    teach(args, lessons, quick=True)
    return inputs.exit_status
