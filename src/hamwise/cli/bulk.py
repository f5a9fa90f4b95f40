"""Spreading a bulk command's messages over the cores, with results in input order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from hamwise.parallel import batches, map_in_workers

T = TypeVar("T")
R = TypeVar("R")
Unread = bytes | str | dict[str, str]

_BATCH_ITEMS = 1_000
_BATCH_BYTES = 1_000_000


def spread(
    work: Callable[[list[Unread]], list[R]], tagged: Iterable[tuple[T, Unread]], jobs: int
) -> Iterator[tuple[T, R]]:
    """Pair each tag with its message's result. `work` is given the messages a batch at a time.

    `work` and its results are pickled. The tags stay in this process.
    """
    tags: deque[T] = deque()

    def messages() -> Iterator[Unread]:
        for tag, message in tagged:
            tags.append(tag)
            yield message

    for results in map_in_workers(
        work, batches(messages(), _BATCH_ITEMS, _size, _BATCH_BYTES), jobs
    ):
        for result in results:
            yield tags.popleft(), result


def spread_each(
    work: Callable[[Unread], R], tagged: Iterable[tuple[T, Unread]], jobs: int
) -> Iterator[tuple[T, R]]:
    """As `spread`, for `work` that takes one message."""
    return spread(partial(_each, work), tagged, jobs)


def _each(work: Callable[[Unread], R], messages: list[Unread]) -> list[R]:
    return list(map(work, messages))


def _size(message: Unread) -> int:
    return sum(map(len, message.values())) if isinstance(message, dict) else len(message)
