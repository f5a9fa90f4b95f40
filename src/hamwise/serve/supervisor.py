"""The parent process: it keeps a worker in every place, and stops them on a signal."""

import gc
import os
import select
import signal
import socket
from collections.abc import Callable
from time import monotonic

from hamwise.serve.log import log
from hamwise.serve.worker import GRACE_SECONDS, WorkerPlan, work

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_RESTART_SECONDS = 1
"""The least time between two starts in one place, in case a worker dies as it starts."""
_LOOK_SECONDS = 0.05


class Supervisor:
    def __init__(self, plan: WorkerPlan, workers: int, check: Callable[[], None]) -> None:
        """`check` is called every second or so, and stops the daemon by raising."""
        self._plan, self._places, self._check = plan, range(workers), check
        self._running: dict[int, int] = {}
        self._started: dict[int, float] = {}
        self._lifeline, self._our_end = os.pipe()
        self._signals, self._signal_writer = socket.socketpair()
        self._is_stopping = False

    def run(self, when_ready: Callable[[], None], stop_listening: Callable[[], None]) -> None:
        self._signal_writer.setblocking(False)
        signal.set_wakeup_fd(self._signal_writer.fileno())
        for number in *_STOP_SIGNALS, signal.SIGCHLD:
            # Under nohup a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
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
            self._fill_places()
            is_full = self._plan.metrics.total("workers") == len(self._places)
            if is_full and not is_ready:
                is_ready = True
                when_ready()
            self._wait(_RESTART_SECONDS if is_full else _LOOK_SECONDS)
            self._check()

    def _on_signal(self, number: int, _: object) -> None:
        self._is_stopping |= number != signal.SIGCHLD

    def _fill_places(self) -> None:
        for place in self._places:
            last = self._started.get(place)
            if place in self._running or (last and monotonic() - last < _RESTART_SECONDS):
                continue
            self._started[place] = monotonic()
            self._plan.metrics.use_row(place)
            self._plan.metrics.add("worker_restarts_total", amount=bool(last))
            try:
                self._running[place] = self._start()
            except OSError as error:
                log.warning("a worker could not be started: %s", error.strerror)

    def _start(self) -> int:
        # Held back until the worker has handlers of its own.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            return os.fork() or self._become_worker()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _become_worker(self) -> int:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.close(self._our_end)
            work(self._plan, self._lifeline)
            status = 0
        except Exception:
            log.exception("a worker failed")
        finally:
            # Returning would run the supervisor's clean-up, and remove its sockets.
            os._exit(status)

    def _wait(self, seconds: float) -> None:
        if select.select([self._signals], [], [], seconds)[0]:
            self._signals.recv(1024)
        for place, pid in list(self._running.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                del self._running[place]
                self._plan.metrics.use_row(place)
                self._plan.metrics.clear_gauges()
                if not self._is_stopping:
                    code = os.waitstatus_to_exitcode(status)
                    how = f"signal {-code}" if code < 0 else f"status {code}"
                    log.warning("worker %d ended with %s; starting another", pid, how)

    def _stop_workers(self) -> None:
        self._is_stopping = True
        os.close(self._our_end)
        deadline = monotonic() + GRACE_SECONDS + 5
        while self._running:
            if monotonic() > deadline:
                for pid in self._running.values():
                    os.kill(pid, signal.SIGKILL)
            self._wait(_LOOK_SECONDS)
