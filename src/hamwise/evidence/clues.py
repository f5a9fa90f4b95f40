"""Cut passages into clues, each hashed to a slot in one table.

One message costs little more than the calls to NumPy, so each step is taken once for all passages.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamwise.evidence.clue_types import WITNESSES
from hamwise.evidence.ngrams import MIXER, NGrams, Numbers, Offsets, Words, ngram_spans
from hamwise.evidence.passages import BODY_WORD, PASSAGE_LISTS, Passages, bulk_of
from hamwise.mail.reading import Reading
from hamwise.parallel import batches

SLOTS = 3 << 19

# A key holds a group (one witness of one reading) above a slot, so that sorting both gathers
# each group and finds its repeats.
_SLOT_BITS = 21
_SLOT_MASK = 2**_SLOT_BITS - 1
_GROUPS = np.arange(0, 2**32, 2**_SLOT_BITS).astype(np.uint32)
MOST_READINGS = (len(_GROUPS) - 1) // len(WITNESSES)
BULK_AT_ONCE = 200_000
"""Clues from more characters than this would overflow the processor's cache."""
_READINGS = _GROUPS[None, :: len(WITNESSES)].repeat(PASSAGE_LISTS, 0)
_SORTED_AT_ONCE = 512


class Clues(NamedTuple):
    """The distinct clues of some readings, grouped by reading and then by witness."""

    slots: Offsets
    bounds: Offsets
    """Where each group starts in `slots`, and where the last one ends."""

    def of_readings(self, start: int, stop: int) -> "Clues":
        bounds = self.bounds[start * len(WITNESSES) : stop * len(WITNESSES) + 1]
        return Clues(self.slots[bounds[0] : bounds[-1]], bounds - bounds[0])

    def span(self, number: int, witness: int) -> slice:
        """Where in `slots` the clues are that one witness has of one reading."""
        group = number * len(WITNESSES) + witness
        return slice(self.bounds[group], self.bounds[group + 1])

    def of_witness(self, number: int, witness: int) -> Offsets:
        return self.slots[self.span(number, witness)]


class Spot(NamedTuple):
    """Where a clue first stands. A fact has no passage."""

    witness: int
    source: str
    """What its wording calls the place, such as "link" or a header's name."""
    passage: str
    start: int
    stop: int


def find_clues(readings: Sequence[Reading]) -> Clues:
    groups = batches(readings, MOST_READINGS, bulk_of, BULK_AT_ONCE)
    found = [_distinct(_Tokenized(some).keys(), len(some)) for some in groups]
    if len(found) == 1:
        return found[0]
    sizes = np.concatenate([[0], *(np.diff(clues.bounds) for clues in found)])
    return Clues(np.concatenate([clues.slots for clues in found]), sizes.cumsum())


def find_words(texts: Sequence[str]) -> Clues:
    """Of texts that are `legible`: only the body's words and pairs, as if each were a reading."""
    words = Words([], [text.lower() for text in texts])
    keys = _slots_of(np.concatenate(words.hashes(np.full(len(texts), BODY_WORD.salt, np.uint32))))
    groups = _GROUPS[BODY_WORD.witness :: len(WITNESSES)][: len(texts)].repeat(words.sizes)
    keys |= np.concatenate([groups, groups])
    return _distinct(keys, len(texts))


def _slots_of(hashes: Numbers) -> Numbers:
    hashes ^= hashes >> 15
    hashes *= MIXER
    # The top 24 bits, scaled to the size of the table.
    hashes >>= 8
    hashes *= SLOTS >> 16
    hashes >>= 8
    return hashes


def _distinct(keys: Numbers, readings: int) -> Clues:
    # On some processors NumPy sorts a few hundred numbers twenty times faster apiece than many
    # thousands, and its stable sort merges sorted stretches.
    whole = len(keys) - len(keys) % _SORTED_AT_ONCE
    keys[:whole].reshape(-1, _SORTED_AT_ONCE).sort()
    keys[whole:].sort()
    keys.sort(kind="stable")
    is_new = np.empty(len(keys), bool)
    is_new[:1] = True
    np.not_equal(keys[1:], keys[:-1], is_new[1:])
    keys = keys.compress(is_new)
    bounds = keys.searchsorted(_GROUPS[: readings * len(WITNESSES) + 1])
    keys &= _SLOT_MASK
    return Clues(keys.astype(np.intp), bounds)


def name_clues(reading: Reading) -> list[str]:
    """In the order of `find_clues([reading]).slots`."""
    tokenized = _Tokenized([reading])
    wordings = tokenized.wordings()
    return [wordings[first] for first in np.unique(tokenized.keys(), return_index=True)[1].tolist()]


def locate_clues(reading: Reading) -> list[Spot]:
    """In the order of `find_clues([reading]).slots`."""
    tokenized = _Tokenized([reading])
    return tokenized.spots(np.unique(tokenized.keys(), return_index=True)[1])


class _Tokenized:
    """Some readings cut into clues, in this order: words, n-grams, facts, pairs of words."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._readings, self._passages = len(readings), (passages := Passages(readings))
        self._words = Words(passages.plain.texts, passages.bodies.texts)
        self._ngrams = NGrams(passages.lettered.texts, passages.shaped.texts)
        self._facts = len(passages.facts.clue_types)
        self._sizes = np.concatenate([self._words.sizes, self._ngrams.sizes, [1] * self._facts])

    def keys(self) -> Numbers:
        salts = np.array([one.salt for one in self._passages.clue_types], np.uint32)
        first_ngram, first_fact = len(self._words.sizes), len(salts) - self._facts
        words, pairs = self._words.hashes(salts[:first_ngram])
        ngrams = self._ngrams.hashes(salts[first_ngram:first_fact])
        keys = _slots_of(np.concatenate([words, ngrams, salts[first_fact:], pairs]))
        groups = _READINGS[:, : self._readings].repeat(self._passages.counts)
        groups |= (salts & (len(WITNESSES) - 1)) << _SLOT_BITS
        keys |= self._for_each_clue(groups, len(pairs))
        return keys

    def wordings(self) -> list[str]:
        clue_types, pairs = self._passages.clue_types, self._words.texts_of_pairs()
        texts = [*self._words.texts(), *self._ngrams.texts(), *[""] * self._facts, *pairs]
        owners = self._for_each_clue(
            np.arange(len(clue_types), dtype=np.uint32), len(pairs)
        ).tolist()
        return [clue_types[at].wording.format(text) for at, text in zip(owners, texts, strict=True)]

    def spots(self, chosen: Offsets) -> list[Spot]:
        passages, (starts, stops) = self._passages, self._words.spans()
        lettered, shaped = passages.lettered.texts, passages.shaped.texts
        texts = [*passages.plain.texts, *passages.bodies.texts, *lettered, *shaped]
        texts += [""] * self._facts
        places = [
            (clue_type.witness, clue_type.wording.partition("“")[0].rstrip(": "), text)
            for clue_type, text in zip(passages.clue_types, texts, strict=True)
        ]
        facts, pairs = np.zeros(self._facts, np.intp), (np.roll(starts, 1), stops)
        spans = [(starts, stops), ngram_spans(lettered, shaped), (facts, facts), pairs]
        owners = self._for_each_clue(np.arange(len(texts), dtype=np.uint32), len(starts))
        found = zip(owners[chosen].tolist(), np.hstack(spans).T[chosen].tolist(), strict=True)
        return [Spot(*places[at], *span) for at, span in found]

    def _for_each_clue(self, by_passage: Numbers, pairs: int) -> Numbers:
        repeated = by_passage.repeat(self._sizes)
        return np.concatenate([repeated, repeated[:pairs]])
