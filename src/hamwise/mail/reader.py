"""Any message to its Reading."""

from hamwise.mail import limits
from hamwise.mail.body import flaw_lines, read_mail
from hamwise.mail.charsets import decode_text
from hamwise.mail.header_text import fitted_lines
from hamwise.mail.identity import identify_opened
from hamwise.mail.message import Fields, Message, Opened, open_message
from hamwise.mail.raw import Mail
from hamwise.mail.reading import Reading
from hamwise.mail.tidy import as_typed, fitted, one_line, storable

_SENDER_FIELDS = ("from", "sender", "name", "author", "email", "e-mail", "email_address")
_SUBJECT_FIELDS = ("subject", "title", "topic")
_FIELD_VALUE_IN_HEADERS = 100


def read(message: Message) -> Reading:
    """Raises MessageTooLargeError over the size limit, and nothing for any content below it."""
    return _read_opened(open_message(message))


def identify_and_read(message: Message) -> tuple[str, Reading]:
    """Quicker than the two apart."""
    content = open_message(message)
    return identify_opened(content), _read_opened(content)


def _read_opened(content: Opened) -> Reading:
    if isinstance(content, Mail):
        return read_mail(content)
    if isinstance(content, list):
        return _read_fields(content)
    if isinstance(content, bytes):
        size = limits.MAX_DECODED_BYTES
        content = decode_text(limits.lines_at_both_ends(content, 0, len(content), size))
    flaws: set[str] = set()
    text = _fitted_text(content.removeprefix("\ufeff"), limits.MAX_TEXT, flaws)
    # By position, since keywords would add a tenth to the cost of a short text.
    return Reading("text", "", "", "", text, "", "", "", "", "", flaw_lines(flaws))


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
        if len(value) > _FIELD_VALUE_IN_HEADERS or name.lower() not in (
            *_SENDER_FIELDS,
            *_SUBJECT_FIELDS,
        ):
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
