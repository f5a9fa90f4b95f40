"""The page that explains one message, be it stored or only tried."""

from hamwise.errors import InputError
from hamwise.mail import PreparedMessage
from hamwise.serve.pages.actions import just_taught, seal, stored_or_sealed
from hamwise.serve.pages.shading import shade
from hamwise.serve.pages.submitted import submitted
from hamwise.serve.pages.visit import HtmlPage, Visit

_CLUES_SHADED = 800
_LISTED_EACH_WAY = 5


def stored(visit: Visit) -> HtmlPage:
    return _explained(visit, stored_or_sealed(visit), "")


def blank_form(_: Visit) -> HtmlPage:
    return HtmlPage("try", {"problem": ""})


def tried(visit: Visit) -> HtmlPage:
    try:
        message = stored_or_sealed(visit) if visit.text("sealed") else submitted(visit)
    except InputError as error:
        return HtmlPage("try", {"problem": str(error)}, 400)
    return _explained(visit, message, seal(visit, message))


def _explained(visit: Visit, message: PreparedMessage, sealed: str) -> HtmlPage:
    spam_filter, user = visit.filter, visit.whose
    told = spam_filter.explain(
        message, strongest=_CLUES_SHADED, user=user, show_shared=visit.is_operator
    )
    notes = spam_filter.store.review_log.notes(user, [message.identity])
    factors = {
        "spam": [one for one in told.factors if one.contribution > 0][:_LISTED_EACH_WAY],
        "ham": [one for one in told.factors if one.contribution < 0][:_LISTED_EACH_WAY],
    }
    return HtmlPage(
        "message",
        {
            "id": message.identity,
            "sealed": sealed,
            "reading": message.reading,
            "shaded": shade(message.reading, told.factors, told.for_spam + told.for_ham),
            "told": told,
            "factors": factors,
            "weightiest": max([1e-9, *(abs(one.contribution) for one in told.factors)]),
            "clues": told.for_spam[:_LISTED_EACH_WAY] + told.for_ham[:_LISTED_EACH_WAY],
            "witnesses": sorted(told.parts.items(), key=lambda said: -abs(said[1])),
            "loudest": max(1, abs(told.baseline), *map(abs, told.parts.values())),
            "lesson": spam_filter.store.history.lesson(message.identity, user=user),
            "seen": notes[0].seen if notes else None,
            "taught": just_taught(visit),
        },
    )
