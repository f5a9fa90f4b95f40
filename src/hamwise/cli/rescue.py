"""hamwise rescue: what Dovecot runs when a message may have been taken out of Junk."""

import argparse
import re
import sys

from hamwise.cli.opening import quick_filter
from hamwise.sources.folders import Role, role_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Reads one message on standard input. It is not learned if FOLDER's name, in any "
        "language, is that of a folder for trash, junk, drafts or sent mail."
    )
    parser.add_argument("--into", required=True, metavar="FOLDER", help="where the message was put")
    parser.add_argument(
        "--only-correct", action="store_true", help="only if it has been learned as spam"
    )


def run(args: argparse.Namespace) -> int:
    message = sys.stdin.buffer.read()
    if not message:
        args.parser.error("give the message on standard input")
    # A server parts a folder's name from its parent's with either mark.
    if (role := role_of(*re.split("[/.]", args.into))) not in (Role.INBOX, Role.OTHER):
        print(f"Not learned: it was filed as {role}")
        return 0
    with quick_filter(args) as spam_filter:
        if args.only_correct and not spam_filter.knows_as_spam(message, user=args.user):
            print("Not learned: it had not been learned as spam")
        else:
            print(
                f"Learned as ham: {spam_filter.learn(message, 'ham', user=args.user, origin='-')}"
            )
    return 0
