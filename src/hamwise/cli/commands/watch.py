"""hamwise watch: filter an IMAP account or a Maildir, and learn from it."""

import argparse
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os.path import isdir
from pathlib import Path

from hamwise.cli import options, watch_service
from hamwise.cli.terminal import warn
from hamwise.cli.watching import (
    PASSWORD_VARIABLE,
    Shown,
    ShownWithProgress,
    is_attended,
    passwords_for,
)
from hamwise.errors import HamwiseError, InputError
from hamwise.filter import Filter
from hamwise.settings.watch import WatchedAccount
from hamwise.store.watch_records import is_id, moved, with_id
from hamwise.watch import Mode, Report, watch
from hamwise.watch.service.installed import InstalledAccount
from hamwise.watch.start import name_of

_ACCOUNT_OPTIONS = "user", "password_command", "token_command", "ca_file", "junk_folder"


def configure(parser: argparse.ArgumentParser) -> None:
    # Otherwise "--password SECRET" would be short for --password-command, and run the secret.
    parser.allow_abbrev = False
    parser.epilog = (
        "A password comes from --password-command, else the keyring if the account is installed, "
        f"else ${PASSWORD_VARIABLE}, else a prompt."
    )
    add = parser.add_argument
    add(
        "words",
        nargs="*",
        metavar="ACCOUNT",
        help="your address at a large provider, imaps://USER@HOST, a Maildir, or a pattern such as "
        "'/var/vmail/{user}/Maildir' (default: every [[watch]] in the settings file, and for "
        "--restore, --sweep and --uninstall those that are installed)",
    )
    flag = partial(parser.add_mutually_exclusive_group().add_argument, action="store_true")
    flag("--install", help="make the first run, and keep watching whenever you are logged in")
    flag("--uninstall", help="remove the service, the password and hamwise's keywords")
    flag("--sweep", help="list the spam that is already in the inbox, and offer to move it")
    flag(
        "--restore",
        help="put back the mail whose ids from `hamwise moved` follow, or that moved --since a "
        "date, or else what the latest watcher moved",
    )
    add("--since", type=options.moment, metavar="DATE", help="with --restore: from YYYY-MM-DD on")
    add("--yes", action="store_true", help="with --sweep: move without asking")
    add("--once", action="store_true", help="make one pass and exit, as for cron")
    add("--dry-run", action="store_true", help="say what one pass would do, and change nothing")
    add("--service", type=Path, help=argparse.SUPPRESS)
    add("--password-command", metavar="COMMAND", help="a shell command that prints the password")
    add("--token-command", metavar="COMMAND", help="one that prints an OAuth access token")
    add("--ca-file", metavar="FILE", help="trust these certificates in place of the system's")
    add("--junk-folder", metavar="NAME", help="where spam goes (default: the account's Junk)")


def run(args: argparse.Namespace) -> int:
    if args.service:
        return watch_service.serve(args.service)
    _sort_out_arguments(args)
    with options.open_filter(args) as spam_filter:
        # It must be able to learn from the mail that its user moves back.
        spam_filter.store.require_lessons()
        folder = spam_filter.store.folder
        assert folder
        installed = InstalledAccount.all_in(folder)
        accounts = _accounts(args, spam_filter, installed)
        if args.install or args.uninstall:
            if len(accounts) > 1:
                args.parser.error(f"name one of {', '.join(map(name_of, accounts))}")
            before = next((one for one in installed if one.name == name_of(accounts[0])), None)
            change = watch_service.install if args.install else watch_service.uninstall
            return change(spam_filter, accounts[0], before)
        if args.ids:
            _check_ids(args.ids, folder, accounts)
        passwords, mode = passwords_for(accounts, installed), _mode(args)
        start = partial(
            watch,
            spam_filter,
            mode=mode,
            ids=args.ids,
            since=args.since,
            dry_run=args.dry_run,
            attended=is_attended(),
        )
        jobs = [partial(start, account, password=passwords.get(account)) for account in accounts]
        if mode == "keep" and len(jobs) > 1:
            return _side_by_side(jobs)
        return max([_status_of(job, ShownWithProgress(agrees=args.yes)) for job in jobs])


def _sort_out_arguments(args: argparse.Namespace) -> None:
    args.ids = [word for word in args.words if args.restore and is_id(word) and not isdir(word)]
    named = [word for word in args.words if word not in args.ids]
    args.account = named[0] if named else None
    if len(named) > 1:
        args.parser.error("name one account; the ids after --restore are as `hamwise moved` shows")
    if (args.since and not args.restore) or (args.yes and not args.sweep):
        args.parser.error("--since goes with --restore, and --yes with --sweep")
    if (args.install or args.uninstall) and (args.once or args.dry_run):
        args.parser.error("--install and --uninstall take neither --once nor --dry-run")


def _mode(args: argparse.Namespace) -> Mode:
    if args.restore or args.sweep:
        return "restore" if args.restore else "sweep"
    return "once" if args.once or args.dry_run else "keep"


def _accounts(
    args: argparse.Namespace, spam_filter: Filter, installed: Sequence[InstalledAccount]
) -> list[WatchedAccount]:
    """One that is named, and also listed or installed, keeps its options under those given."""
    listed = list(spam_filter.settings.watch)
    given = {name: value for name in _ACCOUNT_OPTIONS if (value := getattr(args, name))}
    if args.account is not None:
        named = WatchedAccount(args.account)
        listed = [account for account in listed if account.account == args.account]
        # Installing again starts from the options given, so that one can be taken away.
        kept = [] if args.install else installed
        listed = [*(one.account for one in kept if one.name == name_of(named)), *listed, named][:1]
    elif installed and (args.restore or args.sweep or args.uninstall):
        names = {one.name for one in installed}
        others = [one for one in listed if not args.uninstall and name_of(one) not in names]
        listed = [one.account for one in installed] + others
    if not listed and args.uninstall:
        args.parser.error("no account is installed; to remove hamwise's keywords from one, name it")
    if not listed:
        args.parser.error("name an account, or list some as [[watch]] in the settings file")
    if len(listed) > 1 and given:
        args.parser.error("with several accounts, give each its options in the settings file")
    return [replace(account, **given) for account in listed]


def _check_ids(ids: Sequence[str], folder: Path, accounts: Sequence[WatchedAccount]) -> None:
    messages = [one for user in {one.user for one in accounts} for one in moved(folder, user)]
    if unknown := [word for word in ids if not with_id(messages, word)]:
        raise InputError(f"`hamwise moved` lists no {', '.join(unknown)}, so nothing was put back")


def _status_of(job: Callable[..., None], report: Report) -> int:
    """One account's failure does not stop the others."""
    try:
        job(report=report)
    except HamwiseError as error:
        warn(str(error))
        return 1
    return 0


def _side_by_side(jobs: Sequence[Callable[..., None]]) -> int:
    # A watcher may be ended at any moment, so nothing waits for these at Ctrl-C.
    threads = [
        threading.Thread(target=_status_of, args=(job, Shown()), daemon=True) for job in jobs
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return 1
