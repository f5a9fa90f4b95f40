"""What every part of a watcher shares: whose mail it is, where to report, and when to look."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic, sleep
from typing import Literal, Protocol, TypeVar

from hamwise.errors import log_warning
from hamwise.filter import Filter
from hamwise.mail import Reading
from hamwise.sources.watchers import origin_of
from hamwise.store.files import locked
from hamwise.store.watch_records import SHOWN_ID_DIGITS, lock_name
from hamwise.watch.mailbox import MailboxError

T = TypeVar("T")

Mode = Literal["keep", "once", "visit", "restore", "sweep", "untag"]
"""A `visit` is a pass that, like `restore` and `sweep`, takes turns with a running watcher."""

_SUBJECT_LENGTH = 60
_WARNINGS_REMEMBERED = 1000

QUICK_CHECK_SECONDS = 10
"""Between looks at a Maildir's Junk and Sent."""
FULL_CHECK_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 300.0


class Progress(Protocol):
    def count(self, title: str, items: Iterable[T]) -> Iterator[T]: ...

    def share(self, title: str) -> Callable[[float], None]: ...


class _NoProgress:
    def count(self, title: str, items: Iterable[T]) -> Iterator[T]:
        return iter(items)

    def share(self, title: str) -> Callable[[float], None]:
        return lambda done: None


class Report:
    """Writes to the `hamwise` logger, and shows no progress. A line may hold a mail's subject."""

    def say(self, line: str) -> None:
        logging.getLogger("hamwise").info("%s", line)

    def warn(self, line: str) -> None:
        log_warning(line)

    def progress(self) -> AbstractContextManager[Progress]:
        return nullcontext(_NoProgress())

    def confirm(self, question: str, *, in_person: bool) -> bool:
        """Whether a sweep may move what it has listed. `in_person`: no earlier answer counts."""
        return False


@dataclass(frozen=True)
class Job:
    spam_filter: Filter
    folder: Path
    account: str
    """The account's name, which holds no secret."""
    user: str
    junk_folder: str | None
    mode: Mode
    dry_run: bool
    report: Report
    clock: Callable[[], float]
    ids: Sequence[str] = ()
    since: float | None = None
    """With `ids`, which moves to put back. With neither, the last run's."""
    pattern: str | None = None
    _warned: set[str] = field(default_factory=set, init=False)

    @property
    def is_one_of_many(self) -> bool:
        """The mailbox is one of a server's, so whoever reads the report is not its owner."""
        return self.pattern is not None

    def say(self, line: str) -> None:
        self.report.say(f"{self.account}: {line}")

    def warn_once(self, line: str, *, topic: str = "") -> None:
        if (topic := topic or line) not in self._warned:
            if len(self._warned) == _WARNINGS_REMEMBERED:
                self._warned.clear()
            self._warned.add(topic)
            self.report.warn(f"{self.account}: {line}")

    def describe(self, identity: str, reading: Reading) -> str:
        shown = identity[:SHOWN_ID_DIGITS]
        if self.is_one_of_many:
            return shown
        return f"{shown} {reading.sender[-_SUBJECT_LENGTH:]}: {reading.subject:.{_SUBJECT_LENGTH}}"

    def origin(self, folder: str) -> str:
        return origin_of(self.account, folder)


@contextmanager
def sole_watcher(job: Job) -> Iterator[None]:
    """Holds the account against other watchers."""
    if job.dry_run or job.mode in ("visit", "restore", "sweep"):
        yield
        return
    # `status` takes the lock for a moment, to see whether it is free.
    for pause in 0, 0.2:
        sleep(pause)
        with locked(job.folder, lock_name("watch", job.account), wait=False) as is_free:
            if is_free:
                yield
                return
    raise MailboxError("another hamwise watch is working on it; stop that one first")


def turn(job: Job) -> AbstractContextManager[object]:
    """Held for one piece of work, so that processes that share an account never overlap."""
    return nullcontext() if job.dry_run else locked(job.folder, lock_name("turn", job.account))


class Schedule:
    def __init__(self) -> None:
        self._quick_at = self._full_at = self._retry_at = 0.0
        self._pause = _FIRST_PAUSE

    def is_paused(self) -> bool:
        return monotonic() < self._retry_at

    def is_check_due(self) -> bool:
        return monotonic() >= self._quick_at

    def is_full_check_due(self) -> bool:
        return monotonic() >= self._full_at

    def postpone_full_check(self, seconds: float) -> None:
        self._full_at = max(self._full_at, monotonic() + seconds)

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
