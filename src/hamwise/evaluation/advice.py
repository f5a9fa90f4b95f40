"""The spam cut-off that keeps lost mail under a limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

from hamwise.evaluation.replay import Outcome
from hamwise.evaluation.uncertainty import most_losses, smallest_sample

DEFAULT_LIMIT = 0.001

_LOWEST_CUTOFF = 0.9
"""Good mail of a new sort scores in the middle, and no sample shows how much of it is to come."""
_MOST_DECIMALS = 15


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


def _round_figure_above(probability: float) -> float | None:
    """Two figures after the leading nines, as in 0.99973."""
    exact = Decimal(repr(probability))
    step = Decimal(10) ** ((1 - exact).adjusted() - 1)
    if probability >= 1 or step.adjusted() < -_MOST_DECIMALS:
        return None
    return float(exact.quantize(step, ROUND_FLOOR) + step)
