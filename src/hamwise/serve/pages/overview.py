"""Whether the filter is trained, and what it has judged and learned lately."""

from collections import Counter
from datetime import date, datetime, time, timedelta

from hamwise.rendering.charts import Axis, Chart, counting_axis
from hamwise.serve.pages.visit import Page, Visit
from hamwise.store.review_log import KEPT_DAYS

_CHARTED_DAYS = 28
_ANY_MAIL = b"From: someone@example.org\nSubject: hello\n\nHello\n"


def overview(visit: Visit) -> Page:
    spam_filter, user = visit.filter, visit.user
    status = spam_filter.store.history.status(user=user)
    # A model may judge mail without lessons of both kinds, by the starter or other users' lessons.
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
    return Page(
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
