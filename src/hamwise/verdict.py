"""What the filter says about a message, and why."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from hamwise.errors import InputError
from hamwise.labels import Label, VerdictLabel

Method = Literal["default", "textbook"]
FactorKind = Literal["words", "link", "attachment", "other"]


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    probability: float
    """The chance that the message is spam."""
    log_odds: float
    """ln(p / (1 - p)), worked out without rounding p to 0 or 1, so it always ranks."""
    reason: str
    category: str | None = None
    """The likeliest category. None for spam, and when unsure which."""
    categories: dict[str, float] = field(default_factory=dict, hash=False)
    """The chance of each category if it is good mail, likeliest first. The rest is for none."""


def without_categories(verdict: Verdict) -> Verdict:
    """For anyone but the person whose categories they are, since the names can be private."""
    return replace(verdict, category=None, categories={})


class CategoryChances(NamedTuple):
    by_name: dict[str, float]
    is_alike: bool = True
    """False for mail that resembles no category, however the chances fall among them."""

    def added_to(self, verdict: Verdict) -> Verdict:
        ranked = sorted(self.by_name.items(), key=lambda item: (-item[1], item[0]))
        name, chance = ranked[0]
        is_sure = self.is_alike and chance > 0.5 and verdict.label != "spam"
        return replace(verdict, category=name if is_sure else None, categories=dict(ranked))


@dataclass(frozen=True, slots=True)
class Cutoffs:
    ham_below: float
    spam_from: float

    def __post_init__(self) -> None:
        if not 0 <= self.ham_below <= self.spam_from <= 1:
            raise InputError(f"{self} must satisfy 0 <= ham_below <= spam_from <= 1")

    def label(self, probability: float) -> VerdictLabel:
        if probability >= self.spam_from:
            return "spam"
        return "ham" if probability < self.ham_below else "unsure"


DEFAULT_CUTOFFS = Cutoffs(ham_below=0.1, spam_from=0.98)


def logistic(log_odds: float) -> float:
    smaller = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else smaller) / (1 + smaller)


@dataclass(frozen=True, slots=True)
class Clue:
    """One thing seen in a message. A positive contribution, in log odds, points to spam."""

    part: str
    text: str
    contribution: float
    spams: int
    hams: int
    """The model's tallies for the clue's slot. Other clues share it, so they count no lessons."""


@dataclass(frozen=True, slots=True)
class Factor:
    """The clues that came from one thing that a person can see, added up."""

    kind: FactorKind
    text: str
    """The words, the link's host or the file's name; or else a description."""
    contribution: float

    def __str__(self) -> str:
        forms = {"words": "“{}”", "link": "a link to {}", "attachment": "the attachment “{}”"}
        return forms.get(self.kind, "{}").format(self.text)


@dataclass(frozen=True, slots=True)
class SimilarLesson:
    id: str
    label: Label
    sender: str
    subject: str
    """Or the start of its text, if it has none."""
    date: str
    """The day it was sent, or else taught, as YYYY-MM-DD."""
    likeness: float
    """From 0 to 1: how much the two messages have in common, rare clues counting most."""
    user: str
    """Who taught it. Empty for the store's owner."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """A verdict in plain words, and its score taken apart twice.

    `baseline` and the values of `parts` add up to `verdict.log_odds`. So do `remainder`
    and the contributions of `for_spam` and `for_ham`.
    """

    verdict: Verdict
    baseline: float
    parts: dict[str, float]
    for_spam: tuple[Clue, ...]
    for_ham: tuple[Clue, ...]
    remainder: float
    sentences: tuple[str, ...] = ()
    factors: tuple[Factor, ...] = ()
    """The strongest for spam and for ham together, strongest first."""
    similar: tuple[SimilarLesson, ...] = ()
    """The most alike first."""
