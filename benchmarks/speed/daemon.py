"""One worker of the daemon beside one of rspamd, with a new Unix connection for each message."""

import os
import socket
import statistics
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import load
from benchmarks.peers.filters import Rspamd
from benchmarks.speed.bench import require
from benchmarks.speed.table import Race

_PEER_LESSONS = 2000
_REQUESTS, _TURNS = 7500, 5
_REST_SECONDS = 1
"""Before memory is read. rspamd has had as long, since its turn comes first."""
_TITLES = {"spamd": "spamd", "milter": "milter", "http": "HTTP", "spamd REPORT": "Exim's REPORT"}
_OK = b"HTTP/1.1 200"


def daemon(bench):
    bench.require_mail()
    require("rspamd", "redis-server")
    sample = bench.traffic[:: max(1, bench.size // _REQUESTS)]
    messages = [message.read() for message in islice(cycle(sample), _REQUESTS)]
    path = str(bench.scratch / "hamwise.sock")
    with bench.peer(Rspamd, _PEER_LESSONS) as peer:
        requests = [load.http_request(message, b"/checkv2") for message in messages]
        rspamd = partial(_ask, str(peer.socket), _OK), requests
        for way, title in _TITLES.items():
            with load.Daemon(bench.lessons.store, f"--{way.split()[0]}={path}") as ours:
                ask = partial(_ask, path, _OK if way == "http" else b"\r\nSpam: ")
                if way == "milter":
                    ask = partial(load.is_judged, ours, way)
                hamwise = ask, list(map(load.ENCODERS[way], messages))
                (their_delays, their_rate), (delays, rate) = _in_turns(rspamd, hamwise)
                time.sleep(_REST_SECONDS)
                memory = load.megabytes(ours.workers())
            alone, crowd = f"{title}, one client", f"{title}, {load.CLIENTS} clients"
            yield Race(f"{alone}, median", "ms", delays.p50, "rspamd", their_delays.p50)
            yield Race(f"{alone}, p99", "ms", delays.p99, "rspamd", their_delays.p99)
            yield Race(crowd, "a second", rate, "rspamd", their_rate)
            if way != "spamd REPORT":
                theirs = load.megabytes(_rspamd_processes(os.getpid()))
                yield Race(f"{title}, the worker's memory", "MB", memory, "rspamd", theirs)


def _in_turns(*daemons):
    """The median turn of each. In a turn, one client sends some new messages and many send more."""
    turns = [
        [_timed(ask, requests[turn::_TURNS]) for ask, requests in daemons] for turn in range(_TURNS)
    ]
    for results in zip(*turns, strict=True):
        *delays, rate = map(statistics.median, zip(*results, strict=True))
        yield load.Delays(*delays), rate


def _timed(ask, requests):
    return *load.Delays.of(ask, requests[::3]), load.rate(ask, requests[1::3] + requests[2::3])


def _ask(path, wanted, request):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(path)
        link.sendall(request)
        return wanted in link.makefile("rb").read()


def _rspamd_processes(parent):
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        if Path(f"/proc/{child}/comm").read_text().startswith("rspamd"):
            yield child
            yield from _rspamd_processes(child)
