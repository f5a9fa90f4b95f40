"""One worker process: an event loop that answers on every listener."""

import asyncio
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import uvloop

from hamwise.filter import Filter
from hamwise.serve import heap
from hamwise.serve.connections import Connections
from hamwise.serve.dialogue import Connection
from hamwise.serve.listeners import BACKLOG, Listener
from hamwise.serve.log import log
from hamwise.serve.metrics import Metrics
from hamwise.serve.milter import MilterDialogue
from hamwise.serve.private_socket import Identity, PrivateDialogue
from hamwise.serve.service import Service
from hamwise.serve.spamd import SpamdDialogue
from hamwise.settings.serve import ServeSettings

GRACE_SECONDS = 20

_TICK_SECONDS = 0.5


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
    heap.share_between_threads()
    uvloop.run(_serve(plan, lifeline))


async def _serve(plan: WorkerPlan, lifeline: int) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    loop.add_reader(lifeline, stop.set)
    connections = Connections(plan.settings, plan.metrics)
    service = Service(plan.filter, plan.settings, plan.metrics, connections)
    trouble = _catch_up(service, "")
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
        heap.trim()
        plan.filter.store.review_log.tidy()
        trouble = _catch_up(service, trouble)
    loop.remove_reader(lifeline)
    for server in servers:
        server.close()
    await _finish_work_in_hand(connections)
    service.finish()
    plan.filter.store.review_log.flush()


def _catch_up(service: Service, last_trouble: str) -> str:
    """Take in other processes' lessons now, so that a quiet spell leaves none piled up."""
    try:
        service.filter.classify("")
    except Exception as error:
        if repr(error) != last_trouble:
            service.failed("the filter is not working", error)
        return repr(error)
    return ""


async def _finish_work_in_hand(connections: Connections) -> None:
    deadline = monotonic() + GRACE_SECONDS
    while True:
        await asyncio.sleep(0.02)
        connections.close_those_at_rest()
        if not connections or monotonic() > deadline:
            break
    if connections:
        log.warning("connections cut after %d s: %d", GRACE_SECONDS, len(connections))


def _connection_maker(
    protocol: str, plan: WorkerPlan, service: Service, connections: Connections
) -> Callable[[], asyncio.Protocol]:
    if protocol == "http":
        # They take 10 MB, which a daemon without HTTP is spared.
        from hamwise.serve.app import build_app
        from hamwise.serve.http import http_connections

        hosts = *plan.settings.http_hosts, plan.settings.http or ""
        app = build_app(service, plan.token, hosts)
        return http_connections(app, connections, plan.settings.idle_seconds)
    if protocol == "private":
        return lambda: Connection(protocol, PrivateDialogue(service, plan.identity), connections)
    dialogue = MilterDialogue if protocol == "milter" else SpamdDialogue
    return lambda: Connection(protocol, dialogue(service), connections)
