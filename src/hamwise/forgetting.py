"""Taking lessons out of a store: its ledger, its review log and its models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hamwise import watch_state
from hamwise.derived.fitting import Progress
from hamwise.derived.models import Models
from hamwise.errors import InputError, StoreError
from hamwise.ledger import removal
from hamwise.ledger.database import Database
from hamwise.ledger.head import is_blank, read_head
from hamwise.ledger.names import Names
from hamwise.ledger.notices import Notice, alias
from hamwise.ledger.reports import Run
from hamwise.prepared import AnyMessage, identity_of
from hamwise.review_log import ReviewLog
from hamwise.users import plain_name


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
        notice = Notice(alias(user), sorted(set(identities)), moment)
        if (logged := self.review_log.forget(notice)) and on_log_erased:
            on_log_erased(logged)
        forgotten = 0 if self._is_unused() else removal.forget(self.ledger, user, notice)
        # Even if none was found, since this may repeat a forget that was interrupted.
        users = [user] if read_head(self.ledger).last_seq else []
        self._finish("The mail was forgotten", users, wait, scrub, progress)
        return forgotten

    def forget_user(self, user: str, progress: Progress | None) -> int:
        if not user:
            raise InputError("name the user to take out; to start afresh, delete the store")
        if self.folder:
            # First, so that a running watcher stops teaching in their name.
            names = Names(self.ledger)
            for spelling in watch_state.users(self.folder):
                if plain_name(spelling) == plain_name(user) and names.as_stored(spelling) == user:
                    watch_state.forget_user(self.folder, spelling)
        notice = Notice(alias(user), everything=True)
        self.review_log.forget(notice)
        unused = self._is_unused()
        forgotten = 0 if unused else removal.forget_user(self.ledger, user, notice)
        self._finish("The user was taken out", [] if unused else [""], True, True, progress)
        return forgotten

    def forget_as_imported(self, progress: Progress | None) -> None:
        """Erase what an import's markers have replaced, now that the whole of it is accepted."""
        if held := removal.still_held(self.ledger):
            for user, identities in held.items():
                notice = Notice(alias(user), identities)
                removal.finish_forgetting(self.ledger, user, notice)
                self.review_log.forget(notice)
            self._finish("The export was imported", list(held), True, True, progress)

    def undo(
        self, run: int | None, user: str, *, wait: bool, scrub: bool, progress: Progress | None
    ) -> Run:
        if progress:
            progress(0)
        undone, users = removal.undo(self.ledger, user, run)
        self._finish(f"Run {undone.id} was taken back", users or [user], wait, scrub, progress)
        return undone

    def scrub(self, done: str = "What was removed is out of force") -> None:
        try:
            try:
                self.ledger.scrub()
            finally:
                self.review_log.scrub()
        except StoreError as error:
            left = "copies of the text may remain in the store's files, which were not rewritten"
            raise _unfinished(done, left, error) from error

    def _is_unused(self) -> bool:
        """Writing would create a store under a mistyped name, and tell no other host anything."""
        return not self.ledger.has_other_hosts and is_blank(self.ledger)

    def _finish(
        self, done: str, users: list[str], wait: bool, scrub: bool, progress: Progress | None
    ) -> None:
        """Scrub and refit, each even if the other fails. An error says what was `done` before."""
        if progress:
            progress(0)
        try:
            if users:
                self._refit(users, wait, progress)
        except StoreError as error:
            raise _unfinished(done, "the refit did not end", error) from error
        finally:
            if scrub:
                self.scrub(done)

    def _refit(self, users: list[str], wait: bool, progress: Progress | None) -> None:
        if wait:
            self.models.refit(users, progress)
            return
        for user in users:
            self.models.after_learning(user)
        self.models.drop_departed()


def _unfinished(done: str, left: str, error: StoreError) -> StoreError:
    """Without the cause's own remedy, as to try an undo again would take back another run."""
    cause = str(error).partition(". ")[0].rstrip(".")
    return StoreError(
        f"{done}, but {left} ({cause}). Mend that, then run `hamwise settle` on this store."
    )
