"""A store's models: the shared one, and a bounded cache of users' own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hamwise.derived.cache import Cache
from hamwise.derived.fitting import Progress
from hamwise.derived.live_model import LiveModel
from hamwise.derived.upkeep import Upkeep
from hamwise.derived.user_folders import delete_departed, folder_of
from hamwise.ledger.database import Database
from hamwise.ledger.head import mark_refit_if_grown, user_names
from hamwise.ledger.scopes import Scope

if TYPE_CHECKING:
    from hamwise.model import Model
    from hamwise.model.personal import PersonalModel, PersonalScorer
    from hamwise.model.scoring import Scorer

_CROWD = 20
"""With more users than this, one of them does not wait for the shared model's refit."""


def _shared_kind() -> "tuple[type[Model], int]":
    from hamwise.model import VERSION, Model

    return Model, VERSION


def _personal_kind() -> "tuple[type[PersonalModel], int]":
    from hamwise.model import VERSION
    from hamwise.model.personal import PersonalModel

    return PersonalModel, VERSION


@cache
def _scorer() -> "type[Scorer]":
    from hamwise.model.scoring import Scorer

    return Scorer


@cache
def _personal_scorer() -> "type[PersonalScorer]":
    from hamwise.model.personal import PersonalScorer

    return PersonalScorer


class Models:
    def __init__(self, database: Database, folder: Path | None, upkeep: Upkeep, jobs: int) -> None:
        self._database, self._folder, self._upkeep = database, folder, upkeep
        self._jobs = jobs
        self._shared = LiveModel(
            Scope(database, ""), folder, _shared_kind, upkeep.while_classifying
        )
        self._cache: Cache[LiveModel[PersonalModel]] = Cache()

    @contextmanager
    def current(self, user: str, with_starter: bool) -> Iterator["Scorer | PersonalScorer"]:
        """What judges this user's mail, with every lesson so far, for this thread alone."""
        self._shared.prepare(head := self._shared.scope.head())

        def shared() -> "Scorer":
            return _scorer()(self._shared.current(head), with_starter=with_starter)

        if not user:
            with self._shared.in_use:
                yield shared()
            return
        view = _personal_scorer()
        if not (own_head := Scope(self._database, user).head()).last_seq:
            with self._shared.in_use:
                yield view(shared(), None)
            return
        live = self._cache.get(user, self._own)
        live.prepare(own_head)
        with live.in_use, self._shared.in_use:
            yield view(shared(), live.current(own_head))

    def after_learning(self, user: str) -> None:
        for live in self._of([user]):
            self._upkeep.after_learning(live)

    def refit(self, users: Sequence[str], progress: Progress | None) -> None:
        """Fit the shared model and these users' own to all their lessons, and wait for it."""
        heads = {user: Scope(self._database, user).head() for user in ("", *users)}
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
            size = heads[live.scope.user].refit_size + 1
            if in_a_crowd and live is self._shared:
                self._upkeep.after_learning(live)
            else:
                live.keep_up(wait=True, progress=report, jobs=self._jobs)
            done += size
        self.drop_departed()

    def keep_up(self, user: str) -> None:
        for live in self._of([user]):
            live.keep_up(wait=False)
        self.drop_departed()

    def drop_departed(self) -> None:
        self._cache.keep_only(set(user_names(self._database)))
        if self._folder:
            delete_departed(self._database, self._folder)

    def _of(self, users: Sequence[str]) -> Iterator[LiveModel[Any]]:
        for user in filter(None, users):
            # Work that leaves a snapshot is no reason to push busy users out of the cache.
            in_passing = self._folder and user not in self._cache
            yield self._own(user) if in_passing else self._cache.get(user, self._own)
        yield self._shared

    def _own(self, user: str) -> "LiveModel[PersonalModel]":
        return LiveModel(
            Scope(self._database, user),
            self._folder and folder_of(self._folder, user),
            _personal_kind,
            self._upkeep.while_classifying,
            lambda model: self._cache.weigh(user, model.size_in_bytes),
        )
