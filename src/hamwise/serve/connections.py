"""Limits on a worker's connections: how many, how long silent, and how much memory they hold.

When memory runs short, large requests take turns to arrive. At a limit the connection most to
blame is cut, never the newcomer, so one client cannot lock others out.
"""

import asyncio
from collections import Counter
from time import monotonic

from hamwise.serve.log import log
from hamwise.serve.metrics import Metrics
from hamwise.settings.serve import ServeSettings

CROWDED_BYTES = 50_000_000
"""While connections hold more than this together, only one large request is read at a time."""
LARGE_BYTES = 100_000
TURN_SECONDS = 5
"""After this long a slow client goes to the back of the queue."""
SILENT_SECONDS = 0.25
"""After this long a silent client leaves the queue, and joins the back when it next speaks."""
MOST_HELD_BYTES = 500_000_000
MILTER_IDLE_SECONDS = 7200
"""A mail server says nothing to its milter while a slow sender is still transmitting."""

_QUIET_SECONDS = 0.5
_REVIEW_SECONDS = 0.05


class Valve:
    """Reads from a transport only while there is no reason not to."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._reasons: set[str] = set()

    def shut(self, reason: str, applies: bool) -> None:
        was_shut = bool(self._reasons)
        (self._reasons.add if applies else self._reasons.discard)(reason)
        if was_shut != bool(self._reasons) and not self._transport.is_closing():
            (self._transport.resume_reading if was_shut else self._transport.pause_reading)()


class Limited:
    """What the limits need to know of a connection."""

    protocol: str
    transport: asyncio.Transport
    valve: Valve
    heard_at = 0.0
    held_bytes = 0

    def is_waiting_for_us(self) -> bool:
        raise NotImplementedError

    def has_work_in_hand(self) -> bool:
        raise NotImplementedError


class _Queue:
    """The connections that hold a large request, oldest first. The first may always go on."""

    def __init__(self) -> None:
        self._members: dict[Limited, None] = {}
        self._first: Limited | None = None
        self._first_since = 0.0
        self._review: asyncio.TimerHandle | None = None
        self.held_back: set[Limited] = set()

    def place(self, connection: Limited, *, is_large: bool, is_crowded: bool) -> None:
        if is_large:
            self._members.setdefault(connection)
        else:
            self._members.pop(connection, None)
        if (first := next(iter(self._members), None)) is not self._first:
            self._first, self._first_since = first, monotonic()
        if is_large and is_crowded and connection is not first:
            self.held_back.add(connection)
            connection.valve.shut("its turn has not come", True)
            self._review_soon()
        else:
            self._let_on(connection)
        if not is_crowded:
            for waiting in list(self.held_back):
                self._let_on(waiting)
        elif first:
            self._let_on(first)

    def is_kept_waiting(self, connection: Limited) -> bool:
        return connection in self.held_back or connection.is_waiting_for_us()

    def _review_soon(self) -> None:
        if self.held_back and not self._review:
            self._review = asyncio.get_running_loop().call_later(_REVIEW_SECONDS, self._pass_over)

    def _pass_over(self) -> None:
        """Let no client hold up the others by being silent or slow."""
        self._review, now = None, monotonic()
        if not self.held_back:
            return
        for member in [one for one in self._members if not self.is_kept_waiting(one)]:
            if now - member.heard_at > SILENT_SECONDS:
                del self._members[member]
            elif member is self._first and now - self._first_since > TURN_SECONDS:
                self._members[member] = self._members.pop(member)
        self.place(next(iter(self._members)), is_large=True, is_crowded=True)
        self._review_soon()

    def _let_on(self, connection: Limited) -> None:
        if connection in self.held_back:
            self.held_back.remove(connection)
            connection.heard_at = monotonic()
            connection.valve.shut("its turn has not come", False)


class Connections:
    def __init__(self, settings: ServeSettings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._open: set[Limited] = set()
        self._counts: Counter[str] = Counter()
        self._held_bytes = 0
        self._queue = _Queue()
        self._dropped: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._open)

    def admit(self, connection: Limited) -> None:
        protocol = connection.protocol
        if self._counts[protocol] >= self._settings.max_connections:
            rivals = (other for other in self._open if other.protocol == protocol)
            quietest = min(rivals, key=lambda one: (self._queue.is_kept_waiting(one), one.heard_at))
            self.drop(quietest, "connections")
        connection.heard_at = monotonic()
        self._open.add(connection)
        self._counts[protocol] += 1
        self._metrics.add("connections", protocol)

    def release(self, connection: Limited) -> None:
        if connection in self._open:
            self._open.remove(connection)
            self._account(connection, 0)
            self._counts[connection.protocol] -= 1
            self._metrics.add("connections", connection.protocol, amount=-1)

    def holds(self, connection: Limited, size: int) -> None:
        """Note that the connection is alive, and how much memory it ties up now."""
        if connection in self._open:
            connection.heard_at = monotonic()
            self._account(connection, size)
            while self._held_bytes > MOST_HELD_BYTES:
                self.drop(max(self._open, key=lambda one: one.held_bytes), "memory")

    def drop(self, connection: Limited, reason: str) -> None:
        connection.transport.abort()
        self.release(connection)
        self._metrics.add("connections_dropped_total", reason)
        self._dropped[f"{connection.protocol} connections cut ({reason})"] += 1

    def sweep(self) -> None:
        """Close those that are silent too long, and log all cuts together."""
        now = monotonic()
        for connection in list(self._open):
            is_milter = connection.protocol == "milter"
            allowed = MILTER_IDLE_SECONDS if is_milter else self._settings.idle_seconds
            if now - connection.heard_at > allowed and not self._queue.is_kept_waiting(connection):
                self.drop(connection, "idle")
        for what, count in self._dropped.items():
            log.warning("%s: %d", what, count)
        self._dropped.clear()

    def close_those_at_rest(self) -> None:
        """A connection just made or just answered may have a request on its way."""
        now = monotonic()
        for connection in list(self._open):
            if not connection.has_work_in_hand() and now - connection.heard_at > _QUIET_SECONDS:
                connection.transport.close()

    def _account(self, connection: Limited, size: int) -> None:
        self._held_bytes += size - connection.held_bytes
        connection.held_bytes = size
        is_crowded = self._held_bytes > CROWDED_BYTES
        self._queue.place(connection, is_large=size > LARGE_BYTES, is_crowded=is_crowded)
