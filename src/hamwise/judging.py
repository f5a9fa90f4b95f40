"""From scores to verdicts, by either method."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from hamwise.errors import InputError
from hamwise.labels import VerdictLabel
from hamwise.mail import Reading
from hamwise.model import DEFAULT_CUTOFFS, Model
from hamwise.verdict import Cutoffs, Verdict, logistic

if TYPE_CHECKING:
    from hamwise.model.personal import PersonalView
    from hamwise.model.textbook import Textbook
    from hamwise.settings import Settings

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
        self, model: "Model | PersonalView", readings: Sequence[Reading], threshold: float | None
    ) -> list[Verdict]:
        if untrained := untrained_verdict(model.spams, model.hams):
            return [untrained] * len(readings)
        return self.labelled(readings, model.log_odds(readings), threshold)

    def labelled(
        self, readings: Sequence[Reading], scores: Sequence[float], threshold: float | None
    ) -> list[Verdict]:
        cutoffs = self.cutoffs(threshold)
        reasons = _reasons(cutoffs)
        found = []
        for reading, log_odds in zip(readings, scores, strict=True):
            label = cutoffs.label(probability := logistic(log_odds))
            reason = reasons[label]
            if self._trusted:
                label, reason = self._trusted.overrule(reading, label) or (label, reason)
            found.append(Verdict(label, probability, log_odds, reason))
        return found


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
    if untrained := untrained_verdict(textbook.spams, textbook.hams):
        return [untrained] * len(readings)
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


def untrained_verdict(spams: int, hams: int) -> Verdict | None:
    if spams and hams:
        return None
    if spams or hams:
        reason = f"no {'ham' if spams else 'spam'} has been learned yet; it needs some of each"
    else:
        reason = "nothing has been learned yet; it needs some ham and some spam"
    return Verdict("unsure", 0.5, 0.0, reason)
