"""Taking lessons out of a store: its ledger, its review log and its models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hamwise import watch_state
from hamwise.derived.fitting import Progress
from hamwise.derived.models import Models
from hamwise.errors import InputError
from hamwise.ledger import removal
from hamwise.ledger.database import Database
from hamwise.ledger.head import is_blank, read_head
from hamwise.ledger.reports import Run
from hamwise.prepared import AnyMessage, identity_of
from hamwise.review_log import ReviewLog


@dataclass(frozen=True, slots=True)
class Eraser:
    ledger: Database
    models: Models
    review_log: ReviewLog
    folder: Path | None

    def forget(
        self,
        messages: Iterable[AnyMessage],
        ids: Iterable[str],
        before: datetime | None,
        user: str,
        *,
        wait: bool,
        scrub: bool,
        on_log_erased: Callable[[int], None] | None,
        progress: Progress | None,
    ) -> int:
        self.ledger.catch_up()
        moment = before.timestamp() if before else None
        identities = [removal.identity_starting(self.ledger, user, prefix) for prefix in ids]
        identities += map(identity_of, messages)
        if moment is not None:
            identities += removal.identities_before(self.ledger, user, moment)
        has_lessons = bool(read_head(self.ledger).last_seq)
        with self.review_log.forgetting(user, identities, moment) as logged:
            forgotten = removal.forget(self.ledger, user, identities) if has_lessons else 0
            if not forgotten:
                self.review_log.tell_other_hosts()
        if logged and on_log_erased:
            on_log_erased(logged)
        # Even if none was found, since this may repeat a forget that was interrupted.
        if scrub:
            self.scrub(progress)
        if has_lessons:
            self._refit([user], wait, progress)
        return forgotten

    def forget_user(self, user: str, progress: Progress | None) -> int:
        if not user:
            raise InputError("name the user to take out; to start afresh, delete the store")
        if self.folder:
            # First, so that a running watcher stops teaching in their name.
            watch_state.forget_user(self.folder, user)
        with self.review_log.forgetting(user, None):
            if blank := is_blank(self.ledger):
                self.review_log.tell_other_hosts()
            forgotten = 0 if blank else removal.forget_user(self.ledger, user)
        self.scrub(progress)
        if not blank:
            self._refit([""], True, progress)
        return forgotten

    def undo(self, run: int | None, user: str, wait: bool, progress: Progress | None) -> Run:
        if progress:
            progress(0)
        with self.review_log.undoing():
            undone, users = removal.undo(self.ledger, user, run)
        self._refit(users or [user], wait, progress)
        return undone

    def scrub(self, progress: Progress | None) -> None:
        if progress:
            progress(0)
        if read_head(self.ledger).removals:
            self.ledger.scrub()
        self.review_log.scrub()

    def _refit(self, users: list[str], wait: bool, progress: Progress | None) -> None:
        if wait:
            self.models.refit(users, progress)
            return
        for user in users:
            self.models.after_learning(user)
        self.models.drop_departed()
