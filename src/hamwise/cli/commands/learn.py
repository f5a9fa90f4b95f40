"""hamwise learn: in force on return, with no wait for a refit."""

import argparse

from hamwise.cli import options
from hamwise.cli.inputs import Inputs
from hamwise.cli.teach import teach
from hamwise.lesson import Lesson


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", choices=["spam", "ham"])
    options.add_messages(parser)
    options.add_text(parser)


def run(args: argparse.Namespace) -> int:
    inputs = Inputs(text=args.text, training=True)
    found = inputs.labelled(args.paths, args.label)
    teach(args, (Lesson(one.message, args.label, one.source) for one in found), quick=True)
    return inputs.exit_status
