"""A worker's connections, and the limits on their number, their silence and their memory.

Each protocol is a `Dialogue`, which turns bytes into replies and never touches a socket.

When memory runs short, large requests take turns to arrive. At a limit the connection most to
blame is cut, never the newcomer, so one client cannot lock others out.
"""

import asyncio
import socket
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic
from typing import NamedTuple, Protocol, cast

from hamwise.serve.log import log
from hamwise.serve.metrics import Metrics
from hamwise.settings.serve import ServeSettings

HTTP_PROTOCOLS = ("http", "rspamd")

_STEPS_PER_TURN = 8
_READ_AHEAD_BYTES = 65_536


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


class PeerError(Exception):
    """The client broke the protocol, and nothing can be said to it."""


class Reply(NamedTuple):
    data: bytes
    last: bool = False


Answer = Coroutine[None, None, Reply]


async def _let_others_in() -> Reply:
    return Reply(b"")


class Dialogue(Protocol):
    def take(self, buffer: bytearray, *, ended: bool) -> Reply | Answer | None:
        """Consume what the buffer holds, up to the next reply. None asks for more bytes."""

    @property
    def held_bytes(self) -> int:
        """The size of what it has taken of an unfinished request; above 0 once one has begun."""

    def cut(self) -> None:
        """The connection has gone, and any request in hand will get no reply."""


class ClientConnection(asyncio.Protocol):
    """Joins a dialogue to a client's socket, and answers its requests one at a time."""

    transport: asyncio.Transport
    valve: "Valve"
    heard_at = 0.0
    held_bytes = 0

    def __init__(self, protocol: str, dialogue: Dialogue, connections: "Connections") -> None:
        self.protocol, self._dialogue, self._connections = protocol, dialogue, connections
        self._buffer = bytearray()
        self._ended = False
        self._replies_are_unread = False
        self._answering: asyncio.Task[None] | None = None
        self._to_acknowledge: socket.socket | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.valve = Valve(self.transport)
        self._connections.admit(self)
        if self.protocol == "milter" and hasattr(socket, "TCP_QUICKACK"):
            link = transport.get_extra_info("socket")
            self._to_acknowledge = None if link.family == socket.AF_UNIX else link

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.release(self)
        if self._answering:
            self._answering.cancel()
        self._dialogue.cut()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if self._answering:
            self._connections.holds(self, self.held_bytes + len(data))
            self.valve.shut("requests are queued", len(self._buffer) > _READ_AHEAD_BYTES)
        else:
            self._advance()
            if not self._answering:
                self._acknowledge()

    def eof_received(self) -> bool:
        # spamc and Exim close their side before they read the reply.
        self._ended = True
        self.valve.shut("all is read", True)
        if not self._answering:
            self._advance()
        return True

    def pause_writing(self) -> None:
        self._replies_are_unread = True
        self.valve.shut("replies are unread", True)

    def resume_writing(self) -> None:
        self._replies_are_unread = False
        self.valve.shut("replies are unread", False)
        asyncio.get_running_loop().call_soon(self._take_queued)

    def is_waiting_for_us(self) -> bool:
        return self._answering is not None

    def has_work_in_hand(self) -> bool:
        return bool(self._answering or self._buffer or self._dialogue.held_bytes)

    def _acknowledge(self) -> None:
        """Most milter packets get no reply, and the next would wait 40 ms for a delayed ACK."""
        if self._to_acknowledge and not self.transport.is_closing():
            with suppress(OSError):
                self._to_acknowledge.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _advance(self) -> None:
        in_hand = len(self._buffer) + self._dialogue.held_bytes
        steps = 0
        while not (self.transport.is_closing() or self._replies_are_unread):
            steps += 1
            try:
                step = (
                    self._dialogue.take(self._buffer, ended=self._ended)
                    if steps <= _STEPS_PER_TURN
                    else _let_others_in()
                )
            except PeerError:
                self._connections.drop(self, "protocol")
                return
            if isinstance(step, Reply):
                self._send(step)
            elif step:
                self._answering = asyncio.create_task(self._answer(step))
                self._connections.holds(self, in_hand)
                return
            elif self._ended:
                self.transport.close()
            else:
                break
        unsent = self.transport.get_write_buffer_size()
        self._connections.holds(self, len(self._buffer) + self._dialogue.held_bytes + unsent)

    async def _answer(self, answer: Answer) -> None:
        try:
            self._send(await answer)
        except Exception:
            log.exception("%s: a request failed", self.protocol)
            self.transport.abort()
        self._answering = None
        self._take_queued()

    def _take_queued(self) -> None:
        if not self._answering:
            self._advance()
        if not self._answering:
            self.valve.shut("requests are queued", False)

    def _send(self, reply: Reply) -> None:
        if not self.transport.is_closing():
            self.transport.write(reply.data)
            if reply.last:
                self.transport.close()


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


