"""The figures that sum up a replay, and how far each can be trusted."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamwise.evaluation.replay import Outcome
from hamwise.labels import OPPOSITE, Label

_MOST_IMBALANCE = 4
_Z = 1.959964


class Rate(NamedTuple):
    part: int
    total: int

    @property
    def share(self) -> float:
        return self.part / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        part, total = self
        middle = part + _Z**2 / 2
        reach = _Z * math.sqrt(part * (total - part) / total + _Z**2 / 4)
        low, high = (middle - reach) / (total + _Z**2), (middle + reach) / (total + _Z**2)
        return low if part else 0.0, high if part < total else 1.0


@dataclass(frozen=True, slots=True)
class Figures:
    hams: int
    spams: int
    ham_lost: int
    """Good mail called spam."""
    spam_missed: int
    """Spam not called spam: called ham, or left unsure."""
    ham_unsure: int
    spam_unsure: int
    one_minus_auc: float | None
    """The share of ham/spam pairs ranked the wrong way round; a tie counts as half."""
    too_early: int
    """Messages that were only learned, and are in no other figure."""

    @property
    def lost(self) -> Rate:
        return Rate(self.ham_lost, self.hams)

    @property
    def missed(self) -> Rate:
        return Rate(self.spam_missed, self.spams)

    @property
    def unsure(self) -> Rate:
        return Rate(self.ham_unsure + self.spam_unsure, self.hams + self.spams)

    @property
    def is_lopsided(self) -> bool:
        """One kind began so much earlier that a good part of the mail could not be measured."""
        return self.too_early > max(10, self.unsure.total / 20)


def measurable(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes of an online replay that show what the fully trained filter would say.

    A filter that has learned years of ham and little or no spam leans on the starter, unlike the
    filter that the same mail makes in the end. So a message counts only once both labels are known,
    and while its own label has not run far ahead of the other. Scores play no part in the choice.
    """
    totals = Counter(one.label for one in outcomes)
    learned: Counter[Label] = Counter()
    kept = []
    for one in outcomes:
        own, other = (learned[label] / totals[label] for label in (one.label, OPPOSITE[one.label]))
        if 0 < own <= _MOST_IMBALANCE * other:
            kept.append(one)
        learned[one.label] += 1
    # Once no more ham comes, whatever is new about the mail would pass for a sign of spam.
    while kept and kept[-1].label == "spam":
        kept.pop()
    return kept if any(one.label == "spam" for one in kept) else []


def summarise(outcomes: Sequence[Outcome], too_early: int = 0) -> Figures:
    ham = [one.verdict.log_odds for one in outcomes if one.label == "ham"]
    spam = sorted(one.verdict.log_odds for one in outcomes if one.label == "spam")
    called = Counter((one.label, one.verdict.label) for one in outcomes)
    misranked = sum(bisect_left(spam, score) + bisect_right(spam, score) for score in ham) / 2
    return Figures(
        hams=len(ham),
        spams=len(spam),
        ham_lost=called["ham", "spam"],
        spam_missed=len(spam) - called["spam", "spam"],
        ham_unsure=called["ham", "unsure"],
        spam_unsure=called["spam", "unsure"],
        one_minus_auc=misranked / (len(ham) * len(spam)) if ham and spam else None,
        too_early=too_early,
    )
