"""The values that go into the ledger, and that it gives to the models and to people."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from hamwise.labels import Label
from hamwise.mail import Reading


class Head(NamedTuple):
    """How far the ledger, or one user's part of it, has got: one look shows any change."""

    store_id: str
    last_seq: int
    removals: int
    """How many times rows have been deleted."""
    refit_id: str
    refit_seq: int
    """The model is a fit of the lessons up to here, with later ones learned on top."""
    refit_size: int


class LessonRow(NamedTuple):
    """A lesson; or, with no label and no packed reading, the marker of a forgotten message."""

    user: str
    identity: str
    label: Label | None
    inferred: bool
    time: int
    origin: str
    packed: bytes | None = None
    copy_rank: int = 0
    sent_at: int | None = None
    category: str | None = None


class Correspondent(NamedTuple):
    """An address in a person's sent mail."""

    digest: str
    is_own: bool = False
    """They sent mail from it. Spam forges such an address, so writing to it counts for nothing."""


class CorrespondentRow(NamedTuple):
    user: str
    digest: str
    is_own: bool
    time: int


class LessonKey(NamedTuple):
    seq: int
    is_spam: bool
    inferred: bool = False
    teacher: str = ""
    """Who gave it, if that is not the one whose model is being made."""
    category: str | None = None


class RecentLesson(NamedTuple):
    """A lesson that is in force before the next refit."""

    seq: int
    is_spam: bool
    is_own: bool
    inferred: bool
    corrects: bool
    reading: Reading


@dataclass(slots=True)
class Tally:
    """What became of the lessons in one run."""

    new: int = 0
    corrected: int = 0
    known: int = 0
    overruled: int = 0
    """Those that lost: an inferred one to a person's word, an imported one to a later decision."""
    forgotten: int = 0


class Run(NamedTuple):
    """One line of the history."""

    id: int
    time: datetime
    action: str
    tally: Tally
    undone: bool
    correspondents: int = 0

    @property
    def forgotten(self) -> int:
        return self.tally.forgotten


class LessonSummary(NamedTuple):
    """A stored lesson, as a person would recognise it."""

    id: str
    run: int
    label: Label
    inferred: bool
    time: datetime
    origin: str
    reading: Reading
    category: str | None = None


class RunPart(NamedTuple):
    """The lessons of one label that a run added, and that have not been erased."""

    label: Label
    lessons: int
    source: str
    """What their origins have in common."""


class Status(NamedTuple):
    store: str
    spams: int
    hams: int
    inferred: int
    forgotten: int
    waiting: int
    """Lessons of an unfinished training run, which count from the next refit."""
    last_learned: datetime | None
    users: int
    """How many named users have lessons. Only the store's owner is told."""

    def lacking(self, *, starter: bool) -> list[Label]:
        """The kinds that these lessons need to judge mail. The starter counts stand in for spam."""
        is_met: dict[Label, bool] = {"ham": self.hams > 0, "spam": starter or self.spams > 0}
        return [kind for kind, met in is_met.items() if not met]
