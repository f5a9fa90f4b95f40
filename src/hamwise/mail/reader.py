"""Any message to its Reading and its identity.

A message is first opened, which brings its many forms down to three: mail, text and fields.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from xxhash import xxh3_128

from hamwise.errors import MessageTooLargeError
from hamwise.mail import limits
from hamwise.mail.body import flaw_lines, read_mail
from hamwise.mail.charsets import decode_text
from hamwise.mail.headers import decode_words, field, fitted_lines
from hamwise.mail.ignored import untagged
from hamwise.mail.raw import Mail, from_outlook, open_mail
from hamwise.mail.reading import Reading, as_typed, fitted, one_line, storable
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


_SENDER_FIELDS = ("from", "sender", "name", "author", "email", "e-mail", "email_address")
_SUBJECT_FIELDS = ("subject", "title", "topic")
_FIELD_VALUE_IN_HEADERS = 100

# Line ends, folding and mbox quoting change these and nothing else.
_UNSTABLE = b" \t\n>"
_STEP = 2**20
_NAMING = (b"message-id", b"date", b"from", b"subject")


class PreparedMessage(NamedTuple):
    """A message that has been read already, and can stand wherever the message could."""

    identity: str
    reading: Reading


AnyMessage = Message | PreparedMessage


def read(message: AnyMessage) -> Reading:
    """Raises MessageTooLargeError over the size limit, and nothing for any content below it."""
    if isinstance(message, PreparedMessage):
        return message.reading
    return _read_opened(_open_message(message))


def identify(message: AnyMessage) -> str:
    """32 hexadecimal digits that stay the same through delivery, saving and parsing."""
    if isinstance(message, PreparedMessage):
        return message.identity
    return _identify_opened(_open_message(message))


def prepare(message: AnyMessage) -> PreparedMessage:
    """Identify and read a message, opening it only once."""
    if isinstance(message, PreparedMessage):
        return message
    content = _open_message(message)
    return PreparedMessage(_identify_opened(content), _read_opened(content))


def _open_message(message: Message) -> Opened:
    if isinstance(message, str):
        _check_size(len(message))
        return message
    if isinstance(message, bytes):
        data = message
    elif isinstance(message, bytearray | memoryview):
        data = bytes(message)
    elif isinstance(message, Mapping):
        return _fields(message)
    else:
        # Imported late, because `email` is slow to import and no command needs it.
        from hamwise.mail.email_objects import as_bytes

        data = as_bytes(message)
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
    if size > limits.MAX_MESSAGE_BYTES:
        raise MessageTooLargeError(
            f"the message is {size / 2**20:,.1f} MB, over the limit of "
            f"{limits.MAX_MESSAGE_BYTES // 2**20} MB. Leave it out, or remove its attachments."
        )


def _read_opened(content: Opened) -> Reading:
    if isinstance(content, Mail):
        return read_mail(content)
    if isinstance(content, list):
        return _read_fields(content)
    if isinstance(content, bytes):
        # Only here and not when it is opened, since stored identities take its bytes for text.
        if (converted := from_outlook(content)) and (mail := open_mail(converted)):
            return read_mail(mail)
        size = limits.MAX_DECODED_BYTES
        content = decode_text(limits.lines_at_both_ends(content, 0, len(content), size))
    flaws: set[str] = set()
    text = _fitted_text(content.removeprefix("\ufeff"), limits.MAX_TEXT, flaws)
    return Reading("text", text=text, flaws=flaw_lines(flaws))


def _read_fields(fields: Fields) -> Reading:
    flaws: set[str] = set()
    lines, senders, subjects, texts = [], [], [], []
    for name, value in fields:
        label = name[: limits.MAX_LABEL].replace(":", "_").replace(" ", "_") or "_"
        lines.append(f"{label}: {one_line(value[:_FIELD_VALUE_IN_HEADERS])}")
        if name.lower() in _SENDER_FIELDS:
            senders.append(value)
        elif name.lower() in _SUBJECT_FIELDS:
            subjects.append(value)
        is_heading = name.lower() in _SENDER_FIELDS + _SUBJECT_FIELDS
        if len(value) > _FIELD_VALUE_IN_HEADERS or not is_heading:
            texts.append(value)
    # The longest value is the message proper, and the opening of the text counts for most.
    texts.sort(key=len, reverse=True)
    return Reading(
        "fields",
        fitted_lines(lines, flaws),
        one_line(_fitted_text(" ".join(senders), limits.MAX_HEADER_VALUE, flaws)),
        one_line(_fitted_text(" ".join(subjects), limits.MAX_HEADER_VALUE, flaws)),
        _fitted_text("\n".join(texts), limits.MAX_TEXT, flaws),
        flaws=flaw_lines(flaws),
    )


def _fitted_text(text: str, size: int, flaws: set[str]) -> str:
    text = fitted(storable(limits.both_ends(text, limits.MAX_DECODED_BYTES, "\n")), size, flaws)
    # Composing can lengthen a few characters.
    return limits.both_ends(as_typed(text), size, "\n")


def _identify_opened(content: Opened) -> str:
    if isinstance(content, Mail):
        return _identify_mail(content)
    if isinstance(content, list):
        return xxh3_128(b"fields\0" + "\0".join(map("\0".join, content)).encode()).hexdigest()
    if isinstance(content, bytes) and len(content) <= limits.MAX_DECODED_BYTES:
        content = decode_text(content)
    if isinstance(content, str):
        content = storable(content.removeprefix("\ufeff")).encode()
    digest = xxh3_128(b"text\0")
    digest.update(content.strip())
    return digest.hexdigest()


def _identify_mail(mail: Mail) -> str:
    data, head, start, _ = mail
    lowered = head.lower()
    values = b"\n".join([field(head, lowered, name) for name in _NAMING])
    decoded = decode_words(values.decode(errors="backslashreplace"), set())
    others, _, subject = decoded.rpartition("\n")
    named = f"mail\0{others}\n{untagged(one_line(subject))}\0".replace("\n", "\0").encode()
    digest = xxh3_128(named.translate(None, _UNSTABLE))
    for at in range(start, len(data), _STEP):
        digest.update(data[at : at + _STEP].translate(None, _UNSTABLE))
    return digest.hexdigest()
