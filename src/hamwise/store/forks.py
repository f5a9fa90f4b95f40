"""Coming to rest for a fork.

A child gets none of its parent's threads, but does get the locks that they held. One that
inherits a SQLite connection believes it holds its parent's file locks, and can corrupt the file.
"""

import os
import threading
from contextlib import AbstractContextManager, ExitStack
from enum import Enum, auto
from typing import Protocol
from weakref import WeakSet


class Stage(Enum):
    """In the order they are paused: each may need the later ones to finish its work."""

    REFITS = auto()
    FOLLOWERS = auto()
    CONNECTIONS = auto()


class Pausable(Protocol):
    def paused(self) -> AbstractContextManager[None]:
        """Entered before a fork, and left on both sides of it."""


_guarded: dict[Stage, WeakSet[Pausable]] = {stage: WeakSet() for stage in Stage}
_pauses = ExitStack()
_forking = threading.Lock()


def pause_for_forks(stage: Stage, owner: Pausable) -> None:
    _guarded[stage].add(owner)


def _pause() -> None:
    _forking.acquire()
    for owners in _guarded.values():
        for owner in list(owners):
            _pauses.enter_context(owner.paused())


def _resume() -> None:
    try:
        _pauses.close()
    finally:
        _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
