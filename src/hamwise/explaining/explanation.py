"""Putting an explanation together."""

import heapq
import math
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from hamwise.evidence.origin import origin_of
from hamwise.explaining.factors import gather
from hamwise.explaining.sentences import Circumstances, sentences
from hamwise.explaining.similar import HoldModels, similar_lessons
from hamwise.mail import PreparedMessage
from hamwise.model.scoring import Grounds
from hamwise.store.ledger.database import Database
from hamwise.verdict import Explanation


class Question(NamedTuple):
    message: PreparedMessage
    user: str
    strongest: int
    show_shared: bool
    is_from_correspondent: bool
    by_cutoffs: bool
    """Whether the chance alone settled the label."""


def explain(
    totals: Explanation,
    grounds: Grounds,
    hold_models: HoldModels,
    ledger: Database,
    asked: Question,
) -> Explanation:
    """Fill in an explanation that has only its totals. With none, no clue had a say."""
    message, user, strongest = asked.message, asked.user, asked.strongest
    clues = grounds.clues if totals.parts else []
    factors = gather(grounds.shown, grounds.leanings.tolist()) if totals.parts else []
    strength = attrgetter("contribution")
    for_spam = heapq.nlargest(strongest, (c for c in clues if c.contribution > 0), strength)
    for_ham = heapq.nsmallest(strongest, (c for c in clues if c.contribution < 0), strength)
    similar = similar_lessons(
        ledger, grounds.models, hold_models, message, user, anyones=asked.show_shared
    )
    address = origin_of(message.reading).address
    with hold_models():
        hams, spams = grounds.reputation.from_address(address) if grounds.reputation else (0, 0)
    person = "this user has" if user and asked.show_shared else "you have"
    known = Circumstances(
        message.reading,
        (hams, spams),
        f"{person.capitalize()} taught" if user else "hamwise has learned",
        person,
        asked.is_from_correspondent,
        next(
            (one.label for one in similar if (one.id, one.user) == (message.identity, user)), None
        ),
        grounds.passage,
        asked.by_cutoffs,
    )
    listed = [one for one in factors if one.contribution > 0][:strongest]
    listed += [one for one in factors if one.contribution < 0][:strongest]
    return replace(
        totals,
        for_spam=tuple(for_spam),
        for_ham=tuple(for_ham),
        remainder=totals.verdict.log_odds - math.fsum(map(strength, for_spam + for_ham)),
        sentences=tuple(sentences(totals, factors, known)),
        factors=tuple(sorted(listed, key=lambda one: -abs(one.contribution))),
        similar=similar,
    )
