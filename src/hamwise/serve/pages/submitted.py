"""The message that a person pasted or dropped on the Try page."""

import re
from itertools import islice

from starlette.datastructures import UploadFile

from hamwise.errors import InputError
from hamwise.mail import UTF_16_MARKS, PreparedMessage, is_mail, prepare
from hamwise.mail.charsets import encode_declared
from hamwise.serve.pages.visit import Visit
from hamwise.sources import Found, Skipped
from hamwise.sources.files import FileReader
from hamwise.sources.tree import MailFile

_SNIFFED_BYTES = 1024
_MEDIA = ("image/", "audio/", "video/")
_CHARSET = re.compile(r"(?im)^content-type:.{0,500}?\bcharset *= *[\"']?([\w.:-]+)")


def submitted(visit: Visit) -> PreparedMessage:
    upload, text = visit.given.get("file"), visit.text("text")
    if isinstance(upload, UploadFile) and upload.filename:
        message = _only_message(upload.filename, upload.file.fileno())
        if isinstance(message, bytes) and _is_not_for_reading(message, upload.content_type or ""):
            raise InputError(
                f"{upload.filename} is neither mail nor plain text; "
                "save the message that it came with as an .eml file, and try that"
            )
        return prepare(message)
    if not text.strip():
        raise InputError("there is nothing to try; paste some text or choose a file")
    source = text.lstrip("\r\n").replace("\r\n", "\n")
    return prepare(_as_sent(source) if is_mail(source.encode(errors="replace")) else text)


def _as_sent(source: str) -> bytes:
    """A clipboard holds characters, but each part's header says how to read its bytes."""
    parts: list[list[str]] = []
    for piece in re.split(r"(?m)^(?=--)", source):
        # Dashes with no such header after them are in the text, as above a signature.
        if not parts or re.match(r"(?i)--.*\n(?:.+\n){0,10}?content-", piece):
            parts.append([])
        parts[-1].append(piece)
    return b"".join(_part_as_sent("".join(pieces)) for pieces in parts)


def _part_as_sent(part: str) -> bytes:
    head, blank, body = part.partition("\n\n")
    declared = _CHARSET.search(head.replace("\n ", " ").replace("\n\t", " "))
    charset = declared[1].lower() if declared else ""
    return (head + blank).encode(errors="replace") + encode_declared(body, charset)


def _is_not_for_reading(data: bytes, media_type: str) -> bool:
    if data.startswith(b"%PDF-"):
        return True
    is_binary = b"\0" in data[:_SNIFFED_BYTES] and not data.startswith(UTF_16_MARKS)
    return (is_binary or media_type.startswith(_MEDIA)) and not is_mail(data)


def _only_message(name: str, descriptor: int) -> bytes | str:
    reader = FileReader(text=False, training=False)
    try:
        found = list(islice(reader.messages(MailFile(name), descriptor), 2))
    except OSError as error:
        raise InputError(f"{name}: {error}") from error
    match found:
        case [Found(message=message)] if message.strip():
            return message
        case [Skipped(reason=reason)]:
            raise InputError(f"{name}: {reason}")
        case [_, _]:
            raise InputError(f"{name} is a whole mailbox; try one message from it")
    raise InputError(f"{name} is empty")
