"""The runs that taught or erased, and the lessons in force."""

from itertools import islice

from hamwise.serve.pages.visit import ROWS_PER_PAGE, Page, Visit


def runs(visit: Visit) -> Page:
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
    return Page("history", {"runs": shown, "only_lessons": only_lessons, "has_more": has_more})


def lessons(visit: Visit) -> Page:
    run, first = visit.number("run"), visit.text("first") or None
    found = visit.filter.store.history.lessons(run=run, first=first, user=visit.user)
    shown = list(islice(found, ROWS_PER_PAGE))
    return Page("lessons", {"run": run, "lessons": shown, "following": next(found, None)})
