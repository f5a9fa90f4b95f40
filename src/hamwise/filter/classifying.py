"""The path from a message to its verdict: read it, score it, apply the policy, log it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from hamwise.evidence.clues import BULK_AT_ONCE, MOST_READINGS
from hamwise.evidence.passages import bulk_of
from hamwise.filter.correspondents import from_correspondents
from hamwise.filter.policy import GTUBE_VERDICT, Policy, check_settings, textbook_verdicts
from hamwise.fitted.models import Models
from hamwise.mail import AnyMessage, PreparedMessage, Reading, prepare, read
from hamwise.mail.gtube import is_gtube
from hamwise.parallel import Progress, batches
from hamwise.settings import Settings
from hamwise.store.ledger.correspondents import Correspondence
from hamwise.store.ledger.head import read_head
from hamwise.store.store import Store
from hamwise.verdict import CategoryChances, Explanation, Verdict

if TYPE_CHECKING:
    from hamwise.fitted.model_file import SavedModel
    from hamwise.fitted.word_counts import WordCounts
    from hamwise.model.scoring import Parts
    from hamwise.model.textbook import Textbook, WordReport


class Classifier:
    def __init__(self, store: Store, models: Models, saved: "SavedModel | None") -> None:
        self._ledger, self._review_log, self._models = (
            store.ledger,
            store.review_log,
            saved or models,
        )
        self._saved, self._require_lessons = saved, store.require_lessons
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
        groups = batches(prepared, MOST_READINGS, lambda one: bulk_of(one.reading), BULK_AT_ONCE)
        return chain.from_iterable(map(classify, groups))

    def explanations(
        self,
        messages: Sequence[AnyMessage],
        strongest: int,
        threshold: float | None,
        user: str,
        seen_by: str | None,
        show_shared: bool,
        settings: Settings,
    ) -> list[Explanation]:
        """Several messages can have only their totals, so for them `strongest` must be 0."""
        check_settings("default", threshold, 0.5)
        policy = self._policy(settings, user, threshold)
        seen_by = seen_by if seen_by and self._review_log.is_on else None
        is_identified = seen_by or policy.needs_identities or strongest > 0
        prepared = [*map(prepare if is_identified else _unidentified, messages)]
        readings = [message.reading for message in prepared]
        taught_ham = self._taught_ham(policy, user, prepared)
        hold_models = partial(self._models.current, user, policy.with_starter)
        with hold_models() as (scorer, categories):
            parts = scorer.parts(batch := scorer.batch(readings), show_shared=show_shared)
            verdicts = policy.verdicts(scorer, readings, [one.score for one in parts], taught_ham)
            verdicts = _sorted(verdicts, categories.chances(batch.clues))
            told = [*map(_in_totals, readings, verdicts, parts, map(scorer.can_classify, readings))]
            grounds = scorer.grounds(batch, show_shared=show_shared) if strongest > 0 else None
        if grounds:
            # Compiling its patterns would slow every `hamwise classify`.
            from hamwise.explaining.explanation import Question, explain

            [is_known] = self._from_correspondents(user, readings)
            by_cutoffs = policy.is_by_cutoffs(told[0].verdict)
            asked = Question(prepared[0], user, strongest, show_shared, is_known, by_cutoffs)
            told = [explain(told[0], grounds, hold_models, self._ledger, asked)]
        if seen_by:
            for message, one in zip(prepared, told, strict=True):
                self._review_log.note(user, seen_by, message, message.reading, one.verdict)
        return told

    def word_report(
        self, words: Iterable[str], prior: float, user: str, progress: Progress | None
    ) -> "WordReport":
        check_settings("textbook", None, prior)
        with self._textbook(user, progress) as textbook:
            return textbook.report([words] if isinstance(words, str) else words, prior)

    def working(self, message: AnyMessage, prior: float, user: str) -> "WordReport":
        check_settings("textbook", None, prior)
        with self._textbook(user, None) as textbook:
            return textbook.working(read(message), prior)

    def _policy(self, settings: Settings, user: str, threshold: float | None) -> Policy:
        return Policy(settings, user, threshold, partial(self._from_correspondents, user))

    def _from_correspondents(self, user: str, readings: list[Reading]) -> list[bool]:
        return from_correspondents(self._saved or Correspondence(self._ledger, user), readings)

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
                verdicts = textbook_verdicts(textbook, readings, threshold, prior)
                return _sorted(verdicts, textbook.category_chances(readings))
        taught_ham = self._taught_ham(policy, user, batch)
        with self._models.current(user, policy.with_starter) as (scorer, categories):
            scores = scorer.scores(weighed := scorer.batch(readings))
            verdicts = policy.verdicts(scorer, readings, scores, taught_ham)
            return _sorted(verdicts, categories.chances(weighed.clues))

    def _taught_ham(self, policy: Policy, user: str, batch: list[PreparedMessage]) -> list[Reading]:
        if not policy.needs_identities:
            return []
        given = self._history.labels_given([message.identity for message in batch], user=user)
        return [reading for identity, reading in batch if given.get(identity) == "ham"]

    def _textbook(self, user: str, progress: Progress | None) -> AbstractContextManager["Textbook"]:
        self._require_lessons()
        return self._word_counts.current(read_head(self._ledger), user, progress)

    @cached_property
    def _word_counts(self) -> "WordCounts":
        # The textbook's exact fractions would add a twentieth to every `hamwise classify`.
        from hamwise.fitted.word_counts import WordCounts

        return WordCounts(self._ledger)


def _in_totals(reading: Reading, verdict: Verdict, parts: "Parts", is_scored: bool) -> Explanation:
    baseline, totals = parts[1:] if is_scored else (0.0, {})
    if is_gtube(reading):
        verdict, baseline, totals = GTUBE_VERDICT, GTUBE_VERDICT.log_odds, {}
    return Explanation(verdict, baseline, totals, (), (), verdict.log_odds)


def _sorted(verdicts: list[Verdict], chances: list[CategoryChances]) -> list[Verdict]:
    """Into categories, if there are any."""
    return [*map(CategoryChances.added_to, chances, verdicts)] or verdicts


def _unidentified(message: AnyMessage) -> PreparedMessage:
    """Its identity would take a pass over every byte, attachments included."""
    return PreparedMessage("", read(message))
