"""The categories of a user's good mail: their names, and the lessons that they are learned from.

A lesson's category is a name, or `NO_CATEGORY` if someone said that it has none, or NULL if
nobody has said.
"""

from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

from hamwise.errors import InputError
from hamwise.store.ledger.database import Database, Session
from hamwise.store.ledger.lessons import EVER, IN_FORCE

NO_CATEGORY = ""
LONGEST_NAME, MOST_NAMES = 100, 1000
_JOINERS = dict.fromkeys([0x200C, 0x200D])
"""Not printable, but part of Persian words and of emoji."""
_MOST_FITTED = 20_000
_LEAST_UNSORTED = 30


class CategoryKey(NamedTuple):
    seq: int
    category: str


def checked_category(category: str | None, label: str) -> str | None:
    """In the one spelling that is stored."""
    if category is None:
        return None
    if not isinstance(category, str):
        raise TypeError(f"category must be a str, not {type(category).__name__}")
    if label != "ham":
        raise InputError("only good mail has a category, so teach it as ham or give none")
    name = normalize("NFC", category.strip()) if len(category) < 10 * LONGEST_NAME else category
    if len(name) > LONGEST_NAME or not name.translate(_JOINERS).isprintable():
        raise InputError(
            f"{category[:60]!r} cannot be a category's name: "
            f"it must be at most {LONGEST_NAME} printable characters"
        )
    return name


def check_room(session: Session, user: str, names: Iterable[str]) -> None:
    stored = session.execute(
        "SELECT DISTINCT category FROM lessons WHERE user_name = ? AND category IS NOT NULL", [user]
    )
    if len({*names, *(name for (name,) in stored)} - {NO_CATEGORY}) > MOST_NAMES:
        raise InputError(f"that would make more than {MOST_NAMES:,} categories, which is the limit")


def sizes(database: Database, user: str, through: int = EVER) -> dict[str, int]:
    """How many lessons each category has, by name."""
    return dict(
        database.read(
            "SELECT category, count(*) FROM lessons WHERE user_name = ? AND category > ''"
            f" AND seq <= ? AND {IN_FORCE} GROUP BY 1 ORDER BY 1",
            [user, through, through],
        )
    )


def in_fitting_order(database: Database, user: str, through: int) -> list[CategoryKey]:
    """Each category's latest lessons, and some unsorted ham to show what belongs to none.

    Unsorted ham may well belong to a category, so all of it would drown the few that were taught.
    """
    if not (counts := sizes(database, user, through).values()):
        return []
    in_force = f"FROM lessons WHERE user_name = ? AND seq <= ? AND {IN_FORCE}"
    sorted_ = database.read(
        f"SELECT seq, category {in_force} AND category IS NOT NULL ORDER BY row_number()"
        " OVER (PARTITION BY category ORDER BY sent_at DESC, identity), category LIMIT ?",
        [user, through, through, _MOST_FITTED],
    )
    most = max(_LEAST_UNSORTED, *counts, sum(counts) // 4)
    unsorted = database.read(
        f"SELECT seq, '' {in_force} AND label = 'ham' AND category IS NULL"
        " ORDER BY identity LIMIT ?",
        [user, through, through, min(most, _MOST_FITTED // 4)],
    )
    return [*map(CategoryKey._make, sorted_ + unsorted)]


def recent(database: Database, user: str, after: int, through: int) -> list[CategoryKey]:
    """The lessons between two points that are in force before the next refit, in order."""
    rows = database.read(
        "SELECT seq, category FROM lessons WHERE user_name = ? AND seq > ? AND seq <= ?"
        " AND category IS NOT NULL AND effect IN ('new', 'correction', 'category') ORDER BY seq",
        [user, after, through],
    )
    return [*map(CategoryKey._make, rows)]
