"""The reasons to want more evidence before calling a message spam, and how much more."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

from hamwise.evidence.postmark import NOT_MAIL, Postmark
from hamwise.model.census import Census
from hamwise.model.strangers import BY_HEADERS, NOVELTY, Bar, Place, Scale, Strangers
from hamwise.verdict import logistic

HAM_BELOW, DOUBTED_FROM, SPAM_FROM = (math.log(p / (1 - p)) for p in (0.1, 0.95, 0.98))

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
        if log_odds - self.amount >= SPAM_FROM or not self.amount:
            return self.amount
        excess = max(0.0, log_odds - DOUBTED_FROM)
        kept = (SPAM_FROM - DOUBTED_FROM) * logistic(min((excess - novelty) / _SPREAD, _FURTHEST))
        return max(0.0, excess - kept)


GOOD_SENDER = Doubt(math.inf, "this sender has a record of good mail; teach it as spam if it is")
_LIKE_A_STRANGER = "good mail from a stranger might too; teach it more ham, from many senders"


class Bars:
    """What a message must clear where it arrives. They hold until the next lesson."""

    def __init__(self, census: Census, strangers: Strangers) -> None:
        self._census = census
        self._bar = lru_cache(_PLACES_KEPT)(strangers.bar)

    def doubt(self, mark: Postmark, found: list[float], scale: Scale) -> Doubt:
        reason, novelty = _LIKE_A_STRANGER, scale.opinion * found[NOVELTY]
        if (bar := self._lowest(mark, mark.script, scale)).log_odds == math.inf:
            if (bar := self._lowest(mark, None, scale)).log_odds == math.inf:
                return Doubt(math.inf, _untaught(_such_as(mark)))
            # Words in a script that only spam has used say nothing more than that.
            reason = _untaught(f"in {mark.script} letters")
            has_more = scale.opinion and mark.mailbox != NOT_MAIL
            if not has_more or found[BY_HEADERS] - novelty < bar.by_headers:
                return Doubt(math.inf, reason)
        return Doubt(max(0.0, bar.log_odds + novelty - SPAM_FROM), reason)

    def _lowest(self, mark: Postmark, script: str | None, scale: Scale) -> Bar:
        """What comes through a list may be set beside direct mail, or beside the list's own."""
        # If no lesson has come by these servers, nothing that they add can pass for a sign of spam.
        if mark.recipient and not self._census.knows_servers(mark):
            places = (Place(None, None, mark.recipient, one, script) for one in _routes(mark))
        else:
            places = (Place(mark.mailbox, mark.gateway, None, one, script) for one in _routes(mark))
        return min(self._bar(place, scale) for place in places)


def _routes(mark: Postmark) -> set[str]:
    return {"", mark.mailing_list}


def _such_as(mark: Postmark) -> str:
    if mark.mailbox == NOT_MAIL:
        return "as plain text or as a form"
    return "that came straight to this mailbox"


def _untaught(which: str) -> str:
    return f"no ham has been learned {which}; teach it some"
