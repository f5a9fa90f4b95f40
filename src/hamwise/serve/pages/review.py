"""Recent verdicts that nobody has confirmed or corrected, the most doubtful first."""

from collections import Counter

from hamwise.review_log import KEPT_DAYS, MOST_PER_USER
from hamwise.serve.pages.actions import just_taught
from hamwise.serve.pages.visit import ROWS_PER_PAGE, Page, Visit

_MOST_USERS_NAMED = 20


def review(visit: Visit) -> Page:
    log, kind = visit.filter.review_log, visit.text("kind")
    seen = log.verdicts(visit.user)
    given = visit.filter.labels_given([one.id for one in seen], user=visit.user)
    waiting = [one for one in seen if one.id not in given]
    chosen = [one.id for one in waiting if kind in ("", one.label)]
    last_page = max(0, len(chosen) - 1) // ROWS_PER_PAGE
    page = min(visit.number("page") or 0, last_page)
    notes = log.notes(visit.user, chosen[page * ROWS_PER_PAGE :][:ROWS_PER_PAGE])
    return Page(
        "review",
        {
            "is_logging": log.is_on,
            "kept_days": KEPT_DAYS,
            "most_kept": MOST_PER_USER,
            "counts": Counter(one.label for one in waiting),
            "kind": kind,
            "notes": notes,
            "page": page,
            "last_page": last_page,
            "at": min(visit.number("at") or 0, max(0, len(notes) - 1)),
            "taught": just_taught(visit),
            "others": log.named_users(_MOST_USERS_NAMED) if visit.is_operator else [],
        },
    )
