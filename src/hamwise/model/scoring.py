"""From the witnesses' opinion of a message to its score, and the score taken apart again."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hamwise.evidence import WITNESSES, Clues, find_clues, name_clues
from hamwise.evidence.clue_types import BODY
from hamwise.evidence.origin import (
    Origin,
    display_name,
    origin_of,
    sender_address,
    without_display_name,
)
from hamwise.evidence.quoting import has_quotes, is_quoted, says_forwarded
from hamwise.mail.reading import Reading, one_line
from hamwise.model import starter
from hamwise.model.copies import fingerprint
from hamwise.model.doubt import (
    DOUBTED_FROM,
    GOOD_SENDER,
    HAM_BELOW,
    NEW_ADDRESS,
    QUOTED,
    SPAM_FROM,
    Doubt,
)
from hamwise.model.judge import SENT, scarcity
from hamwise.model.model import Model
from hamwise.model.padding import spammiest_passages
from hamwise.model.reputation import Reputation
from hamwise.model.strangers import NOVELTY, OPINION, Scale
from hamwise.model.tables import Doubles
from hamwise.model.witnesses import Testimony
from hamwise.verdict import Clue

DOUBT, PASSAGE = "doubt", "worst passage"
STARTER, NAME, COPY = "starter counts", "borrowed name", "near copy"
_WORDINGS = {
    STARTER: "its words, beside public spam and your ham",
    NAME: "a known sender's name, on an unknown address",
    COPY: "it is nearly the same as a spam that was taught",
    PASSAGE: "read alone, this looks like spam: “{}”",
    DOUBT: "good mail could look like this too",
}

_WITNESSES_ALONE = Scale(1.0, 0.0, 0.0)
_JUST, _BELOW_HAM = 0.1, 0.1
_FOR_MUCH_NEW_SPAM = 4.0
_FOR_NO_TEXT, _ENOUGH_TEXT = 6.0, 120
_FROM_ONE_SPAM = 0.25
_SENT_LIKE_HAM, _SENT_LIKE_SPAM = -1.0, 3.0
"""What headers add to the log odds when they are clearly good, and when they are clearly bad."""
_FOR_CHOOSING, _LEAST_FOR_CHOOSING = 4.0, 1.0
"""Good mail has a worst passage too, so its score is lowered; less so under bad headers."""
_SHOWN_OF_A_PASSAGE = 80


class Score(NamedTuple):
    log_odds: float
    starter: float = 0.0
    name: float = 0.0
    copy: float = 0.0
    """These three parts have been added to the witnesses' log odds, and the next taken off."""
    doubted: float = 0.0
    doubt: Doubt | None = None
    padding: float = 0.0
    """What was added last, because `passage` alone scores so much higher than the whole."""
    passage: str = ""
    by_headers: float = 0.0
    """The share of the witnesses' log odds that no text can change."""


class Parts(NamedTuple):
    score: Score
    baseline: float
    totals: dict[str, float]


class Grounds(NamedTuple):
    """What a score rests on, as far as the one who asks may know."""

    shown: Reading
    clues: list[Clue]
    leanings: Doubles
    """For each clue of `shown`, what it added through its witness and through the starter."""
    passage: str
    models: list[Model]
    """Those whose lessons may be named. The one with the most comes last."""
    reputation: Reputation | None


class ScoringBatch:
    """Some readings, and their clues as they are shown to the witnesses."""

    def __init__(self, readings: Sequence[Reading], shown: list[Reading]) -> None:
        self.readings, self.shown, self.clues = readings, shown, find_clues(shown)
        self._origins: dict[int, Origin] = {}

    def origin(self, at: int) -> Origin:
        """Most ham never needs one."""
        if at not in self._origins:
            self._origins[at] = origin_of(self.readings[at])
        return self._origins[at]


