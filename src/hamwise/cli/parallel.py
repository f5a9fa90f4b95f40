"""Spreading a bulk command's messages over the cores, with results in input order."""

import argparse
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from hamwise.cli.options import positive
from hamwise.parallel import batches, cores, map_in_workers

T = TypeVar("T")
R = TypeVar("R")

_BATCH_ITEMS = 256
_BATCH_BYTES = 2_000_000
_MOST_JOBS = 8
"""One process finds the mail, and cannot feed more."""


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=positive,
        default=min(cores(), _MOST_JOBS),
        metavar="N",
        help=f"processes to use (default: one per core, up to {_MOST_JOBS})",
    )


def spread(
    work: Callable[[list[bytes | str]], list[R]], tagged: Iterable[tuple[T, bytes | str]], jobs: int
) -> Iterator[tuple[T, R]]:
    """Each tag, which stays in this process, with what `work` makes of its message.

    `work` and its results are pickled, and plain tuples several times faster than any class.
    """
    tags: deque[T] = deque()

    def messages() -> Iterator[bytes | str]:
        for tag, message in tagged:
            tags.append(tag)
            yield message

    for results in map_in_workers(work, batches(messages(), _BATCH_ITEMS, len, _BATCH_BYTES), jobs):
        for result in results:
            yield tags.popleft(), result
