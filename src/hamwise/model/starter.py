"""What is known of spam before any has been taught: counts of words in public mail.

Spam is much the same for everyone, and good mail is not. So each word's share of public spam, the
textbook's p, is set against its share of this user's own ham, q. Where public good bulk mail has
the word more often, that share is q instead, so that honest marketing does not look like spam.
"""

from functools import cache
from pathlib import Path

import numpy as np
import zstandard
from numpy.typing import NDArray

from hamwise.evidence import SLOTS, WITNESSES, Clues
from hamwise.evidence.clue_types import BODY
from hamwise.model.doubt import HAM_BELOW
from hamwise.model.judge import scarcity
from hamwise.model.strangers import Scale, Strangers
from hamwise.model.tables import Doubles, Floats
from hamwise.model.witnesses import Testimony

FILE = Path(__file__).with_name("starter.zst")
"""For each slot, two bytes from `encoded`: its share of the spam, and of the good bulk mail."""

_TRUST, _OFFSET = 48.0, 5.0
_ENOUGH_HAMS = 75
_OF_HONEST_SELLERS = 0.14
"""The suspicion that offers and bills reach. A first one can come to any mailbox."""
_TRUST_ALONE, _CALLED_HAM, _LEAST_USUAL = 70.0, 0.95, -0.05
_FOR_GOOD_BULK, _RAREST, _STRONGEST = 1.3, 0.002, 3.0
_FEW_WORDS = 80.0
_CURVE, _AGAINST = 0.7, 0.25
_SHARES = ((np.arange(256) / 255) ** 2).astype(np.float32)


def encoded(shares: Doubles) -> NDArray[np.uint8]:
    """As square roots, which keep rare words apart."""
    return np.array(np.rint(255 * np.sqrt(shares)), np.uint8)


def scale(hams: int, spams: int, strangers: Strangers) -> Scale:
    if spams:
        # Until there is enough ham to measure q on, ordinary words pass for those of spam.
        strength = scarcity(spams) * min(1.0, hams / _ENOUGH_HAMS)
        return Scale(1.0, _TRUST * strength, _OFFSET * strength)
    # With no spam taught the witnesses have no opinion. The starter's stands alone, placed so that
    # nearly all of this user's good mail is ham, and so that text it knows nothing of is not spam.
    usual = max(strangers.usual_suspicion(_CALLED_HAM, _OF_HONEST_SELLERS), _LEAST_USUAL)
    offset = HAM_BELOW - _TRUST_ALONE * usual
    return Scale(0.0, _TRUST_ALONE, offset, offset + _TRUST_ALONE * _OF_HONEST_SELLERS)


def suspicion(clues: Clues, testimony: Testimony, hams: int) -> Doubles:
    """Of each reading's subject and text, up to 1. Text of which it knows nothing gets 0."""
    spam, good = _evidence(clues, testimony, hams)
    whole = spam + good + _FEW_WORDS
    found: Doubles = (spam / whole) ** _CURVE - _AGAINST * good / whole
    return found


def shares(clues: Clues, testimony: Testimony, hams: int) -> Doubles:
    """Each clue's part in the suspicion of one reading."""
    [spam], [good] = _evidence(clues, testimony, hams)
    whole, leans = spam + good + _FEW_WORDS, _leans(clues, testimony, hams)
    for_spam = spam and (spam / whole) ** _CURVE / spam
    found = np.zeros(len(clues.slots))
    found[clues.span(0, BODY)] = leans * np.where(leans > 0, for_spam, _AGAINST / whole)
    return found


def _leans(clues: Clues, testimony: Testimony, hams: int) -> Floats:
    """For each clue of the bodies, ln(p/q)."""
    groups = np.arange(len(testimony.sizes))
    in_body = (groups % len(WITNESSES) == BODY).repeat(testimony.sizes)
    p, in_bulk = _SHARES.take(_table().take(clues.slots[in_body], 0).T)
    own: Floats = np.minimum(testimony.hams[in_body] / max(1, hams), 1)
    leans = np.log((p + _RAREST) / (np.maximum(own, _FOR_GOOD_BULK * in_bulk) + _RAREST))
    # A word that all of this user's ham has, as in a list's footer, comes with their spam too.
    tempered: Floats = leans.clip(-_STRONGEST, _STRONGEST) * (1 - own)
    return tempered


def _evidence(clues: Clues, testimony: Testimony, hams: int) -> tuple[Doubles, Doubles]:
    """The sums of ln(p/q) over the words that point to spam, and over the others."""
    leans = _leans(clues, testimony, hams)
    # Every body has a few clues, if only of its length.
    sizes = testimony.sizes[BODY :: len(WITNESSES)]
    both = np.maximum([leans, -leans], 0, dtype=float)
    spam, good = np.add.reduceat(both, sizes.cumsum() - sizes, 1)
    return spam, good


@cache
def _table() -> NDArray[np.uint8]:
    return np.frombuffer(zstandard.decompress(FILE.read_bytes()), np.uint8).reshape(SLOTS, 2)
