"""hamwise train: from mail that is labelled, or from a whole mailbox by its folders."""

import argparse
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hamwise.cli import options
from hamwise.cli.bulk import Unread, spread_each
from hamwise.cli.inputs import Inputs
from hamwise.cli.teach import NO_MAIL, teach
from hamwise.cli.terminal import ProgressBar, printable, warn
from hamwise.errors import InputError
from hamwise.filter.learning import packed
from hamwise.labels import Label
from hamwise.lesson import Lesson
from hamwise.mail import attached_messages
from hamwise.sources import STDIN, Found
from hamwise.sources.folders import category_of
from hamwise.sources.labelling import LIKE_SPAM, PERHAPS_MOVED
from hamwise.sources.plan import Plan
from hamwise.sources.watchers import taught_by_lost_watchers
from hamwise.store.ledger.categories import checked_category
from hamwise.store.location import locate
from hamwise.store.watch_file import moved_to_junk

_Unread = tuple[tuple[Label, str, bool, str | None], Unread]
"""A label, its origin, whether it is inferred and its category; and the message."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mailboxes",
        nargs="*",
        metavar="MAILBOX",
        help="a whole Maildir, Thunderbird account or Takeout file, labelled by its folders; "
        "or with --text-column, a table",
    )
    options.add_labels(parser)
    parser.add_argument(
        "--category",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME PATH", "PATH"),
        help="ham of a kind that you name; give it once for each kind",
    )
    parser.add_argument(
        "--categories", action="store_true", help="give ham the name of its folder as a category"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--text", action="store_true", help=options.TEXT_HELP)
    form.add_argument(
        "--attached", action="store_true", help="learn the messages attached to forwarded reports"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the counts and learn nothing")
    options.add_jobs(parser)
    options.add_table(parser, labelled=True)


def run(args: argparse.Namespace) -> int:
    if not (is_table := options.names_a_table(args)):
        _check_arguments(args)
    inputs = Inputs(text=args.text, training=True)
    correspondents = []
    if args.mailboxes and not is_table:
        plan = _show_plan(inputs, args, *_known_to_watchers(args))
        lessons = _inferred_lessons(inputs, args, plan)
        correspondents = plan.correspondents
    else:
        lessons = inputs.rows(args, args.mailboxes) if is_table else _labelled_lessons(inputs, args)
        if args.dry_run:
            with ProgressBar() as progress:
                labels = Counter(facts[0] for facts, _ in progress.count("Reading", lessons))
            _show_totals(labels)
    if args.dry_run:
        print("This was a dry run: nothing was learned.")
    else:
        ready = spread_each(packed, lessons, args.jobs)
        taught = (Lesson(message, *facts) for facts, message in ready)
        teach(args, taught, quick=False, correspondents=correspondents)
    return inputs.exit_status


def _check_arguments(args: argparse.Namespace) -> None:
    for name, *paths in args.category:
        checked_category(name, "ham")
        if not paths:
            args.parser.error("--category needs a name and then at least one PATH")
    labelled = args.ham + args.spam + [path for _, *paths in args.category for path in paths]
    if bool(labelled) == bool(args.mailboxes):
        args.parser.error("give either --ham PATH and/or --spam PATH, or a whole MAILBOX")
    if labelled.count(STDIN) > 1:
        args.parser.error("standard input (-) can be read only once")
    if args.attached and args.mailboxes:
        args.parser.error("--attached needs --ham or --spam, to say what was reported")
    for path in args.mailboxes:
        if path == STDIN or (os.path.exists(path) and not _can_be_read_twice(path)):
            args.parser.error(f"a MAILBOX is read twice, so save {printable(path)} to a file first")


def _can_be_read_twice(path: str) -> bool:
    return os.path.isdir(path) or os.path.isfile(path)


def _labelled_lessons(inputs: Inputs, args: argparse.Namespace) -> Iterator[_Unread]:
    for name, *paths in args.category:
        found = inputs.labelled(paths, "ham", args.spam)
        for one in _attachments(found) if args.attached else found:
            yield ("ham", one.source, False, name), one.message
    for label, found in inputs.ham_then_spam(args):
        for one in _attachments(found) if args.attached else found:
            category = _category(one, args) if label == "ham" else None
            yield (label, one.source, False, category), one.message


def _category(found: Found, args: argparse.Namespace) -> str | None:
    """With --categories, its folder. A path given alone is the mailbox, not a folder of it."""
    if not args.categories:
        return None
    is_alone = len(args.mailboxes or args.ham) == 1
    return _named_after(found.folder.below or (() if is_alone else found.folder.given))


@cache
def _named_after(names: tuple[str, ...]) -> str | None:
    try:
        return checked_category(category_of(*names), "ham")
    except InputError as error:
        warn(f"{error}; its mail is learned with no category")
        return None


def _attachments(reports: Iterable[Found]) -> Iterator[Found]:
    for report in reports:
        assert isinstance(report.message, bytes)
        attached = attached_messages(report.message)
        if not attached:
            warn(f"{report.source}: skipped: no message is attached; forward it as an attachment")
        for number, message in enumerate(attached, 1):
            yield Found(f"{report.source} (attachment {number})", message)


def _known_to_watchers(args: argparse.Namespace) -> tuple[set[str], set[str]]:
    store = Path(locate(args.store)[1])
    with options.open_filter(args) as spam_filter:
        lessons = (
            (taught.id, taught.origin)
            for taught in spam_filter.store.history.lessons(user=args.user)
        )
        return moved_to_junk(store), taught_by_lost_watchers(store, lessons)


def _show_plan(inputs: Inputs, args: argparse.Namespace, moved: set[str], lost: set[str]) -> Plan:
    mailboxes, categories = args.mailboxes, {}

    def noting_category(found: Found) -> Found:
        if category := _category(found, args):
            categories[found.folder.path] = category
        return _in_a_folder(found)

    with ProgressBar() as progress:
        survey = progress.count("Surveying", inputs.messages(mailboxes))
        plan = Plan(map(noting_category, survey), moved, lost)
    rows = list(plan.rows())
    if rows and not plan.has_telling_folders() and len(categories) < 2:
        raise InputError(
            f"{', '.join(mailboxes)} has no Inbox or Junk folder to tell what its mail is: "
            "put --ham or --spam before it"
        )
    totals: Counter[Label] = Counter()
    for folder, label, reason, messages in rows:
        print(f"{messages:9,}  {label or 'left out':8}  {printable(folder)}", end="")
        if label == "ham" and folder in categories:
            print(f" (category {printable(categories[folder])})", end="")
        print(f" ({reason})" if reason else "")
        if label:
            totals[label] += messages
    for row in rows:
        if row.reason == LIKE_SPAM:
            warn(f"{row.folder} looks like spam; to learn it, put --spam or --ham before it")
        elif row.reason == PERHAPS_MOVED:
            warn(
                f"{row.folder} may hold hamwise's own mistakes, since a watcher's journal is lost; "
                "to learn it, look through it and put --spam before it"
            )
    _show_totals(totals)
    if people := sum(not one.is_own for one in plan.correspondents):
        print(f"People you write to, whose mail is not called spam: {people:,}", flush=True)
    return plan


def _in_a_folder(found: Found) -> Found:
    if not found.folder.path:
        raise InputError(
            f"{found.source} is one message, with no folder to tell what it is: "
            "put --ham or --spam before it"
        )
    return found


def _show_totals(totals: Counter[Label]) -> None:
    if not totals:
        raise InputError(NO_MAIL)
    print(f"To learn: {totals['ham']:,} ham and {totals['spam']:,} spam", flush=True)


def _inferred_lessons(inputs: Inputs, args: argparse.Namespace, plan: Plan) -> Iterator[_Unread]:
    for found in inputs.messages(args.mailboxes, again=True):
        if label := plan.label_of(found):
            category = _category(found, args) if label == "ham" else None
            yield (label, found.source, True, category), found.message
