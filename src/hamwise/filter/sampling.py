"""Which lessons go when a user has more, or older ones, than the limits allow."""

import time
from collections import Counter
from collections.abc import Sequence

from hamwise.evidence.origin import origin_of
from hamwise.parallel import batches
from hamwise.settings.limits import LessonLimits
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.dropping import HeldLesson, held_lessons
from hamwise.store.ledger.lessons import PAGE, readings

_OLD_SAMPLE = 2000
"""So that neither a rare sender nor a store that is seldom taught is forgotten."""
_LEAST_HAM, _MOST_HAM = 0.75, 0.9
"""Shares of a sample. One that is poorer in ham than the whole was loses good mail."""


def surplus(database: Database, user: str, limits: LessonLimits) -> list[HeldLesson]:
    held = held_lessons(database, user)
    # Reports never stop coming, so only the latest stay for certain. They may fill spam's share.
    most_reports = round((1 - _LEAST_HAM) * (limits.lessons or _OLD_SAMPLE))
    reports = sorted(lesson for lesson in held if lesson.is_report)[-most_reports:]
    certain = {*reports, *(lesson for lesson in held if lesson.is_correction)}
    kept = ordinary = [lesson for lesson in held if lesson not in certain]
    if limits.days:
        since = time.time() - limits.days * 86_400
        old = [lesson for lesson in kept if lesson.date < since]
        kept = [one for one in kept if one.date >= since] + _sample(database, old, _OLD_SAMPLE)
    if limits.lessons:
        # Corrections alone would make a poor model, so they never take more than half the room.
        room = max(limits.lessons - len(certain), limits.lessons // 2)
        kept = _sample(database, kept, room, len(reports))
    return sorted(set(ordinary) - set(kept))


def _sample(
    database: Database, lessons: list[HeldLesson], size: int, reports: int = 0
) -> list[HeldLesson]:
    """`reports` is how many spams are kept beside it."""
    if len(lessons) <= size:
        return lessons
    hams, spams = ([one for one in lessons if one.is_spam == is_spam] for is_spam in (False, True))
    share = min(max(len(hams) / len(lessons), _LEAST_HAM), _MOST_HAM)
    for_ham = min(round(share * (size + reports)), size)
    hams = _fair_sample(database, hams, max(for_ham, size - len(spams)))
    return hams + _fair_sample(database, spams, size - len(hams))


def _fair_sample(database: Database, lessons: Sequence[HeldLesson], size: int) -> list[HeldLesson]:
    """Each source in turn gives its newest lesson. So, within a source, does each sender."""
    if len(lessons) <= size:
        return list(lessons)
    newest_first = sorted(lessons, key=lambda lesson: (-lesson.date, lesson.identity))
    senders, sources = {}, {}
    for page in batches(newest_first, PAGE):
        for lesson, reading in zip(
            page, readings(database, [one.seq for one in page]), strict=True
        ):
            origin = origin_of(reading)
            sources[lesson] = f"{origin.mailing_list or origin.domain} {origin.script}"
            senders[lesson] = f"{sources[lesson]} {origin.address}"
    return _in_turns(_in_turns(newest_first, senders), sources)[:size]


def _in_turns(lessons: list[HeldLesson], groups: dict[HeldLesson, str]) -> list[HeldLesson]:
    given: Counter[str] = Counter()
    turns = {}
    for lesson in lessons:
        turns[lesson] = given[groups[lesson]]
        given[groups[lesson]] += 1
    return sorted(lessons, key=turns.__getitem__)
