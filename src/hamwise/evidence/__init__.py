"""From readings to hashed clues, and from clues back to words.

`clues.find_clues` is the way in. `passages` chooses the text that each witness is shown, once
`disguise` has undone any tricks in it. `ngrams` cuts that text into clues, and `facts` adds the
clues that no single word holds. Apart from the clues, `origin` says where a message came from.
"""

from hamwise.evidence.clue_types import WITNESSES
from hamwise.evidence.clues import SLOTS, Clues, find_clues, name_clues
from hamwise.evidence.ngrams import words

__all__ = ["SLOTS", "WITNESSES", "Clues", "find_clues", "name_clues", "words"]
