"""Recent verdicts that nobody has confirmed or corrected, the most doubtful first."""

from collections import Counter

from hamwise.serve.pages.actions import just_taught
from hamwise.serve.pages.visit import ROWS_PER_PAGE, Page, Visit
from hamwise.store.review_log import KEPT_DAYS, MOST_PER_USER

_MOST_USERS_NAMED = 20


def review(visit: Visit) -> Page:
    log, kind = visit.filter.store.review_log, visit.text("kind")
    seen = log.verdicts(visit.user)
    given = visit.filter.store.history.labels_given([one.id for one in seen], user=visit.user)
    waiting = [one for one in seen if one.id not in given]
    chosen = [one.id for one in waiting if kind in ("", one.label)]
    last_page = max(0, len(chosen) - 1) // ROWS_PER_PAGE
    # By its id, since new mail shifts the rows between one look and the next.
    at = visit.text("at")
    page = chosen.index(at) // ROWS_PER_PAGE if at in chosen else visit.number("page") or 0
    page = min(page, last_page)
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
            "at": at or (notes[0].seen.id if notes else ""),
            "after": _next_to_review(chosen),
            "taught": just_taught(visit),
            "others": log.named_users(_MOST_USERS_NAMED) if visit.is_operator else [],
        },
    )


def _next_to_review(ids: list[str]) -> dict[str, str]:
    """For each message the one below it; for the last, the one above."""
    return dict(zip(ids, [*ids[1:], *ids[-2:-1]], strict=False))
