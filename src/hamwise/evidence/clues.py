"""Cut passages into clues, each hashed to a slot in one table.

One message costs little more than the calls to NumPy, so each step is taken once for all passages.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamwise.evidence.characters import MIXER, Numbers, Offsets
from hamwise.evidence.operands import number
from hamwise.evidence.passages import PILES, Passages
from hamwise.evidence.run_clues import Runs
from hamwise.evidence.witnesses import WITNESSES
from hamwise.evidence.word_clues import Words
from hamwise.mail.reading import Reading

SLOTS = 3 << 19

# A key holds a group (one witness of one reading) above a slot, so that sorting both gathers
# each group and finds its repeats.
_SLOT_BITS = 21
_SLOT_MASK = number(2**_SLOT_BITS - 1)
_GROUPS = np.arange(0, 2**32, 2**_SLOT_BITS).astype(np.uint32)
_READINGS = _GROUPS[None, :: len(WITNESSES)].repeat(PILES, 0)
_WITNESS_MASK, _TO_GROUP = number(len(WITNESSES) - 1), number(_SLOT_BITS)
_FOLD, _BYTE, _SCALE = map(number, (15, 8, SLOTS >> 16))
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


def find_clues(readings: Sequence[Reading]) -> Clues:
    """Of at most 255 readings, which is what a key has room for."""
    keys = _Cutting(readings).keys()
    # NumPy sorts a few hundred numbers twenty times faster apiece than many thousands, and its
    # stable sort merges sorted stretches.
    whole = len(keys) - len(keys) % _SORTED_AT_ONCE
    keys[:whole].reshape(-1, _SORTED_AT_ONCE).sort()
    keys[whole:].sort()
    keys.sort(kind="stable")
    is_new = np.empty(len(keys), bool)
    is_new[0] = True
    np.not_equal(keys[1:], keys[:-1], is_new[1:])
    keys = keys.compress(is_new)
    bounds = keys.searchsorted(_GROUPS[: len(readings) * len(WITNESSES) + 1])
    keys &= _SLOT_MASK
    return Clues(keys.astype(np.intp), bounds)


def name_clues(reading: Reading) -> list[str]:
    """In the order of `find_clues([reading]).slots`."""
    cutting = _Cutting([reading])
    wordings = cutting.wordings()
    return [wordings[first] for first in np.unique(cutting.keys(), return_index=True)[1].tolist()]


class _Cutting:
    """Its clues are in this order: words, runs, facts, pairs of words."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._readings, self._passages = len(readings), (passages := Passages(readings))
        self._words = Words(passages.plain.texts, passages.bodies.texts)
        self._runs = Runs(passages.lettered.texts, passages.shaped.texts)
        self._facts = len(passages.facts.sources)
        self._sizes = np.concatenate([self._words.sizes, self._runs.sizes, [1] * self._facts])

    def keys(self) -> Numbers:
        salts = np.frombuffer(array("I", self._passages.sources), np.uint32)
        first_run, first_fact = len(self._words.sizes), len(salts) - self._facts
        words, pairs = self._words.hashes(salts[:first_run])
        runs = self._runs.hashes(salts[first_run:first_fact])
        keys = np.concatenate([words, runs, salts[first_fact:], pairs])
        keys ^= keys >> _FOLD
        keys *= MIXER
        # The top 24 bits, scaled to the size of the table.
        keys >>= _BYTE
        keys *= _SCALE
        keys >>= _BYTE
        groups = _READINGS[:, : self._readings].repeat(self._passages.counts)
        groups |= (salts & _WITNESS_MASK) << _TO_GROUP
        keys |= self._for_each_clue(groups, len(pairs))
        return keys

    def wordings(self) -> list[str]:
        sources, pairs = self._passages.sources, self._words.texts_of_pairs()
        texts = [*self._words.texts(), *self._runs.texts(), *[""] * self._facts, *pairs]
        owners = self._for_each_clue(np.arange(len(sources), dtype=np.uint32), len(pairs)).tolist()
        return [sources[at].wording.format(text) for at, text in zip(owners, texts, strict=True)]

    def _for_each_clue(self, by_passage: Numbers, pairs: int) -> Numbers:
        repeated = by_passage.repeat(self._sizes)
        return np.concatenate([repeated, repeated[:pairs]])
