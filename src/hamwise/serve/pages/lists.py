"""The pages that are lists: recent verdicts, lessons, runs and users."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, get_args

from hamwise.labels import Label
from hamwise.mail import PreparedMessage
from hamwise.serve.pages.actions import just_taught
from hamwise.serve.pages.visit import ROWS_PER_PAGE, HtmlPage, Visit
from hamwise.store.ledger.headings import folded, words_sought
from hamwise.store.ledger.history import LessonOrder
from hamwise.store.ledger.records import LessonSummary, Run, RunPart
from hamwise.store.review_log import KEPT_DAYS, MOST_PER_USER, Delivery, Note
from hamwise.store.tokens import token_counts
from hamwise.store.users import StoredName
from hamwise.verdict import Verdict


class ReviewRow(NamedTuple):
    key: str
    note: Note
    verdict: Verdict
    """What it would get now."""
    next_key: str
    """Of the row that is chosen once this one is taught."""


class RunRow(NamedTuple):
    run: Run
    parts: list[RunPart]
    only_lesson: LessonSummary | None
    can_undo: bool


def review(visit: Visit) -> HtmlPage:
    """Recent verdicts that nobody has confirmed or corrected.

    They are grouped and ordered by the verdict on arrival. That is what decided where the mail
    went, and it keeps the list still while a person works through it.
    """
    log, kind, order = visit.filter.store.review_log, visit.text("kind"), visit.text("order")
    found = log.deliveries(visit.scope, visit.text("q"))
    given = labels_given(visit, found)
    waiting = [one for one in found if one not in given]
    chosen = [one for one in waiting if kind in ("", kind_of(one))]
    if order == "oldest":
        chosen.reverse()
    elif order != "newest":
        chosen.sort(key=_certainty)
    keys = [_key(one) for one in chosen]
    last_page = max(0, len(chosen) - 1) // ROWS_PER_PAGE
    # By its key, since new mail shifts the rows between one look and the next.
    at = visit.text("at")
    page = keys.index(at) // ROWS_PER_PAGE if at in keys else visit.number("page") or 0
    page = min(page, last_page)
    notes = log.notes_of(chosen[page * ROWS_PER_PAGE :][:ROWS_PER_PAGE])
    rows = [
        ReviewRow(_key(note), note, verdict, _next_key(chosen, keys.index(_key(note))))
        for note, verdict in zip(notes, _present_verdicts(visit, notes), strict=True)
    ]
    return HtmlPage(
        "review",
        {
            "began_at": log.began_at(),
            "kept_days": KEPT_DAYS,
            "most_kept": MOST_PER_USER,
            "counts": Counter(map(kind_of, waiting)),
            "taught_already": len(found) - len(waiting),
            "place": {"q": visit.text("q"), "order": order, "kind": kind, "page": page},
            "rows": rows,
            "has_users": visit.scope is None and any(one.user for one in found),
            "last_page": last_page,
            "at": at or (rows[0].key if rows else ""),
            "taught": just_taught(visit),
        },
    )


def kind_of(delivery: Delivery) -> str:
    return "early" if delivery.seen.came_before_training else delivery.seen.label


def labels_given(visit: Visit, deliveries: Sequence[Delivery]) -> dict[Delivery, Label]:
    """By the user whose mail it is, or else, in the view of everyone's, by the owner."""
    history, by_user = visit.filter.store.history, defaultdict(list)
    for user, seen in deliveries:
        by_user[user].append(seen.id)
    own = {
        user: history.labels_given(identities, user=StoredName(user))
        for user, identities in by_user.items()
        if user
    }
    # The milter names the recipient even on a server for one person, who teaches as the owner.
    owners = {} if visit.user else history.labels_given([one.seen.id for one in deliveries])
    return {
        one: label
        for one in deliveries
        if (label := own.get(one.user, {}).get(one.seen.id) or owners.get(one.seen.id))
    }


def _certainty(delivery: Delivery) -> tuple[bool, bool, float]:
    seen = delivery.seen
    return seen.label != "unsure", seen.came_before_training, abs(seen.log_odds)


def _key(row: Delivery | Note) -> str:
    return row.seen.id + row.user


def _next_key(listed: Sequence[Delivery], at: int) -> str:
    """What the owner teaches takes every user's copy off the list, so none of those is next."""
    user, seen = listed[at]
    others = chain(listed[at + 1 :], reversed(listed[:at]))
    return next((_key(one) for one in others if user or one.seen.id != seen.id), "")


def _present_verdicts(visit: Visit, notes: list[Note]) -> list[Verdict]:
    verdicts: dict[str, Verdict] = {}
    for user in {note.user for note in notes}:
        own = [note for note in notes if note.user == user]
        messages = [PreparedMessage(note.seen.id, note.reading) for note in own]
        given = visit.filter.classify_many(messages, user=user)
        verdicts.update(zip(map(_key, own), given, strict=True))
    return [verdicts[_key(note)] for note in notes]


def lessons(visit: Visit) -> HtmlPage:
    run, page, search = visit.number("run"), visit.number("page") or 0, visit.text("q")
    order: LessonOrder = next(
        (one for one in get_args(LessonOrder) if one == visit.text("order")), "taught"
    )
    found = visit.filter.store.history.search(
        search,
        order=order,
        skip=page * ROWS_PER_PAGE,
        limit=ROWS_PER_PAGE + 1,
        run=run,
        user=visit.user,
    )
    return HtmlPage(
        "lessons",
        {
            "place": {"q": search, "order": visit.text("order"), "run": run, "page": page},
            "lessons": found[:ROWS_PER_PAGE],
            "has_more": len(found) > ROWS_PER_PAGE,
        },
    )


def runs(visit: Visit) -> HtmlPage:
    before = visit.number("before") or None
    found = visit.filter.store.history.runs(limit=ROWS_PER_PAGE + 1, before=before, user=visit.user)
    rows = [_run_row(visit, run) for run in found[:ROWS_PER_PAGE]]
    return HtmlPage("history", {"rows": rows, "before": before, "has_more": len(found) > len(rows)})


def _run_row(visit: Visit, run: Run) -> RunRow:
    history = visit.filter.store.history
    parts, lesson = history.parts_of(run), None
    if sum(part.lessons for part in parts) == 1:
        lesson = history.lesson(history.first_identity(run), user=visit.user)
    return RunRow(run, parts, lesson, bool(parts or run.correspondents))


def users(visit: Visit) -> HtmlPage:
    """Everyone with lessons, a token or recent mail."""
    visit.require_operator("list the users")
    store, words = visit.filter.store, words_sought(visit.text("q"))
    recent, teachers = store.review_log.counts_by_user(), set(store.history.users())
    names = sorted(
        name
        for name in {*recent, *teachers, *token_counts(store)}
        if all(word in folded(name) for word in words)
    )
    page = visit.number("page") or 0
    rest = names[page * ROWS_PER_PAGE :]
    return HtmlPage(
        "users",
        {
            "place": {"q": visit.text("q"), "page": page},
            "names": rest[:ROWS_PER_PAGE],
            "has_more": len(rest) > ROWS_PER_PAGE,
            "recent": recent,
            "teachers": teachers,
        },
    )
