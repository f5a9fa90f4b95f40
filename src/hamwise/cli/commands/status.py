"""hamwise status: where the store is, what it has learned, and which accounts are watched."""

import argparse
import json
from datetime import datetime

from hamwise.cli import options
from hamwise.cli.terminal import counted, printable
from hamwise.cli.wording import local_time, on_this_store, print_training_hint
from hamwise.store.watch_records import AccountStatus, accounts


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_filter(args) as spam_filter:
        status = spam_filter.store.history.status(user=args.user)
        if spam_filter.saved:
            hams, spams = spam_filter.saved.lessons
            said = f"{status.store} is a read-only model of {hams:,} ham and {spams:,} spam."
            facts = status._replace(hams=hams, spams=spams)._asdict() | {"model_file": True}
            print(json.dumps(facts) if args.json else printable(said))
            return 0
        people = spam_filter.store.history.correspondents(user=args.user)
        categories = spam_filter.store.history.categories(user=args.user)
    assert spam_filter.store.folder
    watched = accounts(spam_filter.store.folder, args.user)
    if args.json:
        more = {"correspondents": people, "accounts": [one._asdict() for one in watched]}
        print(
            json.dumps(
                status._asdict() | more | {"categories": categories}, default=datetime.isoformat
            )
        )
        return 0
    print(f"Store:         {printable(status.store)}")
    inferred = f" ({status.inferred:,} inferred from folders)" if status.inferred else ""
    print(f"Lessons:       {status.hams:,} ham, {status.spams:,} spam{inferred}")
    if categories:
        sizes = ", ".join(f"{printable(name)} ({size:,})" for name, size in categories.items())
        print(f"Categories:    {sizes}")
    if people:
        print(f"You write to:  {people:,} (their mail is not called spam)")
    if status.users:
        print(f"Named users:   {status.users:,} (see one with --user)")
    if status.forgotten:
        print(f"Forgotten:     {status.forgotten:,}")
    if status.last_learned:
        print(f"Last learned:  {local_time(status.last_learned)}")
    for account in watched:
        _print_account(account)
    if status.waiting:
        settle = printable(on_this_store(args, "hamwise settle"))
        print(
            f"Not in force yet: {counted(status.waiting, 'lesson')} of a training run that is "
            f"under way or was interrupted. Run it again, or run `{settle}`."
        )
    print_training_hint(args, status, starter=spam_filter.settings.starter)
    return 0


def _print_account(one: AccountStatus) -> None:
    state = "is being watched" if one.watched else "is not being watched"
    reached = f"; last reached {local_time(one.last_reached)}" if one.last_reached else ""
    print(f"Account:       {printable(one.account)} {state}{reached}")
    if one.problem:
        print(f"               Last problem: {printable(one.problem)}")
    if one.held_back:
        print("               Spam is tagged and not moved, until you run `hamwise watch --sweep`.")
