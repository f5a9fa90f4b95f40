"""What a one-message command asks for, done alike by the daemon and by the command itself."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from hamwise.errors import StoreError
from hamwise.filter import Filter
from hamwise.labels import Label
from hamwise.mail import AnyMessage, Message
from hamwise.percentages import chance
from hamwise.verdict import Verdict

Operation = Callable[..., list[object]]


def classify(
    spam_filter: Filter,
    message: Message,
    user: str,
    threshold: float | None,
    seen_by: str | None,
) -> list[object]:
    verdict = spam_filter.classify(message, threshold=threshold, user=user, seen_by=seen_by)
    return quick_verdict(spam_filter, verdict, threshold, user)


def quick_verdict(
    spam_filter: Filter, verdict: Verdict, threshold: float | None, user: str
) -> list[object]:
    spam_from = spam_filter.settings.cutoffs(threshold, user).spam_from
    probability, log_odds = float(verdict.probability), float(verdict.log_odds)
    return [
        verdict.label,
        probability,
        log_odds,
        verdict.reason,
        spam_from,
        verdict.category,
        verdict.categories,
    ]


def explain(
    spam_filter: Filter,
    message: Message,
    user: str,
    threshold: float | None,
    strongest: int,
    show_shared: bool,
) -> list[object]:
    told = spam_filter.explain(
        message, strongest=strongest, threshold=threshold, user=user, show_shared=show_shared
    )
    return [json.dumps(asdict(told))]


def standing(spam_filter: Filter, message: Message, user: str) -> list[object]:
    verdict = verdict_at_once(spam_filter, message, user)
    return [f"{chance(verdict.probability)} ({verdict.label})" if verdict else ""]


def verdict_at_once(spam_filter: Filter, message: AnyMessage, user: str) -> Verdict | None:
    """None if it has no chance of spam yet. A lesson must not wait for a refit or fail with it."""
    with suppress(StoreError):
        if spam_filter.is_ready(user):
            told = spam_filter.explain(message, strongest=0, user=user)
            return told.verdict if told.parts else None
    return None


def learn(
    spam_filter: Filter,
    message: Message,
    user: str,
    label: Label,
    origin: str,
    category: str | None,
) -> list[object]:
    tally = spam_filter.learn(message, label, category=category, origin=origin, user=user)
    return [next(outcome for outcome, count in asdict(tally).items() if count)]


def has_history(spam_filter: Filter, user: str) -> list[object]:
    return [len(spam_filter.store.history.runs(limit=1, user=user))]


def knows_as_spam(spam_filter: Filter, message: Message, user: str) -> list[object]:
    return [int(spam_filter.store.history.label_of(message, user=user) == "spam")]


OPERATIONS: dict[str, Operation] = {
    operation.__name__: operation
    for operation in (classify, explain, standing, learn, has_history, knows_as_spam)
}
