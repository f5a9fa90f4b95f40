"""One message, with its clues shaded and what each witness said."""

from hamwise.errors import InputError
from hamwise.mail import PreparedMessage
from hamwise.serve.pages.actions import just_taught
from hamwise.serve.pages.requested_message import seal, stored_or_sealed, submitted
from hamwise.serve.pages.shading import shade
from hamwise.serve.pages.visit import Page, Visit
from hamwise.verdict import Clue

_CLUES_SHADED = 800
_CLUES_LISTED = 5


def stored(visit: Visit) -> Page:
    return _explained(visit, stored_or_sealed(visit), "")


def blank_form(_: Visit) -> Page:
    return Page("try", {"problem": ""})


def tried(visit: Visit) -> Page:
    try:
        message = submitted(visit)
    except InputError as error:
        return Page("try", {"problem": str(error)}, 400)
    return _explained(visit, message, seal(visit, message))


def _explained(visit: Visit, message: PreparedMessage, sealed: str) -> Page:
    spam_filter, user = visit.filter, visit.user
    told = spam_filter.explain(message, strongest=_CLUES_SHADED, user=user)
    notes = spam_filter.store.review_log.notes(user, [message.identity])
    return Page(
        "message",
        {
            "id": message.identity,
            "sealed": sealed,
            "reading": message.reading,
            "shaded": shade(message.reading, told.for_spam + told.for_ham),
            "told": told,
            "strongest": {"spam": _listed(told.for_spam), "ham": _listed(told.for_ham)},
            "witnesses": sorted(told.parts.items(), key=lambda said: -abs(said[1])),
            "loudest": max(1, abs(told.baseline), *map(abs, told.parts.values())),
            "lesson": spam_filter.store.history.lesson(message.identity, user=user),
            "seen": notes[0].seen if notes else None,
            "taught": just_taught(visit),
        },
    )


def _listed(clues: tuple[Clue, ...]) -> list[Clue]:
    """One that was seen in no lesson is a total, and the witnesses show those."""
    return [clue for clue in clues if clue.spams or clue.hams][:_CLUES_LISTED]
