"""Where routine refits and snapshots are worked out, so that no caller waits for them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Literal, get_args

from hamwise.errors import InputError, StoreError, log_warning
from hamwise.fitted.live_model import LiveModel
from hamwise.store.forks import Stage, pause_for_forks
from hamwise.store.ledger.records import Head

if TYPE_CHECKING:
    from subprocess import Popen

UpkeepMode = Literal["thread", "process", "daemon", "inline"]
"""`daemon` is `process`, except that classifying never refits even a small store itself."""

SMALL_STORE = 200
"""Up to this many lessons a refit takes less time than handing it over would."""
LARGE_STORE = 10_000
"""Beyond this many lessons a refit takes seconds."""
_RETRY_SECONDS = 30


class Upkeep:
    """At most one job at a time. One that is passed over is asked for again when it matters."""

    def __init__(self, mode: UpkeepMode, store: str) -> None:
        if mode not in get_args(UpkeepMode):
            raise InputError(f"upkeep must be one of {get_args(UpkeepMode)}, not {mode!r}")
        self._mode, self._store = mode, store
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._process: Popen[bytes] | None = None
        self._not_before = 0.0
        pause_for_forks(Stage.REFITS, self)

    def after_learning(self, live: LiveModel) -> None:
        self._request(live, may_refit_here=True)

    def before_classifying(self, live: LiveModel, head: Head) -> None:
        """Give it a model to serve from, waiting for a refit only if it has none."""
        if live.is_refitted(head):
            return
        live.load_newer(head)
        if live.can_serve(head):
            if not live.is_refitted(head):
                self._request(live, may_refit_here=self._mode != "daemon")
            return
        if self._mode == "process" and (size := head.refit_size) > LARGE_STORE:
            # A delivery agent kills a slow filter. The rebuild must outlive it, or every
            # delivery would start it again.
            log_warning(f"rebuilding the model from {size:,} lessons; this happens once")
            self._request(live, may_refit_here=False)
            if self._process:
                self._process.wait()
        live.wait_until_ready(head)

    def request(
        self, job: Callable[[], object], is_in_hand: Callable[[], bool], user: str = ""
    ) -> bool:
        """Start a job that `hamwise settle --if-due` also does. False if it was passed over."""
        if self._mode == "inline":
            self._work(job)
            return True
        with self._starting:
            try:
                if monotonic() < self._not_before or self._is_working() or is_in_hand():
                    return False
                self._start(job, user)
            except (StoreError, OSError) as error:
                self._back_off(error)
        return True

    def finish(self) -> None:
        if self._thread:
            self._thread.join()

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._starting:
            self.finish()
            yield

    def _request(self, live: LiveModel, *, may_refit_here: bool) -> None:
        """Never fails: the lessons are safe, and the model in hand goes on serving."""
        if monotonic() < self._not_before:
            return
        if not live.needs_upkeep(head := live.scope.head(), eagerly=self._mode == "process"):
            return
        size = head.refit_size + live.scope.rows_since(head.refit_seq, SMALL_STORE + 1)
        job = partial(live.keep_up, wait=False)
        if may_refit_here and size <= SMALL_STORE:
            self._work(job)
        else:
            self.request(job, live.is_being_kept_up, live.scope.user)

    def _is_working(self) -> bool:
        if self._process:
            status = self._process.poll()
            if status:
                self._process = None
                raise StoreError(f"it ended with status {status}; `hamwise settle` will show why")
            return status is None
        return self._thread is not None and self._thread.is_alive()

    def _start(self, job: Callable[[], object], user: str) -> None:
        if self._mode == "thread":
            self._thread = threading.Thread(target=self._work, args=[job], name="hamwise upkeep")
            self._thread.start()
            return
        import subprocess

        # -P: a mail folder is a likely working directory, and no place to import from.
        command = [sys.executable, "-P", "-m", "hamwise", "settle", "--if-due"]
        self._process = subprocess.Popen(
            [*command, f"--user={user}"],
            env={**os.environ, "HAMWISE_STORE": self._store},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _work(self, job: Callable[[], object]) -> None:
        try:
            job()
        except StoreError as error:
            self._back_off(error)

    def _back_off(self, error: Exception) -> None:
        self._not_before = monotonic() + _RETRY_SECONDS
        log_warning(f"a refit was put off: {error}")
