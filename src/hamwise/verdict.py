"""What the filter says about a message."""

import math
from dataclasses import dataclass

from hamwise.errors import InputError
from hamwise.labels import VerdictLabel


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    probability: float
    """The chance that the message is spam."""
    log_odds: float
    """ln(p / (1 - p)), worked out without rounding p to 0 or 1, so it always ranks."""
    reason: str


@dataclass(frozen=True, slots=True)
class Cutoffs:
    ham_below: float
    spam_from: float

    def __post_init__(self) -> None:
        if not 0 <= self.ham_below <= self.spam_from <= 1:
            raise InputError(f"{self} must satisfy 0 <= ham_below <= spam_from <= 1")

    def label(self, probability: float) -> VerdictLabel:
        if probability >= self.spam_from:
            return "spam"
        return "ham" if probability < self.ham_below else "unsure"


def logistic(log_odds: float) -> float:
    smaller = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else smaller) / (1 + smaller)
