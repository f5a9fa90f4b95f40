"""One worker process: an event loop that answers on every listener."""

import asyncio
import ctypes
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import uvloop

from hamwise.filter import Filter
from hamwise.serve.connections import ClientConnection, Connections
from hamwise.serve.listeners import BACKLOG, Listener
from hamwise.serve.metrics import Metrics
from hamwise.serve.milter import MilterDialogue
from hamwise.serve.private_socket import Identity, PrivateDialogue
from hamwise.serve.service import Service
from hamwise.serve.spamd import SpamdDialogue
from hamwise.settings.serve import ServeSettings

GRACE_SECONDS = 20

_TICK_SECONDS = 0.5


_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


class WorkerPlan(NamedTuple):
    """What the supervisor prepares and every worker inherits."""

    filter: Filter
    settings: ServeSettings
    metrics: Metrics
    listeners: dict[str, Listener]
    identity: Identity
    token: str


def work(plan: WorkerPlan, lifeline: int) -> None:
    """Serve until SIGTERM, or until the supervisor closes `lifeline` or dies."""
    # A thread that is reading a large message hands the interpreter back this soon.
    sys.setswitchinterval(0.0005)
    _share_heap_between_threads()
    uvloop.run(_serve(plan, lifeline))


async def _serve(plan: WorkerPlan, lifeline: int) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    loop.add_reader(lifeline, stop.set)
    connections = Connections(plan.settings, plan.metrics)
    service = Service(plan.filter, plan.settings, plan.metrics, connections)
    trouble = _refresh_model(service, "")
    servers = [
        await loop.create_server(
            _connection_maker(protocol, plan, service, connections),
            sock=listener.socket,
            backlog=BACKLOG,
        )
        for protocol, listener in plan.listeners.items()
    ]
    plan.metrics.add("workers")
    while not stop.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
        connections.sweep()
        _trim_heap()
        plan.filter.store.review_log.tidy()
        trouble = _refresh_model(service, trouble)
    loop.remove_reader(lifeline)
    for server in servers:
        server.close()
    await connections.finish_work_in_hand(GRACE_SECONDS)
    service.finish()
    plan.filter.store.review_log.flush()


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


def _connection_maker(
    protocol: str, plan: WorkerPlan, service: Service, connections: Connections
) -> Callable[[], asyncio.Protocol]:
    if protocol == "http":
        # A daemon without HTTP is spared the memory that these take.
        from hamwise.serve.access import Access
        from hamwise.serve.api import build_app
        from hamwise.serve.http import HttpDialogue
        from hamwise.serve.pages.site import Site

        hosts = *plan.settings.http_hosts, plan.settings.http or ""
        access = Access(plan.filter, plan.token)
        app = build_app(
            service, access, hosts, Site(service, access.holder_of, plan.token).routes()
        )
        return lambda: ClientConnection(protocol, HttpDialogue(app, plan.settings), connections)
    if protocol == "private":
        return lambda: ClientConnection(
            protocol, PrivateDialogue(service, plan.identity), connections
        )
    dialogue = MilterDialogue if protocol == "milter" else SpamdDialogue
    return lambda: ClientConnection(protocol, dialogue(service), connections)


def _share_heap_between_threads() -> None:
    """glibc would give each thread its own heap, whose free top `malloc_trim` leaves alone."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def _trim_heap() -> None:
    """Give memory back: glibc would keep for ever what one large message needed."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
