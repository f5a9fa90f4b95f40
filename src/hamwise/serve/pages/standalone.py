"""The review page with no daemon: one process on loopback, for as long as a person uses it."""

import asyncio
import hmac
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware

from hamwise.filter import Filter
from hamwise.serve.access import Access, Caller, SameSiteOnly, operator_token
from hamwise.serve.connections import ClientConnection, Connections
from hamwise.serve.http import HttpDialogue
from hamwise.serve.metrics import Metrics
from hamwise.serve.pages.site import Site
from hamwise.serve.service import Service
from hamwise.store.files import replacing

_GRACE_SECONDS = 5
_TICK_SECONDS = 0.5


class StandaloneSite:
    """Besides the store's tokens it takes one of its own, which is worth nothing once it stops."""

    def __init__(self, spam_filter: Filter, user: str, listener: socket.socket) -> None:
        assert spam_filter.store.folder
        self._filter, self._folder, self._listener = spam_filter, spam_filter.store.folder, listener
        self._access = Access(spam_filter, operator_token(self._folder))
        self._token, self._caller = secrets.token_urlsafe(24), Caller(user or None)
        self._port = listener.getsockname()[1]
        self.link = f"http://127.0.0.1:{self._port}/#{self._token}"

    @contextmanager
    def link_in_file(self) -> Iterator[Path]:
        """For starting a browser: anyone on this machine can read a command line."""
        path = self._folder / f"open-{self._port}.html"
        with replacing(path, in_store=True, durable=False) as file:
            file.write(f'<meta http-equiv="refresh" content="0; url={self.link}">'.encode())
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def serve(self) -> None:
        service = Service(self._filter, self._filter.settings.serve, Metrics(1))
        site = Site(service, self._holder_of, secrets.token_urlsafe(32))
        same_site = Middleware(SameSiteOnly, service.settings.http_hosts)
        app = Starlette(routes=site.routes(), middleware=[same_site])
        try:
            asyncio.run(self._serve_until_signal(app, service))
        finally:
            service.finish()

    async def _serve_until_signal(self, app: Starlette, service: Service) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(
                number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set)
            )
        connections = Connections(service.settings, service.metrics)
        server = await loop.create_server(
            lambda: ClientConnection("http", HttpDialogue(app, service.settings), connections),
            sock=self._listener,
        )
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
            connections.sweep()
        server.close()
        await connections.finish_work_in_hand(_GRACE_SECONDS)

    def _holder_of(self, token: str) -> Caller | None:
        is_own = hmac.compare_digest(token.encode(errors="replace"), self._token.encode())
        return self._caller if is_own else self._access.holder_of(token)
