"""The judge knows how far to trust each witness, and when to doubt them all."""

import math
from typing import NamedTuple, Self

import numpy as np

from hamwise.evidence import WITNESSES
from hamwise.evidence.sources import HEADERS
from hamwise.model.regression import most_probable_weights
from hamwise.model.testimony import (
    EXCLUSIVE,
    SPEAKS,
    STATEMENT,
    STRANGE,
    UNSEEN,
    Doubles,
    Labels,
)

_OPINIONS = slice(EXCLUSIVE + 1)


class _Prior(NamedTuple):
    weighed: float
    exclusive: float = 0.145
    variance: float = 0.001
    """Narrow, because lessons are often just the hard cases. Taken at their word, they would talk
    the judge out of its confidence in ordinary mail."""
    novelty: float = 1.0
    """How much unseen clues count. Spam is forever finding new words, but new headers and servers
    suggest a new correspondent."""


_PRIORS_BY_NAME = {
    "headers": _Prior(0.285, 0.16, novelty=6),
    # Held low: a milter sees a shorter route than the mailbox does, and must agree with it.
    "route headers": _Prior(0.14, 0.07, variance=0.0002, novelty=2),
    "body": _Prior(0.57),
    "links": _Prior(0.14),
    "sender and subject": _Prior(0.24),
    "opening": _Prior(0.2),
    "layout": _Prior(0.16),
    "sender consistency": _Prior(0.18),
}
_PRIORS = [_PRIORS_BY_NAME[name] for name in WITNESSES]
_BASELINE, _BASELINE_VARIANCE = 0.4, 0.003
_PRIOR_MEAN = np.append([(one.weighed, one.exclusive) for one in _PRIORS], _BASELINE)
_PRIOR_VARIANCE = np.append(
    [(one.variance, one.variance / 2) for one in _PRIORS], _BASELINE_VARIANCE
)

_LEANING, _LEANING_VARIANCE = 0.85, 0.02
"""Witnesses lean to the class that they have had more of, by this much per unit of log ratio."""
_FEWEST_SPAMS_PER_HAM, _MOST_SPAMS_PER_HAM = 1 / 4, 3
_DISCOUNT_FOR_A_RUN, _LARGEST_DISCOUNT = 14.0, 2.5
_CARELESS = 0.03

_DOUBTED_FROM = math.log(0.95 / 0.05)
_DOUBT_FROM_NOVELTY, _ORDINARY_NOVELTY = 20.0, 0.05
_DOUBT_FROM_STRANGENESS, _ORDINARY_STRANGENESS = 50.0, 0.16
_NOVELTY_WEIGHTS = np.array([one.novelty for one in _PRIORS])
_DOUBT_BY_HALLMARKS = (12, 24), (0, 8)
_DOUBT_FROM_FEW_HAMS, _DOUBT_FROM_LOPSIDEDNESS = 8.0, 0.6


class Ruling(NamedTuple):
    """By reading, log_odds = baseline + the witnesses' parts - doubted."""

    log_odds: Doubles
    baseline: float
    doubted: Doubles
    doubt: Doubles
    """The most that can be doubted, however strong the evidence."""


class Experience(NamedTuple):
    """What a judge has learned from a fit."""

    trust: Doubles = _PRIOR_MEAN
    """Two weights per witness, then the log odds of a message with no clues."""
    usually_unseen: Doubles = np.ones(len(WITNESSES))
    """Per witness, the share of unseen clues in the mail on which the trust was earned."""
    usual_share_of_spam: Doubles = np.ones(1)
    slip_rate: Doubles = np.zeros(1)
    """The share of lessons that seem to have been given the wrong label."""
    usual_strangeness: Doubles = np.ones(1)
    """The share of a typical spam's header clues that ham has hardly had."""
    hallmarks: Doubles = np.zeros(1)
    """How many clues nearly every ham has had, and hardly any spam."""


