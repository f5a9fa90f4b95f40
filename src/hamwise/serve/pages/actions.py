"""Everything that changes the store. Each ends by sending the browser to a page that says so."""

from typing import NamedTuple

from starlette.exceptions import HTTPException

from hamwise.errors import InputError
from hamwise.labels import LABELS
from hamwise.serve.pages.requested_message import stored_or_sealed
from hamwise.serve.pages.visit import Redirect, Visit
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