class Scorer:
    def __init__(self, model: Model, *, with_starter: bool) -> None:
        self.model, self.hams, self.spams = model, model.hams, model.spams
        self._for_mail = model.scale() if with_starter else _WITNESSES_ALONE

    def can_classify(self, reading: Reading) -> bool:
        return bool(self.hams and (self.spams or self._scale(reading).suspicion))

    def batch(self, readings: Sequence[Reading]) -> ScoringBatch:
        return ScoringBatch(readings, [*map(self._shown, readings)])

    def scores(self, batch: ScoringBatch) -> list[Score]:
        return self.weigh(batch)[0]

    def weigh(self, batch: ScoringBatch) -> tuple[list[Score], Testimony]:
        """The score of each reading, and what they rest on."""
        scores, testimony = self._weigh_whole(batch)
        for at, passage, alone, most in self._second_looks(scores, batch):
            scores[at] = self._despite_padding(scores[at], batch, at, passage, alone, most)
        return scores, testimony

    def _weigh_whole(self, batch: ScoringBatch) -> tuple[list[Score], Testimony]:
        readings, shown, clues = batch.readings, batch.shown, batch.clues
        opinions, testimony = self.model.weigh(clues)
        sent = self.model.judge.sums(testimony.statements)[SENT]
        suspicions = np.zeros(len(readings))
        if self._for_mail.suspicion:
            suspicions = starter.suspicion(clues, testimony, self.hams)
        scores: list[Score] = []
        findings: list[list[float]] = []
        said = zip(opinions.tolist(), suspicions.tolist(), sent.tolist(), strict=True)
        for at, (opinion, suspicion, by_headers) in enumerate(said):
            scale = self._scale(readings[at])
            added = scale.suspicion * suspicion + scale.offset
            if not scale.opinion:
                added = self._by_starter_alone(added, clues, at)
            name = NEW_ADDRESS.amount * (shown[at] is not readings[at])
            score = Score(
                scale.opinion * opinion + added + name, added, name, by_headers=by_headers
            )
            if score.log_odds > DOUBTED_FROM:
                findings = (
                    findings
                    or self.model.findings(testimony.statements, opinions, suspicions).tolist()
                )
                score = self._doubted(score, batch, testimony, at, findings[at])
            scores.append(score)
        return scores, testimony

    def parts(self, batch: ScoringBatch, *, show_shared: bool = True) -> list[Parts]:
        """Of each reading, the totals of the clues by part, without the cost of naming them."""
        (scores, testimony), judge = self.weigh(batch), self.model.judge
        baseline, found = judge.baseline(self.hams, self.spams), []
        said = judge.parts(testimony.statements).tolist()
        sizes = testimony.sizes.reshape(-1, len(WITNESSES)).tolist()
        for at, score in enumerate(scores):
            if self._scale(batch.readings[at]).opinion:
                totals = dict(compress(zip(WITNESSES, said[at], strict=True), sizes[at]))
                found.append(Parts(score, baseline, totals | _other_parts(score)))
            else:
                found.append(Parts(score, 0.0, _other_parts(score)))
        return found

    def grounds(self, batch: ScoringBatch, *, show_shared: bool = True) -> Grounds:
        """With the baseline, its clues add up to the log odds. The owner's model is the shared."""
        [score], testimony = self.weigh(batch)
        scale, shown, model = self._scale(batch.readings[0]), batch.shown[0], self.model
        clues: list[Clue] = []
        leanings = np.zeros(len(testimony.slots))
        if scale.opinion:
            weights = model.judge.weights(testimony.statements)[0].repeat(testimony.sizes, 0)
            leanings += (np.transpose(testimony.shares()) * weights).sum(1)
            clues += map(
                Clue,
                np.repeat(WITNESSES, testimony.sizes).tolist(),
                name_clues(shown),
                leanings.tolist(),
                testimony.spams.astype(int).tolist(),
                testimony.hams.astype(int).tolist(),
            )
        if scale.suspicion:
            leanings += scale.suspicion * starter.shares(batch.clues, testimony, self.hams)
        clues += (
            Clue(part, _WORDINGS[part].format(score.passage), said, 0, 0)
            for part, said in _other_parts(score).items()
        )
        return Grounds(shown, clues, leanings, score.passage, [model], model.reputation)

    def _scale(self, reading: Reading) -> Scale:
        return self._for_mail if reading.kind == "mail" else _WITNESSES_ALONE

    def _shown(self, reading: Reading) -> Reading:
        """A known name must not lend its good record to an unknown address."""
        reputation = self.model.reputation
        if reading.kind != "mail" or not reputation.knows_name(display_name(reading)):
            return reading
        is_known = any(reputation.from_address(sender_address(reading)))
        return reading if is_known else without_display_name(reading)

    def _second_looks(
        self, scores: list[Score], batch: ScoringBatch
    ) -> list[tuple[int, str, Score, float]]:
        """For each that may be padded: its worst passage, the score of that, and its ceiling."""
        readings = batch.readings
        ceilings = [self._ceiling(score, batch, at) for at, score in enumerate(scores)]
        if not (places := [at for at, score in enumerate(scores) if score.log_odds < ceilings[at]]):
            return []
        passages = spammiest_passages(self.model, [readings[at].text for at in places])
        found = [
            (at, passage)
            for at, passage in zip(places, passages, strict=True)
            if 0 < len(passage) < len(readings[at].text)
        ]
        cut = [readings[at]._replace(text=passage) for at, passage in found]
        alone = self._weigh_whole(self.batch(cut))[0] if cut else []
        return [(at, passage, alone[n], ceilings[at]) for n, (at, passage) in enumerate(found)]

    def _ceiling(self, score: Score, batch: ScoringBatch, at: int) -> float:
        """Good text must not cancel a pitch, unless the headers too are clearly good."""
        if score.log_odds >= SPAM_FROM or score.by_headers <= _SENT_LIKE_HAM:
            return -math.inf
        if (reading := batch.readings[at]).kind != "mail" or not self.spams:
            return -math.inf
        origin = batch.origin(at)
        # With neither a sender nor a route, no header can confirm the suspicion.
        if not (reading.sender or origin.mailbox) or self.model.reputation.is_good_sender(origin):
            return -math.inf
        # Where only spam has come, the footer that a list adds would pass for a pitch.
        has_had_ham = self.model.thresholds().has_had_ham(origin, self._for_mail)
        return math.inf if has_had_ham and score.by_headers >= 0 else DOUBTED_FROM

    def _despite_padding(
        self, score: Score, batch: ScoringBatch, at: int, passage: str, alone: Score, most: float
    ) -> Score:
        text, model, by_headers = batch.readings[at].text, self.model, score.by_headers
        doubt = alone.doubt
        if alone.log_odds + alone.doubted < SPAM_FROM:
            return score
        if doubt and doubt is not QUOTED and doubt.amount == math.inf:
            return score
        if by_headers < _SENT_LIKE_SPAM and is_quoted(passage, text):
            most = DOUBTED_FROM
        # A passage that is most of the text was hardly a choice, and an opening only half of one.
        choice = min(0.5 if text.startswith(passage) else 1.0, 2 * (1 - len(passage) / len(text)))
        margin = max(_LEAST_FOR_CHOOSING, choice * (_FOR_CHOOSING - by_headers))
        log_odds = min(alone.log_odds - margin, most)
        if log_odds <= score.log_odds or model.copies.is_copy(fingerprint(batch.clues, at), False):
            return score
        shown = one_line(passage)[:_SHOWN_OF_A_PASSAGE]
        padding = log_odds - score.log_odds
        return score._replace(log_odds=log_odds, doubt=None, padding=padding, passage=shown)

    def _by_starter_alone(self, log_odds: float, clues: Clues, at: int) -> float:
        if log_odds >= HAM_BELOW and self.model.copies.is_copy(fingerprint(clues, at), False):
            return HAM_BELOW - _JUST
        # Much spam is unlike the starter's, so being unlike it proves little.
        return max(log_odds, HAM_BELOW + _BELOW_HAM * (log_odds - HAM_BELOW))

    def _doubts(
        self, batch: ScoringBatch, testimony: Testimony, at: int, origin: Origin, found: list[float]
    ) -> Iterator[Doubt]:
        model, reading = self.model, batch.readings[at]
        scale = self._scale(reading)
        if model.reputation.is_good_sender(origin):
            yield GOOD_SENDER
            return
        yield model.thresholds().doubt(origin, found, scale)
        if batch.shown[at] is not reading:
            yield NEW_ADDRESS
        if growth := model.judge.growth_in_spam(self.hams, self.spams):
            yield Doubt(
                _FOR_MUCH_NEW_SPAM * growth, "much spam was just learned; `hamwise settle` refits"
            )
        body = batch.clues.span(at, BODY)
        size = int(body.stop - body.start)
        if (
            reading.kind == "mail"
            and (known := np.count_nonzero(testimony.seen[body])) < _ENOUGH_TEXT
        ):
            # The starter's offset is owed to no word at all, so a message with few cannot have it.
            most = _FOR_NO_TEXT + scale.opinion * scale.offset
            yield Doubt(
                most * (1 - int(known) / _ENOUGH_TEXT) ** 3,
                "it has too few familiar words to go by",
            )
        if np.count_nonzero(testimony.is_spam_hapax(body)) > _FROM_ONE_SPAM * size:
            [without], _ = model.weigh(
                batch.clues.of_readings(at, at + 1), ignoring_spam_hapaxes=True
            )
            yield Doubt(
                max(0.0, found[OPINION] - float(without)),
                "mostly in words that one lesson alone has had; teach it what this one is",
            )

    def _passes_on(self, reading: Reading, by_headers: float) -> bool:
        """Whether it may be someone passing spam on, as a warning or with a question."""
        if reading.kind != "mail" or by_headers >= _SENT_LIKE_SPAM:
            return False
        if has_quotes(text := reading.text):
            return is_quoted(spammiest_passages(self.model, [text])[0] or text, text)
        # Much spam claims to be a forward, so a subject alone needs headers that are clearly good,
        # and until many spams have been taught nearly all headers look good.
        return by_headers < 0 and not scarcity(self.spams) and says_forwarded(reading.subject)

    def _doubted(
        self, score: Score, batch: ScoringBatch, testimony: Testimony, at: int, found: list[float]
    ) -> Score:
        origin = batch.origin(at)
        passes_on = self._passes_on(batch.readings[at], score.by_headers)
        doubts = self._doubts(batch, testimony, at, origin, found)
        doubt = QUOTED if passes_on else Doubt.total([*doubts])
        doubted = doubt.lowers(score.log_odds, found[NOVELTY])
        falls_short = score.log_odds - doubted < SPAM_FROM
        is_warning = passes_on and not self.model.reputation.record_of(origin)[1]
        if falls_short and not is_warning and self.model.is_known_spam(origin, batch.clues, at):
            copy = max(0.0, SPAM_FROM + _JUST - score.log_odds)
            return score._replace(log_odds=score.log_odds + copy, copy=copy)
        # Doubt is no reason for a verdict that the clues would not have reached anyway.
        told = doubt if score.log_odds >= SPAM_FROM or doubt.amount == math.inf else None
        return score._replace(log_odds=score.log_odds - doubted, doubted=doubted, doubt=told)


def _other_parts(score: Score) -> dict[str, float]:
    parts = {STARTER: score.starter, NAME: score.name, COPY: score.copy, DOUBT: -score.doubted}
    parts[PASSAGE] = score.padding
    return {part: said for part, said in parts.items() if said}
