"""The daemon's log, which never holds message text."""

import fcntl
import logging
import os
import re
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from hamwise.errors import MessageTooLargeError, StoreError

log = logging.getLogger("hamwise")

Action = Literal["accept", "tag", "reject", "defer", "answer", "none"]
"""With `answer` the client decides what to do, and with `none` it had gone before the verdict."""

_NOT_PLAIN = re.compile(r"[^\w.@+-]")
_LONGEST_LINE = 4000
"""Up to this size, lines that several processes write to one pipe do not mix."""
_PIPE_BYTES = 2**20
_GATHER_SECONDS = 0.02
_DRAIN_SECONDS = 5


def message_line(
    protocol: str, queue_id: str, user: str, verdict: str, chance: str, action: Action
) -> str:
    return (
        f"{protocol}: queue={_as_word(queue_id)} user={_as_word(user)} "
        f"verdict={verdict} probability={chance} action={action}"
    )


def _as_word(text: str) -> str:
    """A sender chooses the recipient, and must not be able to add a field or a line."""
    return _NOT_PLAIN.sub(_percent_encoded, text[:320]) or "-"


def _percent_encoded(found: re.Match[str]) -> str:
    return "%" + found[0].encode(errors="replace").hex("%").upper()


def describe(error: BaseException) -> str:
    """An unforeseen error's own words may quote the message, so only its place is given."""
    if isinstance(error, StoreError | MessageTooLargeError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = [f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames]
    return f"{type(error).__name__} at {' > '.join(places)}"


class _Output(logging.Handler):
    """Libraries' records pass through it too, so their tracebacks are cut like ours."""

    file = 2
    on_loss: Callable[[], None] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        line = record.getMessage().partition("\n")[0]
        if record.exc_info and record.exc_info[1]:
            line += f": {describe(record.exc_info[1])}"
        self.write(line)

    def write(self, line: str) -> None:
        try:
            os.write(self.file, b"hamwise: %b\n" % line.encode(errors="replace")[:_LONGEST_LINE])
        except OSError:
            if self.on_loss:
                self.on_loss()


_output = _Output()
write_line = _output.write
"""For the line that each message gets, as a `logging` record would take ten times as long."""


def log_to_stderr() -> None:
    logging.basicConfig(handlers=[_output], level=logging.WARNING)
    log.setLevel(logging.INFO)


@contextmanager
def relayed(on_loss: Callable[[], None]) -> Iterator[None]:
    """Log through a pipe that a thread empties, here and in every process that is forked.

    So nobody waits for a slow reader of the log, and a killed worker takes no lines with it.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    if resize := getattr(fcntl, "F_SETPIPE_SZ", None):
        with suppress(OSError):
            fcntl.fcntl(writer, resize, _PIPE_BYTES)
    relay = threading.Thread(target=_relay, args=[reader], daemon=True)
    relay.start()
    _output.file, _output.on_loss = writer, on_loss
    try:
        yield
    finally:
        _output.file = 2
        os.close(writer)
        relay.join(_DRAIN_SECONDS)


def _relay(reader: int) -> None:
    while lines := os.read(reader, _PIPE_BYTES):
        # A log that cannot be written is no reason to stop filtering.
        with suppress(OSError):
            while lines:
                lines = lines[os.write(2, lines) :]
        # Waking for each line would cost more than writing it.
        time.sleep(_GATHER_SECONDS)
