"""Classifying together the messages that arrive together, which nearly halves the cost of each."""

import asyncio
from typing import NamedTuple

from hamwise.filter import Filter
from hamwise.mail import Message
from hamwise.verdict import Verdict

_MOST_MESSAGES = 32
_QUIET_TURNS = 3
"""The turns of the event loop, microseconds each, from accepting a connection to its request."""


class Terms(NamedTuple):
    """Only messages with the same terms can share a batch."""

    user: str
    threshold: float | None
    seen_by: str | None


_Waiting = list[tuple[Message, asyncio.Future[Verdict]]]


class Batcher:
    def __init__(self, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._waiting: dict[Terms, _Waiting] = {}
        self._count = 0

    def classify(self, message: Message, terms: Terms) -> asyncio.Future[Verdict]:
        loop = asyncio.get_running_loop()
        if not self._count:
            loop.call_soon(self._linger, loop, 1, _QUIET_TURNS)
        verdict: asyncio.Future[Verdict] = loop.create_future()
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

    def _classify(self, batch: _Waiting, terms: Terms) -> None:
        messages = [message for message, _ in batch]
        try:
            verdicts = list(self._filter.classify_many(messages, **terms._asdict()))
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
