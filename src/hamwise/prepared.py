"""Messages as callers hand them in: as they came or read already, alone or with a label."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from hamwise.labels import Label
from hamwise.mail import Message, Reading, identify, identify_and_read, read

T = TypeVar("T")


class Prepared(NamedTuple):
    identity: str
    reading: Reading


AnyMessage = Message | Prepared


class Packed(NamedTuple):
    """Prepared for learning alone, in the form that the ledger keeps."""

    identity: str
    packed: bytes
    copy_rank: int
    sent_at: int | None


class Lesson(NamedTuple):
    message: AnyMessage | Packed
    label: Label
    origin: str = ""
    """Where it came from, for the history."""
    inferred: bool = False
    """The label comes from a folder, not from a person."""


Labelled = tuple[AnyMessage, Label] | Lesson


def prepare(message: AnyMessage) -> Prepared:
    return message if isinstance(message, Prepared) else Prepared(*identify_and_read(message))


def identity_of(message: AnyMessage) -> str:
    return message.identity if isinstance(message, Prepared) else identify(message)


def reading_of(message: AnyMessage) -> Reading:
    return message.reading if isinstance(message, Prepared) else read(message)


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
