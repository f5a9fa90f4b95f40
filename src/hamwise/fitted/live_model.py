"""A model, kept in step with a ledger that other threads and processes also write to."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hamwise.errors import StoreError
from hamwise.fitted import snapshots
from hamwise.parallel import Progress
from hamwise.store.files import create_subfolder, explained, locked
from hamwise.store.ledger import lessons
from hamwise.store.ledger.notices import Notice, count_removal
from hamwise.store.ledger.records import Head
from hamwise.store.ledger.scopes import Scope

if TYPE_CHECKING:
    from hamwise.fitted.fitting import Fitted
    from hamwise.store.ledger.removal import Removal

# The most lessons to learn on top of a snapshot. Users' are smaller, and opened more often.
_SHARED_SNAPSHOT_EVERY, _OWN_SNAPSHOT_EVERY = 100, 20
# Where each message has its own process, every one of them learns those lessons again.
_EAGER_SNAPSHOT_EVERY = 10


class LiveModel:
    """The fit up to the ledger's refit point, with later lessons learned on top in order.

    While a refit is being worked out the previous model goes on serving, new lessons included,
    and without the few whose removal called for the refit.
    """

    def __init__(self, scope: Scope, folder: Path | None) -> None:
        self.scope, self._folder = scope, folder
        self._fitted: Fitted | None = None
        self._unusable: set[Path] = set()
        self.in_use = threading.RLock()
        """Held from a call of `current` for as long as its model is used."""
        self._refitting = threading.Lock()

    @property
    def size_in_bytes(self) -> int:
        with self.in_use:
            return self._fitted.size_in_bytes if self._fitted else 0

    def is_refitted(self, head: Head) -> bool:
        return self._fitted is not None and self._fitted.refit_id == head.refit_id

    def can_serve(self, head: Head) -> bool:
        if self._fitted is None:
            return False
        return self.is_refitted(head) or not self.scope.began_after(self._fitted.seq)

    def load_newer(self, head: Head) -> None:
        """Move on to a snapshot of the latest refit, or else of a later removal, or else to any."""
        self._adopt(self._load(head, self._fitted.removals if self._fitted else -1))

    def wait_until_ready(self, head: Head) -> None:
        """For when it cannot serve. A store that cannot be written is fitted in memory."""
        if head.refit_seq:
            with suppress(StoreError):
                self.keep_up(wait=True)
        if not self.can_serve(head := self.scope.head()):
            self._adopt(self._load(head))
        if not self.can_serve(head):
            self._adopt(self._fit(head, None, 1)[0])

    def current(self, head: Head) -> "Fitted":
        """The model in hand, with every lesson so far."""
        assert self._fitted
        if self._fitted.seq < head.last_seq:
            self._fitted.learn_recent(self.scope, head.last_seq)
        return self._fitted

    def needs_upkeep(self, head: Head, *, eagerly: bool = True) -> bool:
        if self._folder is None:
            return not self.is_refitted(head)
        best = next(iter(self._available(head)), None)
        if best is None:
            return head.last_seq > 0
        usually = _OWN_SNAPSHOT_EVERY if self.scope.user else _SHARED_SNAPSHOT_EVERY
        every = _EAGER_SNAPSHOT_EVERY if eagerly else usually
        return best.refit_id != head.refit_id or self.scope.rows_since(best.seq, every) == every

    def is_being_kept_up(self) -> bool:
        with self._refit_lock(wait=False) as held:
            return not held

    def keep_up(self, *, wait: bool, progress: Progress | None = None, jobs: int = 1) -> None:
        """Work out the latest refit, if nobody has, and leave a recent snapshot of it."""
        try:
            while self.needs_upkeep(head := self.scope.head()):
                with self._refit_lock(wait=wait) as held:
                    if held and self.needs_upkeep(head := self.scope.head()):
                        self._bring_up(head, progress, jobs)
                # A removal made meanwhile has left its refit to whoever held the lock.
                if not held or self.scope.head().removals == head.removals:
                    break
        except StoreError:
            # A user who is taken out meanwhile takes their folder with them.
            if self.scope.head().last_seq:
                raise

    def take_out(self, removal: "Removal") -> bool:
        """Leave a snapshot without those lessons, to serve until the refit. False if it cannot."""
        if not (self._folder and self._available(self.scope.head())):
            return False
        # A refit may be under way, so this does not wait for that lock.
        with suppress(StoreError, lessons.LessonsRemovedError), locked(self._folder, "snapshot"):
            fitted = self._load(head := self.scope.head())
            if fitted is None or fitted.refit_id == head.refit_id:
                return fitted is not None
            if removal.gone and not self.scope.began_after(fitted.seq):
                if fitted.removals == head.removals:
                    # Other processes know a new snapshot by this count, and a removal that was
                    # made at the same time has used it.
                    with self.scope.database.write() as session:
                        count_removal(self.scope.database, session, Notice())
                    head = self.scope.head()
                is_whole = fitted.take_out(self.scope, removal, head)
                self._save(self._folder, fitted)
                return is_whole
        return False

    def _bring_up(self, head: Head, progress: Progress | None, jobs: int) -> None:
        fitted = self._load(head, beyond=head.removals)
        if fitted is None:
            fitted, head = self._fit(head, progress, jobs)
        fitted.learn_recent(self.scope, head.last_seq)
        try:
            if self._folder:
                with locked(self._folder, "snapshot"):
                    self._save(self._folder, fitted)
        finally:
            self._adopt(fitted)

    def _save(self, folder: Path, fitted: "Fitted") -> None:
        """As the only snapshot, unless one that is there has taken in a later removal."""
        head = self.scope.head()
        best = next(iter(self._available(head)), None)
        if best and best.removals > fitted.removals and fitted.refit_id != head.refit_id:
            return
        path = snapshots.path_of(
            folder, head.store_id, fitted.refit_id, fitted.removals, fitted.seq
        )
        fitted.save(path)
        snapshots.remove_all_but(folder, path)
        self._unusable.clear()

    def _fit(self, head: Head, progress: Progress | None, jobs: int) -> "tuple[Fitted, Head]":
        from hamwise.fitted.fitting import fit

        while True:
            try:
                return fit(self.scope, head, progress or (lambda _: None), jobs), head
            except lessons.LessonsRemovedError:
                lessons.check_removed_since(self.scope.database, head)
                head = self.scope.head()

    def _load(self, head: Head, beyond: int = -1) -> "Fitted | None":
        """One of an earlier refit will do only if it is `beyond` that many removals."""
        from hamwise.fitted.fitting import load

        for snapshot in self._available(head):
            if snapshot.refit_id != head.refit_id and snapshot.removals <= beyond:
                break
            if fitted := load(self.scope, snapshot):
                return fitted
            self._unusable.add(snapshot.path)
            with suppress(OSError):
                snapshot.path.unlink()
        return None

    def _available(self, head: Head) -> list[snapshots.Snapshot]:
        found = snapshots.available(self._folder, head) if self._folder else []
        return [snapshot for snapshot in found if snapshot.path not in self._unusable]

    def _adopt(self, fitted: "Fitted | None") -> None:
        if fitted:
            with self.in_use:
                self._fitted = fitted

    @contextmanager
    def _refit_lock(self, *, wait: bool) -> Iterator[bool]:
        if not self._refitting.acquire(blocking=wait):
            yield False
            return
        try:
            if self._folder is None:
                yield True
                return
            if self.scope.user:
                with explained(self._folder):
                    create_subfolder(self._folder.parent)
                    create_subfolder(self._folder)
            with locked(self._folder, "refit", wait=wait) as held:
                yield held
        finally:
            self._refitting.release()
