"""What every part of a watcher needs to know: whose mail it is, and how to treat it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hamwise.filter import Filter
from hamwise.mail import header
from hamwise.sources.watchers import origin_of
from hamwise.watch.report import Report

Mode = Literal["keep", "once", "restore"]

_SUBJECT_LENGTH = 60
_WARNINGS_REMEMBERED = 1000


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
