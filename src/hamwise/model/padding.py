"""Finding the pitch in a text that has been padded with good text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from hamwise.evidence import WITNESSES
from hamwise.evidence.clue_types import BODY
from hamwise.evidence.clues import MOST_READINGS, find_words
from hamwise.model.model import Model
from hamwise.model.witnesses import WEIGHED
from hamwise.parallel import batches

# About two lines, ending with a paragraph if it can, else with a line, else with a word.
_PIECE = re.compile(r"\S(?:.{39,159}?\n[ \t>]*\n|.{0,159}\Z|.{39,159}\n|.{39,159}\s|.{159})", re.S)


def spammiest_passages(model: Model, texts: Sequence[str]) -> list[str]:
    """Of each text, the run of pieces whose words speak most for spam. Empty if none does."""
    pieces = [[*_PIECE.finditer(text)] for text in texts]
    sums = _sums(model, [piece[0] for piece in chain.from_iterable(pieces)])
    return [text[_best_run(some, sums)].strip() for text, some in zip(texts, pieces, strict=True)]


def _sums(model: Model, pieces: list[str]) -> Iterator[float]:
    for some in batches(pieces, MOST_READINGS):
        testimony = model.testify(find_words(some))
        sums = testimony.statements[:, BODY, WEIGHED] / testimony.scale[BODY :: len(WITNESSES)]
        yield from sums.tolist()


def _best_run(pieces: list[re.Match[str]], sums: Iterator[float]) -> slice:
    best, run = 0.0, slice(0)
    total, start = 0.0, 0
    for piece in pieces:
        if total <= 0:
            total, start = 0.0, piece.start()
        if (total := total + next(sums)) > best:
            best, run = total, slice(start, piece.end())
    return run
