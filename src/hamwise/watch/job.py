"""What every part of a watcher shares: whose mail it is, where to report, and when to look."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Literal, Protocol, TypeVar

from xxhash import xxh3_64_hexdigest

from hamwise.errors import log_warning
from hamwise.filter import Filter
from hamwise.mail import header
from hamwise.sources.watchers import origin_of
from hamwise.store.files import locked

T = TypeVar("T")

Mode = Literal["keep", "once", "restore"]

_SUBJECT_LENGTH = 60
_WARNINGS_REMEMBERED = 1000

QUICK_CHECK_SECONDS = 10
"""Between looks at Junk and Sent, and so between renewals of IDLE."""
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
    is_one_of_many: bool = False
    """The mailbox is one of a server's, so whoever reads the report is not its owner."""
    _warned: set[str] = field(default_factory=set, init=False)

    def say(self, line: str) -> None:
        self.report.say(f"{self.account}: {line}")

    def warn_once(self, line: str, *, topic: str = "") -> None:
        if (topic := topic or line) not in self._warned:
            if len(self._warned) == _WARNINGS_REMEMBERED:
                self._warned.clear()
            self._warned.add(topic)
            self.report.warn(f"{self.account}: {line}")

    def describe(self, identity: str, data: bytes) -> str:
        subject = "" if self.is_one_of_many else header(data, "Subject")
        return f"{identity[:12]} {subject or '':.{_SUBJECT_LENGTH}}".rstrip()

    def origin(self, folder: str) -> str:
        return origin_of(self.account, folder)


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
