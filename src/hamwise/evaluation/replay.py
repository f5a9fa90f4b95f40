"""The ways a person might train, each played through the product's own learning policy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from typing import Literal, NamedTuple

from hamwise.filter import Filter, Method
from hamwise.labels import OPPOSITE, Label
from hamwise.prepared import Prepared
from hamwise.verdict import Verdict

Mode = Literal["online", "batch", "corrections", "careless"]

_SLIP_EVERY = 20


class Sample(NamedTuple):
    label: Label
    name: str
    message: Prepared


class Outcome(NamedTuple):
    label: Label
    name: str
    verdict: Verdict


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
            for (label, name, _), verdict in zip(remaining, verdicts, strict=True):
                yield Outcome(label, name, verdict)
            return
        for number, (label, name, message) in enumerate(remaining, 1):
            verdict = scratch.classify(message, method=method, threshold=threshold, prior=prior)
            yield Outcome(label, name, verdict)
            if mode == "careless" and number % _SLIP_EVERY == 0:
                scratch.learn(message, OPPOSITE[label])
            elif mode != "corrections" or verdict.label != label:
                scratch.learn(message, label)
