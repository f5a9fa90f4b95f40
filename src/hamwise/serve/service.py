"""What every protocol asks of the filter, arranged so that no request holds up another."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter
from typing import ParamSpec, TypeVar

from hamwise.client import operations
from hamwise.errors import InputError, MessageTooLargeError
from hamwise.filter import Filter
from hamwise.labels import Label
from hamwise.serve.batching import Batcher, Terms
from hamwise.serve.log import Action, log, message_line, write_line
from hamwise.serve.metrics import Metrics
from hamwise.settings.serve import ServeSettings
from hamwise.stamp import OWN_HEADERS, VERDICT_HEADERS, points, verdict_headers
from hamwise.verdict import Explanation, Verdict

P = ParamSpec("P")
T = TypeVar("T")
Submitted = bytes | str | Mapping[str, object]
Inflater = Callable[[bytes, int], bytes]
"""Decompresses at most one byte more than the limit that it is given."""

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
        self._verdicts = Batcher(spam_filter.classify_many)
        self._totals = Batcher(spam_filter.totals)
        # Apart, so that writers waiting for the disk or for each other leave readers a thread.
        self._readers, self._writers = ThreadPoolExecutor(4), ThreadPoolExecutor(4)
        self._chores = ThreadPoolExecutor(1)
        self._inflating = asyncio.Lock()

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

    @asynccontextmanager
    async def inflated(self, body: bytes, inflate: Inflater | None) -> AsyncIterator[bytes]:
        """A few kilobytes can inflate to the size limit, so such messages go one at a time."""
        message = inflate(body, QUICK_BYTES) if inflate else body
        if not inflate or len(message) <= QUICK_BYTES:
            yield message
        else:
            async with self._inflating:
                yield await self.read(inflate, body, self.settings.max_message_bytes)

    async def verdict(
        self, message: Submitted, user: str, threshold: float | None = None, *, seen_by: str | None
    ) -> Verdict:
        """The caller is to `record` it."""
        return await self._ask(self._verdicts, message, Terms(user, threshold, seen_by))

    async def _ask(self, batcher: Batcher[T], message: Submitted, terms: Terms) -> T:
        if not _is_small(message):
            return await self.read(batcher.alone, message, terms)
        if len(self._connections) > 1:
            return await batcher.with_others(message, terms)
        return batcher.alone(message, terms)

    async def classify(
        self,
        message: Submitted,
        protocol: str,
        user: str,
        threshold: float | None = None,
        *,
        seen_by: str | None,
    ) -> Verdict:
        """For a client that decides for itself what to do with the message."""
        started = perf_counter()
        verdict = await self.verdict(message, user, threshold, seen_by=seen_by)
        self.record(protocol, "", user, verdict, "answer", started)
        return verdict

    async def witnesses(
        self, message: bytes, protocol: str, user: str, *, seen_by: str | None
    ) -> Explanation:
        """The verdict on a delivery, with what each witness said and no clues."""
        started = perf_counter()
        told = await self._ask(self._totals, message, Terms(user, None, seen_by))
        self.record(protocol, "", user, told.verdict, "answer", started)
        return told

    async def learn(
        self, message: Submitted, label: Label, user: str, origin: str, category: str | None = None
    ) -> str:
        lesson = message, user, label, origin, category
        [outcome] = await self.write(operations.learn, self.filter, *lesson)
        self.metrics.add("lessons_total", str(outcome))
        return str(outcome)

    async def forget(self, message: Submitted, user: str) -> bool:
        forgotten = await self.write(
            self.filter.admin.forget_many, [message], user=user, wait=False
        )
        self.metrics.add("lessons_total", "forgotten", amount=forgotten)
        return bool(forgotten)

    def points(self, verdict: Verdict, user: str) -> float:
        spam_from = self.filter.settings.cutoffs(user=user).spam_from
        return points(verdict.log_odds, verdict.label, spam_from)

    @property
    def verdict_names(self) -> tuple[str, ...]:
        """The headers that are ours to write, and so to remove from what a sender wrote."""
        return OWN_HEADERS if self.settings.beside else VERDICT_HEADERS

    def headers(self, verdict: Verdict | None, user: str) -> list[tuple[str, str]]:
        if verdict is None:
            return []
        scaled = self.points(verdict, user)
        headers = verdict_headers(verdict.label, verdict.probability, scaled, verdict.category)
        return [header for header in headers if header[0] in self.verdict_names]

    def check_size(self, size: int) -> None:
        if size > self.settings.max_message_bytes:
            raise self.too_large()

    def too_large(self) -> MessageTooLargeError:
        limit = self.settings.max_message_mb
        return MessageTooLargeError(f"the message is over the limit of {limit} MB")

    def failed(self, doing: str, error: Exception) -> None:
        if not isinstance(error, InputError):
            self.metrics.add("failures_total")
        log.warning(doing, exc_info=error)

    def record(
        self,
        protocol: str,
        queue_id: str,
        user: str,
        verdict: Verdict,
        action: Action,
        started: float,
    ) -> None:
        self.metrics.classified(protocol, verdict.label, perf_counter() - started)
        self.metrics.add("rejected_total", amount=action == "reject")
        chance = f"{verdict.probability:.6f}"
        self.log_message(protocol, queue_id, user, verdict.label, action, chance)

    def unscored(self, protocol: str, queue_id: str, user: str, action: Action) -> None:
        self.metrics.add("messages_total", protocol, "unscored")
        self.log_message(protocol, queue_id, user, "unscored", action)

    def let_through(self, protocol: str, error: Exception, queue_id: str, user: str) -> None:
        self.failed(f"{protocol}: {queue_id or 'a message'} went through unscored", error)
        self.unscored(protocol, queue_id, user, "accept")

    def log_message(
        self,
        protocol: str,
        queue_id: str,
        user: str,
        verdict: str,
        action: Action,
        chance: str = "-",
    ) -> None:
        if self.settings.log_messages:
            write_line(message_line(protocol, queue_id, user, verdict, chance, action))


def _log_failure(chore: Future[None]) -> None:
    if error := chore.exception():
        log.warning("work on the store was left unfinished", exc_info=error)


def _is_small(message: Submitted) -> bool:
    return isinstance(message, (bytes, str)) and len(message) <= QUICK_BYTES
