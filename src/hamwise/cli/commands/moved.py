"""hamwise moved: the mail that the watcher moved to Junk."""

import argparse
import json
from pathlib import Path

from hamwise.cli import options
from hamwise.cli.terminal import printable
from hamwise.cli.wording import local_time
from hamwise.store.location import locate
from hamwise.store.watch_file import users
from hamwise.store.watch_records import SHOWN_ID_DIGITS, MovedMessage, moved

_WIDEST_SENDER, _WIDEST_SUBJECT = 36, 70


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since", type=options.moment, metavar="DATE", help="only moves from YYYY-MM-DD on"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    folder = Path(locate(args.store)[1])
    messages = moved(folder, args.user)
    messages = [one for one in messages if not args.since or one.time >= args.since]
    if args.json:
        for one in messages:
            print(json.dumps(_facts(one)))
        return 0
    if messages:
        print(f"{'Id':{SHOWN_ID_DIGITS}}  {'Moved':16}    Spam  {'From':{_WIDEST_SENDER}}  Subject")
        for one in messages:
            print(_line(one))
        print("`hamwise explain ID` says why, and `hamwise watch --restore ID` puts one back.")
    else:
        print(f"No mail has been moved{' since then' if args.since else ''}.")
    if not args.user and any(users(folder)):
        print("That leaves out the accounts of named users; see one with --user.")
    return 0


def _facts(one: MovedMessage) -> dict[str, object]:
    reading = one.reading
    return {
        "id": one.identity,
        "time": one.time.isoformat(),
        "account": one.account,
        "folder": one.folder,
        "sender": reading and reading.sender,
        "subject": reading and reading.subject,
        "probability": one.probability,
        "back": one.is_back,
    }


def _line(one: MovedMessage) -> str:
    reading = one.reading
    sender, subject = (reading.sender, reading.subject) if reading else ("", "(no text is kept)")
    # The address comes last, and says more than the name.
    sender = printable(sender)
    sender = sender if len(sender) <= _WIDEST_SENDER else f"...{sender[3 - _WIDEST_SENDER :]}"
    chance = "" if one.probability is None else f"{one.probability:.1%}"
    return (
        f"{one.identity[:SHOWN_ID_DIGITS]}  {local_time(one.time)}  {chance:>6}  "
        f"{sender:{_WIDEST_SENDER}}  {'(put back) ' * one.is_back}"
        f"{printable(subject)[:_WIDEST_SUBJECT]}"
    )
