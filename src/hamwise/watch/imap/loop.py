"""Keeping watch over an IMAP account, through lost connections but not through refused logins."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient

from hamwise.errors import StoreError
from hamwise.store.watch_file import WatchFile
from hamwise.watch.imap.login import Login, LoginDroppedError, LoginRefusedError, SetupError
from hamwise.watch.imap.mailbox import ImapMailbox
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import QUICK_CHECK_SECONDS, Job, Schedule
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import MailboxError, StepRefusedError, UnreachableError
from hamwise.watch.watcher import Watcher

MAX_REFUSALS = 3
HOLD_OFF_SECONDS = 6 * 3600


def watch_imap(job: Job, file: WatchFile, login: Login, stop: threading.Event) -> None:
    index = AccountIndex(file, job.account, job.user)
    journal, schedule = MoveJournal(index), Schedule()
    has_connected = False
    while not stop.is_set():
        try:
            with _connect(job, index, login) as client:
                has_connected = True
                mailbox = ImapMailbox(client)
                watcher = Watcher(job, mailbox, index, journal)
                if job.mode == "restore":
                    return watcher.restore()
                while not stop.is_set():
                    watcher.train()
                    watcher.check(everywhere=schedule.start_check())
                    if job.mode == "once":
                        return None
                    mailbox.wait(QUICK_CHECK_SECONDS, stop)
                    schedule.note_success()
        except (UnreachableError, StepRefusedError, StoreError) as error:
            if job.mode != "keep" or (isinstance(error, SetupError) and not has_connected):
                raise
            pause = schedule.note_failure()
            job.report.warn(f"{job.account}: {error}; trying again in {pause:g} s")
            stop.wait(pause)
    return None


@contextmanager
def _connect(job: Job, index: AccountIndex, login: Login) -> Iterator[IMAPClient]:
    """Refusals are remembered, since cron or a service manager would go on trying."""
    refusals, last = index.refusals()
    is_too_soon = 0 <= job.clock() - last < HOLD_OFF_SECONDS
    if refusals >= MAX_REFUSALS and is_too_soon and not login.is_attended:
        raise MailboxError(
            f"the last {refusals} logins failed, so to keep the account from being locked none is "
            f"tried for {HOLD_OFF_SECONDS // 3600} hours. Mend the password or token, then run "
            "hamwise watch from a terminal to try at once."
        )
    try:
        client = login.connect()
    except (LoginRefusedError, LoginDroppedError):
        index.note_refusals(refusals + 1, job.clock())
        login.is_attended = False
        raise
    try:
        index.note_refusals(0, 0)
        yield client
        with suppress(OSError, IMAPClient.Error):
            client.logout()
    finally:
        # No LOGOUT after a failure or Ctrl-C: in the middle of IDLE it gets no answer.
        with suppress(OSError):
            client.shutdown()
