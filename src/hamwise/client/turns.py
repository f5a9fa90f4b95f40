"""Taking turns, so that a burst of deliveries with no daemon loads one model for each core."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from hamwise.errors import StoreError
from hamwise.parallel import cores
from hamwise.store.files import locked

_LONGEST_WAIT_SECONDS = 60
"""Then it goes ahead all the same, as whoever has the turns may be stuck."""
_LONGEST_PAUSE_SECONDS = 1
"""A crowd that asked often would take the cores from those whose turn it is."""


@contextmanager
def turn(folder: str) -> Iterator[None]:
    with ExitStack() as held:
        # A store that is read-only can still classify, and a missing one must not be created.
        with suppress(StoreError):
            if Path(folder).is_dir():
                _wait_for_turn(Path(folder), held)
        yield


def _wait_for_turn(folder: Path, held: ExitStack) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    for attempt in count(1):
        for core in range(cores()):
            with ExitStack() as trying:
                if trying.enter_context(locked(folder, f"turn-{core}", wait=False)):
                    held.push(trying.pop_all())
                    return
        if time.monotonic() > deadline:
            return
        time.sleep(min(0.02 * 1.5**attempt, _LONGEST_PAUSE_SECONDS))
