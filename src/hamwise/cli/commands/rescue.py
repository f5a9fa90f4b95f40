"""hamwise rescue: what Dovecot runs when a message may have been taken out of Junk."""

import argparse
import re
import sys

from hamwise.cli.options import quick_filter
from hamwise.mail import identify
from hamwise.sources.folders import Role, role_of

_FOR_GOOD_MAIL = Role.INBOX, Role.OTHER


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Reads one message on standard input. It is not learned if FOLDER's name, in any "
        "language, is that of a folder for trash, junk, drafts or sent mail."
    )
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("--into", metavar="FOLDER", help="where the message was put")
    way.add_argument(
        "--revoke",
        action="store_true",
        help="it is back in Junk: learn it as spam, but only if you had taught it as ham",
    )
    parser.add_argument(
        "--from", dest="source", metavar="FOLDER", help="only if this is such a folder"
    )
    parser.add_argument(
        "--only-correct", action="store_true", help="only if it has been learned as spam"
    )


def run(args: argparse.Namespace) -> int:
    message = sys.stdin.buffer.read()
    if not message:
        args.parser.error("give the message on standard input")
    print(_revoke(args, message) if args.revoke else _rescue(args, message))
    return 0


def _rescue(args: argparse.Namespace, message: bytes) -> str:
    if (role := _role(args.into)) not in _FOR_GOOD_MAIL:
        return f"Not learned: it was filed as {role}"
    if args.source is not None and _role(args.source) in _FOR_GOOD_MAIL:
        return "Not learned: it came from a folder for good mail"
    with quick_filter(args) as spam_filter:
        if args.only_correct and not spam_filter.knows_as_spam(message, user=args.user):
            return "Not learned: it had not been learned as spam"
        return f"Learned as ham: {spam_filter.learn(message, 'ham', user=args.user, origin='-')}"


def _revoke(args: argparse.Namespace, message: bytes) -> str:
    with quick_filter(args) as spam_filter:
        given = spam_filter.local.store.history.labels_given([identify(message)], user=args.user)
        if "ham" not in given.values():
            return "Not learned: you had not taught it as ham"
        return f"Learned as spam: {spam_filter.learn(message, 'spam', user=args.user, origin='-')}"


def _role(folder: str) -> Role:
    # A server parts a folder's name from its parent's with either mark.
    return role_of(*re.split("[/.]", folder))
