"""What a row's label and category cells mean."""

from collections.abc import Sequence
from functools import lru_cache

from hamwise.errors import InputError
from hamwise.labels import LABELS, Label
from hamwise.sources.tables import plain
from hamwise.store.ledger.categories import checked_category

_NAMED: dict[str, Label] = {"spam": "spam", "ham": "ham", "not spam": "ham"}
_USUAL: dict[str, Label] = {
    **dict.fromkeys(("1", "true", "yes"), "spam"),
    **dict.fromkeys(("0", "false", "no"), "ham"),
}


class TableLabels:
    def __init__(self, hams: Sequence[str], spams: Sequence[str]) -> None:
        """Naming any value turns the usual ones off, since 1 may then well mean ham."""
        if both := {*map(_key, hams)} & {*map(_key, spams)}:
            raise InputError(f"{min(both)!r} cannot be both --ham-label and --spam-label")
        self._named = dict(_NAMED)
        for label, values in zip(LABELS, (hams, spams), strict=True):
            self._named |= dict.fromkeys(map(_key, values), label)
        self._usual = {} if hams or spams else _USUAL
        self._spellings: dict[str, str | None] = {}
        self.assumed: dict[str, Label] = {}
        """The values that were met and given their usual meaning."""

    def label(self, cell: str) -> Label | None:
        """None for a blank cell."""
        if not (key := _key(cell)) or key in self._named:
            return self._named.get(key)
        if key not in self._usual:
            raise InputError(
                f"the label {cell[:40]!r} is neither spam nor ham; say which values are with "
                "--spam-label and --ham-label, or use --category-column for other kinds"
            )
        return self.assumed.setdefault(key, self._usual[key])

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
