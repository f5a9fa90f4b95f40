"""A person's own mail, put back in the order it came."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from hamwise.evaluation.replay import Sample
from hamwise.labels import Label
from hamwise.lesson import PackedMessage
from hamwise.mail import PreparedMessage
from hamwise.store.ledger.packing import unpack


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
