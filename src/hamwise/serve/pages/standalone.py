"""The review page with no daemon: one process on loopback, for as long as a person uses it."""

import hmac
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware

from hamwise.filter import Filter
from hamwise.serve.access import Access, Caller, SameSiteOnly
from hamwise.serve.http import uvicorn_config
from hamwise.serve.metrics import Metrics
from hamwise.serve.pages.site import Site
from hamwise.serve.service import Service
from hamwise.serve.token_file import operator_token
from hamwise.store.files import replacing

_GRACE_SECONDS = 5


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
        app = Starlette(routes=site.routes(), middleware=[Middleware(SameSiteOnly, ())])
        config = uvicorn_config(app, service.settings.idle_seconds)
        config.timeout_graceful_shutdown = _GRACE_SECONDS
        try:
            uvicorn.Server(config).run([self._listener])
        finally:
            service.finish()

    def _holder_of(self, token: str) -> Caller | None:
        is_own = hmac.compare_digest(token.encode(errors="replace"), self._token.encode())
        return self._caller if is_own else self._access.holder_of(token)
