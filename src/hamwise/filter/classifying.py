"""The path from a message to its verdict: read it, score it, apply the policy, log it."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING

from hamwise.filter.correspondents import is_from_correspondent
from hamwise.filter.policy import GTUBE_VERDICT, Policy, check_settings, textbook_verdicts
from hamwise.fitted.models import Models
from hamwise.mail import AnyMessage, PreparedMessage, Reading, prepare, read
from hamwise.mail.gtube import is_gtube
from hamwise.parallel import Progress, batches
from hamwise.settings import Settings
from hamwise.store.ledger.head import read_head
from hamwise.store.store import Store
from hamwise.verdict import Clue, Explanation, Verdict

if TYPE_CHECKING:
    from hamwise.fitted.word_counts import WordCounts
    from hamwise.model.textbook import Textbook, WordReport

_MESSAGES_PER_BATCH = 64


class Classifier:
    def __init__(self, store: Store, models: Models) -> None:
        self._ledger, self._review_log, self._models = store.ledger, store.review_log, models
        self._history = store.history

    def verdicts(
        self,
        messages: Iterable[AnyMessage],
        method: str,
        threshold: float | None,
        prior: float,
        user: str,
        seen_by: str | None,
        settings: Settings,
    ) -> Iterator[Verdict]:
        check_settings(method, threshold, prior)
        policy = self._policy(settings, user, threshold)
        seen_by = seen_by if seen_by and self._review_log.is_on else None

        def classify(batch: list[PreparedMessage]) -> Iterator[Verdict]:
            verdicts = self._verdicts_of(policy, method, threshold, prior, user, batch)
            for message, verdict in zip(batch, verdicts, strict=True):
                verdict = GTUBE_VERDICT if is_gtube(message.reading) else verdict
                if seen_by:
                    self._review_log.note(user, seen_by, message, message.reading, verdict)
                yield verdict

        prepared = map(prepare if seen_by or policy.needs_identities else _unidentified, messages)
        return chain.from_iterable(map(classify, batches(prepared, _MESSAGES_PER_BATCH)))

    def explanation(
        self,
        message: AnyMessage,
        strongest: int,
        threshold: float | None,
        user: str,
        seen_by: str | None,
        show_shared: bool,
        settings: Settings,
    ) -> Explanation:
        check_settings("default", threshold, 0.5)
        policy = self._policy(settings, user, threshold)
        prepared = prepare(message) if policy.needs_identities else _unidentified(message)
        reading, taught_ham = prepared.reading, self._taught_ham(policy, user, [prepared])
        with self._models.current(user, policy.with_starter) as scorer:
            score, baseline, parts = scorer.parts(reading)
            [verdict] = policy.verdicts(scorer, [reading], [score], taught_ham)
            if not scorer.can_classify(reading):
                baseline, parts, strongest = 0.0, {}, 0
            clues = scorer.clues(reading) if strongest > 0 else []
        if is_gtube(reading):
            verdict, baseline, parts, clues = GTUBE_VERDICT, GTUBE_VERDICT.log_odds, {}, []
        if seen_by:
            self._review_log.note(user, seen_by, message, reading, verdict)
        return _explanation(verdict, baseline, parts, clues, strongest)

    def word_report(
        self, words: Iterable[str], prior: float, user: str, progress: Progress | None
    ) -> "WordReport":
        check_settings("textbook", None, prior)
        with self._textbook(user, progress) as textbook:
            return textbook.report([words] if isinstance(words, str) else words, prior)

    def _policy(self, settings: Settings, user: str, threshold: float | None) -> Policy:
        return Policy(settings, user, threshold, partial(is_from_correspondent, self._ledger, user))

    def _verdicts_of(
        self,
        policy: Policy,
        method: str,
        threshold: float | None,
        prior: float,
        user: str,
        batch: list[PreparedMessage],
    ) -> list[Verdict]:
        readings = [message.reading for message in batch]
        if method == "textbook":
            with self._textbook(user, None) as textbook:
                return textbook_verdicts(textbook, readings, threshold, prior)
        taught_ham = self._taught_ham(policy, user, batch)
        with self._models.current(user, policy.with_starter) as scorer:
            return policy.verdicts(scorer, readings, scorer.scores(readings), taught_ham)

    def _taught_ham(self, policy: Policy, user: str, batch: list[PreparedMessage]) -> list[Reading]:
        if not policy.needs_identities:
            return []
        given = self._history.labels_given([message.identity for message in batch], user=user)
        return [reading for identity, reading in batch if given.get(identity) == "ham"]

    def _textbook(self, user: str, progress: Progress | None) -> AbstractContextManager["Textbook"]:
        return self._word_counts.current(read_head(self._ledger), user, progress)

    @cached_property
    def _word_counts(self) -> "WordCounts":
        # The textbook's exact fractions would add a twentieth to every `hamwise classify`.
        from hamwise.fitted.word_counts import WordCounts

        return WordCounts(self._ledger)


def _unidentified(message: AnyMessage) -> PreparedMessage:
    """Its identity would take a pass over every byte, attachments included."""
    return PreparedMessage("", read(message))


def _explanation(
    verdict: Verdict, baseline: float, parts: dict[str, float], clues: list[Clue], strongest: int
) -> Explanation:
    strength = attrgetter("contribution")
    for_spam = heapq.nlargest(strongest, (c for c in clues if c.contribution > 0), strength)
    for_ham = heapq.nsmallest(strongest, (c for c in clues if c.contribution < 0), strength)
    remainder = verdict.log_odds - math.fsum(map(strength, for_spam + for_ham))
    sentences = (f"{verdict.reason[0].upper()}{verdict.reason[1:]}.",)
    return Explanation(
        verdict, baseline, parts, tuple(for_spam), tuple(for_ham), remainder, sentences
    )
