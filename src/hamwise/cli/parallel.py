"""Spreading a bulk command's messages over the cores, with results in input order."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from hamwise.batches import batches
from hamwise.cli.options import positive
from hamwise.workers import cores, map_in_workers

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
    work: Callable[[list[T]], Iterable[R]], items: Iterable[T], size: Callable[[T], int], jobs: int
) -> Iterator[R]:
    """`work` takes a batch and returns a list; it and they must be able to be pickled."""
    tasks = batches(items, _BATCH_ITEMS, size, _BATCH_BYTES)
    return chain.from_iterable(map_in_workers(work, tasks, jobs))
