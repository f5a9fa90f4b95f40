"""One worker process: an event loop that answers on every listener."""

import asyncio
import ctypes
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import uvloop

from hamwise.client.wire import SIZE_BYTES
from hamwise.filter import Filter
from hamwise.serve.connections import HTTP_PROTOCOLS, ClientConnection, Connections, Dialogue
from hamwise.serve.listeners import BACKLOG, Listener
from hamwise.serve.metrics import Metrics
from hamwise.serve.milter import MilterDialogue
from hamwise.serve.private_socket import Identity, PrivateDialogue
from hamwise.serve.service import Service
from hamwise.serve.spamd import SpamdDialogue
from hamwise.settings import Settings
from hamwise.settings.serve import ServeSettings

GRACE_SECONDS = 20

_TICK_SECONDS = 0.5


_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


class Reload(NamedTuple):
    """Settings that the supervisor has read and checked, so that all workers get the same."""

    settings: Settings
    serve: ServeSettings
    """With the command line's options."""
    fingerprint: bytes

    def packed(self) -> bytes:
        data = pickle.dumps(self)
        return len(data).to_bytes(SIZE_BYTES) + data


class WorkerPlan(NamedTuple):
    """What the supervisor prepares and every worker inherits."""

    filter: Filter
    settings: ServeSettings
    metrics: Metrics
    listeners: dict[str, Listener]
    identity: Identity
    token: str

    def after(self, reload: Reload) -> "WorkerPlan":
        self.filter.use_settings(reload.settings)
        identity = self.identity._replace(fingerprint=reload.fingerprint)
        return self._replace(settings=reload.serve, identity=identity)


def work(plan: WorkerPlan, lifeline: socket.socket) -> None:
    """Serve until SIGTERM, or until the supervisor closes `lifeline` or dies."""
    # A thread that is reading a large message hands the interpreter back this soon.
    sys.setswitchinterval(0.0005)
    _share_heap_between_threads()
    uvloop.run(_Worker(plan).serve(lifeline))


class _Worker:
    def __init__(self, plan: WorkerPlan) -> None:
        self._plan = plan
        self._connections = Connections(plan.settings, plan.metrics)
        self._service = Service(plan.filter, plan.settings, plan.metrics, self._connections)
        self._stop = asyncio.Event()
        self._use(plan)

    async def serve(self, lifeline: socket.socket) -> None:
        loop, plan, stop = asyncio.get_running_loop(), self._plan, self._stop
        loop.add_signal_handler(signal.SIGTERM, stop.set)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        following = asyncio.create_task(self._follow_supervisor(lifeline))
        trouble = _refresh_model(self._service, "")
        servers = [
            await loop.create_server(
                partial(self._connection, protocol), sock=listener.socket, backlog=BACKLOG
            )
            for protocol, listener in plan.listeners.items()
        ]
        plan.metrics.add("workers")
        while not stop.is_set():
            plan.metrics.beat()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
            self._connections.sweep()
            _trim_heap()
            plan.filter.tidy()
            trouble = _refresh_model(self._service, trouble)
        following.cancel()
        for server in servers:
            server.close()
        await self._connections.finish_work_in_hand(GRACE_SECONDS)
        self._service.finish()
        plan.filter.store.review_log.flush()

    async def _follow_supervisor(self, lifeline: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=lifeline)
        try:
            with suppress(EOFError, ConnectionError):
                while size := int.from_bytes(await reader.readexactly(SIZE_BYTES)):
                    self._use(self._plan.after(pickle.loads(await reader.readexactly(size))))
        finally:
            writer.close()
            self._stop.set()

    def _use(self, plan: WorkerPlan) -> None:
        self._plan = plan
        self._service.settings = self._connections.settings = plan.settings
        self._dialogues = {protocol: self._dialogue_maker(protocol) for protocol in plan.listeners}

    def _connection(self, protocol: str) -> ClientConnection:
        return ClientConnection(protocol, self._dialogues[protocol](), self._connections)

    def _dialogue_maker(self, protocol: str) -> Callable[[], Dialogue]:
        plan, service = self._plan, self._service
        if protocol in HTTP_PROTOCOLS:
            return _http_dialogue_maker(protocol, plan, service)
        if protocol == "private":
            return partial(PrivateDialogue, service, lambda: self._plan.identity)
        return partial(MilterDialogue if protocol == "milter" else SpamdDialogue, service)


def _refresh_model(service: Service, last_trouble: str) -> str:
    """Take in other processes' lessons now, so that the next message does not wait for them.

    Returns what went wrong, if anything, so that a lasting fault is logged only once.
    """
    try:
        service.filter.classify("")
    except Exception as error:
        if repr(error) != last_trouble:
            service.failed("the filter is not working", error)
        return repr(error)
    return ""


def _http_dialogue_maker(
    protocol: str, plan: WorkerPlan, service: Service
) -> Callable[[], Dialogue]:
    # A daemon without these listeners is spared the memory that their modules take.
    from hamwise.serve.access import Access
    from hamwise.serve.api import build_app
    from hamwise.serve.http import MAX_RSPAMD_HEADERS, HttpDialogue
    from hamwise.serve.rspamd import RspamdApi

    access = Access(plan.filter, plan.token)
    if protocol == "rspamd":
        app = RspamdApi(service, access).app()
        return partial(HttpDialogue, app, plan.settings, MAX_RSPAMD_HEADERS)
    from hamwise.serve.pages.site import Site

    hosts = *plan.settings.http_hosts, plan.settings.http or ""
    pages = Site(service, access.holder_of, plan.token).routes()
    return partial(HttpDialogue, build_app(service, access, hosts, pages), plan.settings)


def _share_heap_between_threads() -> None:
    """glibc would give each thread its own heap, whose free top `malloc_trim` leaves alone."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def _trim_heap() -> None:
    """Give memory back: glibc would keep for ever what one large message needed."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
