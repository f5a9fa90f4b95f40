"""Spreading a bulk command's messages over the cores, with results in input order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from hamwise.parallel import batches, map_in_workers

T = TypeVar("T")
R = TypeVar("R")

_BATCH_ITEMS = 256
_BATCH_BYTES = 2_000_000


def spread(
    work: Callable[[list[bytes | str]], list[R]], tagged: Iterable[tuple[T, bytes | str]], jobs: int
) -> Iterator[tuple[T, R]]:
    """Pair each tag with its message's result. `work` is given the messages a batch at a time.

    `work` and its results are pickled. The tags stay in this process.
    """
    tags: deque[T] = deque()

    def messages() -> Iterator[bytes | str]:
        for tag, message in tagged:
            tags.append(tag)
            yield message

    for results in map_in_workers(work, batches(messages(), _BATCH_ITEMS, len, _BATCH_BYTES), jobs):
        for result in results:
            yield tags.popleft(), result


def spread_each(
    work: Callable[[bytes | str], R], tagged: Iterable[tuple[T, bytes | str]], jobs: int
) -> Iterator[tuple[T, R]]:
    """As `spread`, for `work` that takes one message."""
    return spread(partial(_each, work), tagged, jobs)


def _each(work: Callable[[bytes | str], R], messages: list[bytes | str]) -> list[R]:
    return list(map(work, messages))
