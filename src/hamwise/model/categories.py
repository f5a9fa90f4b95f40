"""The chance of each category, made honest by scoring lessons that were held out of a fit."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.model.category_weights import CategoryWeights, ClueSet
from hamwise.model.tables import Doubles, Slots

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_SHARPNESSES = np.geomspace(0.5, 40, 50)
_DAMPINGS = 0, 0.2, 0.4, 0.6
_USUAL_SHARPNESS, _USUAL_DAMPING = 5.0, 0.4
"""What a few held-out lessons cannot settle stays near these."""
_OFFSET_SHARPNESS, _OFFSET_STIFFNESS = 8.0, 25.0
_LEAST_LEAD = 0.05
_FAINT_SHARE, _CLEAR_LEAD = 0.05, 0.45
"""To keep unrelated mail out, this share of the categories' own is left out too, unless clear."""


class CategoryModel:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names: list[str] = json.loads(arrays["names"].tobytes())
        self._calibration = arrays["calibration"]
        self._weights = CategoryWeights(arrays)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return _arrays(self.names, self._calibration, self._weights)

    @classmethod
    def fit(cls, lessons: Sequence[ClueSet], categories: Sequence[str]) -> Self:
        """The same lessons in the same order give the same model."""
        numbers = {name: number for number, name in enumerate(sorted(set(categories)))}
        answers = np.array([numbers[name] for name in categories])
        calibration, offsets = _calibration(*_held_out(lessons, answers, len(numbers)))
        weights = CategoryWeights.fit(lessons, answers, len(numbers))
        weights.shift(offsets)
        return cls(_arrays(list(numbers), calibration, weights))

    def learn(self, clues: ClueSet, category: str) -> None:
        """One more lesson, or a correction. The calibration stays as it was fitted."""
        if category not in self.names:
            self.names.append(category)
            self._weights.add_category(self._calibration[-1])
        self._weights.learn(clues, self.names.index(category))

    def log_chances(self, readings: Sequence[ClueSet]) -> tuple[Doubles, NDArray[np.bool_]]:
        """In the order of `names`, and whether each reading is as like one as its own mail is."""
        sharpness, damping, faint, _ = self._calibration
        scores = self._weights.scores(readings)
        return _log_chances(scores, sharpness, damping), _lead(scores) > faint


def _arrays(
    names: list[str], calibration: Doubles, weights: CategoryWeights
) -> dict[str, NDArray[Any]]:
    written = np.frombuffer(json.dumps(names).encode(), np.uint8)
    return {"names": written, "calibration": calibration, **weights.arrays()}


def _held_out(lessons: Sequence[ClueSet], answers: Slots, count: int) -> tuple[Doubles, Slots]:
    """Some lessons' scores by models that had learned their category but not them."""
    # Copies share a fold, or each would vouch for the other.
    sums = np.array([int(lesson.slots.sum()) for lesson in lessons])
    folds = np.unique(np.array([answers, sums]), axis=1, return_inverse=True)[1].ravel() % _FOLDS
    scores: list[Doubles] = []
    scored: list[int] = []
    for fold in range(_FOLDS):
        kept = np.flatnonzero(folds != fold).tolist()
        held = np.flatnonzero((folds == fold) & np.isin(answers, answers[kept])).tolist()
        if held and len(scored) < _ENOUGH_HELD_OUT:
            weights = CategoryWeights.fit([lessons[at] for at in kept], answers[kept], count)
            scores.extend(weights.scores([lessons[at] for at in held]))
            scored += held
    return np.array(scores).reshape(-1, count), answers[scored]


def _calibration(scores: Doubles, answers: Slots) -> tuple[Doubles, Doubles]:
    """Sharpness, damping, the faintest lead to trust and a wrong category's score; and offsets."""
    if not len(scores) or scores.shape[1] < 2:
        return np.array([_USUAL_SHARPNESS, 0, 0, 0]), np.zeros(scores.shape[1])
    is_right = np.eye(scores.shape[1], dtype=bool)[answers]
    offsets = _offsets(scores, is_right)
    scores = scores + offsets
    hits = scores.argmax(1) == answers

    def loss(terms: tuple[float, float]) -> float:
        sharpness, damping = terms
        # People act on the likeliest category, so it is that chance which must be honest.
        top = np.exp(_log_chances(scores, sharpness, damping).max(1))
        misfit = -np.log(np.where(hits, top, 1 - top) + 1e-3).sum()
        oddity = np.log(sharpness / _USUAL_SHARPNESS) ** 2 + (4 * (damping - _USUAL_DAMPING)) ** 2
        return float(misfit + oddity)

    leads = _lead(scores)[hits]
    faint = min(np.quantile(leads, _FAINT_SHARE), _CLEAR_LEAD) if len(leads) else 0
    best = min(product(_SHARPNESSES, _DAMPINGS), key=loss)
    return np.array([*best, faint, np.median(scores[~is_right])]), offsets


def _offsets(scores: Doubles, is_right: NDArray[np.bool_]) -> Doubles:
    """What each category's score lacks on new mail. One whose lessons vary lacks the most."""
    offsets, sharpness = np.zeros(scores.shape[1]), _OFFSET_SHARPNESS
    # The more categories there are, the fewer mistakes each has to go by.
    stiffness = _OFFSET_STIFFNESS * len(offsets)
    for _ in range(20):
        chances = np.exp(_log_chances(scores + offsets, sharpness, 0))
        slope = sharpness * (is_right - chances).sum(0) - stiffness * offsets
        bend = sharpness**2 * (chances * (1 - chances)).sum(0) + stiffness
        # Half of Newton's step, since all the categories move at once.
        offsets += slope / bend / 2
    return offsets


def _lead(scores: Doubles) -> Doubles:
    lead: Doubles = scores.max(-1) - scores.mean(-1)
    return lead


def _log_chances(scores: Doubles, sharpness: float, damping: float) -> Doubles:
    """A softmax. A lead twice as great is seldom twice the evidence, which damping allows for."""
    scores = scores * sharpness / (_lead(scores)[..., None] + _LEAST_LEAD) ** damping
    scores -= scores.max(-1, keepdims=True)
    logs: Doubles = scores - np.log(np.exp(scores).sum(-1, keepdims=True))
    return logs
