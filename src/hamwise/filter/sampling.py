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

_OLD_SAMPLE = 500
"""Of each label, so that neither a rare sender nor a store that is seldom taught is forgotten."""


def surplus(database: Database, user: str, limits: LessonLimits) -> list[HeldLesson]:
    held = held_lessons(database, user)
    ordinary = [lesson for lesson in held if not lesson.is_correction]
    by_label = [[one for one in ordinary if one.is_spam == is_spam] for is_spam in (False, True)]
    if limits.days:
        since = time.time() - limits.days * 86_400
        by_label = [
            [one for one in lessons if one.date >= since]
            + _fair_sample(database, [one for one in lessons if one.date < since], _OLD_SAMPLE)
            for lessons in by_label
        ]
    hams, spams = by_label
    if limits.lessons:
        # Corrections alone would make a poor model, so they never take more than half the room.
        room = max(limits.lessons - (len(held) - len(ordinary)), limits.lessons // 2)
        hams = _fair_sample(database, hams, max(room // 2, room - len(spams)))
        spams = _fair_sample(database, spams, room - len(hams))
    kept = {*hams, *spams}
    return [lesson for lesson in ordinary if lesson not in kept]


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
