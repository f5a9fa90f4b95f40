"""The ledger's Database over PostgreSQL: reads from the replica, writes through to the server."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from hamwise.errors import StoreError
from hamwise.store.database_url import DatabaseUrl
from hamwise.store.forks import Stage, pause_for_forks
from hamwise.store.ledger.database import AfterErasure, Row, Session, Value
from hamwise.store.ledger.postgres.follower import Follower
from hamwise.store.ledger.postgres.link import Link
from hamwise.store.ledger.postgres.replica import Replica
from hamwise.store.ledger.postgres.server import Server
from hamwise.store.ledger.postgres.tables import EMPTY


class PostgresDatabase:
    """Nothing is created on the server until the first write."""

    has_other_hosts = True

    def __init__(self, url: DatabaseUrl, folder: Path, after_erasure: AfterErasure) -> None:
        self._url = url
        self._replica = Replica(folder, url.shown, after_erasure)
        self._link = Link(url)
        self._start_afresh()
        pause_for_forks(Stage.FOLLOWERS, self)

    def _start_afresh(self) -> None:
        self._writing, self._starting = threading.Lock(), threading.Lock()
        self._failure: StoreError | None = None
        self._follower = Follower(self._url, self._replica)
        self._following = False
        weakref.finalize(self, self._follower.stopping.set)

    def read(self, sql: str, values: Sequence[Value] = ()) -> list[Row]:
        if not self._following:
            with self._starting:
                if not self._following:
                    self._follower.start()
                    self._following = True
        return self._replica.database.read(sql, values)

    def sync(self) -> None:
        with self._caught_up():
            pass

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._caught_up() as server:
            if self._replica.version() == EMPTY:
                server.create_tables()
            with self._replica.write(server) as session:
                yield session

    def write_cache(self) -> AbstractContextManager[Session]:
        return self._replica.database.write()

    def needs_scrub(self) -> bool:
        return self._replica.needs_scrub()

    def scrub(self) -> None:
        with self._follower.at_work:
            self._replica.scrub(wait=True)

    def close(self) -> None:
        self._follower.stopping.set()
        with self._writing, self._follower.at_work:
            self._link.close()
            self._replica.database.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A child has neither its parent's thread nor the right to its connections."""
        parent = os.getpid()
        with self._follower.at_work:
            yield
        if os.getpid() != parent:
            self._link.disown()
            self._follower.link.disown()
            self._start_afresh()

    @contextmanager
    def _caught_up(self) -> Iterator[Server]:
        """Catching up comes before the lock on the head row, which every host waits for."""
        earlier = self._failure
        with self._writing, ExitStack() as stack:
            # Threads that queued behind a hung server share one wait for it.
            if self._failure is not earlier:
                raise StoreError(str(self._failure))
            try:
                server = Server(stack.enter_context(self._link.connected()), self._url.shown)
            except StoreError as error:
                self._failure = error
                raise
            self._replica.sync(server, server.version())
            yield server
