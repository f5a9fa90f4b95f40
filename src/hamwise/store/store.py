"""An open store: its ledger, its review log and its folder on this machine."""

import os
from pathlib import Path
from typing import NoReturn, Self

from hamwise.errors import InputError, StoreError
from hamwise.store.ledger.database import AfterErasure, Database
from hamwise.store.ledger.head import is_blank, read_head
from hamwise.store.ledger.history import History
from hamwise.store.ledger.names import Names
from hamwise.store.ledger.sqlite import FileDatabase, MemoryDatabase
from hamwise.store.ledger.teaching import rehearse
from hamwise.store.location import address_of, locate
from hamwise.store.review_log import ReviewLog
from hamwise.store.users import plain_name


class Store:
    """`name` is safe to show. `address` opens the same store again, and may hold a password."""

    def __init__(self, name: str, address: str, ledger: Database, folder: Path | None) -> None:
        self.name, self.address, self.ledger, self.folder = name, address, ledger, folder
        read_head(ledger)
        self.names, self._is_closed = Names(ledger), False
        self.history = History(name, ledger, self.user_named)
        self.review_log = ReviewLog(ledger, folder)

    @classmethod
    def open(cls, given: str | os.PathLike[str] | None, after_erasure: AfterErasure) -> Self:
        name, folder = locate(given)
        if name == folder:
            return cls(name, name, FileDatabase(Path(folder)), Path(folder))
        if os.path.isfile(name):
            return cls(name, name, _NoLedger(name), Path(folder))
        address = address_of(given)
        ledger = _open_postgres(address, Path(folder), after_erasure)
        return cls(name, address, ledger, Path(folder))

    @classmethod
    def in_memory(cls) -> Self:
        return cls("memory", "", MemoryDatabase(), None)

    @property
    def is_model_file(self) -> bool:
        return isinstance(self.ledger, _NoLedger)

    def require_lessons(self) -> None:
        if self.is_model_file:
            raise _only_a_model(self.name)

    def close(self) -> None:
        self.review_log.flush()
        self._is_closed = True
        self.ledger.close()

    def user_named(self, user: str) -> str:
        """The name as it is stored. Every call begins with this, so a closed store refuses it."""
        if self._is_closed:
            raise StoreError("this Filter has been closed; open another")
        return self.names.as_stored(user)

    def user_named_outright(self, user: str) -> str:
        """For giving access to a user or erasing one, where a tag may be somebody else's name."""
        if plain_name(name := self.user_named(user)) != plain_name(user):
            raise InputError(
                f"{user!r} is an address of the user {name!r}; name that user, "
                "or set plus_addressing = false if they are different people"
            )
        return name

    def check_writing(self) -> None:
        """StoreError unless the ledger would take a lesson now. No store is created for this."""
        self.require_lessons()
        if not is_blank(self.ledger):
            rehearse(self.ledger)

    def scrub(self, done: str = "What was removed is out of force") -> None:
        """Rewrite the ledger and the review log, so that no copy of what was removed stays."""
        try:
            try:
                self.ledger.scrub()
            finally:
                self.review_log.scrub()
        except StoreError as error:
            left = "copies of the text may remain in the store's files, which were not rewritten"
            raise unfinished(done, left, error) from error


class _NoLedger(MemoryDatabase):
    """A model file's: it reads as empty, and refuses every write."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def write(self) -> NoReturn:
        raise _only_a_model(self._name)


def _only_a_model(name: str) -> StoreError:
    return StoreError(
        f"{name} is a model file, which is read-only and holds no lessons or words. It can "
        "classify and explain by the default method; for this, use the store that it came from."
    )


def unfinished(done: str, left: str, error: StoreError) -> StoreError:
    """Without the cause's own remedy, as to try an undo again would take back another run."""
    cause = str(error).partition(". ")[0].rstrip(".")
    return StoreError(
        f"{done}, but {left} ({cause}). Mend that, then run `hamwise settle` on this store."
    )


def _open_postgres(address: str, folder: Path, after_erasure: AfterErasure) -> Database:
    from hamwise.store.database_url import parse

    try:
        from hamwise.store.ledger.postgres.database import PostgresDatabase
    except ImportError as error:
        raise StoreError(
            f"a PostgreSQL store needs psycopg ({str(error).splitlines()[0]}). "
            "Install hamwise again with its postgres extra: in a clone, pip install '.[postgres]'"
        ) from error
    url = parse(address)
    assert url
    return PostgresDatabase(url, folder, after_erasure)
