"""The message that a request means: one that is stored, pasted or dropped, or was just tried."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import islice

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from hamwise.errors import InputError
from hamwise.mail import PreparedMessage, is_mail, prepare
from hamwise.serve.pages.visit import Visit
from hamwise.sources import Found, Skipped
from hamwise.sources.files import FileReader
from hamwise.sources.tree import MailFile
from hamwise.store.ledger.packing import pack, unpack


def stored_or_sealed(visit: Visit) -> PreparedMessage:
    if sealed := visit.text("sealed"):
        return _unseal(visit, sealed)
    identity = visit.text("id")
    if lesson := visit.filter.store.history.lesson(identity, user=visit.user):
        return PreparedMessage(identity, lesson.reading)
    for note in visit.filter.store.review_log.notes(visit.user, [identity]):
        return PreparedMessage(identity, note.reading)
    raise HTTPException(404, "that message is no longer here: it was forgotten, or has expired")


def submitted(visit: Visit) -> PreparedMessage:
    upload, text = visit.given.get("file"), visit.text("text")
    if isinstance(upload, UploadFile) and upload.filename:
        return prepare(_only_message(upload.filename, upload.file.fileno()))
    if not text.strip():
        raise InputError("there is nothing to try; paste some text or choose a file")
    raw = text.lstrip("\r\n").encode(errors="replace")
    return prepare(raw if is_mail(raw) else text)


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


def seal(visit: Visit, message: PreparedMessage) -> str:
    """A tried message is stored nowhere, so it travels in the form that may teach it.

    The signature keeps out a reading that the reader, with its limits, did not make.
    """
    body = f"{message.identity}.{urlsafe_b64encode(pack(message.reading)).decode()}"
    return f"{_signature(visit, body)}.{body}"


def _unseal(visit: Visit, sealed: str) -> PreparedMessage:
    signature, _, body = sealed.partition(".")
    if not sealed.isascii() or not hmac.compare_digest(signature, _signature(visit, body)):
        raise InputError("that form is out of date; try the message again")
    identity, _, packed = body.partition(".")
    return PreparedMessage(identity, unpack(urlsafe_b64decode(packed)))


def _signature(visit: Visit, body: str) -> str:
    return hmac.digest(visit.secret, f"tried {body}".encode(), "sha256").hex()
