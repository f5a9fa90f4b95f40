"""The forms that a message can be given in, brought down to three: mail, text and fields."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from hamwise.errors import MessageTooLargeError
from hamwise.mail.limits import MAX_MESSAGE_BYTES
from hamwise.mail.raw import Mail, open_mail
from hamwise.mail.tidy import one_line, storable
from hamwise.mail.wrappers import unwrapped

if TYPE_CHECKING:
    import email.message

    Message: TypeAlias = bytes | str | Mapping[str, object] | email.message.Message
else:
    # Importing `email` only to name it would slow every command.
    Message = bytes | str | Mapping[str, object]

Fields = list[tuple[str, str]]
Opened = Mail | str | bytes | Fields
"""Bytes are text with no header block."""


def open_message(message: Message) -> Opened:
    if isinstance(message, str):
        _check_size(len(message))
        return message
    if isinstance(message, bytes):
        data = message
    elif isinstance(message, bytearray | memoryview):
        data = bytes(message)
    elif isinstance(message, Mapping):
        return _fields(message)
    elif (module := sys.modules.get("email.message")) and isinstance(message, module.Message):
        from hamwise.mail.email_objects import as_bytes

        data = as_bytes(message)
    else:
        raise TypeError(
            "a message is bytes (raw mail), str (plain text), a mapping (named fields) or an "
            f"email.message.Message, not {type(message).__name__}"
        )
    _check_size(len(data))
    mail = open_mail(data)
    return data if mail is None else unwrapped(mail)


def _fields(form: Mapping[str, object]) -> Fields:
    fields = [(str(name), _as_text(value)) for name, value in form.items()]
    _check_size(sum(len(name) + len(value) for name, value in fields))
    return sorted((one_line(storable(name)), storable(value).strip()) for name, value in fields)


def _as_text(value: object, depth: int = 0) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        if depth == 20:
            return ""
        if isinstance(value, Mapping):
            items = [f"{name}: {_as_text(item, depth + 1)}" for name, item in value.items()]
        else:
            items = [_as_text(item, depth + 1) for item in value]
        return "\n".join(items if isinstance(value, list | tuple) else sorted(items))
    return str(value)


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise MessageTooLargeError(
            f"the message is {size / 2**20:,.1f} MB, over the limit of "
            f"{MAX_MESSAGE_BYTES // 2**20} MB. Leave it out, or remove its attachments."
        )