class Judge:
    def __init__(self, experience: Experience) -> None:
        self.experience = experience
        self._trust = experience.trust[:-1].reshape(-1, 2)
        self._without_clues = float(experience.trust[-1])
        self._usual_share_of_spam = float(experience.usual_share_of_spam[0])
        # Where all the ham is of one sort, such as sent mail or one list's, any other sort lacks
        # its hallmarks just as spam does.
        self._doubt_in_ham = float(np.interp(experience.hallmarks[0], *_DOUBT_BY_HALLMARKS))
        # A ruling rests on five weighted sums of what the witnesses said, taken in one step.
        sums = np.zeros((5, len(WITNESSES), len(STATEMENT)))
        opinion, voices, novelty, heard, strangeness = sums
        opinion[:, _OPINIONS] = self._trust
        voices[:, SPEAKS] = 1 / len(WITNESSES)
        novelty[:, UNSEEN] = heard[:, SPEAKS] = _NOVELTY_WEIGHTS
        novelty[:, SPEAKS] = -(experience.usually_unseen + _ORDINARY_NOVELTY) * _NOVELTY_WEIGHTS
        novelty *= _DOUBT_FROM_NOVELTY
        # Spam and ham that reach one mailbox share most of their headers. Where only spam has been
        # taught from a mailbox, or from an age, its ordinary headers pass for signs of spam.
        strangeness[HEADERS, STRANGE] = 1
        strangeness[HEADERS, SPEAKS] = -experience.usual_strangeness[0] - _ORDINARY_STRANGENESS
        strangeness *= _DOUBT_FROM_STRANGENESS
        self._sums = sums.reshape(len(sums), 1, -1)

    @classmethod
    def fit(cls, statements: Doubles, is_spam: Labels, hallmarks: int) -> Self:
        """From what the witnesses said of each lesson before they learned it."""
        inputs = np.ones((len(statements), len(_PRIOR_MEAN)))
        inputs[:, :-1] = (statements[:, :, _OPINIONS] * _voice(statements)).reshape(len(inputs), -1)
        imbalance = _imbalance(int((~is_spam).sum()), int(is_spam.sum()))
        mean, variance = _PRIOR_MEAN.copy(), _PRIOR_VARIANCE.copy()
        mean[-1] -= _LEANING * imbalance
        variance[-1] += _LEANING_VARIANCE * imbalance**2
        trust, slip_rate = most_probable_weights(inputs, is_spam, mean, variance)
        trust[-1] += _LEANING * imbalance
        later = statements[len(statements) // 2 :].sum(0)
        # To a witness that has had nothing to look at, nothing is surprising.
        usually_unseen = (later[:, UNSEEN] + 1) / (later[:, SPEAKS] + 1)
        share_of_spam = is_spam.mean(keepdims=True)
        headers = statements[is_spam, HEADERS]
        shares = headers[headers[:, SPEAKS] > 0, STRANGE]
        strangeness = np.median(shares[len(shares) // 2 :]) if len(shares) else 0.0
        figures = np.array([[slip_rate], [strangeness], [hallmarks]])
        return cls(Experience(trust, usually_unseen, share_of_spam, *figures))

    def weights(self, statements: Doubles) -> Doubles:
        """What each opinion is multiplied by."""
        return self._trust * _voice(statements)

    def parts(self, statements: Doubles) -> Doubles:
        """What each witness adds to the log odds."""
        parts: Doubles = (statements[:, :, _OPINIONS] * self.weights(statements)).sum(2)
        return parts

    def rule(self, statements: Doubles, hams: int, spams: int) -> Ruling:
        """The counts are of the lessons that the witnesses have had by now."""
        # Unlike a product of matrices, this adds in one order, alone or in a batch.
        sums = np.vecdot(self._sums, statements.reshape(-1, self._sums.shape[-1]))
        baseline = self._baseline(hams, spams)
        log_odds = sums[0] / np.sqrt(sums[1]) + baseline
        # That this is good mail of a kind that no lesson has shown.
        doubt = np.maximum(np.maximum(sums[2] / sums[3], sums[4]), 0.0)
        doubt += _doubt_in_lessons(hams, spams) + self._doubt_in_ham
        # Doubt raises the evidence needed for a spam verdict, and leaves lower scores alone.
        doubted = np.minimum(doubt, np.maximum(log_odds - _DOUBTED_FROM, 0.0) / (1 + 1 / doubt))
        return Ruling(log_odds - doubted, baseline, doubted, doubt)

    def takes_for_slip(self, log_odds: Doubles, is_spam: Labels) -> Labels:
        """Only from a teacher who often slips. Anyone else is taken at their word."""
        rate = float(self.experience.slip_rate[0])
        against = np.where(is_spam, -log_odds, log_odds)
        return against > (math.log((1 - rate) / rate) if rate > _CARELESS else math.inf)

    def _baseline(self, hams: int, spams: int) -> float:
        imbalance = _imbalance(hams, spams)
        # How much of each class someone has filed says little about what will arrive.
        believed = min(
            max(imbalance, math.log(_FEWEST_SPAMS_PER_HAM)), math.log(_MOST_SPAMS_PER_HAM)
        )
        # After a run of spam lessons, everyday words look like spam until the next fit.
        run = max(0.0, spams / max(1, hams + spams) - self._usual_share_of_spam)
        discount = min(_LARGEST_DISCOUNT, _DISCOUNT_FOR_A_RUN * run)
        return self._without_clues + believed - (1 + _LEANING) * imbalance - discount


def _doubt_in_lessons(hams: int, spams: int) -> float:
    lopsidedness = max(0.0, _imbalance(hams, spams) - math.log(_MOST_SPAMS_PER_HAM))
    return _DOUBT_FROM_FEW_HAMS / math.sqrt(4 + hams) + _DOUBT_FROM_LOPSIDEDNESS * lopsidedness


def _imbalance(hams: int, spams: int) -> float:
    return math.log((spams + 1) / (hams + 1)) if hams and spams else 0.0


def _voice(statements: Doubles) -> Doubles:
    """Where some witnesses have nothing to look at, as in plain text, the rest count for more."""
    louder: Doubles = np.sqrt(len(WITNESSES) / statements[:, :, SPEAKS].sum(1))
    return louder[:, None, None]
