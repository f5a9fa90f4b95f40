"""Taking a score apart."""

import heapq
import math
from operator import attrgetter

from hamwise.explanation import Explanation
from hamwise.judging import Policy, untrained_verdict
from hamwise.mail import Reading
from hamwise.model.personal import PersonalScorer
from hamwise.model.scoring import Scorer


def explain(
    policy: Policy,
    scorer: Scorer | PersonalScorer,
    reading: Reading,
    threshold: float | None,
    strongest: int,
) -> Explanation:
    if not scorer.can_judge(reading):
        return Explanation(untrained_verdict(scorer.spams, scorer.hams), 0.0, {}, (), (), 0.0)
    score, baseline, parts = scorer.parts(reading)
    [verdict] = policy.labelled(scorer, [reading], [score], threshold)
    clues = scorer.clues(reading) if strongest > 0 else []
    strength = attrgetter("contribution")
    for_spam = heapq.nlargest(strongest, (c for c in clues if c.contribution > 0), strength)
    for_ham = heapq.nsmallest(strongest, (c for c in clues if c.contribution < 0), strength)
    remainder = verdict.log_odds - math.fsum(map(strength, for_spam + for_ham))
    return Explanation(verdict, baseline, parts, tuple(for_spam), tuple(for_ham), remainder)
