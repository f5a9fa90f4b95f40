"""The cap on one user's pull: which of their lessons the shared model takes.

A lesson that the model expects moves it little. Any other moves it a long way, so a trial model
takes only a small allowance of those from each user, earned back by the expected ones. No one
user can drag that model far, which makes it a fair test of whose lessons are in dispute.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from hamwise.evidence import find_clues
from hamwise.mail.reading import Reading
from hamwise.model.model import BATCH, Model, mixed_order

Load = Callable[[Sequence[int]], list[Reading]]

_ALLOWANCE = 10.0
_EARNED = 0.1
_DISPUTED_SHARE = 0.15
_EXPECTED_SPAM = 2.0


def is_expected(log_odds: float, is_spam: bool) -> bool:
    """Spam needs a margin: good mail taught as spam is what could cost others theirs."""
    return log_odds >= _EXPECTED_SPAM if is_spam else log_odds < 0


def screened(
    is_spam: Sequence[bool], teachers: Sequence[str], load: Load, progress: Callable[[float], None]
) -> list[int]:
    """The numbers of the lessons to fit. The teacher "" is always believed."""
    labels, trial = np.array(is_spam, bool), Model()
    order = mixed_order(labels).tolist()
    left = dict.fromkeys(teachers, _ALLOWANCE)
    taken: set[int] = set()

    def believe(number: int, log_odds: float) -> bool:
        teacher = teachers[number]
        if not teacher or is_expected(log_odds, is_spam[number]):
            left[teacher] = min(_ALLOWANCE, left[teacher] + _EARNED)
        elif left[teacher] >= 1:
            left[teacher] -= 1
        else:
            return False
        return True

    for start in range(0, len(order), BATCH):
        numbers = order[start : start + BATCH]
        clues = find_clues(readings := load(numbers))
        believed = np.array(list(map(believe, numbers, trial.weigh(clues)[0].tolist())))
        if believed.any():
            if not believed.all():
                clues = find_clues([readings[place] for place in believed.nonzero()[0]])
            chosen = np.array(numbers)[believed]
            trial.train_witnesses(clues, labels[chosen])
            taken.update(chosen.tolist())
        progress(start / len(order))

    # Early on the trial model expected nothing, so what it turned away is weighed again.
    refused = [number for number in order if number not in taken]
    disputed: dict[str, list[tuple[float, int]]] = {}
    for start in range(0, len(refused), BATCH):
        numbers = refused[start : start + BATCH]
        opinions, _ = trial.weigh(find_clues(load(numbers)))
        for number, odds in zip(numbers, opinions.tolist(), strict=True):
            if (odds > 0) != is_spam[number]:
                disputed.setdefault(teachers[number], []).append((abs(odds), number))
    return _within_reason(teachers, disputed)


def _within_reason(
    teachers: Sequence[str], disputed: dict[str, list[tuple[float, int]]]
) -> list[int]:
    """Hard cases teach the most, so the mildest of each user's disputed lessons are taken too."""
    offered = Counter(teachers)
    disbelieved = {name for name, theirs in disputed.items() if 2 * len(theirs) > offered[name]}
    excess = {
        number
        for name, theirs in disputed.items()
        for _, number in sorted(theirs)[int(_ALLOWANCE + _DISPUTED_SHARE * offered[name]) :]
    }
    return [n for n, name in enumerate(teachers) if name not in disbelieved and n not in excess]
