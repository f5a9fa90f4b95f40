"""Keeping watch over an IMAP account, through lost connections but not through refused logins."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from imapclient import IMAPClient

from hamwise.errors import StoreError
from hamwise.store.watch_file import WatchFile
from hamwise.watch.imap.login import Login, LoginDroppedError, LoginRefusedError, SetupError
from hamwise.watch.imap.lookout import Lookout
from hamwise.watch.imap.mailbox import ImapMailbox
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job, Schedule
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import MailboxError, StepRefusedError, ThrottledError, UnreachableError
from hamwise.watch.watcher import Watcher

MAX_REFUSALS = 3
HOLD_OFF_SECONDS = 6 * 3600
# Providers ration commands. Renewing both IDLEs and looking at Junk take six lines: 2,880 a day.
# Looking at every folder gets 1,440 a day, however many folders there are.
_RENEWAL_SECONDS = 180
_SECONDS_PER_LOOK = 60
_MAX_THROTTLES = 5


def watch_imap(job: Job, file: WatchFile, login: Login, stop: threading.Event) -> None:
    index = AccountIndex(file, job.account, job.user)
    journal, schedule = MoveJournal(index), Schedule()
    has_connected, throttles = False, 0
    while not stop.is_set():
        try:
            with _connect(job, index, login) as client, closing(Lookout(login)) as lookout:
                has_connected = True
                mailbox = ImapMailbox(client)
                watcher = Watcher(job, mailbox, index, journal)
                if errand := watcher.errand():
                    return errand()
                while not stop.is_set():
                    _check(watcher, mailbox, schedule)
                    if job.mode != "keep":
                        return None
                    _wait(watcher.junk_folder(), mailbox, lookout, index, schedule, stop)
        except (UnreachableError, StepRefusedError, StoreError) as error:
            asked_for = error.seconds if isinstance(error, ThrottledError) else None
            throttles += asked_for is not None
            is_retried = job.mode == "keep" or (
                asked_for is not None and throttles <= _MAX_THROTTLES
            )
            if not is_retried or (isinstance(error, SetupError) and not has_connected):
                raise
            pause = max(schedule.note_failure(), asked_for or 0)
            job.report.warn(f"{job.account}: {error}; trying again in {pause:g} s")
            with suppress(StoreError):
                index.note_problem(str(error))
            stop.wait(pause)
    return None


def _check(watcher: Watcher, mailbox: ImapMailbox, schedule: Schedule) -> None:
    watcher.train()
    looks, everywhere = mailbox.looks, schedule.start_check()
    watcher.check(everywhere=everywhere)
    if everywhere:
        schedule.postpone_full_check((mailbox.looks - looks) * _SECONDS_PER_LOOK)


def _wait(
    junk: str | None,
    mailbox: ImapMailbox,
    lookout: Lookout,
    index: AccountIndex,
    schedule: Schedule,
    stop: threading.Event,
) -> None:
    """Until there is a reason to check."""
    if junk and mailbox.can_idle and not lookout.was_posted:
        # Junk may have changed since the last check.
        lookout.post(junk)
        return
    while not lookout.has_news(renew=True):
        has_news = mailbox.wait(_RENEWAL_SECONDS, stop, lookout.has_news)
        schedule.note_success()
        if has_news or schedule.is_full_check_due() or (junk and mailbox.has_changed(junk)):
            return
        index.note_reached(None)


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
