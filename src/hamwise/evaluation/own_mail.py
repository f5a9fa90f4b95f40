"""A person's own mail, put back in the order it came and replayed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple, Self

from hamwise.evaluation.replay import Outcome, Sample, Scoring, replay
from hamwise.filter.policy import textbook_verdicts
from hamwise.labels import Label
from hamwise.lesson import PackedMessage
from hamwise.mail import PreparedMessage
from hamwise.model.textbook import Textbook
from hamwise.parallel import map_in_workers
from hamwise.store.ledger.head import is_scarce_label_outgrown, lessons_until_refit
from hamwise.store.ledger.packing import unpack

_FIRST_STRETCH = 100
"""Before this, refits come too often for a stretch to repay a filter of its own."""


class PackedSample(NamedTuple):
    """Small enough to hold a whole mailbox, and to send to other processes."""

    sent_at: int | None
    identity: str
    label: Label
    name: str
    packed: bytes

    @classmethod
    def of(cls, label: Label, name: str, message: PackedMessage) -> Self:
        return cls(message.sent_at, message.identity, label, name, message.packed)

    def unpacked(self) -> Sample:
        return Sample(self.label, self.name, PreparedMessage(self.identity, unpack(self.packed)))


class OwnMail(NamedTuple):
    """Each message counts once, since a repeat would be scored with its own answer known."""

    samples: list[PackedSample]
    repeats: int
    contradictions: list[str]
    """The names of those that were given under both labels, and are left out."""

    @classmethod
    def of(cls, given: Iterable[PackedSample]) -> Self:
        kept: dict[str, PackedSample] = {}
        contradicted: dict[str, str] = {}
        repeats = 0
        for sample in given:
            if sample.identity in contradicted:
                continue
            if (first := kept.get(sample.identity)) is None:
                kept[sample.identity] = sample
            elif first.label == sample.label:
                repeats += 1
            else:
                del kept[sample.identity]
                contradicted[sample.identity] = sample.name
        return cls(_by_date(list(kept.values())), repeats, list(contradicted.values()))


def _by_date(samples: list[PackedSample]) -> list[PackedSample]:
    """Undated messages are scattered through by their identity."""
    dated = sorted(sample for sample in samples if sample.sent_at is not None)
    places = {sample.identity: rank / len(dated) for rank, sample in enumerate(dated)}
    return sorted(samples, key=lambda one: places.get(one.identity, int(one.identity, 16) / 2**128))


def replay_own(samples: Sequence[PackedSample], scoring: Scoring, jobs: int) -> Iterator[Outcome]:
    """The outcomes of an online replay, worked out on several cores.

    A refitted model does not depend on the order of its lessons. So each stretch between two refits
    can be replayed by its own worker, which first learns all that came before the stretch.
    """
    if scoring.method == "textbook":
        return _by_the_textbook(samples, scoring)
    if jobs == 1:
        return _from(0, samples, scoring)
    edges = [0, *_refit_points([one.label for one in samples]), len(samples)]
    stretches = ((start, samples[:end]) for start, end in pairwise(edges))
    return chain.from_iterable(map_in_workers(partial(_stretch, scoring), stretches, jobs))


def _refit_points(labels: Sequence[Label]) -> Iterator[int]:
    """After how many lessons the ledger's two rules would call for a refit.

    Writing the lessons to a scratch ledger would show the same, but every worker would wait for it.
    """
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
    """A `Filter` would also keep refitting the default model, and take over ten times as long."""
    textbook = Textbook()
    for label, name, (_, reading) in map(PackedSample.unpacked, samples):
        [verdict] = textbook_verdicts(textbook, [reading], scoring.threshold, scoring.prior)
        yield Outcome(label, name, verdict)
        textbook.count(reading, label == "spam", 1)
