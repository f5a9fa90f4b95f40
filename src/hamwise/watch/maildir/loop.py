"""Keeping watch over one Maildir, or over every user's on a server."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from hamwise.errors import HamwiseError
from hamwise.store.watch_file import WatchFile
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job, Schedule, sole_watcher
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import MailboxError
from hamwise.watch.maildir.accounts import Pattern
from hamwise.watch.maildir.mailbox import Maildir
from hamwise.watch.watcher import Watcher

POLL_SECONDS = 0.25


class _WatchedMaildir:
    def __init__(self, job: Job, file: WatchFile, maildir: Maildir) -> None:
        self._job, self._maildir, self._schedule = job, maildir, Schedule()
        index = AccountIndex(file, job.account, job.user)
        self._watcher = Watcher(job, maildir, index, MoveJournal(index))
        self._has_worked = False
        self.has_failed = False

    def train(self) -> bool:
        """Returns whether a refit is owed."""
        is_wanted = self._job.mode not in ("restore", "untag") and not self._has_worked
        return is_wanted and bool(self._attempt(self._watcher.train))

    def check(self) -> None:
        if errand := self._watcher.errand():
            self._attempt(errand)
        elif self._schedule.is_check_due() or self._maildir.has_news():
            self._attempt(self._check)

    def _check(self) -> None:
        if self._watcher.is_trained():
            self._watcher.check(everywhere=self._schedule.start_check())
            self._schedule.note_success()
            self._has_worked = True

    def _attempt(self, work: Callable[[], bool | None]) -> bool | None:
        """Trouble with one user's mailbox must not stop the others'."""
        job = self._job
        if self._schedule.is_paused():
            return None
        try:
            # Held only while working, as each lock takes one of the process's open files.
            with sole_watcher(job) if job.is_one_of_many else nullcontext():
                return work()
        except HamwiseError as error:
            if not job.is_one_of_many and not self._has_worked:
                raise
            job.warn_once(str(error))
            self._schedule.note_failure()
            self.has_failed = True
            return None
        finally:
            self._maildir.drop_listings()


def watch_maildir(job: Job, file: WatchFile, maildir: Maildir, stop: threading.Event) -> None:
    watched = _WatchedMaildir(job, file, maildir)
    watched.train()
    watched.check()
    while job.mode == "keep" and not stop.wait(POLL_SECONDS):
        watched.check()


def watch_pattern(job: Job, file: WatchFile, pattern: Pattern, stop: threading.Event) -> None:
    """`job.user`, if given, picks one of the users."""
    by_user: dict[str, _WatchedMaildir] = {}
    searches = Schedule()
    while True:
        if searches.is_check_due():
            searches.start_check()
            by_user = {
                user: by_user.get(user)
                or _WatchedMaildir(
                    replace(job, account=name, user=user, pattern=pattern.name), file, maildir
                )
                for user, name, maildir in pattern.mailboxes(job.warn_once)
                if job.user in ("", user)
            }
            if not by_user and job.mode == "keep":
                job.warn_once("no mailbox matches yet")
        if sum(watched.train() for watched in by_user.values()):
            with job.report.progress() as progress:
                job.spam_filter.settle(progress=progress.share("Refitting"))
        for watched in by_user.values():
            watched.check()
        if job.mode != "keep" or stop.wait(POLL_SECONDS):
            break
    if job.mode != "keep":
        if not by_user:
            raise MailboxError("no mailbox matches")
        if failed := sum(watched.has_failed for watched in by_user.values()):
            raise MailboxError(f"{failed:,} of {len(by_user):,} mailboxes could not be watched")
