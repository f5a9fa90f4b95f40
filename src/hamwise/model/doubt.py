"""The reasons to want more evidence before calling a message spam, and how much more."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

from hamwise.evidence.origin import LATIN, NOT_MAIL, Origin
from hamwise.model.reputation import Reputation
from hamwise.model.strangers import BY_HEADERS, NOVELTY, Place, Scale, Strangers, Threshold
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
QUOTED = Doubt(math.inf, "the spam in it is quoted or forwarded, perhaps as a warning")
NEW_ADDRESS = Doubt(1.5, "it may be a known sender at a new address")
"""As much as a borrowed name adds, so that the name can raise a warning and never condemn."""
_LIKE_A_STRANGER = "good mail from a stranger might too; teach it more ham, from many senders"


class Thresholds:
    """The score that spam must reach where it arrives. They hold until the next lesson."""

    def __init__(self, reputation: Reputation, strangers: Strangers) -> None:
        self._reputation = reputation
        self._threshold = lru_cache(_PLACES_KEPT)(strangers.threshold)

    def doubt(self, origin: Origin, found: list[float], scale: Scale) -> Doubt:
        reason, novelty = _LIKE_A_STRANGER, scale.opinion * found[NOVELTY]
        where = self._mailbox(origin)
        as_written = Place(*where, "", origin.script, origin.language or None)
        if (threshold := self._lowest(as_written, origin, scale)).log_odds == math.inf:
            if (threshold := self._lowest(Place(*where, ""), origin, scale)).log_odds == math.inf:
                return Doubt(math.inf, _untaught(_such_as(origin)))
            # Words that only spam has used say nothing more than that, so the headers must decide.
            # Even they may not in Latin letters, in which anyone can expect some good mail.
            reason = _untaught(f"in {origin.language or origin.script + ' letters'}")
            may_decide = scale.opinion and origin.script != LATIN and origin.recipient != NOT_MAIL
            if not may_decide or found[BY_HEADERS] - novelty < threshold.by_headers:
                return Doubt(math.inf, reason)
        return Doubt(max(0.0, threshold.log_odds + novelty - SPAM_FROM), reason)

    def has_had_ham(self, origin: Origin, scale: Scale) -> bool:
        """Whether good mail has come the same way: to this mailbox, and by this list if any."""
        place = Place(*self._mailbox(origin), origin.mailing_list)
        return self._threshold(place, scale).log_odds < math.inf

    def _mailbox(self, origin: Origin) -> tuple[str | None, str | None, str | None]:
        """The first fields of a `Place`."""
        # If no lesson has come by these servers, nothing that they add can pass for a sign of spam.
        if origin.recipient and not self._reputation.knows_servers(origin):
            return None, None, origin.recipient
        return origin.mailbox, origin.gateway, None

    def _lowest(self, place: Place, origin: Origin, scale: Scale) -> Threshold:
        """What comes through a list may be set beside direct mail, or beside the list's own."""
        direct = self._threshold(place, scale)
        if not origin.mailing_list:
            return direct
        return min(direct, self._threshold(place._replace(mailing_list=origin.mailing_list), scale))


def _such_as(origin: Origin) -> str:
    if origin.recipient != NOT_MAIL:
        return "that came straight to this mailbox"
    return "as plain text" if origin.mailbox == NOT_MAIL else "as a form with several fields"


def _untaught(which: str) -> str:
    return f"no ham has been learned {which}; teach it some"
