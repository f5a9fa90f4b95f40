"""`map` over several processes."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from hamwise.errors import HamwiseError

T = TypeVar("T")
R = TypeVar("R")

_TASKS_ALONE = 3
"""So few would not repay the starting of workers."""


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
