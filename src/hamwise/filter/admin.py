"""Looking after a store: taking lessons out, backing them up, and users' tokens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

from hamwise.errors import InputError, StoreError
from hamwise.filter.learning import Learner, teach_all
from hamwise.fitted.models import Models
from hamwise.lesson import require_many
from hamwise.mail import AnyMessage, identify
from hamwise.parallel import Progress
from hamwise.store import watch_file, watch_records
from hamwise.store.ledger import archive, correspondents, lessons, notices, removal
from hamwise.store.ledger.head import is_blank, read_head
from hamwise.store.ledger.notices import Notice, alias
from hamwise.store.ledger.records import CorrespondentRow, LessonRow, Run, Tally
from hamwise.store.ledger.removal import Removal
from hamwise.store.ledger.teaching import RunWriter
from hamwise.store.store import Store, unfinished
from hamwise.store.users import plain_name, untagged


class Admin:
    def __init__(self, store: Store, models: Models, learner: Learner) -> None:
        store.require_lessons()
        self._store, self._models, self._learner = store, models, learner
        self._ledger = store.ledger

    def forget_many(
        self,
        messages: Iterable[AnyMessage] = (),
        *,
        ids: Iterable[str] = (),
        before: datetime | None = None,
        user: str = "",
        wait: bool = True,
        scrub: bool = True,
        on_log_erased: Callable[[int], None] | None = None,
        on_moved_erased: Callable[[int], None] | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Erase these messages, those with these ids and those older than `before`.

        Returns how many were lessons; `on_log_erased` hears how many were in the review log,
        and `on_moved_erased` how many in the watcher's journal.
        A few lessons stop counting at once. The refit follows in the background if they came from
        a large store, and always without `wait`. Without `scrub`, copies of the text may stay in
        the store's files until the store is scrubbed.
        """
        user, messages, ids = (
            self._store.user_named(user),
            require_many(messages),
            require_many(ids),
        )
        self._ledger.sync()
        moment = before.timestamp() if before else None
        identities = self._identities_starting(list(ids), user)
        identities += map(identify, messages)
        if moment is not None:
            identities += removal.identities_before(self._ledger, user, moment)
        notice = Notice(alias(user), sorted(set(identities)), moment)
        if (logged := self._store.review_log.forget(notice)) and on_log_erased:
            on_log_erased(logged)
        if (moved := self._erase_moved(user, notice)) and on_moved_erased:
            on_moved_erased(moved)
        unused = self._is_unused()
        forgotten, few = (0, None) if unused else removal.forget(self._ledger, user, notice)
        # Even if none was found, since this may repeat a forget that was interrupted.
        users = [user] if read_head(self._ledger).last_seq else []
        self._finish("The mail was forgotten", users, wait, scrub, progress, few)
        return forgotten

    def forget_user(self, user: str, *, progress: Progress | None = None) -> int:
        """Erase a user's lessons, history, tokens, model and watched accounts."""
        if not (user := self._store.user_named_outright(user)):
            raise InputError("name the user to take out; to start afresh, delete the store")
        if self._store.folder:
            # First, so that a running watcher stops teaching in their name.
            for spelling in watch_file.users(self._store.folder):
                if (
                    untagged(plain_name(spelling)) == untagged(plain_name(user))
                    and self._store.user_named(spelling) == user
                ):
                    watch_file.forget_user(self._store.folder, spelling)
        notice = Notice(alias(user), everything=True)
        self._store.review_log.forget(notice)
        unused = self._is_unused()
        forgotten = 0 if unused else removal.forget_user(self._ledger, user, notice)
        self._finish("The user was taken out", [] if unused else [""], True, True, progress)
        return forgotten

    def undo(
        self,
        run: int | None = None,
        *,
        user: str = "",
        wait: bool = True,
        scrub: bool = True,
        progress: Progress | None = None,
    ) -> Run:
        """`wait` and `scrub` are as for `forget_many`."""
        user = self._store.user_named(user)
        if progress:
            progress(0)
        undone, users, few = removal.undo(self._ledger, user, run)
        self._finish(f"Run {undone.id} was taken back", users or [user], wait, scrub, progress, few)
        return undone

    def export(self, file: BinaryIO, *, user: str = "", progress: Progress | None = None) -> int:
        """Write a named user's lessons, or else everyone's, as JSON Lines. Returns how many."""
        user = self._store.user_named(user)
        rows = lessons.rows_in_force(self._ledger, user, progress)
        return archive.write(rows, correspondents.rows_of(self._ledger, user), file)

    def import_(
        self,
        lines: Iterable[str],
        *,
        name: str = "the export",
        user: str = "",
        progress: Progress | None = None,
    ) -> Tally:
        """Learn the lessons in an export, all or none, then refit.

        They keep their users, unless `user` is named to receive one person's export. Where it
        and the store disagree on a message, the later decision wins.
        """
        user, lines = self._store.user_named(user), require_many(lines)
        self._ledger.sync()
        writer = RunWriter(self._ledger, "import", user, quick=False)
        rows = archive.read(lines, name, user)
        # To name a user is to ask for their lessons, even if they were once taken out.
        departures = {} if user else notices.departures(self._ledger)
        written_to: list[CorrespondentRow] = []

        def lessons_of_present_users() -> Iterator[LessonRow]:
            for row in rows:
                if row.time <= departures.get(alias(row.user), -1):
                    writer.tally.overruled += isinstance(row, LessonRow) and bool(row.label)
                elif isinstance(row, LessonRow):
                    yield row
                else:
                    written_to.append(row)

        try:
            teach_all(writer, lessons_of_present_users())
            if written_to:
                writer.add_correspondents(written_to)
        except BaseException:
            if writer.run:
                with suppress(StoreError):
                    self.undo(writer.run, user=user, wait=False)
            raise
        self._forget_as_imported(progress)
        self._learner.settle(user, progress)
        return writer.tally

    def _forget_as_imported(self, progress: Progress | None) -> None:
        """Erase what an import's markers have replaced, now that the whole of it is accepted."""
        if held := removal.still_held(self._ledger):
            for user, identities in held.items():
                notice = Notice(alias(user), identities)
                removal.finish_forgetting(self._ledger, user, notice)
                self._store.review_log.forget(notice)
                self._erase_moved(user, notice)
            self._finish("The export was imported", list(held), True, True, progress)

    def _identities_starting(self, prefixes: list[str], user: str) -> list[str]:
        """Of moved messages or of lessons."""
        folder = self._store.folder
        moved = watch_records.moved(folder, user) if folder and prefixes else []
        return [
            one.identity
            if (one := watch_records.with_id(moved, prefix))
            else removal.identity_starting(self._ledger, user, prefix)
            for prefix in prefixes
        ]

    def _erase_moved(self, user: str, notice: Notice) -> int:
        if not (folder := self._store.folder):
            return 0
        return watch_records.erase_text(folder, user, set(notice.identities), notice.before)

    def _is_unused(self) -> bool:
        """Writing would create a store under a mistyped name, and tell no other host anything."""
        return not self._ledger.has_other_hosts and is_blank(self._ledger)

    def _finish(
        self,
        done: str,
        users: list[str],
        wait: bool,
        scrub: bool,
        progress: Progress | None,
        few: Removal | None = None,
    ) -> None:
        """Scrub and refit, each even if the other fails. An error says what was `done` before."""
        if progress:
            progress(0)
        try:
            if users:
                self._models.after_removal(users, few, wait, progress)
        except StoreError as error:
            raise unfinished(done, "the refit did not end", error) from error
        finally:
            if scrub:
                self._store.scrub(done)
