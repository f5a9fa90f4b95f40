"""Where a watcher says what it is doing."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol, TypeVar

from hamwise.errors import log_warning

T = TypeVar("T")


class Bars(Protocol):
    def count(self, title: str, items: Iterable[T]) -> Iterator[T]: ...

    def share(self, title: str) -> Callable[[float], None]: ...


class _NoBars:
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

    def progress(self) -> AbstractContextManager[Bars]:
        return nullcontext(_NoBars())
