"""From readings to hashed clues, and from clues back to words."""

from hamwise.evidence.clues import SLOTS, Clues, find_clues, name_clues
from hamwise.evidence.witnesses import WITNESSES
from hamwise.evidence.word_clues import words

__all__ = ["SLOTS", "WITNESSES", "Clues", "find_clues", "name_clues", "words"]
