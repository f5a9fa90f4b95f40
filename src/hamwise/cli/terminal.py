"""Writing to a terminal: text that stays text, warnings and progress."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING, Self, TypeVar

from hamwise.errors import HamwiseError

if TYPE_CHECKING:
    import rich.progress

T = TypeVar("T")

# C0 and C1 controls, line separators, the marks that reorder text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 0.3


def printable(text: str) -> str:
    """One line in which nothing can move the cursor, change a colour or reorder the rest."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def warn(text: str) -> None:
    print(f"hamwise: {printable(text)}", file=sys.stderr)


def warn_of(error: BaseException) -> None:
    if isinstance(error, OSError) and error.filename:
        warn(f"{error.filename}: {error.strerror}")
    elif isinstance(error, HamwiseError | OSError):
        warn(str(error))
    else:
        warn(f"{type(error).__name__}: {error}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class ProgressBar:
    """A bar on standard error, if that is a terminal and the work is not over at once."""

    def __init__(self) -> None:
        self._due = monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: rich.progress.Progress | None = None
        self._cleanup = ExitStack()
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def count(self, title: str, items: Iterable[T]) -> Iterator[T]:
        """Pass the items through, showing how many have gone by."""
        for done, item in enumerate(items, 1):
            yield item
            self._show(title, done, None)

    def share(self, title: str) -> Callable[[float], None]:
        """A function to call with the share of the work that is done."""
        return lambda done: self._show(title, done, 1.0)

    def _show(self, title: str, done: float, total: float | None) -> None:
        # Work that announces itself with 0 may not be heard from again for a while.
        if monotonic() < self._due and (done or self._due == float("inf")):
            return
        self._due = monotonic() + 0.05
        bar = self._bar or self._start()
        if title not in self._tasks:
            for finished in self._tasks.values():
                bar.update(finished, visible=False)
            self._tasks[title] = bar.add_task(title, total=total, figure="")
        figure = f"{done:.0%}" if total else f"{done:,}"
        bar.update(self._tasks[title], completed=done, figure=figure)

    def _start(self) -> "rich.progress.Progress":
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            "{task.fields[figure]}",
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        return self._cleanup.enter_context(self._bar)
