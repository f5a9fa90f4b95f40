"""An online replay of a person's own mail, which is quicker for having no repeats.

A refitted model owes nothing to the order that its lessons came in. So the stretches between
refits can be replayed side by side, each after learning all that came before it, and give exactly
the verdicts of one replay from start to end.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise

from hamwise.evaluation.own_mail import PackedSample
from hamwise.evaluation.replay import Outcome, Scoring, replay
from hamwise.filter.policy import textbook_verdicts
from hamwise.labels import Label
from hamwise.model.textbook import Textbook
from hamwise.parallel import map_in_workers
from hamwise.store.ledger.head import is_scarce_label_outgrown, lessons_until_refit

_FIRST_STRETCH = 100
"""Before this, refits come too often for a stretch to repay a filter of its own."""


def replay_own(samples: Sequence[PackedSample], scoring: Scoring, jobs: int) -> Iterator[Outcome]:
    if scoring.method == "textbook":
        return _by_the_textbook(samples, scoring)
    if jobs == 1:
        return _from(0, samples, scoring)
    edges = [0, *_refit_points([one.label for one in samples]), len(samples)]
    stretches = ((start, samples[:end]) for start, end in pairwise(edges))
    return chain.from_iterable(map_in_workers(partial(_stretch, scoring), stretches, jobs))


def _refit_points(labels: Sequence[Label]) -> Iterator[int]:
    """Where the ledger would call for a refit."""
    fitted, since = Counter[Label](), Counter[Label]()
    for learned, label in enumerate(labels[:-1], 1):
        since[label] += 1
        has_grown = since.total() >= lessons_until_refit(fitted.total())
        if has_grown or is_scarce_label_outgrown(fitted[label], since[label]):
            fitted, since = fitted + since, Counter()
            if learned >= _FIRST_STRETCH:
                yield learned


def _stretch(scoring: Scoring, task: tuple[int, Sequence[PackedSample]]) -> list[Outcome]:
    return list(_from(*task, scoring))


def _from(start: int, samples: Sequence[PackedSample], scoring: Scoring) -> Iterator[Outcome]:
    outcomes = replay(map(PackedSample.unpacked, samples), "online", start, scoring)
    # Stopping at the last verdict spares its lesson, and the refit that would follow.
    return islice(outcomes, len(samples) - start)


def _by_the_textbook(samples: Sequence[PackedSample], scoring: Scoring) -> Iterator[Outcome]:
    """With no Filter, which would also keep refitting the default method's model."""
    textbook = Textbook()
    for label, name, (_, reading) in map(PackedSample.unpacked, samples):
        [verdict] = textbook_verdicts(textbook, [reading], scoring.threshold, scoring.prior)
        yield Outcome(label, name, verdict)
        textbook.count(reading, label == "spam", 1)
