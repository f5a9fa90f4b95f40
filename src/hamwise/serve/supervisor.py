"""The parent process: it keeps a working worker in every place, and acts on signals."""

import gc
import os
import select
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from hamwise.errors import HamwiseError
from hamwise.serve.log import log
from hamwise.serve.worker import GRACE_SECONDS, Reload, WorkerPlan, work

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_RESTART_SECONDS = 1
"""The least time between two starts in one place, in case a worker dies as it starts."""
_LOOK_SECONDS = 0.05
_SEND_SECONDS = 5
_CALM_SECONDS = 3600


@dataclass(slots=True)
class _Child:
    pid: int
    lifeline: socket.socket
    """Carries new settings. The worker stops when it closes."""
    heartbeats: int = 0
    silent_seconds: float = 0
    is_killed: bool = False

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        self.is_killed = True


class Supervisor:
    def __init__(
        self,
        plan: WorkerPlan,
        workers: int,
        check: Callable[[], None],
        reread: Callable[[], Reload],
    ) -> None:
        """`check` is called every second or so, and stops the daemon by raising."""
        self._plan, self._places = plan, range(workers)
        self._check, self._reread = check, reread
        self._running: dict[int, _Child] = {}
        self._started: dict[int, float] = {}
        self._frozen_at: dict[int, list[float]] = {place: [] for place in self._places}
        self._signals, self._signal_writer = socket.socketpair()
        self._is_stopping = self._must_reload = False

    def run(self, when_ready: Callable[[], None], stop_listening: Callable[[], None]) -> None:
        self._signal_writer.setblocking(False)
        signal.set_wakeup_fd(self._signal_writer.fileno())
        for number in *_SIGNALS, signal.SIGCHLD:
            signal.signal(number, self._on_signal)
        # Workers then share the imported code's memory, as the collector never writes to it.
        gc.freeze()
        try:
            self._keep_places_filled(when_ready)
        finally:
            stop_listening()
            self._stop_workers()

    def _keep_places_filled(self, when_ready: Callable[[], None]) -> None:
        is_ready = False
        while not self._is_stopping:
            if self._must_reload:
                self._must_reload = False
                self._reload()
            self._fill_places()
            is_full = self._plan.metrics.total("workers") == len(self._places)
            if is_full and not is_ready:
                is_ready = True
                when_ready()
            began, seconds = monotonic(), _RESTART_SECONDS if is_full else _LOOK_SECONDS
            self._wait(seconds)
            # If we were held up too, as on a paused machine, the workers are not to blame.
            self._kill_the_frozen(min(monotonic() - began, seconds))
            self._check()

    def _on_signal(self, number: int, _: object) -> None:
        self._must_reload |= number == signal.SIGHUP
        self._is_stopping |= number in (signal.SIGTERM, signal.SIGINT)

    def _reload(self) -> None:
        try:
            reload = self._reread()
        except (HamwiseError, OSError) as error:
            self._plan.metrics.add("reloads_total", "refused")
            log.warning("the settings were not reloaded, and the old ones stay in force: %s", error)
            return
        self._plan, packed = self._plan.after(reload), reload.packed()
        for child in self._running.values():
            try:
                child.lifeline.sendall(packed)
            except OSError:
                # Its successor inherits the new settings.
                child.kill()
        self._plan.metrics.add("reloads_total", "done")
        log.info("the settings were reloaded")

    def _kill_the_frozen(self, waited: float) -> None:
        for place, child in self._running.items():
            heartbeats = self._plan.metrics.heartbeats(place)
            # A worker that is starting may take long to rebuild a model.
            is_silent = 0 < heartbeats == child.heartbeats
            child.silent_seconds = child.silent_seconds + waited if is_silent else 0
            child.heartbeats = heartbeats
            if not child.is_killed and child.silent_seconds >= self._patience(place):
                log.warning("worker %d has not responded for %d s", child.pid, child.silent_seconds)
                self._plan.metrics.add("workers_frozen_total")
                self._frozen_at[place].append(monotonic())
                child.kill()

    def _patience(self, place: int) -> int:
        """It doubles with each recent kill, so that work which is only slow gets done at last."""
        recent = sum(monotonic() - when < _CALM_SECONDS for when in self._frozen_at[place])
        return self._plan.settings.frozen_seconds << recent

    def _fill_places(self) -> None:
        for place in self._places:
            last = self._started.get(place)
            if place in self._running or (last and monotonic() - last < _RESTART_SECONDS):
                continue
            self._started[place] = monotonic()
            self._plan.metrics.add("worker_restarts_total", amount=bool(last))
            try:
                self._running[place] = self._start(place)
            except OSError as error:
                log.warning("a worker could not be started: %s", error.strerror)

    def _start(self, place: int) -> _Child:
        ours, theirs = socket.socketpair()
        ours.settimeout(_SEND_SECONDS)
        # Held back until the worker has handlers of its own.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            return _Child(os.fork() or self._become_worker(place, ours, theirs), ours)
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _become_worker(self, place: int, ours: socket.socket, theirs: socket.socket) -> int:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for lifeline in ours, *(child.lifeline for child in self._running.values()):
                lifeline.close()
            self._plan.metrics.use_row(place)
            work(self._plan, theirs)
            status = 0
        except Exception:
            log.exception("a worker failed")
        finally:
            # Returning would run the supervisor's clean-up, and remove its sockets.
            os._exit(status)

    def _wait(self, seconds: float) -> None:
        if select.select([self._signals], [], [], seconds)[0]:
            self._signals.recv(1024)
        for place, child in list(self._running.items()):
            ended, status = os.waitpid(child.pid, os.WNOHANG)
            if ended:
                del self._running[place]
                child.lifeline.close()
                self._plan.metrics.clear_gauges(place)
                if not self._is_stopping:
                    code = os.waitstatus_to_exitcode(status)
                    how = f"signal {-code}" if code < 0 else f"status {code}"
                    log.warning("worker %d ended with %s; starting another", child.pid, how)

    def _stop_workers(self) -> None:
        self._is_stopping = True
        for child in self._running.values():
            child.lifeline.close()
        deadline = monotonic() + GRACE_SECONDS + 5
        while self._running:
            if monotonic() > deadline:
                for child in self._running.values():
                    child.kill()
            self._wait(_LOOK_SECONDS)
