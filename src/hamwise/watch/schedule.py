"""When to look at a mailbox, and the lock that keeps other watchers off it meanwhile."""

from contextlib import AbstractContextManager, nullcontext
from time import monotonic

from xxhash import xxh3_64_hexdigest

from hamwise.store.files import locked
from hamwise.watch.job import Job

QUICK_CHECK_SECONDS = 10
"""Between looks at Junk and Sent, and so between renewals of IDLE."""
FULL_CHECK_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 300.0


def sole_watcher(job: Job) -> AbstractContextManager[bool]:
    """Holds the account against other watchers; yields False if one has it already."""
    if job.dry_run:
        return nullcontext(True)
    return locked(job.folder, f"watch-{xxh3_64_hexdigest(job.account.encode())}", wait=False)


class Schedule:
    def __init__(self) -> None:
        self._quick_at = self._full_at = self._retry_at = 0.0
        self._pause = _FIRST_PAUSE

    def is_paused(self) -> bool:
        return monotonic() < self._retry_at

    def is_check_due(self) -> bool:
        return monotonic() >= self._quick_at

    def start_check(self) -> bool:
        """Returns whether this one should look everywhere."""
        now = monotonic()
        self._quick_at = now + QUICK_CHECK_SECONDS
        if everywhere := now >= self._full_at:
            self._full_at = now + FULL_CHECK_SECONDS
        return everywhere

    def note_success(self) -> None:
        self._pause = _FIRST_PAUSE

    def note_failure(self) -> float:
        """Returns how long to pause, which doubles each time."""
        pause, self._pause = self._pause, min(2 * self._pause, _LONGEST_PAUSE)
        self._retry_at = monotonic() + pause
        self._quick_at = self._full_at = 0
        return pause
