"""Finding the pitch in a text that has been padded with good text."""

import re

from hamwise.evidence import WITNESSES, find_clues
from hamwise.evidence.clue_types import BODY
from hamwise.mail.reading import Reading
from hamwise.model.model import Model
from hamwise.model.witnesses import WEIGHED
from hamwise.parallel import batches

# About two lines, ending with a paragraph if it can, else with a line, else with a word.
_PIECE = re.compile(r"\S(?:.{39,159}?\n[ \t>]*\n|.{0,159}\Z|.{39,159}\n|.{39,159}\s|.{159})", re.S)
_AT_ONCE = 128


def spammiest_passage(model: Model, text: str) -> str:
    """The run of pieces whose words, added up, speak most for spam. Empty if none does."""
    best, passage = 0.0, slice(0)
    total, start = 0.0, 0
    for pieces in batches(_PIECE.finditer(text), _AT_ONCE):
        _, testimony = model.weigh(find_clues([Reading("text", text=one[0]) for one in pieces]))
        sums = testimony.statements[:, BODY, WEIGHED] / testimony.scale[BODY :: len(WITNESSES)]
        for piece, said in zip(pieces, sums.tolist(), strict=True):
            if total <= 0:
                total, start = 0.0, piece.start()
            if (total := total + said) > best:
                best, passage = total, slice(start, piece.end())
    return text[passage].strip()
