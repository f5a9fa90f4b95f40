"""From scores to verdicts, by either method."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from hamwise.errors import InputError
from hamwise.labels import VerdictLabel
from hamwise.mail import Reading
from hamwise.model import DEFAULT_CUTOFFS
from hamwise.verdict import Cutoffs, Verdict, logistic

if TYPE_CHECKING:
    from hamwise.model.personal import PersonalScorer
    from hamwise.model.scoring import Score, Scorer
    from hamwise.model.textbook import Textbook
    from hamwise.settings import Settings

    AnyScorer = Scorer | PersonalScorer

_WELL_TAUGHT = 200
_TEXTBOOK_CUTOFF = 0.9


class Policy:
    """The cut-offs and overrides that turn the default method's scores into verdicts."""

    def __init__(self, settings: "Settings | None" = None) -> None:
        ham_below, spam_from = (
            (settings.ham_cutoff, settings.spam_cutoff) if settings else (None, None)
        )
        self._ham_below = DEFAULT_CUTOFFS.ham_below if ham_below is None else ham_below
        spam_from = spam_from or max(DEFAULT_CUTOFFS.spam_from, self._ham_below)
        self._usual = Cutoffs(min(self._ham_below, spam_from), spam_from)
        self._trusted = None
        if settings and settings.never_spam:
            from hamwise.trusted_senders import TrustedSenders

            self._trusted = TrustedSenders(settings.never_spam, settings.authserv_id)

    def cutoffs(self, threshold: float | None = None) -> Cutoffs:
        if not threshold:
            return self._usual
        return Cutoffs(min(self._ham_below, threshold), threshold)

    def verdicts(
        self, scorer: "AnyScorer", readings: Sequence[Reading], threshold: float | None
    ) -> list[Verdict]:
        if not any(map(scorer.can_judge, readings)):
            return [untrained_verdict(scorer.spams, scorer.hams)] * len(readings)
        return [*self.labelled(scorer, readings, scorer.scores(readings), threshold)]

    def labelled(
        self,
        scorer: "AnyScorer",
        readings: Sequence[Reading],
        scores: "Sequence[Score]",
        threshold: float | None,
    ) -> Iterator[Verdict]:
        cutoffs = self.cutoffs(threshold)
        reasons = _reasons(cutoffs)
        for reading, score in zip(readings, scores, strict=True):
            if not scorer.can_judge(reading):
                yield untrained_verdict(scorer.spams, scorer.hams)
                continue
            label = cutoffs.label(probability := logistic(score.log_odds))
            reason, doubt = reasons[label], score.doubt
            # However low the cut-off is set, it cannot stand in for ham that was never taught.
            if doubt and label == "spam" and doubt.amount == math.inf:
                label = "unsure"
            if label == "unsure" and doubt and doubt.amount:
                reason = f"it looks like spam, but {doubt.reason}"
            elif label == "unsure" and (advice := _advice(scorer.spams, scorer.hams)):
                reason = f"{reason}; {advice}"
            if self._trusted:
                label, reason = self._trusted.overrule(reading, label) or (label, reason)
            yield Verdict(label, probability, score.log_odds, reason)


def _advice(spams: int, hams: int) -> str:
    counts = (hams, "ham"), (spams, "spam")
    few = " and ".join(f"{count} {label}" for count, label in counts if count < _WELL_TAUGHT)
    return few and f"it has learned only {few}, so teach it more"


@lru_cache(maxsize=8)
def _reasons(cutoffs: Cutoffs) -> dict[VerdictLabel, str]:
    return {
        "spam": f"the chance of spam is {cutoffs.spam_from:g} or more",
        "unsure": f"the chance of spam is between {cutoffs.ham_below:g} and {cutoffs.spam_from:g}",
        "ham": f"the chance of spam is under {cutoffs.ham_below:g}",
    }


def textbook_verdicts(
    textbook: "Textbook", readings: Sequence[Reading], threshold: float | None, prior: float
) -> list[Verdict]:
    if not (textbook.spams and textbook.hams):
        return [untrained_verdict(textbook.spams, textbook.hams)] * len(readings)
    found = []
    for reading in readings:
        log_odds = textbook.log_odds(reading, prior)
        label, reason = textbook_label(probability := logistic(log_odds), threshold)
        found.append(Verdict(label, probability, log_odds, reason))
    return found


def textbook_label(probability: float, threshold: float | None) -> tuple[VerdictLabel, str]:
    cutoff = _TEXTBOOK_CUTOFF if threshold is None else threshold
    # Exactly 0.9 is not above 0.9, whichever way the logarithms rounded.
    if round(probability, 14) > cutoff:
        return "spam", f"the textbook formula gives more than {cutoff:g}"
    return "ham", f"the textbook formula gives no more than {cutoff:g}"


def check_settings(method: str, threshold: float | None, prior: float) -> None:
    if method not in ("default", "textbook"):
        raise InputError(f'method must be "default" or "textbook", not {method!r}')
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"the threshold is {threshold:g}; it must be above 0 and at most 1")
    if not 0 < prior < 1:
        raise InputError(f"the prior is {prior:g}; it must be between 0 and 1")
    if method == "default" and prior != 0.5:
        raise InputError("a prior is for the textbook method; the default method learns its own")


def untrained_verdict(spams: int, hams: int) -> Verdict:
    if spams or hams:
        reason = f"no {'ham' if spams else 'spam'} has been learned yet; teach it some"
    else:
        reason = "nothing has been learned yet; teach it some ham, and any spam you have"
    return Verdict("unsure", 0.5, 0.0, reason)
