"""The first page: whether the filter is trained, and what it has classified and learned lately."""

from collections import Counter
from datetime import date, datetime, time, timedelta

from hamwise.rendering.charts import Axis, Chart, counting_axis
from hamwise.serve.pages.lists import kind_of, labels_given
from hamwise.serve.pages.visit import HtmlPage, Visit
from hamwise.store.review_log import KEPT_DAYS

_CHARTED_DAYS = 28
_ANY_MAIL = b"From: someone@example.org\nSubject: hello\n\nHello\n"


def overview(visit: Visit) -> HtmlPage:
    spam_filter, user = visit.filter, visit.user
    status = spam_filter.store.history.status(user=user)
    # A model may work without lessons of both kinds, by the starter or other users' lessons.
    is_trained = (status.hams and status.spams) or (
        spam_filter.explain(_ANY_MAIL, strongest=0, user=user).parts
    )
    recent = spam_filter.store.review_log.deliveries(visit.scope)
    given = labels_given(visit, recent)

    today = date.today()
    days: dict[date, Counter[str]] = {today - timedelta(n): Counter() for n in range(KEPT_DAYS)}
    for moment, label, number in spam_filter.store.review_log.tallies(visit.scope):
        days.get(date.fromtimestamp(moment), Counter())[label] += number
    for (_, seen), taught in given.items():
        if seen.label not in ("unsure", taught):
            days.get(date.fromtimestamp(seen.time), Counter())["corrected"] += 1
    return HtmlPage(
        "overview",
        {
            "status": status,
            "is_trained": bool(is_trained),
            "lacking": status.lacking(starter=spam_filter.settings.starter) or ["spam"],
            "needs_scrub": spam_filter.store.ledger.needs_scrub(),
            "is_logging": spam_filter.store.review_log.is_on,
            "unsure": sum(kind_of(one) == "unsure" and one not in given for one in recent),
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
    for (n, kind), count in sorted(counts.items()):
        if count and n < _CHARTED_DAYS:
            start, tone = (n + 0.08, "neutral") if kind == "new" else (n + 0.5, "unsure")
            chart.bar(tone, start, start + 0.42, count, f"{names[n]}: {count:,} {kind}")
    return chart
