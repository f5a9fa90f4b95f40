"""What a row's label and category cells mean."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hamwise.errors import InputError
from hamwise.labels import LABELS, Label
from hamwise.sources.tables import plain
from hamwise.store.ledger.categories import checked_category

_NAMED: dict[str, Label] = {"spam": "spam", "ham": "ham", "not spam": "ham"}
_YES_AND_NO = {"1": "0", "true": "false", "yes": "no"}
_OPPOSITES = _YES_AND_NO | {no: yes for yes, no in _YES_AND_NO.items()}
_ASKS_IF_SPAM = re.compile(r"(is[ _-]?)?(spam|junk)\??")


class TableLabels:
    def __init__(self, column: str, hams: Sequence[str], spams: Sequence[str]) -> None:
        """1 means spam in some tables and good mail in others, so it is never guessed."""
        if both := {*map(_key, hams)} & {*map(_key, spams)}:
            raise InputError(f"{min(both)!r} cannot be both --ham-label and --spam-label")
        given: dict[str, Label] = {}
        for label, values in zip(LABELS, (hams, spams), strict=True):
            given |= dict.fromkeys(map(_key, values), label)
        self._named = _NAMED | given
        if not given and _ASKS_IF_SPAM.fullmatch(plain(column)):
            given = dict.fromkeys(_YES_AND_NO, "spam")
        implied: dict[str, Label] = {
            _OPPOSITES[key]: "ham" if label == "spam" else "spam"
            for key, label in given.items()
            if key in _OPPOSITES and len(hams) + len(spams) < 2
        }
        self._labels = implied | self._named | given
        self._spellings: dict[str, str | None] = {}

    def label(self, cell: str) -> Label | None:
        """None for a blank cell."""
        if not (key := _key(cell)) or key in self._labels:
            return self._labels.get(key)
        if key in _OPPOSITES:
            raise InputError(
                f"the label {key!r} could mean spam or ham; "
                f"add --spam-label {key} or --ham-label {key} to say which"
            )
        raise InputError(
            f"the label {cell[:40]!r} is neither spam nor ham; say which values are with "
            "--spam-label and --ham-label, or use --category-column for other kinds"
        )

    def category(self, cell: str) -> str | None:
        """In the spelling that was met first."""
        if (key := plain(cell)) not in self._spellings:
            self._spellings[key] = checked_category(cell, "ham") if key else None
        return self._spellings[key]

    def label_or_category(self, cell: str) -> tuple[Label | None, str | None]:
        """For a column that is the only one to say what a row is."""
        if not (key := _key(cell)) or key in self._named:
            return self._named.get(key), None
        return "ham", self.category(cell)


@lru_cache(maxsize=1024)
def _key(cell: str) -> str:
    """pandas writes 1 as 1.0 in a column that has a blank."""
    return plain(cell).removesuffix(".0")
