"""hamwise as a scikit-learn classifier. It needs the `sklearn` extra."""

from collections.abc import Iterator, Sequence
from email.message import Message
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d

from hamwise.evidence import find_clues
from hamwise.lesson import is_one_message
from hamwise.mail import Reading, read
from hamwise.model.categories import CategoryModel
from hamwise.model.category_weights import MOST_CATEGORIES, ClueSet, clue_sets
from hamwise.model.model import Batch, Model
from hamwise.model.personal import PersonalModel
from hamwise.model.tables import Doubles
from hamwise.parallel import batches
from hamwise.store.ledger.head import lessons_until_refit

_READ_AT_ONCE = 250
_REFITTED_UP_TO = 5000
_SPAMS_FOR_FULL_SAY, _FULL_SAY = 200, 0.5


class HamwiseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Sorts texts, raw mail or forms into two or more classes. It has no parameters to tune.

    With two classes the second of `classes_` plays spam, and the spam filter's witnesses have a
    say beside the model of categories. No cut-off or doubt applies. It keeps no text.
    """

    classes_: NDArray[Any]
    _categories: CategoryModel | None
    _spam: Model | None
    _kept: list[tuple[ClueSet, str]] | None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        readings, labels = _lessons(X, y)
        self._begin(_classes(labels))
        answers = _answers(labels, self.classes_)
        self._categories = CategoryModel.fit([*_clues(readings)], [*map(str, answers)])
        if len(self.classes_) == 2:
            self._spam = _spam_model(readings, answers)
        return self

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn these on top of what is known. The first call must name all the `classes`,
        unless its `y` has them all."""
        readings, labels = _lessons(X, y)
        if not hasattr(self, "classes_"):
            known = _classes(labels if classes is None else np.asarray(classes))
            answers = _answers(labels, known)
            self._begin(known)
            self._kept = []
        elif classes is None or np.array_equal(unique_labels(classes), self.classes_):
            answers = _answers(labels, self.classes_)
        else:
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as in the first call")
        lessons = [*zip(_clues(readings), map(str, answers), strict=True)]
        if not self._refitted_with(lessons):
            assert self._categories
            for lesson in lessons:
                self._categories.learn(*lesson)
        if self._spam:
            for reading, answer in zip(readings, answers, strict=True):
                self._spam.learn(reading, answer == 1)
        elif len(self.classes_) == 2:
            self._spam = _spam_model(readings, answers)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_log_proba(X).argmax(1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def predict_proba(self, X: Any) -> Doubles:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Doubles:
        check_is_fitted(self)
        found = map(self._log_chances, batches(_readings(X), _READ_AT_ONCE))
        return np.concatenate([np.empty((0, len(self.classes_))), *found])

    def _log_chances(self, readings: Sequence[Reading]) -> Doubles:
        assert self._categories
        clues, columns = find_clues(readings), [*map(int, self._categories.names)]
        logs = np.full((len(readings), len(self.classes_)), -np.inf)
        logs[:, columns] = self._categories.log_chances(clue_sets(clues))[0]
        if self._spam and len(columns) == 2:
            # With few lessons the judge goes by what is usual in mail, which these need not be.
            say = _FULL_SAY * min(1, min(self._spam.spams, self._spam.hams) / _SPAMS_FOR_FULL_SAY)
            log_odds = (1 - say) * (logs[:, 1] - logs[:, 0]) + say * self._spam.weigh(clues)[0]
            logs[:] = -np.logaddexp(0, np.array([log_odds, -log_odds]).T)
        return logs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        tags.input_tags.allow_nan = True
        return tags

    def _begin(self, classes: NDArray[Any]) -> None:
        self.classes_, self._due_at = classes, 0
        self._categories = self._spam = self._kept = None

    def _refitted_with(self, lessons: list[tuple[ClueSet, str]]) -> bool:
        """A stream's first lessons are kept as hashed clues, and refitted as they grow."""
        if self._kept is None:
            return False
        self._kept += lessons
        if (size := len(self._kept)) < self._due_at:
            return False
        self._categories = CategoryModel.fit(*zip(*self._kept, strict=True))
        self._due_at = size + lessons_until_refit(size)
        if size >= _REFITTED_UP_TO:
            self._kept = None
        return True


def _classes(labels: NDArray[Any]) -> NDArray[Any]:
    classes: NDArray[Any] = unique_labels(labels)
    if not 2 <= len(classes) <= MOST_CATEGORIES:
        raise ValueError(
            f"it needs from 2 to {MOST_CATEGORIES:,} classes, and was given {len(classes):,}; "
            "partial_fit can be told them in advance, as `classes`"
        )
    return classes


def _answers(labels: NDArray[Any], classes: NDArray[Any]) -> list[int]:
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    if unknown := set(labels.tolist()) - numbers.keys():
        raise ValueError(
            f"{unknown.pop()!r} is not among the classes; give them all as `classes` in the "
            "first call of partial_fit"
        )
    return [numbers[label] for label in labels.tolist()]


def _spam_model(readings: Sequence[Reading], answers: Sequence[int]) -> Model:
    def batches_of(groups: list[list[int]]) -> Iterator[Batch]:
        return (Batch.of([readings[number] for number in group]) for group in groups)

    return PersonalModel.fit([answer == 1 for answer in answers], batches_of, lambda _: None)


def _clues(readings: Sequence[Reading]) -> Iterator[ClueSet]:
    for some in batches(readings, _READ_AT_ONCE):
        yield from clue_sets(find_clues(some))


def _lessons(X: Any, y: ArrayLike) -> tuple[list[Reading], NDArray[Any]]:
    readings, labels = [*_readings(X)], column_or_1d(y, warn=True)
    if len(readings) != len(labels) or not readings:
        raise ValueError(f"X has {len(readings):,} samples and y has {len(labels):,}")
    # In a list of strings, NumPy would make a class called "nan" of it.
    if missing := [at for at, one in enumerate(np.asarray(y, object).flat) if _is_missing(one)]:
        raise ValueError(f"y has no label at position {missing[0]:,}; leave such samples out")
    check_classification_targets(labels)
    return readings, labels


def _readings(X: Any) -> Iterator[Reading]:
    if is_one_message(X):
        raise ValueError(f"X must hold many samples, not be one {type(X).__name__}")
    names = None
    if len(getattr(X, "shape", ())) == 2:
        if hasattr(X, "toarray") or _is_matrix_of_numbers(X):
            raise TypeError("X must hold the texts themselves; take the vectorizer out")
        names, X = [*map(str, getattr(X, "columns", ()))], np.asarray(X, object)
    return (read(_message(sample, names)) for sample in X)


def _is_matrix_of_numbers(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and X.shape[1] > 1


def _message(sample: Any, names: list[str] | None) -> Any:
    """A row of several cells is a form, and a row of one is that cell."""
    if isinstance(sample, np.ndarray | list | tuple):
        if len(sample) == 1:
            return _message(sample[0], None)
        sample = dict(zip(names or map(str, range(len(sample))), sample, strict=True))
    # A frame's row is a Series, which has items but is no Mapping.
    if hasattr(sample, "items") and not isinstance(sample, Message):
        return {name: None if _is_missing(cell) else cell for name, cell in sample.items()}
    if is_one_message(sample):
        return sample
    return "" if _is_missing(sample) else str(sample)


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    # pandas need not be installed.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")
