"""The judge learns how far to trust each witness, and combines their testimony into log odds."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES
from hamwise.model.tables import Doubles, Labels
from hamwise.model.witnesses import EXCLUSIVE, SPEAKS, STATEMENT

_OPINIONS = slice(EXCLUSIVE + 1)


class _Prior(NamedTuple):
    weighed: float
    exclusive: float = 0.145
    variance: float = 0.001
    """Narrow, because lessons are often just the hard cases. Taken at their word, they would talk
    the judge out of its confidence in ordinary mail."""


_PRIORS_BY_NAME = {
    "headers": _Prior(0.285, 0.16),
    # Held low: a milter sees a shorter route than the mailbox does, and must agree with it.
    "route headers": _Prior(0.14, 0.07, variance=0.0002),
    "body": _Prior(0.57),
    "links": _Prior(0.14),
    "sender and subject": _Prior(0.24),
    "opening": _Prior(0.2),
    "layout": _Prior(0.16),
    "sender consistency": _Prior(0.18),
}
_PRIORS = [_PRIORS_BY_NAME[name] for name in WITNESSES]
_BASELINE, _BASELINE_VARIANCE = 0.4, 0.003
_PRIOR_MEAN = np.append([(one.weighed, one.exclusive) for one in _PRIORS], _BASELINE)
_PRIOR_VARIANCE = np.append(
    [(one.variance, one.variance / 2) for one in _PRIORS], _BASELINE_VARIANCE
)

ALL, APART, SENT = range(3)
_OF_SENDING = "headers", "route headers", "sender consistency"
_HEARD = np.array(
    [np.isin(WITNESSES, some) for some in (WITNESSES, (*_OF_SENDING, "links"), _OF_SENDING)]
)
_WHILE_SCARCE = 0.7
"""A few spams show little of the wording of spam, and rather more of how it is sent."""
_ENOUGH_SPAMS = 200

_LEANING, _LEANING_VARIANCE = 0.85, 0.02
"""Witnesses lean to the class that they have had more of, by this much per unit of log ratio."""
_FEWEST_SPAMS_PER_HAM, _MOST_SPAMS_PER_HAM = 1 / 4, 3
_CARELESS = 0.03

_ROUNDS = 6
_FIRST_SLIP_RATE, _HIGHEST_SLIP_RATE = 0.02, 0.15
# The prior on the slip rate, as if these had been seen already.
_SLIPS_BEFORE, _LABELS_BEFORE = 0.5, 200


class Judge:
    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._fitted = arrays["trust"] if arrays else _PRIOR_MEAN
        """Two weights per witness, then the log odds of a message with no clues."""
        self._figures = arrays["judged"] if arrays else np.zeros(3)
        self._slip_rate, self._hams, self._spams = map(float, self._figures)
        """The share of lessons that seem to have the wrong label, and how many there were."""
        self._trust, self._without_clues = self._fitted[:-1].reshape(-1, 2), float(self._fitted[-1])
        # Every sum of what the witnesses said, and last the share who spoke, is taken in one step.
        sums = np.zeros((len(_HEARD) + 1, len(WITNESSES), len(STATEMENT)))
        sums[:-1, :, _OPINIONS] = _HEARD[:, :, None] * self._trust
        sums[-1, :, SPEAKS] = 1 / len(WITNESSES)
        self._sums = sums.reshape(len(sums), 1, -1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"trust": self._fitted, "judged": self._figures}

    @classmethod
    def fit(cls, statements: Doubles, is_spam: Labels, hams: int, spams: int) -> Self:
        """From what the witnesses said of some of the lessons before they learned them."""
        trust, slip_rate = _PRIOR_MEAN, 0.0
        if is_spam.any() and not is_spam.all():
            inputs = np.ones((len(statements), len(_PRIOR_MEAN)))
            opinions = statements[:, :, _OPINIONS] * _voice(statements)
            inputs[:, :-1] = opinions.reshape(len(inputs), -1)
            imbalance = _imbalance(hams, spams)
            mean, variance = _PRIOR_MEAN.copy(), _PRIOR_VARIANCE.copy()
            mean[:-1] *= 1 + _WHILE_SCARCE * scarcity(spams) * _HEARD[APART].repeat(2)
            mean[-1] -= _LEANING * imbalance
            variance[-1] += _LEANING_VARIANCE * imbalance**2
            trust, slip_rate = most_probable_weights(inputs, is_spam, mean, variance)
            trust[-1] += _LEANING * imbalance
        return cls({"trust": trust, "judged": np.array([slip_rate, hams, spams], float)})

    def weights(self, statements: Doubles) -> Doubles:
        """What each opinion is multiplied by."""
        weights: Doubles = self._trust * _voice(statements)
        return weights

    def parts(self, statements: Doubles) -> Doubles:
        """What each witness adds to the log odds."""
        parts: Doubles = (statements[:, :, _OPINIONS] * self.weights(statements)).sum(2)
        return parts

    def sums(self, statements: Doubles) -> Doubles:
        """What ALL the witnesses add to the log odds, those APART from the text, and those of how
        it was SENT, which no text or link can change."""
        # Unlike a product of matrices, this adds in one order, alone or in a batch.
        sums: Doubles = np.vecdot(self._sums, statements.reshape(-1, self._sums.shape[-1]))
        sums[:-1] /= np.sqrt(sums[-1])
        return sums[:-1]

    def log_odds(self, statements: Doubles, hams: int, spams: int) -> Doubles:
        """The baseline and the parts. The counts are of the lessons that the witnesses have had."""
        log_odds: Doubles = self.sums(statements)[ALL] + self.baseline(hams, spams)
        return log_odds

    def baseline(self, hams: int, spams: int) -> float:
        imbalance = _imbalance(hams, spams)
        # How much of each class someone has filed says little about what will arrive.
        believed = min(
            max(imbalance, math.log(_FEWEST_SPAMS_PER_HAM)), math.log(_MOST_SPAMS_PER_HAM)
        )
        return self._without_clues + believed - (1 + _LEANING) * imbalance

    def growth_in_spam(self, hams: int, spams: int) -> float:
        """The log of how far spam has outgrown ham since the fit, or 0."""
        grown = (spams + 0.1) / (self._spams + 0.1) * (self._hams + 0.1) / (hams + 0.1)
        return max(0.0, math.log(grown))

    def takes_for_slip(self, log_odds: Doubles, is_spam: Labels) -> Labels:
        """Only from a teacher who often slips. Anyone else is taken at their word."""
        rate = self._slip_rate
        against = np.where(is_spam, -log_odds, log_odds)
        return against > (math.log((1 - rate) / rate) if rate > _CARELESS else math.inf)


def scarcity(spams: float) -> float:
    """From 1, with no spam taught, to 0."""
    return max(0.0, 1 - spams / _ENOUGH_SPAMS) ** 3


def _imbalance(hams: int, spams: int) -> float:
    return math.log((spams + 1) / (hams + 1)) if hams and spams else 0.0


def _voice(statements: Doubles) -> Doubles:
    """Where some witnesses have nothing to look at, as in plain text, the rest count for more."""
    louder: Doubles = np.sqrt(len(WITNESSES) / statements[:, :, SPEAKS].sum(1))
    return louder[:, None, None]


def most_probable_weights(
    inputs: Doubles, labels: Labels, mean: Doubles, variance: Doubles
) -> tuple[Doubles, float]:
    """Bayesian logistic regression in which any label may be a slip, that is, given by mistake.

    Gives the weights, under a Gaussian prior, and the slip rate. Both labels must be present.
    """
    inputs = inputs * np.where(labels, 1.0, -1.0)[:, None]
    # More slips than this could explain the rarer class away altogether.
    highest = min(_HIGHEST_SLIP_RATE, float(min(labels.mean(), (~labels).mean())) / 2)
    weights, slip_rate = mean.copy(), min(_FIRST_SLIP_RATE, highest / 2)

    def agreement(weights: Doubles) -> Doubles:
        agreed: Doubles = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        return agreed

    def log_posterior(weights: Doubles) -> float:
        likelihoods = slip_rate + (1 - 2 * slip_rate) * agreement(weights)
        return float(np.log(likelihoods).sum() - ((weights - mean) ** 2 / variance).sum() / 2)

    for _ in range(_ROUNDS):
        agreed = agreement(weights)
        meant = (1 - slip_rate) * agreed / (slip_rate + (1 - 2 * slip_rate) * agreed)
        slope = (meant - agreed) @ inputs - (weights - mean) / variance
        # Slips make the posterior bend the wrong way in places, so Newton's step is guarded.
        bend = np.maximum(agreed * (1 - agreed) - meant * (1 - meant) / 2, 0)
        step = np.linalg.solve((inputs.T * bend) @ inputs + np.diag(1 / variance), slope)
        so_far = log_posterior(weights)
        tries = (weights + step / 3**shortened for shortened in range(8))
        weights = next((tried for tried in tries if log_posterior(tried) >= so_far), weights)
        slips = float((1 - meant).sum()) + _SLIPS_BEFORE
        slip_rate = min(highest, slips / (len(meant) + _LABELS_BEFORE))
    return weights, slip_rate
