"""Why a message got its verdict."""

from dataclasses import dataclass

from hamwise.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Clue:
    """One thing seen in a message. A positive contribution, in log odds, points to spam."""

    part: str
    text: str
    contribution: float
    spams: int
    hams: int


@dataclass(frozen=True, slots=True)
class Explanation:
    """A score taken apart twice.

    `baseline` and the values of `parts` add up to `verdict.log_odds`. So do `remainder`
    and the contributions of `for_spam` and `for_ham`.
    """

    verdict: Verdict
    baseline: float
    parts: dict[str, float]
    for_spam: tuple[Clue, ...]
    for_ham: tuple[Clue, ...]
    remainder: float
