"""This host's copy of the ledger, which all its processes share and any of them brings up."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hamwise.errors import StoreError
from hamwise.store.files import locked
from hamwise.store.ledger.database import CACHES, AfterErasure, Session, marks
from hamwise.store.ledger.head import head_in
from hamwise.store.ledger.postgres.server import DivergedError, Server
from hamwise.store.ledger.postgres.tables import (
    EMPTY,
    HEAD,
    ROWS_PER_PAGE,
    TABLES,
    Changes,
    TableChanges,
    Version,
)
from hamwise.store.ledger.sqlite import FileDatabase

FILE_NAME = "replica.sqlite3"

# The row appears with the first copy. `erasures` goes up as lessons are deleted, and a scrub
# brings `scrubbed` level with it.
_STATE = "CREATE TABLE replica (version BIGINT, stamp TEXT, erasures BIGINT, scrubbed BIGINT)"
_VERSION = "SELECT version, stamp FROM replica"
_UNSCRUBBED = "SELECT erasures FROM replica WHERE erasures > scrubbed"
_HEAD = f"SELECT {HEAD.columns} FROM head"
_WATCHED = {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}


class Replica:
    def __init__(self, folder: Path, store: str, after_erasure: AfterErasure) -> None:
        self.database = FileDatabase(folder, FILE_NAME, _STATE)
        self._folder, self._store, self._after_erasure = folder, store, after_erasure

    def version(self) -> Version | None:
        """None until this host has reached the server once."""
        return next(map(Version._make, self.database.read(_VERSION)), None)

    def sync(self, server: Server, latest: Version) -> None:
        if (known := self.version()) != latest:
            # The server's snapshot is taken second, so it is never the older of the two.
            with self.database.write() as session, server.reading():
                self._take_changes(session, server)
            if known is None:
                # The whole ledger went through the log, which would keep that size.
                self.database.empty_log()

    @contextmanager
    def write(self, server: Server) -> Iterator[Session]:
        """The server commits first. If the replica then fails to, it is merely behind."""
        with self.database.write() as session, server.writing():
            number = self._take_changes(session, server).number
            [before] = session.execute(_HEAD)
            _start_recording(session)
            yield session
            [head] = session.execute(_HEAD)
            if head != before or session.execute("SELECT 1 FROM touched LIMIT 1"):
                version = Version(number + 1, os.urandom(8).hex())
                server.store(Changes(version, head, _noting_erasures(session, _recorded(session))))
                _set_version(session, version)
            _stop_recording(session)

    def needs_scrub(self) -> bool:
        return bool(self.database.read(_UNSCRUBBED))

    def scrub(self, *, wait: bool) -> None:
        """Once for each removal, by whichever process comes first, even after a crash."""
        if self.needs_scrub():
            with locked(self._folder, "scrub", wait=wait) as held:
                while held and (erasures := self.database.read(_UNSCRUBBED)):
                    self._after_erasure(self.database, self._folder)
                    self.database.rewrite()
                    with self.database.write() as session:
                        session.execute("UPDATE replica SET scrubbed = ?", erasures[0])

    def _take_changes(self, session: Session, server: Server) -> Version:
        if not session.execute(_VERSION):
            session.execute("INSERT INTO replica VALUES (?, ?, 0, 0)", EMPTY)
        known = Version._make(session.execute(_VERSION)[0])
        try:
            changes = server.changes_since(known)
        except DivergedError:
            raise self._diverged() from None
        if changes is None:
            return known
        _apply(session, changes)
        return changes.version

    def _diverged(self) -> StoreError:
        return StoreError(
            f"{self._store} lacks changes that this host copied from it: it was restored from a "
            "backup, recreated or replaced. This host keeps its copy and learns nothing more. "
            "To follow the database, save the copy with `hamwise export FILE`, stop hamwise here "
            f"and delete {self._folder / FILE_NAME}*; `hamwise import FILE` then puts back the "
            "lessons that were lost."
        )


def _apply(session: Session, changes: Changes) -> None:
    removals = head_in(session).removals
    for table, deleted, rows, starts_afresh in _noting_erasures(session, changes.pages):
        if starts_afresh:
            session.execute(f"DELETE FROM {table.name}")
        session.executemany(f'DELETE FROM {table.name} WHERE "{table.key}" = ?', zip(deleted))
        session.executemany(
            f"REPLACE INTO {table.name} ({table.columns}) VALUES ({marks([*table.types])})", rows
        )
    session.execute(f"UPDATE head SET ({HEAD.columns}) = ({marks(changes.head)})", changes.head)
    if head_in(session).removals != removals:
        for cache in CACHES:
            session.execute(f"DELETE FROM {cache}")
    _set_version(session, changes.version)


def _noting_erasures(session: Session, pages: Iterable[TableChanges]) -> Iterator[TableChanges]:
    """A scrub holds up a large replica for long, so only what came from mail calls for one."""
    for page in pages:
        if page.deleted and page.table.name in ("lessons", "correspondents"):
            session.execute("UPDATE replica SET erasures = erasures + 1")
        yield page


def _set_version(session: Session, version: Version) -> None:
    session.execute("UPDATE replica SET version = ?, stamp = ?", version)


def _start_recording(session: Session) -> None:
    """Note the key of each row that changes. A rollback takes the triggers away too."""
    session.execute("CREATE TEMP TABLE touched (name, key)")
    for table in TABLES.values():
        for event, sides in _WATCHED.items():
            values = ", ".join(f"('{table.name}', {side}.\"{table.key}\")" for side in sides)
            session.execute(
                f"CREATE TEMP TRIGGER {table.name}_{event} AFTER {event} ON {table.name}"
                f" BEGIN INSERT INTO touched VALUES {values}; END"
            )


def _recorded(session: Session) -> Iterator[TableChanges]:
    for table in TABLES.values():
        touched = session.execute("SELECT DISTINCT key FROM touched WHERE name = ?", [table.name])
        for start in range(0, len(touched), ROWS_PER_PAGE):
            keys = [key for (key,) in touched[start : start + ROWS_PER_PAGE]]
            rows = session.execute(
                f'SELECT {table.columns} FROM {table.name} WHERE "{table.key}" IN ({marks(keys)})',
                keys,
            )
            yield TableChanges(table, list(set(keys) - {row[0] for row in rows}), rows)


def _stop_recording(session: Session) -> None:
    for name in TABLES:
        for event in _WATCHED:
            session.execute(f"DROP TRIGGER {name}_{event}")
    session.execute("DROP TABLE touched")
