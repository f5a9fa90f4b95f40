"""hamwise watch: filter an IMAP account or a Maildir, and learn from it."""

import argparse
import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from getpass import getpass

from hamwise.cli.options import open_filter
from hamwise.cli.terminal import ProgressBar, printable, warn
from hamwise.errors import HamwiseError, InputError
from hamwise.filter import Filter
from hamwise.settings.watch import WatchedAccount
from hamwise.watch import Mode, Report, watch
from hamwise.watch.imap.login import parse_address

PASSWORD_VARIABLE = "HAMWISE_IMAP_PASSWORD"
_ACCOUNT_OPTIONS = "user", "password_command", "token_command", "ca_file", "junk_folder"


def configure(parser: argparse.ArgumentParser) -> None:
    # Otherwise "--password SECRET" would be short for --password-command, and run the secret.
    parser.allow_abbrev = False
    parser.epilog = (
        f"A password comes from --password-command, else ${PASSWORD_VARIABLE}, else a prompt."
    )
    add = parser.add_argument
    add(
        "account",
        nargs="?",
        metavar="ACCOUNT",
        help="imaps://USER@HOST, a Maildir, or a pattern such as '/var/vmail/{user}/Maildir' "
        "(default: every [[watch]] in the settings file)",
    )
    add("--once", action="store_true", help="make one pass and exit, as for cron")
    add("--dry-run", action="store_true", help="say what one pass would do, and change nothing")
    add("--restore", action="store_true", help="put back what the last run moved to Junk")
    add("--password-command", metavar="COMMAND", help="a shell command that prints the password")
    add("--token-command", metavar="COMMAND", help="one that prints an OAuth access token")
    add("--ca-file", metavar="FILE", help="trust these certificates in place of the system's")
    add("--junk-folder", metavar="NAME", help="where spam goes (default: the account's Junk)")


def run(args: argparse.Namespace) -> int:
    mode: Mode = "restore" if args.restore else "once" if args.once or args.dry_run else "keep"
    with open_filter(args) as spam_filter:
        accounts = _accounts(args, spam_filter)
        is_attended = sys.stdin is not None and sys.stdin.isatty()
        passwords = _passwords(accounts, is_attended)
        start = partial(watch, spam_filter, mode=mode, dry_run=args.dry_run, attended=is_attended)
        jobs = [partial(start, account, password=passwords.get(account)) for account in accounts]
        if mode == "keep" and len(jobs) > 1:
            return _side_by_side(jobs)
        return max([_status_of(job, _ShownWithProgress()) for job in jobs])


def _accounts(args: argparse.Namespace, spam_filter: Filter) -> list[WatchedAccount]:
    """An account that is named and also listed keeps its settings, under the options given."""
    listed = list(spam_filter.settings.watch)
    given = {name: value for name in _ACCOUNT_OPTIONS if (value := getattr(args, name))}
    if args.account is not None:
        listed = [account for account in listed if account.account == args.account][:1]
        listed = listed or [WatchedAccount(args.account)]
    elif not listed:
        args.parser.error("name an account, or list some as [[watch]] in the settings file")
    elif len(listed) > 1 and given:
        args.parser.error("with several accounts, give each its options in the settings file")
    return [replace(account, **given) for account in listed]


def _passwords(accounts: Sequence[WatchedAccount], can_ask: bool) -> dict[WatchedAccount, str]:
    # Taken out, so that no command or child process inherits it.
    from_environment = os.environ.pop(PASSWORD_VARIABLE, None)
    lacking = {
        account: parse_address(account.account).name
        for account in accounts
        if account.is_imap and not (account.password_command or account.token_command)
    }
    if from_environment and len(lacking) == 1:
        return dict.fromkeys(lacking, from_environment)
    if lacking and not can_ask:
        # One account's password must not be sent to another's server.
        remedy = f"set ${PASSWORD_VARIABLE} or use --password-command"
        raise InputError(
            f"no password for {', '.join(lacking.values())}, and no terminal to ask at; "
            + (remedy if len(lacking) == 1 else "give each account a password_command")
        )
    try:
        return {account: getpass(f"Password for {name}: ") for account, name in lacking.items()}
    except EOFError:
        raise InputError("no password was typed") from None


class _Shown(Report):
    def say(self, line: str) -> None:
        sys.stdout.write(printable(line) + "\n")
        sys.stdout.flush()

    def warn(self, line: str) -> None:
        warn(line)


class _ShownWithProgress(_Shown):
    def progress(self) -> ProgressBar:
        return ProgressBar()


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
        threading.Thread(target=_status_of, args=(job, _Shown()), daemon=True) for job in jobs
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return 1