class _Queue:
    """The connections that hold a large request, oldest first. The first may always go on."""

    def __init__(self) -> None:
        self._members: dict[ClientConnection, None] = {}
        self._first: ClientConnection | None = None
        self._first_since = 0.0
        self._review: asyncio.TimerHandle | None = None
        self.held_back: set[ClientConnection] = set()

    def place(self, connection: ClientConnection, *, is_large: bool, is_crowded: bool) -> None:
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

    def is_kept_waiting(self, connection: ClientConnection) -> bool:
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

    def _let_on(self, connection: ClientConnection) -> None:
        if connection in self.held_back:
            self.held_back.remove(connection)
            connection.heard_at = monotonic()
            connection.valve.shut("its turn has not come", False)


class Connections:
    def __init__(self, settings: ServeSettings, metrics: Metrics) -> None:
        self.settings, self._metrics = settings, metrics
        self._open: set[ClientConnection] = set()
        self._counts: Counter[str] = Counter()
        self._held_bytes = 0
        self._queue = _Queue()
        self._dropped: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._open)

    def admit(self, connection: ClientConnection) -> None:
        protocol = connection.protocol
        if self._counts[protocol] >= self.settings.max_connections:
            rivals = (other for other in self._open if other.protocol == protocol)
            quietest = min(rivals, key=lambda one: (self._queue.is_kept_waiting(one), one.heard_at))
            self.drop(quietest, "connections")
        connection.heard_at = monotonic()
        self._open.add(connection)
        self._counts[protocol] += 1
        self._metrics.add("connections", protocol)

    def release(self, connection: ClientConnection) -> None:
        if connection in self._open:
            self._open.remove(connection)
            self._account(connection, 0)
            self._counts[connection.protocol] -= 1
            self._metrics.add("connections", connection.protocol, amount=-1)

    def holds(self, connection: ClientConnection, size: int) -> None:
        """Note that the connection is alive, and how much memory it ties up now."""
        if connection in self._open:
            connection.heard_at = monotonic()
            self._account(connection, size)
            while self._held_bytes > MOST_HELD_BYTES:
                self.drop(max(self._open, key=lambda one: one.held_bytes), "memory")

    def drop(self, connection: ClientConnection, reason: str) -> None:
        connection.transport.abort()
        self.release(connection)
        self._metrics.add("connections_dropped_total", reason)
        self._dropped[f"{connection.protocol} connections cut ({reason})"] += 1

    def sweep(self) -> None:
        """Close those that are silent too long, and log all cuts together."""
        now = monotonic()
        for connection in list(self._open):
            is_milter = connection.protocol == "milter"
            allowed = MILTER_IDLE_SECONDS if is_milter else self.settings.idle_seconds
            if now - connection.heard_at > allowed and not self._queue.is_kept_waiting(connection):
                # HTTP clients keep a connection for later use, so closing one is no news.
                is_http = connection.protocol in HTTP_PROTOCOLS
                is_spare = is_http and not connection.has_work_in_hand()
                if is_spare and not connection.transport.get_write_buffer_size():
                    connection.transport.close()
                else:
                    self.drop(connection, "idle")
        for what, count in self._dropped.items():
            log.warning("%s: %d", what, count)
        self._dropped.clear()

    async def finish_work_in_hand(self, seconds: int) -> None:
        """Close each connection once it is at rest, waiting at most this long."""
        deadline = monotonic() + seconds
        while True:
            await asyncio.sleep(0.02)
            self._close_those_at_rest()
            if not self or monotonic() > deadline:
                break
        if self:
            log.warning("connections cut after %d s: %d", seconds, len(self))

    def _close_those_at_rest(self) -> None:
        """A connection just made or just answered may have a request on its way."""
        now = monotonic()
        for connection in list(self._open):
            if not connection.has_work_in_hand() and now - connection.heard_at > _QUIET_SECONDS:
                connection.transport.close()

    def _account(self, connection: ClientConnection, size: int) -> None:
        self._held_bytes += size - connection.held_bytes
        connection.held_bytes = size
        is_crowded = self._held_bytes > CROWDED_BYTES
        self._queue.place(connection, is_large=size > LARGE_BYTES, is_crowded=is_crowded)
