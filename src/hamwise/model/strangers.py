"""How good mail from a stranger scores here, measured on the user's own lessons.

The first ham from each domain is weighed before it is learned, so it shows what becomes of good
mail that the model has no acquaintance with. A spam verdict must clear those scores by a margin.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence.origin import NOT_MAIL, Origin
from hamwise.model.reputation import Reputation, domain_key, key_of
from hamwise.model.tables import Doubles, Labels

OPINION, BY_HEADERS, SUSPICION, NOVELTY = FINDINGS = range(4)
"""What is found of a message: the witnesses' log odds, the part of them that owes nothing to its
text, the starter's suspicion, and the doubt that its headers raise by being new."""

_MOST, _NEARLY_ALL = 0.88, 0.98
_MARGIN, _MARGIN_FOR_ONE, _LEAST_MARGIN = 1.5, 18.0, 1.0
_LOWEST_QUANTILE = -5.0
_MARGIN_BY_HEADERS = 0.55
_SUSPECT, _MOST_SET_ASIDE = -2.5, 0.3
_LATEST = 3_000


class Place(NamedTuple):
    """Where mail arrives, in the terms of a `Origin`. None is any.

    It is enough that the mailbox matches, or the gateway.
    """

    mailbox: str | None = None
    gateway: str | None = None
    recipient: str | None = None
    mailing_list: str | None = None
    script: str | None = None
    language: str | None = None


_KEYS = len(Place._fields) + 1


class Scale(NamedTuple):
    """How the witnesses' opinion and the starter's suspicion make log odds."""

    opinion: float
    suspicion: float
    offset: float
    least: float = -math.inf
    """The lowest threshold for mail that did not come through a list."""


class Threshold(NamedTuple):
    """The scores, less novelty, that are clear of the strangers'. Infinite if none has written."""

    log_odds: float
    by_headers: float


class Strangers:
    def __init__(
        self, reputation: Reputation, arrays: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        self._reputation = reputation
        self._keys = arrays["stranger keys"] if arrays else np.zeros((0, _KEYS), np.uint64)
        """For each stranger, the fields of their place and then their domain."""
        self._findings = arrays["stranger findings"] if arrays else np.zeros((0, len(FINDINGS)))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"stranger keys": self._keys, "stranger findings": self._findings}

    def add(self, origins: Sequence[Origin], findings: Doubles) -> None:
        keys = [
            [*(key_of(getattr(origin, field)) for field in Place._fields), domain_key(origin)]
            for origin in origins
        ]
        self._keys = np.concatenate([self._keys, np.array(keys, np.uint64).reshape(-1, _KEYS)])
        self._findings = np.concatenate([self._findings, findings])

    def remove_if_unknown(self, origin: Origin) -> None:
        """Drop what was found of the sender's domain, if no ham from it is left."""
        if origin.address and not self._reputation.hams_under(domain := domain_key(origin)):
            others = self._keys[:, -1] != domain
            self._keys, self._findings = self._keys[others], self._findings[others]

    def usual_suspicion(self, share: float, suspect: float) -> float:
        """What the starter's suspicion stayed under, in that share of their mail."""
        rows = np.flatnonzero(self._keys[:, Place._fields.index("recipient")] != key_of(NOT_MAIL))
        met = self._findings[rows, SUSPICION]
        met = np.delete(met, self._left_behind(rows, met >= suspect))
        return _quantile(met, share) if len(met) else 0.0

    def threshold(self, place: Place, scale: Scale) -> Threshold:
        rows = self._at(place)
        found = self._findings.take(rows, 0)
        scores = scale.opinion * (found[:, OPINION] - found[:, NOVELTY])
        scores += scale.suspicion * found[:, SUSPICION] + scale.offset
        if len(aside := self._left_behind(rows, scores >= _SUSPECT)):
            found, scores = np.delete(found, aside, 0), np.delete(scores, aside)
        if not len(scores):
            return Threshold(math.inf, math.inf)
        # The fewer have been met, the less they show of the next.
        margin = _MARGIN + _MARGIN_FOR_ONE / math.sqrt(len(scores))
        most = max(_quantile(scores, _MOST), _LOWEST_QUANTILE)
        by_headers = _quantile(found[:, BY_HEADERS] - found[:, NOVELTY], _MOST)
        least = -math.inf if place.mailing_list else scale.least
        return Threshold(
            max(most + margin, _quantile(scores, _NEARLY_ALL) + _LEAST_MARGIN, least),
            by_headers + _MARGIN_BY_HEADERS * margin,
        )

    def _left_behind(self, rows: NDArray[np.intp], is_suspect: Labels) -> NDArray[np.intp]:
        """One who looked like spam and never wrote again may be spam that was left in the inbox."""
        suspects = is_suspect.nonzero()[0]
        domains = self._keys[rows[suspects], -1].tolist()
        one_offs = suspects[[self._reputation.hams_under(domain) == 1 for domain in domains]]
        return one_offs if len(one_offs) <= _MOST_SET_ASIDE * len(rows) else one_offs[:0]

    def _at(self, place: Place) -> NDArray[np.intp]:
        mailbox, gateway, *others = (
            name is None or self._keys[:, column] == key_of(name)
            for column, name in enumerate(place)
        )
        return np.flatnonzero(reduce(and_, others, mailbox | gateway))[-_LATEST:]


def _quantile(scores: Doubles, share: float) -> float:
    """What that share of the scores stay under. The first were given when little was known."""
    later = np.sort(scores[len(scores) // 3 :])
    place = share * (len(later) - 1)
    below, above = later[math.floor(place)], later[math.ceil(place)]
    return float(below + place % 1 * (above - below))
