"""Bayes' theorem, for any hypotheses."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import TypeVar

from hamwise.errors import InputError

Hypothesis = TypeVar("Hypothesis")

_ROUNDING = 1e-6


def posterior(
    priors: Mapping[Hypothesis, float],
    likelihoods: Mapping[Hypothesis, float],
    *further: Mapping[Hypothesis, float],
) -> dict[Hypothesis, float]:
    """P(hypothesis | evidence), from P(hypothesis) and P(evidence | hypothesis).

    `further` gives the likelihoods of more observations, independent under each hypothesis.
    """
    observations = likelihoods, *further
    for kind, chances in ("prior", priors), *(("likelihood", one) for one in observations):
        if unpaired := priors.keys() ^ chances.keys():
            raise InputError(f"{min(map(repr, unpaired))} needs both a prior and a likelihood")
        for name, chance in chances.items():
            if not 0 <= chance <= 1:
                raise InputError(f"the {kind} of {name!r} is {chance}; it must be from 0 to 1")
    if abs((total := math.fsum(priors.values())) - 1) > _ROUNDING:
        raise InputError(
            f"the priors sum to {total:.7g}, not 1: the hypotheses must cover every case, once"
        )
    # Exact, so that the product of two tiny chances is not mistaken for impossible.
    joint = {
        name: math.prod((Fraction(one[name]) for one in observations), start=Fraction(priors[name]))
        for name in priors
    }
    if not (evidence := sum(joint.values())):
        raise InputError(
            "the evidence is impossible: every hypothesis has a prior or a likelihood of 0"
        )
    return {name: float(chance / evidence) for name, chance in joint.items()}
