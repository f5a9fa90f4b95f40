"""The way in: one account, watched in the calling thread."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from hamwise.errors import InputError
from hamwise.filter import Filter
from hamwise.settings.watch import WatchedAccount
from hamwise.store.watch_file import WatchFile
from hamwise.watch.imap.login import Login, parse_address
from hamwise.watch.imap.loop import watch_imap
from hamwise.watch.job import Job, Mode, Report, sole_watcher
from hamwise.watch.mailbox import MailboxError
from hamwise.watch.maildir.accounts import USER, Pattern, one_maildir
from hamwise.watch.maildir.loop import watch_maildir, watch_pattern


def watch(
    spam_filter: Filter,
    account: WatchedAccount | str,
    *,
    mode: Mode = "keep",
    dry_run: bool = False,
    password: str | None = None,
    attended: bool = False,
    report: Report | None = None,
    clock: Callable[[], float] = time.time,
    stop: threading.Event | None = None,
) -> None:
    """Keep watch until `stop` is set, make one pass, or put back the last run's moves.

    A dry run makes one pass. `attended` says that a person asked just now, so a login is tried
    even after several refusals. `clock` gives the Unix time that the 7-day rules go by.
    """
    if isinstance(account, str):
        account = WatchedAccount(account)
    if spam_filter.store.folder is None:
        raise InputError("a watcher keeps its journal in the store, so it needs one on disk")
    work: Callable[..., None]
    if account.is_imap:
        address = parse_address(account.account)
        login = Login(address, account, password, attended)
        name, work = address.name, partial(watch_imap, login=login)
    elif USER in account.account:
        pattern = Pattern(account.account)
        name, work = pattern.name, partial(watch_pattern, pattern=pattern)
    else:
        name, maildir = one_maildir(account.account)
        work = partial(watch_maildir, maildir=maildir)
    job = Job(
        spam_filter,
        spam_filter.store.folder,
        name,
        account.user,
        account.junk_folder,
        "once" if dry_run and mode == "keep" else mode,
        dry_run,
        report or Report(),
        clock,
    )
    try:
        with sole_watcher(job) as is_free:
            if not is_free:
                raise MailboxError("another hamwise watch is working on it; stop that one first")
            with closing(WatchFile(job.folder, trial=dry_run)) as file:
                work(job, file, stop=stop or threading.Event())
    except MailboxError as error:
        raise type(error)(f"{name}: {error}") from error
