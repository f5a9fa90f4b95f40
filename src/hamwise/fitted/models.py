"""A store's models: the shared one, and a bounded cache of users' own."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache
from xxhash import xxh3_128_hexdigest

from hamwise.errors import StoreError
from hamwise.fitted.live_model import LiveModel
from hamwise.fitted.upkeep import LARGE_STORE, SMALL_STORE, Upkeep, UpkeepMode
from hamwise.parallel import Progress
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import mark_refit_if_grown, user_names
from hamwise.store.ledger.scopes import Scope
from hamwise.store.store import Store

if TYPE_CHECKING:
    from hamwise.fitted.categories import FittedCategories
    from hamwise.fitted.fitting import Fitted
    from hamwise.model.personal import PersonalScorer
    from hamwise.model.scoring import Scorer
    from hamwise.store.ledger.removal import Removal

CACHE_BYTES = 256_000_000
"""For users' own models. One that falls out is read again from its snapshot."""
_OVERHEAD_BYTES = 10_000
_CROWD = 20
"""With more users than this, one of them does not wait for the shared model's refit."""


class Models:
    def __init__(self, store: Store, upkeep: UpkeepMode, jobs: int) -> None:
        self._database, self._folder, self._jobs = store.ledger, store.folder, jobs
        self.upkeep = Upkeep(upkeep, store.address)
        self._shared = LiveModel(Scope(store.ledger, ""), store.folder)
        self._cache = LRUCache[str, tuple[LiveModel, int]](CACHE_BYTES, itemgetter(1))
        self._cache_lock = threading.Lock()

    def finish(self) -> None:
        self.upkeep.finish()

    @contextmanager
    def current(
        self, user: str, with_starter: bool
    ) -> Iterator["tuple[Scorer | PersonalScorer, FittedCategories]"]:
        """What scores this user's mail, with every lesson so far, for this thread alone.

        Nobody is given the owner's categories, whose names and chances tell of the owner's mail.
        """
        with self._serving(user) as (shared, own):
            if user:
                yield shared.scorer_for_user(with_starter, own), shared.categories_for_user(own)
            else:
                yield shared.scorer(with_starter), shared.categories

    @contextmanager
    def in_use(self, user: str) -> Iterator["tuple[Fitted, Fitted | None]"]:
        """For saving. It waits for a refit that is due, lest a removed lesson leave a trace."""
        for live in self._of([user]):
            with suppress(StoreError):
                live.keep_up(wait=True, jobs=self._jobs)
        with self._serving(user) as models:
            yield models

    @contextmanager
    def _serving(self, user: str) -> Iterator["tuple[Fitted, Fitted | None]"]:
        """The shared model, and the user's own if they have lessons."""
        shared = self._shared
        self.upkeep.before_classifying(shared, head := shared.scope.head())
        if not (user and (own_head := Scope(self._database, user).head()).last_seq):
            with shared.in_use:
                yield shared.current(head), None
        else:
            self.upkeep.before_classifying(own := self._cached(user), own_head)
            with own.in_use, shared.in_use:
                yield shared.current(head), own.current(own_head)
            self._weigh(own)

    def is_ready(self, user: str) -> bool:
        """Whether `current` has a model in hand or in a snapshot, and so need not fit one."""
        for live in (self._shared, self._cached(user)) if user else (self._shared,):
            if not live.can_serve(head := live.scope.head()):
                live.load_newer(head)
            if head.refit_size > SMALL_STORE and not live.can_serve(head):
                return False
        return True

    def after_learning(self, user: str) -> None:
        for live in self._of([user]):
            self.upkeep.after_learning(live)

    def after_removal(
        self, users: Sequence[str], few: "Removal | None", wait: bool, progress: Progress | None
    ) -> None:
        """With `wait`, only a large model that has had the `few` taken out is refitted later."""
        later = []
        for live in self._of(users):
            is_slow = live.scope.head().refit_size > (LARGE_STORE if wait else SMALL_STORE)
            if (is_slow and few and live.take_out(few)) or not wait:
                later.append(live.scope.user)
        self._refit(users, later, progress)

    def refit(self, users: Sequence[str], progress: Progress | None) -> None:
        """Fit the shared model and these users' own to all their lessons, and wait for it."""
        self._refit(users, [], progress)

    def _refit(self, users: Sequence[str], later: list[str], progress: Progress | None) -> None:
        """The models that are named in `later` are left to the upkeep."""
        awaited = (user for user in ("", *users) if user not in later)
        heads = {user: Scope(self._database, user).head() for user in awaited}
        if behind := [user for user, head in heads.items() if head.last_seq > head.refit_seq]:
            with self._database.write() as session:
                for user in behind:
                    mark_refit_if_grown(session, user, 0)
        in_a_crowd = len(users) == 1 and users[0] and len(user_names(self._database)) > _CROWD
        total, done = max(1, sum(head.refit_size + 1 for head in heads.values())), 0

        def report(share: float) -> None:
            if progress:
                progress((done + share * size) / total)

        for live in self._of(users):
            if live.scope.user in later or (in_a_crowd and live is self._shared):
                self.upkeep.after_learning(live)
            else:
                size = heads[live.scope.user].refit_size + 1
                live.keep_up(wait=True, progress=report, jobs=self._jobs)
                done += size
        self.drop_departed()

    def keep_up(self, user: str) -> None:
        for live in self._of([user]):
            live.keep_up(wait=False)
        self.drop_departed()

    def drop_departed(self) -> None:
        present = set(user_names(self._database))
        with self._cache_lock:
            for user in self._cache.keys() - present:
                del self._cache[user]
        if self._folder:
            delete_departed(self._database, self._folder)

    def _of(self, users: Sequence[str]) -> Iterator[LiveModel]:
        for user in filter(None, users):
            # Work that leaves a snapshot is no reason to push busy users out of the cache.
            in_passing = self._folder and user not in self._cache
            yield (own := self._own(user) if in_passing else self._cached(user))
            self._weigh(own)
        yield self._shared

    def _own(self, user: str) -> LiveModel:
        folder = self._folder and _folder_of(self._folder, user)
        return LiveModel(Scope(self._database, user), folder)

    def _cached(self, user: str) -> LiveModel:
        with self._cache_lock:
            if user not in self._cache:
                self._cache[user] = self._own(user), 0
            return self._cache[user][0]

    def _weigh(self, own: LiveModel) -> None:
        """Tell the cache its size, which changes as it learns."""
        if (user := own.scope.user) not in self._cache:
            return
        size = min(own.size_in_bytes + _OVERHEAD_BYTES, CACHE_BYTES)
        with self._cache_lock:
            if user in self._cache:
                self._cache[user] = own, size


def _folder_of(store_folder: Path, user: str) -> Path:
    # A user's name is data: only its hash is ever part of a path.
    return store_folder / "users" / xxh3_128_hexdigest(user.encode())


def delete_departed(database: Database, store_folder: Path) -> None:
    """Delete the models of users who have been taken out."""
    if present := set(store_folder.glob("users/*")):
        for folder in present - {_folder_of(store_folder, user) for user in user_names(database)}:
            shutil.rmtree(folder, ignore_errors=True)
