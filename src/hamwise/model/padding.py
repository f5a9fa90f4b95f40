"""Finding the pitch in a text that has been padded with good text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from hamwise.evidence import WITNESSES
from hamwise.evidence.clue_types import BODY
from hamwise.evidence.clues import MOST_READINGS, find_words
from hamwise.evidence.passages import legible
from hamwise.model.model import Model
from hamwise.model.witnesses import WEIGHED
from hamwise.parallel import batches

# About two lines, ending with a paragraph if it can, else with a line, else with a word.
_PIECE = re.compile(r"\S(?:.{39,159}?\n[ \t>]*\n|.{0,159}\Z|.{39,159}\n|.{39,159}\s|.{159})", re.S)


def spammiest_passages(model: Model, texts: Sequence[str]) -> list[str]:
    """Of each text, the run of pieces whose words speak most for spam. Empty if none does."""
    pieces = [[*_PIECE.finditer(text)] for text in texts]
    sums = _sums(model, chain.from_iterable(map(_undisguised, pieces)))
    return [text[_best_run(some, sums)].strip() for text, some in zip(texts, pieces, strict=True)]


def _undisguised(pieces: list[re.Match[str]]) -> list[str]:
    """One text at a time, since what passes for a disguise depends on the text around it."""
    joined = "\n\0\n".join(piece[0] for piece in pieces)
    return legible(joined, set()).split("\0") if pieces else []


def _sums(model: Model, pieces: Iterable[str]) -> Iterator[float]:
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
