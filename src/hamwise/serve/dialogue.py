"""A protocol as bytes in and replies out, and the one class that joins it to a socket."""

import asyncio
import socket
from collections.abc import Coroutine
from contextlib import suppress
from typing import NamedTuple, Protocol, cast

from hamwise.serve.connections import Connections, Limited, Valve
from hamwise.serve.log import log

_STEPS_PER_TURN = 8
_READ_AHEAD_BYTES = 65_536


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


class Connection(asyncio.Protocol, Limited):
    def __init__(self, protocol: str, dialogue: Dialogue, connections: Connections) -> None:
        self.protocol, self._dialogue, self._connections = protocol, dialogue, connections
        self._buffer = bytearray()
        self._ended = False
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
        self.valve.shut("replies are unread", True)

    def resume_writing(self) -> None:
        self.valve.shut("replies are unread", False)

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
        while not self.transport.is_closing():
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
        self._advance()
        if not self._answering:
            self.valve.shut("requests are queued", False)

    def _send(self, reply: Reply) -> None:
        if not self.transport.is_closing():
            self.transport.write(reply.data)
            if reply.last:
                self.transport.close()
