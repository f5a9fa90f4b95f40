"""A message that has been read already, and can stand wherever the message could."""

from typing import NamedTuple

from hamwise.mail.identity import identify
from hamwise.mail.message import Message
from hamwise.mail.reader import identify_and_read, read
from hamwise.mail.reading import Reading


class PreparedMessage(NamedTuple):
    identity: str
    reading: Reading


AnyMessage = Message | PreparedMessage


def prepare(message: AnyMessage) -> PreparedMessage:
    return (
        message
        if isinstance(message, PreparedMessage)
        else PreparedMessage(*identify_and_read(message))
    )


def identity_of(message: AnyMessage) -> str:
    return message.identity if isinstance(message, PreparedMessage) else identify(message)


def reading_of(message: AnyMessage) -> Reading:
    return message.reading if isinstance(message, PreparedMessage) else read(message)
