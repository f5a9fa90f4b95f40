"""The values that go into the ledger, and from it to the models."""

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


class Entry(NamedTuple):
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


class LessonKey(NamedTuple):
    seq: int
    is_spam: bool
    inferred: bool = False
    teacher: str = ""
    """Who gave it, if that is not the one whose model is being made."""


class QuickLesson(NamedTuple):
    """A lesson that is in force before the next refit."""

    seq: int
    is_spam: bool
    is_own: bool
    inferred: bool
    corrects: bool
    reading: Reading
