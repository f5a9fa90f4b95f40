"""Taking a score apart."""

import heapq
import math
from operator import attrgetter

from hamwise.explanation import Explanation
from hamwise.judging import Policy, untrained_verdict
from hamwise.mail import Reading
from hamwise.model import Model
from hamwise.model.personal import PersonalView


def explain(
    policy: Policy,
    model: Model | PersonalView,
    reading: Reading,
    threshold: float | None,
    strongest: int,
) -> Explanation:
    if untrained := untrained_verdict(model.spams, model.hams):
        return Explanation(untrained, 0.0, {}, (), (), 0.0)
    log_odds, baseline, parts = model.parts(reading)
    [verdict] = policy.labelled([reading], [log_odds], threshold)
    clues = model.clues(reading) if strongest > 0 else []
    strength = attrgetter("contribution")
    for_spam = heapq.nlargest(strongest, (c for c in clues if c.contribution > 0), strength)
    for_ham = heapq.nsmallest(strongest, (c for c in clues if c.contribution < 0), strength)
    remainder = verdict.log_odds - math.fsum(map(strength, for_spam + for_ham))
    return Explanation(verdict, baseline, parts, tuple(for_spam), tuple(for_ham), remainder)
