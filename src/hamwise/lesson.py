"""Lessons as callers hand them in, and the mistakes that are easily made in doing so."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from hamwise.labels import Label
from hamwise.mail import AnyMessage

T = TypeVar("T")


class PackedMessage(NamedTuple):
    """Prepared for learning alone, in the form that the ledger keeps."""

    identity: str
    packed: bytes
    copy_rank: int
    sent_at: int | None


class Lesson(NamedTuple):
    message: AnyMessage | PackedMessage
    label: Label
    origin: str = ""
    """Where it came from, for the history."""
    inferred: bool = False
    """The label comes from a folder, not from a person."""
    category: str | None = None
    """For ham. None leaves it in any category that it has, and "" says that it has none."""


AnyLesson = tuple[AnyMessage, Label] | Lesson


def require_many(items: Iterable[T]) -> Iterable[T]:
    """One message is iterable too, and would be taken a letter or a header's name at a time."""
    if is_one_message(items):
        raise TypeError(f"expected an iterable of many, not one {type(items).__name__}")
    refuse_table(items)
    return items


def refuse_table(given: object) -> None:
    """A data frame is iterable too, but gives its columns or their names, not its rows."""
    if not callable(getattr(given, "columns", list)):
        raise TypeError(
            f"expected an iterable of many, not a whole {type(given).__name__}. Give one column, "
            'as in frame["text"]; rows as mappings, as in frame.to_dict("records"); or, to learn, '
            'zip(frame["text"], frame["label"])'
        )


def is_one_message(given: object) -> bool:
    # An `email.message.Message` is known by a method, as its module is slow to import.
    return isinstance(given, str | bytes | bytearray | Mapping) or hasattr(given, "get_payload")
