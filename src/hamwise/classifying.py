"""Judging with a store's models, and noting real deliveries for the review page."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from hamwise.batches import batches
from hamwise.derived.fitting import Progress
from hamwise.derived.models import Models
from hamwise.judging import Policy, check_settings, textbook_verdicts
from hamwise.ledger.database import Database
from hamwise.ledger.head import read_head
from hamwise.mail import Reading
from hamwise.prepared import AnyMessage, prepare, reading_of
from hamwise.review_log import ReviewLog
from hamwise.verdict import Verdict

if TYPE_CHECKING:
    from hamwise.derived.word_counts import WordCounts
    from hamwise.explanation import Explanation
    from hamwise.model.textbook import Textbook, WordReport
    from hamwise.settings import Settings

_MESSAGES_PER_BATCH = 64


class Classifier:
    def __init__(
        self, ledger: Database, models: Models, review_log: ReviewLog, settings: "Settings | None"
    ) -> None:
        self._ledger, self._models, self._review_log = ledger, models, review_log
        self.policy = Policy(settings)
        self._with_starter = settings.starter if settings else True

    def verdicts(
        self,
        messages: Iterable[AnyMessage],
        method: str,
        threshold: float | None,
        prior: float,
        user: str,
        seen_by: str | None,
    ) -> Iterator[Verdict]:
        check_settings(method, threshold, prior)
        judge = partial(self._judge, method, threshold, prior, user)
        if seen_by and self._review_log.is_on:
            prepared = batches(map(prepare, messages), _MESSAGES_PER_BATCH)
            return self._review_log.noting(user, seen_by, prepared, judge)
        readings = batches(map(reading_of, messages), _MESSAGES_PER_BATCH)
        return chain.from_iterable(map(judge, readings))

    def explanation(
        self,
        message: AnyMessage,
        strongest: int,
        threshold: float | None,
        user: str,
        seen_by: str | None,
    ) -> "Explanation":
        from hamwise.explaining import explain

        check_settings("default", threshold, 0.5)
        reading = reading_of(message)
        with self._models.current(user, self._with_starter) as model:
            told = explain(self.policy, model, reading, threshold, strongest)
        if seen_by:
            self._review_log.note(user, seen_by, message, reading, told.verdict)
        return told

    def word_report(
        self, words: Iterable[str], prior: float, user: str, progress: Progress | None
    ) -> "WordReport":
        check_settings("textbook", None, prior)
        with self._textbook(user, progress) as textbook:
            return textbook.report([words] if isinstance(words, str) else words, prior)

    def _judge(
        self, method: str, threshold: float | None, prior: float, user: str, readings: list[Reading]
    ) -> list[Verdict]:
        if method == "textbook":
            with self._textbook(user, None) as textbook:
                return textbook_verdicts(textbook, readings, threshold, prior)
        with self._models.current(user, self._with_starter) as model:
            return self.policy.verdicts(model, readings, threshold)

    def _textbook(self, user: str, progress: Progress | None) -> AbstractContextManager["Textbook"]:
        return self._word_counts.current(read_head(self._ledger), user, progress)

    @cached_property
    def _word_counts(self) -> "WordCounts":
        from hamwise.derived.word_counts import WordCounts

        return WordCounts(self._ledger)
