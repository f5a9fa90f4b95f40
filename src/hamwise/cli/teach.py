"""What `train` and `learn` share: teaching one run, and saying what came of it."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from hamwise.cli.options import quick_filter
from hamwise.cli.terminal import ProgressBar, printable
from hamwise.cli.wording import print_training_hint, warn_of_contradiction
from hamwise.errors import InputError
from hamwise.lesson import Lesson
from hamwise.parallel import only_one

if TYPE_CHECKING:
    from hamwise.store.ledger.records import Correspondent

NO_MAIL = "no mail to learn was found, so nothing was learned"


def teach(
    args: argparse.Namespace,
    lessons: Iterator[Lesson],
    *,
    quick: bool,
    correspondents: "Iterable[Correspondent]" = (),
) -> None:
    if (first_lesson := next(lessons, None)) is None:
        raise InputError(NO_MAIL)
    given: Counter[str] = Counter()
    lessons = _counting(chain([first_lesson], lessons), given)
    one, lessons = only_one(lessons) if quick else (None, lessons)
    before = after = ""
    with quick_filter(args) as spam_filter, ProgressBar() as progress:
        is_first_run = not spam_filter.has_history(user=args.user)
        if one and isinstance(one.message, bytes | str):
            before = spam_filter.standing(one.message, user=args.user)
            outcome = spam_filter.learn(
                one.message, one.label, origin=one.origin, user=args.user, category=one.category
            )
            after = before and spam_filter.standing(one.message, user=args.user)
            outcomes = Counter([outcome])
        else:
            tally = spam_filter.local.learn_many(
                progress.count("Learning", lessons),
                quick=quick,
                on_contradiction=None if quick else warn_of_contradiction,
                user=args.user,
                progress=progress.share("Refitting"),
                correspondents=correspondents,
            )
            outcomes = Counter({name: getattr(tally, name) for name in tally.__match_args__})
        status = None if quick else spam_filter.local.store.history.status(user=args.user)
        starter = not quick and spam_filter.local.settings.starter
    read = " and ".join(f"{number:,} {label}" for label, number in sorted(given.items()))
    print(f"Read {read}: {_in_words(outcomes)}")
    if after:
        print(f"Chance of spam: {before} before, {after} now")
    holds = f" ({status.hams:,} ham, {status.spams:,} spam)" if status else ""
    print(f"Store: {printable(spam_filter.store)}{holds}")
    if is_first_run:
        print("The store keeps the text of what it learns; `hamwise forget` erases it.")
    if status:
        print_training_hint(args, status, starter=starter)


def _counting(lessons: Iterable[Lesson], given: Counter[str]) -> Iterator[Lesson]:
    for lesson in lessons:
        given[lesson.label] += 1
        yield lesson


def _in_words(outcomes: Counter[str]) -> str:
    words = "{new:,} new, {corrected:,} corrected, {known:,} already known"
    if outcomes["overruled"]:
        words += ", {overruled:,} left as you had labelled or forgotten them"
    return words.format_map(outcomes)
