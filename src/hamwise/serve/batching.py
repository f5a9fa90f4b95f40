"""Classifying together the messages that arrive together, which nearly halves the cost of each."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from hamwise.mail import Message

T = TypeVar("T")

_MOST_MESSAGES = 32
_QUIET_TURNS = 3
"""The turns of the event loop, microseconds each, from accepting a connection to its request."""


class Terms(NamedTuple):
    """Only messages with the same terms can share a batch."""

    user: str
    threshold: float | None
    seen_by: str | None


_Waiting = list[tuple[Message, asyncio.Future[T]]]


class Batcher(Generic[T]):
    def __init__(self, classify_many: Callable[..., Iterable[T]]) -> None:
        self._classify_many = classify_many
        self._waiting: dict[Terms, _Waiting[T]] = {}
        self._count = 0

    def alone(self, message: Message, terms: Terms) -> T:
        [verdict] = self._classify_many([message], **terms._asdict())
        return verdict

    def with_others(self, message: Message, terms: Terms) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        if not self._count:
            loop.call_soon(self._linger, loop, 1, _QUIET_TURNS)
        verdict: asyncio.Future[T] = loop.create_future()
        self._waiting.setdefault(terms, []).append((message, verdict))
        self._count += 1
        return verdict

    def _linger(self, loop: asyncio.AbstractEventLoop, last_count: int, turns: int) -> None:
        turns = turns - 1 if self._count == last_count else _QUIET_TURNS
        if turns and self._count < _MOST_MESSAGES:
            loop.call_soon(self._linger, loop, self._count, turns)
            return
        batches, self._waiting, self._count = self._waiting, {}, 0
        for terms, batch in batches.items():
            self._classify(batch, terms)

    def _classify(self, batch: _Waiting[T], terms: Terms) -> None:
        messages = [message for message, _ in batch]
        try:
            verdicts = list(self._classify_many(messages, **terms._asdict()))
        except Exception as error:
            if len(batch) > 1:
                # One message's failure must not leave its neighbours unscored.
                for one in batch:
                    self._classify([one], terms)
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for (_, waiter), verdict in zip(batch, verdicts, strict=True):
            if not waiter.done():
                waiter.set_result(verdict)
