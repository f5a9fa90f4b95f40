"""Long jobs: a stream taken in batches, and `map` over several processes."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from hamwise.errors import HamwiseError

# Importing `typing` would slow `hamwise-bogofilter` by a seventh.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")
    R = TypeVar("R")

Progress = Callable[[float], None]
"""Is called with the share of a job that is done."""

_TASKS_ALONE = 3
"""So few would not repay the starting of workers."""


def batches(
    items: Iterable[T], most: int, size: Callable[[T], int] | None = None, full_at: int = 0
) -> Iterator[list[T]]:
    """Of `most` items each, or fewer once their sizes add up to `full_at`.

    What came before a failure is handed over before the failure is.
    """
    batch: list[T] = []
    held = 0
    try:
        for item in items:
            batch.append(item)
            if len(batch) == most or (size and (held := held + size(item)) >= full_at):
                yield batch
                batch, held = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def only_one(items: Iterator[T]) -> tuple[T | None, Iterator[T]]:
    """The item if there is exactly one, and all the items again."""
    first = list(islice(items, 2))
    return first[0] if len(first) == 1 else None, chain(first, items)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_workers(
    work: Callable[[T], R], tasks: Iterable[T], jobs: int, alone: int = _TASKS_ALONE
) -> Iterator[R]:
    """Results in order. `work`, its tasks and its results must be able to be pickled.

    The first `alone` are done here, so a task should take some tens of milliseconds or `alone` be
    0. With one job, no process is started.
    """
    remaining = iter(tasks)
    yield from map(work, islice(remaining, alone if jobs > 1 else None))
    if following := list(islice(remaining, 1)):
        yield from _in_workers(work, chain(following, remaining), jobs)


def _in_workers(work: Callable[[T], R], tasks: Iterator[T], jobs: int) -> Iterator[R]:
    # These take longer to import than a short command takes to run.
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # A forked worker starts with the imports done and the model mapped.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(jobs, context, _follow_parent)
    try:
        pending = deque(pool.submit(work, task) for task in islice(tasks, 2 * jobs))
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(work, task) for task in islice(tasks, 1))
            yield result
    except BrokenExecutor as error:
        raise HamwiseError(
            "a worker process was killed, perhaps for lack of memory; try again with --jobs 1"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    import multiprocessing
    import signal
    import threading

    def wait_and_end() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_end, daemon=True).start()
