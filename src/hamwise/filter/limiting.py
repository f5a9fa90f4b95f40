"""Keeping a store within its limits: after each training run, and as routine upkeep.

Dropping anything costs a refit and a rewrite of the ledger. The routine therefore waits until the
store has grown by a tenth, which keeps the cost per lesson constant, or until a day has passed.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from hamwise.errors import StoreError
from hamwise.fitted.models import Models
from hamwise.settings.limits import LessonLimits
from hamwise.store.files import explained, locked, replacing
from hamwise.store.ledger import dropping
from hamwise.store.ledger.head import read_head, user_names
from hamwise.store.ledger.lessons import LessonsRemovedError, check_removed_since
from hamwise.store.ledger.records import LessonRow
from hamwise.store.store import Store

_NEXT_ROUND_FILE = "limits.next"
"""Holds the row of the ledger, and the time, at which the next round is due."""
_GROWTH, _DAY = 0.1, 86_400
_ASK_AGAIN_SECONDS = 60
DONE = "The lessons beyond the limits were dropped"


class Limiter:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._ledger, self._models = store, store.ledger, models
        self.limits = LessonLimits()
        self._asked: tuple[tuple[int, int], float] | None = None

    def worth_teaching(self, rows: Sequence[LessonRow], *, quick: bool) -> Sequence[LessonRow]:
        """Without those of one user's lessons that would only be dropped a second time."""
        if not (limits := self.limits):
            return rows
        dropped = dropping.labels_dropped(self._ledger, rows[0].user, rows, str(limits))

        def is_news(row: LessonRow) -> bool:
            if row.inferred:
                # What was dropped may have been a person's word, which no folder makes spam.
                return row.label == "ham" and dropped[row.identity] == "spam"
            return quick or row.label != dropped[row.identity]

        return [row for row in rows if row.identity not in dropped or is_news(row)]

    def apply(self, users: Iterable[str]) -> list[str]:
        """Returns those who had lessons to drop. The refit and the scrub are the caller's."""
        limits = self.limits
        return [user for user in users if limits and self._drop_surplus(user, limits)]

    def ask_if_due(self) -> None:
        """Have a round made in the background. It never fails, and nearly always does nothing."""
        with suppress(StoreError):
            if not self._is_due():
                return
            next_round, now = self._next_round(), time.monotonic()
            if self._asked and self._asked[0] == next_round and now < self._asked[1]:
                return
            if self._models.upkeep.request(self.make_round_if_due, self._is_under_way):
                self._asked = next_round, now + _ASK_AGAIN_SECONDS

    def make_round_if_due(self) -> None:
        if not (self._is_due() and (folder := self._store.folder)):
            return
        with locked(folder, "limits", wait=False) as held:
            if not (held and self._is_due()):
                return
            everyone = "", *user_names(self._ledger)
            # A run that is under way must not come into force half learned.
            users = self.apply(u for u in everyone if not dropping.is_in_training(self._ledger, u))
            [(kept,)] = self._ledger.read("SELECT count(label) FROM lessons")
            growth = round(_GROWTH * max(kept, self.limits.lessons or 0, 1000))
            seq, path = read_head(self._ledger).last_seq + growth, folder / _NEXT_ROUND_FILE
            with explained(path), replacing(path, in_store=True, durable=False) as file:
                file.write(f"{seq} {int(time.time()) + _DAY}\n".encode())
            self._store.scrub(DONE)
        if users:
            self._models.refit(["", *users], None)

    def _is_under_way(self) -> bool:
        assert self._store.folder
        with locked(self._store.folder, "limits", wait=False) as held:
            return not held

    def _is_due(self) -> bool:
        if not (self.limits and self._store.folder):
            return False
        (seq, moment), last_seq = self._next_round(), read_head(self._ledger).last_seq
        return last_seq > 0 and (last_seq >= seq or not 0 < moment - time.time() <= _DAY)

    def _next_round(self) -> tuple[int, int]:
        assert self._store.folder
        with suppress(OSError, ValueError):
            seq, moment = (self._store.folder / _NEXT_ROUND_FILE).read_bytes().split()
            return int(seq), int(moment)
        return 0, 0

    def _drop_surplus(self, user: str, limits: LessonLimits) -> bool:
        # It brings in NumPy, which would double the time that it takes to learn one message.
        from hamwise.filter.sampling import surplus

        while True:
            head = read_head(self._ledger)
            try:
                lessons = surplus(self._ledger, user, limits)
                break
            except LessonsRemovedError:
                check_removed_since(self._ledger, head)
        if lessons:
            dropping.drop(self._ledger, user, lessons, str(limits))
        return bool(lessons)
