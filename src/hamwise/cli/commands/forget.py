"""hamwise forget: erase lessons and their text."""

import argparse

from hamwise.cli import options
from hamwise.cli.inputs import Inputs
from hamwise.cli.terminal import ProgressBar, counted, printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_messages(parser, default="standard input, unless --id or --before is given")
    options.add_text(parser)
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        help="a lesson's id, from `hamwise history --lessons` or `hamwise moved`; may be repeated",
    )
    parser.add_argument(
        "--before",
        type=options.moment,
        metavar="DATE",
        help="every message sent or learned before YYYY-MM-DD",
    )
    parser.add_argument("--all", action="store_true", help="everything of the --user named")
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    if args.all:
        return _take_out_user(args)
    inputs = Inputs(text=args.text, training=False)
    found = inputs.messages(args.paths) if args.paths or not (args.id or args.before) else ()
    logged: list[int] = []
    moved: list[int] = []
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        forgotten = spam_filter.admin.forget_many(
            (one.message for one in progress.count("Reading", found)),
            ids=args.id,
            before=args.before,
            user=args.user,
            on_log_erased=logged.append,
            on_moved_erased=moved.append,
            progress=progress.share("Refitting"),
        )
        has_named_users = not args.user and spam_filter.store.history.status().users
    store = printable(spam_filter.store.name)
    if forgotten:
        print(f"Forgot {counted(forgotten, 'message')} and erased the text from {store}")
    if logged:
        print(f"Erased {counted(sum(logged), 'message')} from the review log")
    if moved:
        print(f"Erased the text of {counted(sum(moved), 'message')} that the watcher moved")
    if not (forgotten or logged or moved):
        whose = f" for {printable(args.user)}" if args.user else ""
        print(f"Nothing to forget: no such message is in {store}{whose}")
    if has_named_users:
        print("Named users' lessons stay as they are; --user NAME reaches those.")
    return inputs.exit_status


def _take_out_user(args: argparse.Namespace) -> int:
    if not args.user or args.paths or args.id or args.before:
        args.parser.error("--all goes with --user NAME and nothing else")
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        forgotten = spam_filter.admin.forget_user(args.user, progress=progress.share("Refitting"))
    user, store = printable(args.user), printable(spam_filter.store.name)
    if forgotten:
        print(f"Took {user} out of {store}, erasing {counted(forgotten, 'lesson')}")
    else:
        print(f"Took '{user}' out of {store}, which had no lessons under that name")
    return 0
