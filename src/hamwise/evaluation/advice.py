"""The spam cut-off that keeps lost mail under a limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

from hamwise.evaluation.replay import Outcome

_ROUND_LIMITS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)

_LOWEST_CUTOFF = 0.9
"""Good mail of a new sort scores in the middle, and no sample shows how much of it is to come."""
_MOST_DECIMALS = 15
_SIGNIFICANCE = 0.05


@dataclass(frozen=True, slots=True)
class Advice:
    limit: float
    hams_needed: int
    has_enough_mail: bool
    spam_cutoff: float | None = None
    """None with too little mail, or if too much of the ham looks like certain spam."""
    ham_lost: int | None = None
    spam_missed: int | None = None

    @property
    def setting(self) -> str:
        return f"spam_cutoff = {self.spam_cutoff}"


def advise(outcomes: Sequence[Outcome], limit: float) -> Advice:
    """The lowest cut-off that meets the limit with 95% confidence, not merely on this sample."""
    ham = sorted(one.spam_up_to for one in outcomes if one.label == "ham")
    allowed, needed = most_losses(len(ham), limit), smallest_sample(limit)
    if allowed is None:
        return Advice(limit, needed, False)
    to_spare = ham[-1 - allowed]
    cutoff = _LOWEST_CUTOFF if to_spare < _LOWEST_CUTOFF else _round_figure_above(to_spare)
    if cutoff is None:
        return Advice(limit, needed, True)
    missed = sum(one.label == "spam" and one.spam_up_to < cutoff for one in outcomes)
    return Advice(limit, needed, True, cutoff, sum(chance >= cutoff for chance in ham), missed)


def strictest_advice(outcomes: Sequence[Outcome]) -> Advice:
    """For the strictest round limit that this mail can support; failing that, for the loosest."""
    for limit in _ROUND_LIMITS:
        if (advice := advise(outcomes, limit)).spam_cutoff is not None:
            break
    return advice


def _round_figure_above(probability: float) -> float | None:
    """Two figures after the leading nines, as in 0.99973."""
    exact = Decimal(repr(probability))
    step = Decimal(10) ** ((1 - exact).adjusted() - 1)
    if probability >= 1 or step.adjusted() < -_MOST_DECIMALS:
        return None
    return float(exact.quantize(step, ROUND_FLOOR) + step)


def most_losses(total: int, limit: float) -> int | None:
    """The most losses that still show, with 95% confidence, a true rate of at most `limit`.

    None if the sample is too small for even no losses to show it.
    """
    allowed, so_few = None, 0.0
    for losses in range(total):
        so_few += math.exp(
            math.lgamma(total + 1)
            - math.lgamma(losses + 1)
            - math.lgamma(total - losses + 1)
            + losses * math.log(limit)
            + (total - losses) * math.log1p(-limit)
        )
        if so_few > _SIGNIFICANCE:
            break
        allowed = losses
    return allowed


def smallest_sample(limit: float) -> int:
    """The least `total` for which `most_losses` has an answer."""
    return math.ceil(math.log(_SIGNIFICANCE) / math.log1p(-limit))
