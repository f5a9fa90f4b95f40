"""uvicorn's HTTP connection, under the same limits as the other protocols."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from starlette.types import ASGIApp
from uvicorn.config import Config
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn.server import ServerState

from hamwise.serve.connections import Connections, Limited, Valve
from hamwise.serve.metrics import Metrics
from hamwise.settings.serve import ServeSettings

MAX_HEAD_BYTES = 65_536
MAX_HEADERS = 200

_PARSED_AT_ONCE = 4096
_BYTES_PER_QUEUED_REQUEST = 2048


def uvicorn_config(app: ASGIApp, idle_seconds: int, limits: Connections | None = None) -> Config:
    """Without `limits`, its connections share a set of their own."""
    limits = Connections(ServeSettings(), Metrics(1)) if limits is None else limits
    return Config(
        app,
        http=cast(type[asyncio.Protocol], partial(_HttpConnection, limits)),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=idle_seconds,
    )


def http_connections(
    app: ASGIApp, connections: Connections, idle_seconds: int
) -> Callable[[], asyncio.Protocol]:
    config, state = uvicorn_config(app, idle_seconds, connections), ServerState()
    return lambda: _HttpConnection(connections, config=config, server_state=state, app_state={})


class _Flow(FlowControl):
    """uvicorn resumes reading whenever it has room itself, whoever else has paused it."""

    def __init__(self, transport: asyncio.Transport, valve: Valve) -> None:
        super().__init__(transport)
        self._valve = valve

    def pause_reading(self) -> None:
        self._valve.shut("uvicorn is behind", True)

    def resume_reading(self) -> None:
        self._valve.shut("uvicorn is behind", False)


class _HttpConnection(HttpToolsProtocol, Limited):
    protocol = "http"

    def __init__(self, limits: Connections, **for_uvicorn: Any) -> None:
        super().__init__(**for_uvicorn)
        self._limits = limits
        self._unparsed = bytearray()
        self._request_bytes = 0
        self._head_bytes: int | None = 0
        self._unanswered: deque[RequestResponseCycle] = deque()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.valve = Valve(transport)
        self.flow = _Flow(transport, self.valve)
        self._limits.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        # uvicorn tells only the newest request, and an older one would write to a closed socket.
        while self._unanswered:
            self._unanswered.pop().disconnected = True
        super().connection_lost(exc)
        self._limits.release(self)
        # Each request refers back to this object, so none would go until garbage is collected.
        self.pipeline.clear()
        self._unparsed.clear()

    def data_received(self, data: bytes) -> None:
        self._unparsed += data
        self._parse()

    def _parse(self) -> None:
        """uvicorn queues every request in what it is given, at a hundred times the size."""
        while self._unparsed and not self.pipeline and not self.transport.is_closing():
            piece = bytes(self._unparsed[:_PARSED_AT_ONCE])
            del self._unparsed[:_PARSED_AT_ONCE]
            self._request_bytes += len(piece)
            if self._head_bytes is not None:
                self._head_bytes += len(piece)
            super().data_received(piece)
            if (self._head_bytes or 0) > MAX_HEAD_BYTES or len(self.headers or ()) > MAX_HEADERS:
                self._limits.drop(self, "protocol")
        self.valve.shut("requests are queued", bool(self.pipeline))
        queued = len(self._unparsed) + len(self.pipeline) * _BYTES_PER_QUEUED_REQUEST
        unsent = self.transport.get_write_buffer_size()
        self._limits.holds(self, self._request_bytes + queued + unsent)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if self.cycle.response_complete:
            self._request_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._request_bytes = 0
        self._unanswered.popleft()
        super().on_response_complete()
        self._parse()

    def is_waiting_for_us(self) -> bool:
        is_whole = bool(self._unanswered) and not self._unanswered[0].more_body
        return is_whole and not self.flow.write_paused

    def has_work_in_hand(self) -> bool:
        return bool(self._unanswered or self._head_bytes)
