"""The way in: one account, watched in the calling thread."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial

from hamwise.errors import InputError
from hamwise.filter import Filter
from hamwise.settings.watch import WatchedAccount
from hamwise.store.watch_file import WatchFile
from hamwise.watch.imap.login import Login, parse_address
from hamwise.watch.imap.loop import watch_imap
from hamwise.watch.job import Job, Mode, Report, sole_watcher
from hamwise.watch.mailbox import MailboxError
from hamwise.watch.maildir.accounts import USER, Pattern, name_of_maildir, one_maildir
from hamwise.watch.maildir.loop import watch_maildir, watch_pattern


def watch(
    spam_filter: Filter,
    account: WatchedAccount | str,
    *,
    mode: Mode = "keep",
    ids: Sequence[str] = (),
    since: datetime | None = None,
    dry_run: bool = False,
    password: str | None = None,
    attended: bool = False,
    report: Report | None = None,
    clock: Callable[[], float] = time.time,
    stop: threading.Event | None = None,
) -> None:
    """Keep watch until `stop` is set, or do the one thing that `mode` names.

    `restore` puts back the moves with these `ids` and those made `since`, or else the last run's.
    `sweep` moves the spam that is in the inbox if `report` confirms. `untag` removes our keywords.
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
        ids,
        since.timestamp() if since else None,
    )
    try:
        with sole_watcher(job), closing(WatchFile(job.folder, trial=dry_run)) as file:
            work(job, file, stop=stop or threading.Event())
    except MailboxError as error:
        raise type(error)(f"{name}: {error}") from error


def name_of(account: WatchedAccount) -> str:
    """The same however the account is written."""
    if account.is_imap:
        return parse_address(account.account).name
    given = account.account
    return Pattern(given).name if USER in given else name_of_maildir(given)
