"""The model of one user's categories, which shares a snapshot with their model of spam."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import Clues, find_clues
from hamwise.model.categories import CategoryModel
from hamwise.model.category_weights import ClueSet, clue_sets
from hamwise.parallel import batches
from hamwise.store.ledger import categories, lessons
from hamwise.store.ledger.categories import NO_CATEGORY, CategoryKey
from hamwise.store.ledger.head import lessons_until_refit
from hamwise.store.ledger.scopes import Scope
from hamwise.verdict import CategoryChances

_PREFIX = "categories "
_FEW = 200
"""Up to this many lessons, the categories are refitted as they grow, without waiting for a refit of
the rest. Beside years of ham that would be far off, and bringing it on would change spam scores."""
_READ_AT_ONCE = 250


class FittedCategories:
    def __init__(self, model: CategoryModel | None, size: int, due_at: int) -> None:
        """`size` counts lessons with a category, and `due_at` is the size for the next refit."""
        self._model, self._size, self._due_at = model, size, due_at

    @classmethod
    def fit(cls, scope: Scope, through: int) -> Self:
        keys = categories.in_fitting_order(scope.database, scope.user, through)
        size = sum(key.category != NO_CATEGORY for key in keys)
        return cls(_model_of(scope, keys), size, size + lessons_until_refit(size))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        own = {n.removeprefix(_PREFIX): arrays[n] for n in arrays if n.startswith(_PREFIX)}
        return cls(CategoryModel(own), *own["growth"].tolist()) if own else cls(None, 0, 1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        if not self._model:
            return {}
        own = self._model.arrays() | {"growth": np.array([self._size, self._due_at])}
        return {_PREFIX + name: array for name, array in own.items()}

    def learn_recent(self, scope: Scope, after: int, through: int) -> None:
        """The outcome is the same however the way from one point to another is divided."""
        keys = categories.recent(scope.database, scope.user, after, through)
        size, due_at, refit_seq = self._size, self._due_at, 0
        for key in keys:
            size += bool(size or key.category)
            if due_at <= size <= _FEW:
                due_at, refit_seq = size + lessons_until_refit(size), key.seq
        # Whatever takes a lesson out calls for a refit, which will replace this model.
        with suppress(lessons.LessonsRemovedError):
            if refit_seq:
                fitted = categories.in_fitting_order(scope.database, scope.user, refit_seq)
                self._model = _model_of(scope, fitted)
            if self._model:
                keys = [key for key in keys if key.seq > refit_seq]
                for key, clues in zip(keys, _stored_clues(scope, keys), strict=True):
                    self._model.learn(clues, key.category)
            self._size, self._due_at = (size, due_at) if self._model else (0, 1)

    def chances(self, clues: Clues) -> list[CategoryChances]:
        """For each reading; or none at all, with nothing to tell apart."""
        if not self._model or len(names := self._model.names) < 2:
            return []
        found = []
        logs, are_alike = self._model.log_chances(clue_sets(clues))
        for chances, is_alike in zip(np.exp(logs).tolist(), are_alike.tolist(), strict=True):
            by_name = dict(zip(names, chances, strict=True))
            by_name.pop(NO_CATEGORY, None)
            found.append(CategoryChances(by_name, is_alike))
        return found


def _model_of(scope: Scope, keys: Sequence[CategoryKey]) -> CategoryModel | None:
    if not keys:
        return None
    return CategoryModel.fit([*_stored_clues(scope, keys)], [key.category for key in keys])


def _stored_clues(scope: Scope, keys: Sequence[CategoryKey]) -> Iterator[ClueSet]:
    for seqs in batches((key.seq for key in keys), _READ_AT_ONCE):
        yield from clue_sets(find_clues(lessons.readings(scope.database, seqs)))
