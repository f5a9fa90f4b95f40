"""Bayesian logistic regression in which any label may be a slip."""

import numpy as np

from hamwise.model.testimony import Doubles, Labels

_ROUNDS = 6
_FIRST_SLIP_RATE, _HIGHEST_SLIP_RATE = 0.02, 0.15
# The prior on the slip rate, as if these had been seen already.
_SLIPS_BEFORE, _LABELS_BEFORE = 0.5, 200


def most_probable_weights(
    inputs: Doubles, labels: Labels, mean: Doubles, variance: Doubles
) -> tuple[Doubles, float]:
    """The weights, under a Gaussian prior, and the slip rate. Both labels must be present."""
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
