"""The reasons to want more evidence before calling a message spam, and how much more."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

from hamwise.evidence.postmark import LATIN, NOT_MAIL, Postmark
from hamwise.model.census import Census
from hamwise.model.strangers import BY_HEADERS, NOVELTY, Bar, Place, Scale, Strangers
from hamwise.verdict import DEFAULT_CUTOFFS, logistic

HAM_BELOW, DOUBTED_FROM, SPAM_FROM = (
    math.log(p / (1 - p)) for p in (DEFAULT_CUTOFFS.ham_below, 0.9, DEFAULT_CUTOFFS.spam_from)
)

_SPREAD, _FURTHEST = 8.0, 10.0
_PLACES_KEPT = 256


class Doubt(NamedTuple):
    amount: float
    """In log odds, on top of the cut-off. If it is infinite, no evidence is enough."""
    reason: str
    """It follows "it looks like spam, but"."""

    @classmethod
    def total(cls, doubts: list[Self]) -> Self:
        """All together, under the reason for the largest."""
        return cls(math.fsum(doubt.amount for doubt in doubts), max(doubts).reason)

    def lowers(self, log_odds: float, novelty: float = 0.0) -> float:
        """By how much. Scores that cannot bear it all are put in order just under the cut-off."""
        if log_odds - self.amount >= SPAM_FROM:
            return self.amount
        excess = max(0.0, log_odds - DOUBTED_FROM)
        kept = (SPAM_FROM - DOUBTED_FROM) * logistic(
            min((excess - novelty / 2) / _SPREAD, _FURTHEST)
        )
        return max(0.0, excess - kept)


GOOD_SENDER = Doubt(math.inf, "this sender has a record of good mail; teach it as spam if it is")
NEW_ADDRESS = Doubt(1.5, "it may be a known sender at a new address")
"""As much as a borrowed name adds, so that the name can raise a warning and never condemn."""
_LIKE_A_STRANGER = "good mail from a stranger might too; teach it more ham, from many senders"


class Bars:
    """What a message must clear where it arrives. They hold until the next lesson."""

    def __init__(self, census: Census, strangers: Strangers) -> None:
        self._census = census
        self._bar = lru_cache(_PLACES_KEPT)(strangers.bar)

    def doubt(self, mark: Postmark, found: list[float], scale: Scale) -> Doubt:
        reason, novelty = _LIKE_A_STRANGER, scale.opinion * found[NOVELTY]
        anyhow = Place(mark.mailbox, mark.gateway)
        # If no lesson has come by these servers, nothing that they add can pass for a sign of spam.
        if mark.recipient and not self._census.knows_servers(mark):
            anyhow = Place(recipient=mark.recipient)
        as_written = anyhow._replace(script=mark.script, language=mark.language or None)
        if (bar := self._lowest(as_written, mark, scale)).log_odds == math.inf:
            if (bar := self._lowest(anyhow, mark, scale)).log_odds == math.inf:
                return Doubt(math.inf, _untaught(_such_as(mark)))
            # Words that only spam has used say nothing more than that, so the headers must decide.
            # Even they may not in Latin letters, in which anyone can expect some good mail.
            reason = _untaught(f"in {mark.language or mark.script + ' letters'}")
            may_decide = scale.opinion and mark.script != LATIN and mark.recipient != NOT_MAIL
            if not may_decide or found[BY_HEADERS] - novelty < bar.by_headers:
                return Doubt(math.inf, reason)
        return Doubt(max(0.0, bar.log_odds + novelty - SPAM_FROM), reason)

    def _lowest(self, place: Place, mark: Postmark, scale: Scale) -> Bar:
        """What comes through a list may be set beside direct mail, or beside the list's own."""
        routes = {"", mark.mailing_list}
        return min(self._bar(place._replace(mailing_list=route), scale) for route in routes)


def _such_as(mark: Postmark) -> str:
    if mark.recipient != NOT_MAIL:
        return "that came straight to this mailbox"
    return "as plain text" if mark.mailbox == NOT_MAIL else "as a form with several fields"


def _untaught(which: str) -> str:
    return f"no ham has been learned {which}; teach it some"
