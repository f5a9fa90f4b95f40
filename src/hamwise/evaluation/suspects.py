"""The messages whose labels the rest of the mail speaks against."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from hamwise.evaluation.own_mail import PackedSample
from hamwise.evaluation.replay import replay
from hamwise.labels import LABELS, Label
from hamwise.parallel import map_in_workers
from hamwise.rendering import title_of
from hamwise.verdict import Verdict

_MOST_OF_A_LABEL = 10

_FOLDS = 3
_LEAST_DOUBT = 1.0
"""In log odds. Mail unlike any other scores near 0, which says nothing of its label."""


class Suspect(NamedTuple):
    label: Label
    name: str
    sender: str
    title: str
    verdict: Verdict


def find_suspects(
    samples: Sequence[PackedSample], jobs: int, progress: Callable[[float], None]
) -> list[Suspect]:
    """Ham first, then spam, the likeliest of each first.

    A replay's own mistakes would mostly be its first messages, so each part of the mail is
    classified afresh by a filter that has learned the other parts.
    """
    found = []
    progress(0)
    folds = map_in_workers(partial(_suspects_in_fold, samples), range(_FOLDS), jobs, alone=0)
    for done, suspects in enumerate(folds, 1):
        found += suspects
        progress(done / _FOLDS)
    found.sort(key=lambda one: -_doubt(one.label, one.verdict))
    return [
        suspect
        for label in LABELS
        for suspect in [one for one in found if one.label == label][:_MOST_OF_A_LABEL]
    ]


def _suspects_in_fold(samples: Sequence[PackedSample], fold: int) -> list[Suspect]:
    held_out = samples[fold::_FOLDS]
    learned = [sample for number, sample in enumerate(samples) if number % _FOLDS != fold]
    outcomes = replay(map(PackedSample.unpacked, [*learned, *held_out]), "batch", len(learned))
    suspects = []
    for sample, (label, name, verdict, _) in zip(held_out, outcomes, strict=True):
        if _doubt(label, verdict) >= _LEAST_DOUBT:
            reading = sample.unpacked().message.reading
            title = title_of(reading.subject, reading.text)
            suspects.append(Suspect(label, name, reading.sender, title, verdict))
    return suspects


def _doubt(label: Label, verdict: Verdict) -> float:
    return verdict.log_odds if label == "ham" else -verdict.log_odds
