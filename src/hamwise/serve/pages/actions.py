"""What a form asks for: finding the message that it means, and changing the store.

Each change ends by sending the browser to a page that says what was done.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import islice
from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from hamwise.errors import InputError
from hamwise.labels import LABELS
from hamwise.mail import PreparedMessage, is_mail, prepare
from hamwise.serve.pages.visit import Redirect, Visit
from hamwise.sources import Found, Skipped
from hamwise.sources.files import FileReader
from hamwise.sources.tree import MailFile
from hamwise.store.ledger.packing import pack, unpack
from hamwise.store.ledger.records import LessonSummary, Tally

_ORIGIN = "review page"


class JustTaught(NamedTuple):
    lesson: LessonSummary
    can_undo: bool


def teach(visit: Visit) -> Redirect:
    if (label := visit.text("label")) not in LABELS:
        raise InputError("a message is taught as ham or as spam")
    message = stored_or_sealed(visit)
    visit.filter.learn(message, label, origin=_ORIGIN, user=visit.user)
    shown = {"id": message.identity} if visit.text("back") == "message" else {}
    return _back(visit, taught=message.identity, **shown)


def just_taught(visit: Visit) -> JustTaught | None:
    if not (lesson := visit.filter.store.history.lesson(visit.text("taught"), user=visit.user)):
        return None
    # If it was known already, its run may be a whole training, which one key must not take back.
    runs = visit.filter.store.history.runs(limit=1, before=lesson.run + 1, user=visit.user)
    alone = Tally(new=1), Tally(corrected=1), Tally(known=1)
    return JustTaught(lesson, any(run.id == lesson.run and run.tally in alone for run in runs))


def undo(visit: Visit) -> Redirect:
    if not (run := visit.number("run")):
        raise InputError("choose the run to undo")
    visit.filter.admin.undo(run, user=visit.user, wait=False, scrub=False)
    return _back(visit, done="undone")._replace(afterwards=visit.filter.store.scrub)


def forget(visit: Visit) -> Redirect:
    visit.filter.admin.forget_many(
        [stored_or_sealed(visit)], user=visit.user, wait=False, scrub=False
    )
    return _back(visit, done="forgotten")._replace(afterwards=visit.filter.store.scrub)


def switch_log(visit: Visit) -> Redirect:
    if not visit.is_operator:
        raise HTTPException(403, "only the server's operator can turn the log on or off")
    match visit.text("turn"):
        case "on":
            visit.filter.store.review_log.turn_on()
        case "off":
            visit.filter.store.review_log.turn_off()
        case _:
            raise InputError("the log is turned on or off")
    return Redirect(visit.link("review"))


def _back(visit: Visit, **news: str) -> Redirect:
    page = visit.text("back")
    if page == "review":
        news |= {name: visit.text(name) for name in ("kind", "page", "at")}
    return Redirect(visit.link(page if page in ("review", "message") else "history", **news))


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
