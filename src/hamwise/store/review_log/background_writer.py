"""Writing in the background, so that no verdict waits for a disk or fails with it."""

import threading
from collections import deque
from collections.abc import Callable
from time import monotonic

from hamwise.errors import StoreError, log_warning
from hamwise.store.review_log.tables import Note

_MOST_WAITING = 1_000
_GATHER_SECONDS = 0.1
_QUIET_SECONDS = 600


class BackgroundWriter:
    """Notes are written a batch at a time. If they pile up, the oldest are dropped."""

    def __init__(self, write: Callable[[list[Note]], None]) -> None:
        self._write = write
        self._waiting: deque[Note] = deque(maxlen=_MOST_WAITING)
        self._handing, self._writing = threading.Lock(), threading.Lock()
        self._timer: threading.Timer | None = None
        self._next_warning = 0.0

    def hand_over(self, *notes: Note) -> None:
        """Have `write` called soon, even with no notes."""
        with self._handing:
            self._waiting += notes
            if self._timer is None:
                timer = threading.Timer(_GATHER_SECONDS, self.flush)
                try:
                    timer.start()
                    self._timer = timer
                except RuntimeError as error:
                    self._warn(error)

    def flush(self) -> None:
        """Return once all that was handed over before has been written."""
        with self._writing:
            with self._handing:
                timer, self._timer = self._timer, None
                notes = list(self._waiting)
                self._waiting.clear()
            if timer:
                timer.cancel()
                try:
                    self._write(notes)
                except Exception as error:
                    self._warn(error)

    def _warn(self, error: Exception) -> None:
        if monotonic() >= self._next_warning:
            self._next_warning = monotonic() + _QUIET_SECONDS
            # An unforeseen error's own words might quote a message.
            cause = error if isinstance(error, StoreError) else type(error).__name__
            log_warning(f"the review log was not written: {cause}")
