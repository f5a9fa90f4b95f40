"""From scores to verdicts, by either method."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import TYPE_CHECKING

from hamwise.errors import InputError
from hamwise.filter.senders import SenderLists
from hamwise.labels import VerdictLabel
from hamwise.mail import Reading
from hamwise.percentages import exact_percent
from hamwise.settings import Settings
from hamwise.verdict import Cutoffs, Verdict, logistic

if TYPE_CHECKING:
    from hamwise.model.personal import PersonalScorer
    from hamwise.model.scoring import Score, Scorer
    from hamwise.model.textbook import Textbook


_WELL_TAUGHT = 200
_TEXTBOOK_CUTOFF = 0.9
_WRITTEN_TO = "it looks like spam, but you have written to its sender"
GTUBE_VERDICT = Verdict("spam", 1.0, 1000.0, "it is the GTUBE test message")


class Policy:
    """The cut-offs and overrides that turn the default method's scores into verdicts."""

    def __init__(
        self,
        settings: Settings,
        user: str,
        threshold: float | None,
        from_correspondents: Callable[[list[Reading]], list[bool]],
    ) -> None:
        self.with_starter, self._from_correspondents = settings.starter, from_correspondents
        self._cutoffs = settings.cutoffs(threshold, user)
        self._reasons = _reasons(self._cutoffs)
        self._senders = SenderLists(settings.rules_for(user), settings.authserv_id)

    @property
    def needs_identities(self) -> bool:
        """To tell whether the user has taught as ham a message that a list would condemn."""
        return self._senders.can_condemn

    def verdicts(
        self,
        scorer: "Scorer | PersonalScorer",
        readings: Sequence[Reading],
        scores: "Sequence[Score]",
        taught_ham: Collection[Reading],
    ) -> list[Verdict]:
        verdicts = [
            self._by_cutoffs(score, scorer.spams, scorer.hams)
            if scorer.can_classify(reading)
            else untrained_verdict(scorer.spams, scorer.hams)
            for reading, score in zip(readings, scores, strict=True)
        ]
        if spams := [at for at, verdict in enumerate(verdicts) if verdict.label == "spam"]:
            for at in compress(spams, self._from_correspondents([readings[at] for at in spams])):
                verdicts[at] = replace(verdicts[at], label="unsure", reason=_WRITTEN_TO)
        for at, reading in enumerate(readings):
            if listed := self._senders.overrule(reading, verdicts[at].label):
                label, reason = listed
                if label != "spam" or reading not in taught_ham:
                    verdicts[at] = replace(verdicts[at], label=label, reason=reason)
        return verdicts

    def is_by_cutoffs(self, verdict: Verdict) -> bool:
        """Whether the chance alone settled its label."""
        return verdict.reason.startswith(self._reasons[verdict.label])

    def _by_cutoffs(self, score: "Score", spams: int, hams: int) -> Verdict:
        label = self._cutoffs.label(probability := logistic(score.log_odds))
        reason, doubt = self._reasons[label], score.doubt
        # However low the cut-off is set, it cannot stand in for ham that was never taught.
        if doubt and label == "spam" and doubt.amount == math.inf:
            label = "unsure"
        if label == "unsure" and doubt and doubt.amount:
            reason = f"it looks like spam, but {doubt.reason}"
        elif label == "unsure" and (advice := _advice(spams, hams)):
            reason = f"{reason}; {advice}"
        return Verdict(label, probability, score.log_odds, reason)


def public_reason(verdict: Verdict, cutoffs: Cutoffs) -> str:
    """For a stranger. It is worded afresh, so that no sender or setting can show through it."""
    if verdict == GTUBE_VERDICT or verdict in _UNTRAINED:
        return verdict.reason
    if cutoffs.label(verdict.probability) == verdict.label:
        return _reasons(cutoffs)[verdict.label]
    return "the reason is told only to a caller with a token"


def _advice(spams: int, hams: int) -> str:
    counts = (hams, "ham"), (spams, "spam")
    few = " and ".join(f"{count} {label}" for count, label in counts if count < _WELL_TAUGHT)
    return few and f"it has learned only {few}, so teach it more"


@lru_cache(maxsize=8)
def _reasons(cutoffs: Cutoffs) -> dict[VerdictLabel, str]:
    low, high = exact_percent(cutoffs.ham_below), exact_percent(cutoffs.spam_from)
    return {
        "spam": f"the chance of spam is {high} or more",
        "unsure": f"the chance of spam is between {low} and {high}",
        "ham": f"the chance of spam is under {low}",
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
        return "spam", f"the textbook formula gives more than {exact_percent(cutoff)}"
    return "ham", f"the textbook formula gives no more than {exact_percent(cutoff)}"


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


_UNTRAINED = untrained_verdict(0, 0), untrained_verdict(0, 1), untrained_verdict(1, 0)
