"""Which user a name means, whatever its case, the spaces around it and the tag after a plus.

A new user is stored under the plain name. A store or an export may hold other spellings, even
several of one name, and each of those keeps its own lessons.
"""

from hamwise.errors import InputError
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import read_head, user_names
from hamwise.store.users import StoredName, checked_user, plain_name, untagged


class Names:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.plus_addressing = True
        self._as_of: tuple[int, str] | None = None
        self._spellings: dict[str, str] = {}

    def as_stored(self, user: str) -> str:
        if isinstance(user, StoredName):
            return user
        name = self._spelt_as_stored(user)
        if self.plus_addressing and untagged(name) != name and not self._is_stored(name):
            return self._spelt_as_stored(untagged(user))
        return name

    def _spelt_as_stored(self, user: str) -> str:
        if not checked_user(user):
            return ""
        plain = plain_name(user)
        meant = self._stored_spellings().get(plain, plain)
        if meant == user or self._is_stored(user):
            return user
        if not plain:
            raise InputError(f"{user[:60]!r} cannot be a user's name: it is only spaces")
        return checked_user(meant)

    def _stored_spellings(self) -> dict[str, str]:
        """For the plain names that are stored in another spelling only."""
        head = read_head(self._database)
        # Such a name comes only by an import, which refits, and goes only by a removal.
        if self._as_of != (as_of := (head.removals, head.refit_id)):
            names = user_names(self._database)
            stored = set(names)
            self._spellings = {
                plain: name for name in reversed(names) if (plain := plain_name(name)) not in stored
            }
            self._as_of = as_of
        return self._spellings

    def _is_stored(self, user: str) -> bool:
        either = " UNION ALL ".join(
            f"SELECT 1 FROM {table} WHERE user_name = ?1" for table in ("users", "tokens")
        )
        return bool(self._database.read(either, [user]))
