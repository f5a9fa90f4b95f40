"""What every protocol asks of the filter, arranged so that no request holds up another."""

import asyncio
from collections.abc import Callable, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import ParamSpec, TypeVar

from hamwise.client import operations
from hamwise.errors import InputError, MessageTooLargeError
from hamwise.filter import Filter
from hamwise.labels import Label
from hamwise.serve.batching import Batcher, Terms
from hamwise.serve.log import log
from hamwise.serve.metrics import Metrics
from hamwise.settings.serve import ServeSettings
from hamwise.stamp import points, verdict_headers
from hamwise.verdict import Explanation, Verdict

P = ParamSpec("P")
T = TypeVar("T")
Submitted = bytes | str | Mapping[str, object]

QUICK_BYTES = 200_000
"""A message up to this size takes a few milliseconds at most, and is classified on the loop."""


class Service:
    def __init__(
        self,
        spam_filter: Filter,
        settings: ServeSettings,
        metrics: Metrics,
        connections: Sized = (),
    ) -> None:
        self.filter, self.settings, self.metrics = spam_filter, settings, metrics
        self._connections = connections
        self._batcher = Batcher(spam_filter)
        # Apart, so that writers waiting for the disk or for each other leave readers a thread.
        self._readers, self._writers = ThreadPoolExecutor(4), ThreadPoolExecutor(4)
        self._chores = ThreadPoolExecutor(1)

    async def read(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do slow work that changes nothing, off the event loop."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, partial(work, *args, **kwargs))

    async def write(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Change the store, off the event loop."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writers, partial(work, *args, **kwargs))

    def write_later(self, work: Callable[[], None]) -> None:
        """Change the store with nobody waiting. Any thread may ask."""
        self._chores.submit(work).add_done_callback(_log_failure)

    def finish(self) -> None:
        """Wait for every change that was asked for."""
        self._writers.shutdown()
        self._chores.shutdown()

    async def run_by_size(
        self, message: Submitted, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do work whose time grows with the message: at once if that is small."""
        if _is_small(message):
            return work(*args, **kwargs)
        return await self.read(work, *args, **kwargs)

    async def classify(
        self,
        message: Submitted,
        protocol: str,
        user: str,
        threshold: float | None = None,
        *,
        seen_by: str | None,
    ) -> Verdict:
        started = perf_counter()
        alone = partial(self.filter.classify, threshold=threshold, user=user, seen_by=seen_by)
        if not _is_small(message):
            verdict = await self.read(alone, message)
        elif len(self._connections) > 1:
            verdict = await self._batcher.classify(message, Terms(user, threshold, seen_by))
        else:
            verdict = alone(message)
        self.metrics.classified(protocol, verdict.label, perf_counter() - started)
        return verdict

    async def witnesses(
        self, message: bytes, protocol: str, user: str, *, seen_by: str | None
    ) -> Explanation:
        """The verdict on a delivery, with what each witness said and no clues."""
        started = perf_counter()
        work = partial(self.filter.explain, message, strongest=0, user=user, seen_by=seen_by)
        told = await self.run_by_size(message, work)
        self.metrics.classified(protocol, told.verdict.label, perf_counter() - started)
        return told

    async def learn(self, message: Submitted, label: Label, user: str, origin: str) -> str:
        [outcome] = await self.write(operations.learn, self.filter, message, user, label, origin)
        self.metrics.add("lessons_total", str(outcome))
        return str(outcome)

    async def forget(self, message: Submitted, user: str) -> bool:
        forgotten = await self.write(
            self.filter.admin.forget_many, [message], user=user, wait=False
        )
        self.metrics.add("lessons_total", "forgotten", amount=forgotten)
        return bool(forgotten)

    def points(self, verdict: Verdict) -> float:
        return points(verdict.log_odds, verdict.label, self.filter.settings.cutoffs().spam_from)

    def headers(self, verdict: Verdict | None) -> list[tuple[str, str]]:
        if verdict is None:
            return []
        return verdict_headers(verdict.label, verdict.probability, self.points(verdict))

    def check_size(self, size: int) -> None:
        if size > self.settings.max_message_bytes:
            raise MessageTooLargeError(
                f"the message is over the limit of {self.settings.max_message_mb} MB"
            )

    def failed(self, doing: str, error: Exception) -> None:
        if not isinstance(error, InputError):
            self.metrics.add("failures_total")
        log.warning(doing, exc_info=error)

    def let_through(self, protocol: str, error: Exception, queue_id: str = "") -> None:
        self.metrics.add("messages_total", protocol, "unscored")
        self.failed(f"{protocol}: {queue_id or 'a message'} went through unscored", error)

    def cut_short(self, protocol: str) -> None:
        """The client decides what becomes of a message whose connection ended with no verdict."""
        self.metrics.add("messages_total", protocol, "unscored")


def _log_failure(chore: Future[None]) -> None:
    if error := chore.exception():
        log.warning("work on the store was left unfinished", exc_info=error)


def _is_small(message: Submitted) -> bool:
    return isinstance(message, (bytes, str)) and len(message) <= QUICK_BYTES
