"""hamwise token: secrets for the HTTP API and the review page that act for one user."""

import argparse

from hamwise.cli.options import open_filter
from hamwise.cli.terminal import counted, warn
from hamwise.errors import InputError
from hamwise.store.tokens import issue_token, revoke_tokens


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=["issue", "revoke"], help="print a new token, or end all of the user's"
    )


def run(args: argparse.Namespace) -> int:
    if not args.user:
        args.parser.error("a token acts for one user: name them with --user")
    with open_filter(args) as spam_filter:
        if args.action == "issue":
            print(issue_token(spam_filter.store, args.user))
            warn("keep this token now: it cannot be shown again")
        else:
            if not (revoked := revoke_tokens(spam_filter.store, args.user)):
                raise InputError(f"{args.user!r} has no token in {spam_filter.store.name}")
            print(f"Revoked {counted(revoked, 'token')}")
    return 0
