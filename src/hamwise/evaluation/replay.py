"""The ways a person might train, each played through the product's own learning policy."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from typing import Literal, NamedTuple

from hamwise.filter import Filter, Method
from hamwise.labels import OPPOSITE, Label
from hamwise.mail import PreparedMessage
from hamwise.verdict import Verdict

Mode = Literal["online", "batch", "corrections", "careless"]

_SLIP_EVERY = 20
_LOWEST_THRESHOLD = math.ulp(0)


class Sample(NamedTuple):
    label: Label
    name: str
    message: PreparedMessage


class Outcome(NamedTuple):
    label: Label
    name: str
    verdict: Verdict
    is_held: bool = False
    """Whether it is unsure whatever the cut-off, and so whatever its probability."""

    @property
    def spam_up_to(self) -> float:
        """The highest cut-off that calls it spam; 0, which is no cut-off, if none does."""
        return 0.0 if self.is_held else self.verdict.probability


@dataclass(frozen=True, slots=True)
class Scoring:
    method: Method = "default"
    threshold: float | None = None
    prior: float = 0.5


def replay(
    samples: Iterable[Sample], mode: Mode = "online", train: int = 0, scoring: Scoring | None = None
) -> Iterator[Outcome]:
    """Learn the first `train` samples unscored, then score each before it is learned.

    `online` goes on to learn every one, `careless` every twentieth with the wrong label,
    `corrections` only those it got wrong or left unsure, and `batch` none.
    """
    scoring = scoring or Scoring()
    method, threshold, prior = scoring.method, scoring.threshold, scoring.prior
    remaining = iter(samples)
    # Inline, so that each refit lands at its place in the stream on any machine.
    with Filter.in_memory(upkeep="inline") as scratch:
        scratch.learn_many((one.message, one.label) for one in islice(remaining, train))
        if mode == "batch":
            remaining, ahead = tee(remaining)
            verdicts = scratch.classify_many(
                (one.message for one in ahead), method=method, threshold=threshold, prior=prior
            )
            for (label, name, message), verdict in zip(remaining, verdicts, strict=True):
                yield Outcome(label, name, verdict, _is_held(scratch, message, verdict, method))
            return
        for number, (label, name, message) in enumerate(remaining, 1):
            verdict = scratch.classify(message, method=method, threshold=threshold, prior=prior)
            yield Outcome(label, name, verdict, _is_held(scratch, message, verdict, method))
            if mode == "careless" and number % _SLIP_EVERY == 0:
                scratch.learn(message, OPPOSITE[label])
            elif mode != "corrections" or verdict.label != label:
                scratch.learn(message, label)


def _is_held(scratch: Filter, message: PreparedMessage, verdict: Verdict, method: Method) -> bool:
    if method != "default" or verdict.label != "unsure":
        return False
    return scratch.classify(message, threshold=_LOWEST_THRESHOLD).label == "unsure"
