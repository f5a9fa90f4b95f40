"""One message at a time: through the daemon if one serves the store, else in this process.

It imports next to nothing until it finds that there is no daemon: `typing` and `socket` would
each add half to the time of a command that the daemon answers.
"""

import _socket
import os

from hamwise.client import wire
from hamwise.client.address import ShortPath
from hamwise.store.location import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from hamwise.filter import Filter
    from hamwise.labels import Label, VerdictLabel
    from hamwise.verdict import Explanation

_PATIENCE_SECONDS = 5
"""Dovecot gives a program that learns 10 s, in which it must be able to do the work itself."""


class QuickVerdict:
    """A `Verdict` and its spam cut-off, without the cost of importing `dataclasses`."""

    def __init__(
        self,
        label: "VerdictLabel",
        probability: float,
        log_odds: float,
        reason: str,
        spam_from: float,
        category: str | None,
        categories: dict[str, float],
    ) -> None:
        self.label, self.probability, self.log_odds = label, probability, log_odds
        self.reason, self.spam_from = reason, spam_from
        self.category, self.categories = category, categories


class Daemon:
    """A running daemon. `matches` is false if its installation or settings are not ours."""

    def __init__(self, matches: bool, pid: int, listeners: dict[str, str]) -> None:
        self.matches, self.pid, self.listeners = matches, pid, listeners


class QuickFilter:
    """Raises what `Filter` raises: whatever the daemon cannot do is tried again here."""

    def __init__(
        self, store: "str | os.PathLike[str] | None" = None, jobs: int = 1, *, in_turn: bool = False
    ) -> None:
        """With `in_turn`, work that the daemon does not take waits for a free core."""
        self._in_turn = in_turn
        self.store, self._folder = locate(store)
        self._given, self._jobs = store, jobs
        self._local: Filter | None = None
        self._socket: _socket.socket | None = None

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()
        if self._local:
            self._local.close()

    @property
    def local(self) -> "Filter":
        """The store opened in this process. From then on the daemon is not asked."""
        if self._local is None:
            from hamwise.filter import Filter

            # A command ends sooner than a refit does, so a routine refit gets its own process.
            self._local = Filter(self._given, upkeep="process", jobs=self._jobs)
        return self._local

    def classify(
        self,
        message: bytes | str,
        *,
        user: str = "",
        threshold: float | None = None,
        seen_by: str | None = None,
    ) -> QuickVerdict:
        return QuickVerdict(*self._perform("classify", message, user, threshold, seen_by))

    def explain(
        self,
        message: bytes | str,
        *,
        user: str = "",
        threshold: float | None = None,
        strongest: int = 10,
        show_shared: bool = False,
    ) -> "Explanation":
        import json

        from hamwise.verdict import Clue, Explanation, Factor, SimilarLesson, Verdict

        told = json.loads(
            self._perform("explain", message, user, threshold, strongest, show_shared)[0]
        )
        for side in "for_spam", "for_ham":
            told[side] = tuple(Clue(**clue) for clue in told[side])
        told["sentences"] = tuple(told["sentences"])
        told["factors"] = tuple(Factor(**factor) for factor in told["factors"])
        told["similar"] = tuple(SimilarLesson(**lesson) for lesson in told["similar"])
        return Explanation(Verdict(**told.pop("verdict")), **told)

    def learn(
        self,
        message: bytes | str,
        label: "Label",
        *,
        user: str = "",
        origin: str = "",
        category: str | None = None,
    ) -> str:
        """What became of the lesson: "new", "corrected" or "known"."""
        return str(self._perform("learn", message, user, label, origin, category)[0])

    def standing(self, message: bytes | str, *, user: str = "") -> str:
        """Its chance of spam and its label, in words. Empty if there is none to be had at once."""
        return str(self._perform("standing", message, user)[0])

    def has_history(self, *, user: str = "") -> bool:
        return bool(self._perform("has_history", user)[0])

    def knows_as_spam(self, message: bytes, *, user: str = "") -> bool:
        return bool(self._perform("knows_as_spam", message, user)[0])

    def daemon(self) -> Daemon | None:
        if reply := self._ask("describe"):
            return Daemon(*reply)
        # One from another release listens, but cannot say who it is.
        try:
            self._connect()
        except (OSError, AttributeError):
            return None
        return Daemon(False, 0, {})

    def _perform(self, operation: str, *arguments: object) -> "list[Any]":
        # Every operation is safe to repeat, so it does not matter how far the daemon got.
        if self._local is None and (reply := self._ask(operation, *arguments)):
            return reply
        if not self._in_turn:
            return self._perform_here(operation, arguments)
        from hamwise.client.turns import turn

        with turn(self._folder):
            return self._perform_here(operation, arguments)

    def _perform_here(self, operation: str, arguments: tuple[object, ...]) -> "list[Any]":
        from hamwise.client.operations import OPERATIONS

        return OPERATIONS[operation](self.local, *arguments)

    def _ask(self, *request: object) -> "list[Any]":
        """The daemon's reply; empty if there is no daemon or it declines."""
        if not hasattr(_socket, "AF_UNIX"):
            return []
        try:
            link = self._socket or self._connect()
            link.sendall(wire.pack([wire.fingerprint(self._folder), *request]))
            size = int.from_bytes(_receive(link, wire.SIZE_BYTES))
            return list(wire.unpack(_receive(link, size)))
        except (OSError, OverflowError, *wire.BAD_FRAME):
            self._hang_up()
            return []

    def _connect(self) -> _socket.socket:
        self._socket = _socket.socket(_socket.AF_UNIX)
        self._socket.settimeout(_PATIENCE_SECONDS)
        with ShortPath(os.path.join(self._folder, wire.SOCKET_NAME)) as path:
            self._socket.connect(path)
        return self._socket

    def _hang_up(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


def _receive(link: _socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (piece := link.recv(min(size - len(data), 1 << 16))):
            raise ConnectionResetError
        data += piece
    return bytes(data)
