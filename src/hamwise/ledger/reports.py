"""What the ledger tells a caller. Classifying needs none of these, so they stand apart."""

from dataclasses import dataclass
from datetime import datetime

from hamwise.labels import Label
from hamwise.mail import Reading


@dataclass(slots=True)
class Tally:
    """What became of the lessons in one run."""

    new: int = 0
    corrected: int = 0
    known: int = 0
    overruled: int = 0
    """Those that lost: an inferred one to a person's word, an imported one to a later decision."""
    forgotten: int = 0


@dataclass(frozen=True, slots=True)
class Run:
    """One line of the history."""

    id: int
    time: datetime
    action: str
    tally: Tally
    undone: bool

    @property
    def forgotten(self) -> int:
        return self.tally.forgotten


@dataclass(frozen=True, slots=True)
class Taught:
    """A stored lesson, as a person would recognise it."""

    id: str
    run: int
    label: Label
    inferred: bool
    time: datetime
    origin: str
    reading: Reading


@dataclass(frozen=True, slots=True)
class Status:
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
