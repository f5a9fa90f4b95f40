"""One user's own judgement, over the shared model's.

A user's own model is made from their lessons alone, so nobody else's can make it stale. The
score is a mean of its log odds and the shared model's. Its say grows with how much the user has
taught, and with how much of this very message they have taught.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamwise.evidence import WITNESSES, Clues
from hamwise.evidence.origin import sender_address
from hamwise.mail import Reading
from hamwise.model.copies import fingerprint
from hamwise.model.doubt import DOUBTED_FROM, GOOD_SENDER, NEW_ADDRESS, SPAM_FROM, Doubt
from hamwise.model.model import BatchesOf, Model
from hamwise.model.scoring import DOUBT, PASSAGE, Grounds, Parts, Score, Scorer, ScoringBatch
from hamwise.model.tables import Doubles, SparseTable
from hamwise.model.witnesses import Testimony
from hamwise.verdict import Clue

SHARED = "shared model"
_OWN_PARTS = *WITNESSES, PASSAGE

_USUAL_SAY, _LESSONS_FOR_HALF = 0.65, 10
# The user's own model has the whole say on near copies of its lessons, and on mail that is familiar
# to it and that it is sure of, such as a newsletter's next issue. Each pair is where that begins
# and where it is complete.
_FAMILIAR, _SURE = (0.3, 0.5), (3.0, 5.5)
# Many people only ever report spam. A model with few lessons of one kind is sure of nearly any
# mail, and after a hundred lessons most mail is familiar, so it must know the sender as well.
_BALANCED = 10, 50
_KNOWN_FROM = 1, 2
"""How many hams, or how many spams, make a sender known for that."""
_SHARED_SUSPECTS = 2.0
_UNTOLD = "others' lessons leave room for doubt; teach it as spam if it is"


class PersonalModel(Model):
    @classmethod
    def fit(
        cls,
        is_spam: Sequence[bool],
        batches_of: BatchesOf,
        progress: Callable[[float], None],
        reinforce: Sequence[bool] | None = None,
        seqs: Sequence[int] | None = None,
    ) -> Self:
        arrays = Model.fit(is_spam, batches_of, progress, reinforce, seqs).arrays()
        return cls(SparseTable.of(arrays.pop("slots")).arrays() | arrays)

    @staticmethod
    def _table_from(arrays: Mapping[str, NDArray[Any]]) -> SparseTable:
        return SparseTable.from_arrays(arrays)


class _Opinions(NamedTuple):
    score: Score
    shared_odds: float
    say: float
    """The share of the score that the user's own model decides."""


class PersonalScorer:
    """Both models as one.

    The shared model's clues are others' mail, so without `show_shared` it gives only their total.
    """

    def __init__(self, shared: Scorer, own: Model | None) -> None:
        self._shared, self._own = shared, Scorer(own, with_starter=False) if own else None
        self.spams = max(shared.spams, own.spams if own else 0)
        self.hams = max(shared.hams, own.hams if own else 0)

    def can_classify(self, reading: Reading) -> bool:
        return bool(self.hams and self.spams) or self._shared.can_classify(reading)

    def batch(self, readings: Sequence[Reading]) -> ScoringBatch:
        return self._shared.batch(readings)

    def scores(self, batch: ScoringBatch) -> list[Score]:
        return [opinions.score for opinions in self._consult(batch)]

    def parts(self, batch: ScoringBatch, *, show_shared: bool = False) -> list[Parts]:
        unheard = [None] * len(batch.readings)
        own = self._own.parts(batch) if self._own else unheard
        shared = self._shared.parts(batch) if show_shared else unheard
        return [*map(_blended, self._consult(batch), own, shared)]

    def grounds(self, batch: ScoringBatch, *, show_shared: bool = False) -> Grounds:
        [(_, _, say)] = self._consult(batch)
        heard = [(self._own, say)] if self._own else []
        heard += [(self._shared, 1 - say)] if show_shared else []
        clues: dict[tuple[str, str], Clue] = {}
        leanings, passage = np.zeros(len(batch.clues.slots)), ""
        for scorer, share in heard:
            grounds = scorer.grounds(batch)
            leanings += share * grounds.leanings
            passage = passage or (grounds.passage if share else "")
            for clue in grounds.clues:
                if scorer is self._shared or clue.part in _OWN_PARTS:
                    earlier = clues.get(key := (clue.part, clue.text))
                    total = share * clue.contribution + (earlier.contribution if earlier else 0)
                    clues[key] = replace(clue, contribution=total)
        models = [scorer.model for scorer, _ in heard]
        reputation = self._own.model.reputation if self._own else None
        return Grounds(batch.shown[0], [*clues.values()], leanings, passage, models, reputation)

    def _consult(self, batch: ScoringBatch) -> Iterator[_Opinions]:
        shared_scores, shared_testimony = self._shared.weigh(batch)
        if not (own := self._own):
            for shared in shared_scores:
                score = Score(shared.log_odds, doubt=_discreet(shared.doubt))
                yield _Opinions(score, shared.log_odds, 0.0)
            return
        own_scores, own_testimony = own.weigh(batch)
        fewer, lessons = min(own.hams, own.spams), self._shared.hams + self._shared.spams
        usual = _USUAL_SAY * fewer / (fewer + _LESSONS_FOR_HALF)
        familiarities: list[float] = []
        for at, (shared, mine) in enumerate(zip(shared_scores, own_scores, strict=True)):
            reading, precedent = batch.readings[at], 0.0
            theirs, ours = shared.log_odds, mine.log_odds + mine.doubted - mine.name - mine.copy
            # Where the shared model agrees and is surer still, there is nothing to overrule.
            if theirs * ours < ours * ours:
                familiarities = familiarities or _familiarity(
                    own_testimony, shared_testimony, lessons, batch.clues
                )
                if ours > 0:
                    is_copy = own.model.is_known_spam(batch.origin(at), batch.clues, at)
                else:
                    is_copy = own.model.copies.is_copy(fingerprint(batch.clues, at), False)
                precedent = is_copy or _likeness(own, reading, familiarities[at], theirs, ours)
            say = usual + (1 - usual) * precedent
            undoubted = (1 - say) * theirs + say * ours
            doubted, doubt = say * (1 - precedent) * mine.doubted, _discreet(shared.doubt)
            if undoubted > DOUBTED_FROM and _spares_sender(own.model, batch, at):
                doubted, doubt = max(doubted, GOOD_SENDER.lowers(undoubted)), GOOD_SENDER
            elif not DOUBTED_FROM < undoubted - doubted < SPAM_FROM:
                doubt = None
            yield _Opinions(Score(undoubted - doubted, doubted=doubted, doubt=doubt), theirs, say)


