"""What each page shows: the overview, the review list, one message, and the history."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from itertools import islice

from hamwise.errors import InputError
from hamwise.mail import PreparedMessage
from hamwise.rendering.charts import Axis, Chart, counting_axis
from hamwise.serve.pages.actions import just_taught, seal, stored_or_sealed, submitted
from hamwise.serve.pages.shading import shade
from hamwise.serve.pages.visit import ROWS_PER_PAGE, HtmlPage, Visit
from hamwise.store.review_log import KEPT_DAYS, MOST_PER_USER
from hamwise.verdict import Clue

_CHARTED_DAYS = 28
_ANY_MAIL = b"From: someone@example.org\nSubject: hello\n\nHello\n"


_MOST_USERS_NAMED = 20


_CLUES_SHADED = 800
_CLUES_LISTED = 5


def overview(visit: Visit) -> HtmlPage:
    """Whether the filter is trained, and what it has classified and learned lately."""
    spam_filter, user = visit.filter, visit.user
    status = spam_filter.store.history.status(user=user)
    # A model may work without lessons of both kinds, by the starter or other users' lessons.
    is_trained = (status.hams and status.spams) or spam_filter.explain(_ANY_MAIL, user=user).parts
    seen = spam_filter.store.review_log.verdicts(user)
    given = spam_filter.store.history.labels_given([one.id for one in seen], user=user)

    today = date.today()
    days: dict[date, Counter[str]] = {today - timedelta(n): Counter() for n in range(KEPT_DAYS)}
    for moment, label, number in spam_filter.store.review_log.tallies(user):
        days.get(date.fromtimestamp(moment), Counter())[label] += number
    for one in seen:
        if one.label != "unsure" and given.get(one.id, one.label) != one.label:
            days.get(date.fromtimestamp(one.time), Counter())["corrected"] += 1
    return HtmlPage(
        "overview",
        {
            "status": status,
            "is_trained": bool(is_trained),
            "lacking": status.lacking(starter=spam_filter.settings.starter) or ["spam"],
            "needs_scrub": spam_filter.store.ledger.needs_scrub(),
            "is_logging": spam_filter.store.review_log.is_on,
            "unsure": sum(one.label == "unsure" and one.id not in given for one in seen),
            "days": days,
            "busiest": max(day.total() - day["corrected"] for day in days.values()),
            "lessons": _lessons_by_day(visit, today),
        },
    )


def _lessons_by_day(visit: Visit, today: date) -> Chart | None:
    first = today - timedelta(_CHARTED_DAYS - 1)
    counts: Counter[tuple[int, str]] = Counter()
    since = datetime.combine(first, time.min)
    for moment, tally in visit.filter.store.history.lessons_since(since, user=visit.user):
        day = (date.fromtimestamp(moment) - first).days
        counts.update({(day, "new"): tally.new, (day, "relabelled"): tally.corrected})
    if not counts.total():
        return None
    names = [f"{first + timedelta(n):%d %b}".lstrip("0") for n in range(_CHARTED_DAYS)]
    ticks = [(n + 0.5, names[n]) for n in range(6, _CHARTED_DAYS, 7)]
    chart = Chart(Axis("", 0, _CHARTED_DAYS, ticks), counting_axis("Lessons", counts.values()))
    for (n, kind), count in counts.items():
        if count and n < _CHARTED_DAYS:
            start, tone = (n + 0.08, "neutral") if kind == "new" else (n + 0.5, "unsure")
            chart.bar(tone, start, start + 0.42, count, f"{names[n]}: {count:,} {kind}")
    return chart


def review(visit: Visit) -> HtmlPage:
    """Recent verdicts that nobody has confirmed or corrected, the most doubtful first."""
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
    return HtmlPage(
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


def stored(visit: Visit) -> HtmlPage:
    """One message, with its clues shaded and what each witness said."""
    return _explained(visit, stored_or_sealed(visit), "")


def blank_form(_: Visit) -> HtmlPage:
    return HtmlPage("try", {"problem": ""})


def tried(visit: Visit) -> HtmlPage:
    try:
        message = submitted(visit)
    except InputError as error:
        return HtmlPage("try", {"problem": str(error)}, 400)
    return _explained(visit, message, seal(visit, message))


def _explained(visit: Visit, message: PreparedMessage, sealed: str) -> HtmlPage:
    spam_filter, user = visit.filter, visit.user
    told = spam_filter.explain(message, strongest=_CLUES_SHADED, user=user)
    notes = spam_filter.store.review_log.notes(user, [message.identity])
    return HtmlPage(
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


def runs(visit: Visit) -> HtmlPage:
    spam_filter, user = visit.filter, visit.user
    found = spam_filter.store.history.runs(
        limit=ROWS_PER_PAGE + 1, before=visit.number("before") or None, user=user
    )
    shown = found[:ROWS_PER_PAGE]
    only_lessons = {
        run.id: next(spam_filter.store.history.lessons(run=run.id, user=user), None)
        for run in shown
        if run.tally.new + run.tally.corrected == 1 and run.tally.known == 0
    }
    has_more = len(found) > len(shown)
    return HtmlPage("history", {"runs": shown, "only_lessons": only_lessons, "has_more": has_more})


def lessons(visit: Visit) -> HtmlPage:
    run, first = visit.number("run"), visit.text("first") or None
    found = visit.filter.store.history.lessons(run=run, first=first, user=visit.user)
    shown = list(islice(found, ROWS_PER_PAGE))
    return HtmlPage("lessons", {"run": run, "lessons": shown, "following": next(found, None)})
