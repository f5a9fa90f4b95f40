"""The daemon's log, which never holds message text."""

import logging
import os
import traceback

from hamwise.errors import MessageTooLargeError, StoreError

log = logging.getLogger("hamwise")


def describe(error: BaseException) -> str:
    """An unforeseen error's own words may quote the message, so only its place is given."""
    if isinstance(error, StoreError | MessageTooLargeError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = [f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames]
    return f"{type(error).__name__} at {' > '.join(places)}"


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = record.getMessage().partition("\n")[0]
        if record.exc_info and record.exc_info[1]:
            line += f": {describe(record.exc_info[1])}"
        return f"hamwise: {line}"


def log_to_stderr() -> None:
    """Libraries' records pass through the same formatter, so their tracebacks are cut too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    log.setLevel(logging.INFO)