def _blended(opinions: _Opinions, own: Parts | None, shared: Parts | None) -> Parts:
    score, shared_odds, say = opinions
    baseline, totals = own[1:] if own else (0.0, {})
    totals = {part: say * said for part, said in totals.items() if part in _OWN_PARTS}
    start, others = shared[1:] if shared else (0.0, {SHARED: shared_odds})
    for part, said in others.items():
        totals[part] = totals.get(part, 0.0) + (1 - say) * said
    if score.doubted:
        totals[DOUBT] = totals.get(DOUBT, 0.0) - score.doubted
    return Parts(score, say * baseline + (1 - say) * start, totals)


def _discreet(doubt: Doubt | None) -> Doubt | None:
    """Who writes to other people is their own affair."""
    is_of_a_sender = doubt and doubt.reason in (GOOD_SENDER.reason, NEW_ADDRESS.reason)
    return doubt._replace(reason=_UNTOLD) if doubt and is_of_a_sender else doubt


def _spares_sender(own: Model, batch: ScoringBatch, at: int) -> bool:
    reading = batch.readings[at]
    if not own.reputation.from_address(sender_address(reading))[0]:
        return False
    origin = batch.origin(at)
    return own.reputation.is_good_sender(origin) and not own.is_known_spam(origin, batch.clues, at)


def _likeness(
    own: Scorer, reading: Reading, familiarity: float, shared_odds: float, own_odds: float
) -> float:
    """From 0 to 1, how far the user's lessons settle this message."""
    likeness = _rise(familiarity, *_FAMILIAR) * _rise(abs(own_odds), *_SURE)
    from_sender = own.model.reputation.from_address(sender_address(reading)) if likeness else [0, 0]
    if from_sender[own_odds > 0] >= _KNOWN_FROM[own_odds > 0]:
        return likeness
    # However many, a user's hams may all be of one kind, and then the rest looks like spam.
    condemns = own_odds > 0 and shared_odds < _SHARED_SUSPECTS
    return 0.0 if condemns else likeness * _rise(min(own.hams, own.spams), *_BALANCED)


def _rise(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


def _familiarity(own: Testimony, shared: Testimony, lessons: int, clues: Clues) -> list[float]:
    """The share of each message's clues that the user has taught, rare ones counting most."""
    terms = np.zeros((2, len(own.hams) + 1), np.float32)
    rarity, taught = terms[:, :-1]
    # Clues that share a slot can be counted more often than there are lessons.
    np.log1p((lessons + 1) / (shared.seen + 1), out=rarity)
    np.multiply(rarity, own.seen > 0, out=taught)
    speaks = own.sizes > 0
    sums = np.add.reduceat(terms, clues.bounds, 1)[:, :-1].astype(np.float64)
    shares = (speaks * sums[1] / np.maximum(sums[0], 1e-6)).reshape(-1, len(WITNESSES))
    familiarity: Doubles = shares.cumsum(1)[:, -1] / speaks.reshape(shares.shape).sum(1)
    return list(familiarity.tolist())
