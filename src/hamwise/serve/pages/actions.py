"""What a form asks for: finding the message that it means, and changing the store.

Each change ends by sending the browser to a page that says what was done.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from starlette.exceptions import HTTPException

from hamwise.client.operations import verdict_at_once
from hamwise.errors import InputError
from hamwise.labels import LABELS
from hamwise.mail import PreparedMessage
from hamwise.serve.pages.visit import Redirect, Visit
from hamwise.store.ledger.packing import pack, unpack
from hamwise.store.ledger.records import LessonSummary, Tally
from hamwise.verdict import Verdict

_ORIGIN = "review page"
_CHANCE_STEPS = 10**6
"""A chance travels in a link as a whole number of these, plus one so that it is never blank."""


class JustTaught(NamedTuple):
    lesson: LessonSummary
    can_undo: bool
    was_known: bool
    chance_before: float | None
    verdict: Verdict | None


def teach(visit: Visit) -> Redirect:
    if (label := visit.text("label")) not in LABELS:
        raise InputError("a message is taught as ham or as spam")
    message, user = stored_or_sealed(visit), visit.whose
    before = verdict_at_once(visit.filter, message, user)
    tally = visit.filter.learn(message, label, origin=_ORIGIN, user=user)
    was = before and 1 + round(before.probability * _CHANCE_STEPS)
    whose = visit.text("whose")
    return Redirect(visit.back(taught=message.identity, known=tally.known, was=was, whose=whose))


def just_taught(visit: Visit) -> JustTaught | None:
    history, user, was = visit.filter.store.history, visit.whose, visit.number("was")
    if not (lesson := history.lesson(visit.text("taught"), user=user)):
        return None
    # If it was known already, its run may be a whole training, which one key must not take back.
    runs = history.runs(limit=1, before=lesson.run + 1, user=user)
    alone = Tally(new=1), Tally(corrected=1), Tally(known=1)
    return JustTaught(
        lesson,
        any(run.id == lesson.run and run.tally in alone for run in runs),
        bool(visit.number("known")),
        (was - 1) / _CHANCE_STEPS if was else None,
        verdict_at_once(visit.filter, PreparedMessage(lesson.id, lesson.reading), user),
    )


def undo(visit: Visit) -> Redirect:
    if not (number := visit.number("run")):
        raise InputError("choose the run to undo")
    history, user = visit.filter.store.history, visit.whose
    runs = history.runs(limit=1, before=number + 1, user=user)
    had_effect = any(map(history.has_effect, runs))
    visit.filter.admin.undo(number, user=user, wait=False, scrub=False)
    done = "undone" if had_effect else "unchanged"
    # A message that was only tried went with its lesson, and has no page to go back to.
    is_gone = visit.text("id") and not _stored(visit)
    link = visit.link("history", done=done) if is_gone else visit.back(done=done)
    return Redirect(link, visit.filter.store.scrub)


def forget(visit: Visit) -> Redirect:
    message = stored_or_sealed(visit)
    visit.filter.admin.forget_many([message], user=visit.whose, wait=False, scrub=False)
    return Redirect(visit.back(done="forgotten"), visit.filter.store.scrub)


def switch_log(visit: Visit) -> Redirect:
    visit.require_operator("turn the log on or off")
    match visit.text("turn"):
        case "on":
            visit.filter.store.review_log.turn_on()
        case "off":
            visit.filter.store.review_log.turn_off()
        case _:
            raise InputError("the log is turned on or off")
    return Redirect(visit.link("review"))


def stored_or_sealed(visit: Visit) -> PreparedMessage:
    if sealed := visit.text("sealed"):
        return _unseal(visit, sealed)
    if message := _stored(visit):
        return message
    raise HTTPException(404, "that message is no longer here: it was forgotten, or has expired")


def _stored(visit: Visit) -> PreparedMessage | None:
    identity = visit.text("id")
    if lesson := visit.filter.store.history.lesson(identity, user=visit.whose):
        return PreparedMessage(identity, lesson.reading)
    for note in visit.filter.store.review_log.notes(visit.whose, [identity]):
        return PreparedMessage(identity, note.reading)
    return None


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
