"""hamwise users: who has lessons or tokens in the store."""

import argparse
import json
from datetime import datetime

from hamwise.cli import options
from hamwise.cli.terminal import printable
from hamwise.cli.wording import local_time
from hamwise.store.tokens import token_counts


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_filter(args) as spam_filter:
        store = spam_filter.store
        tokens = token_counts(store)
        names = {*store.history.users(), *tokens}
        if args.user:
            names &= {store.user_named(args.user)}
        statuses = {name: store.history.status(user=name) for name in sorted(names)}
    if not args.json:
        heading = f"{'Ham':>9}  {'Spam':>9}  Tokens  {'Last learned':16}  User"
        print(heading if names else "No such user." if args.user else "There are no named users.")
    for name, status in statuses.items():
        hams, spams, latest = status.hams, status.spams, status.last_learned
        if args.json:
            row = {"user": name, "hams": hams, "spams": spams, "tokens": tokens[name]}
            print(json.dumps(row | {"last_learned": latest}, default=datetime.isoformat))
        else:
            when = local_time(latest) if latest else "never"
            print(f"{hams:9,}  {spams:9,}  {tokens[name]:6,}  {when:16}  {printable(name)}")
    return 0
