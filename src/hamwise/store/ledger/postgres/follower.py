"""The thread that keeps the replica up with the server, so that no reader waits on the network."""

import threading
from time import monotonic

from hamwise.errors import StoreError, log_warning
from hamwise.store.database_url import DatabaseUrl
from hamwise.store.ledger.postgres.link import Link
from hamwise.store.ledger.postgres.replica import Replica
from hamwise.store.ledger.postgres.server import Server

_POLL_SECONDS = 0.5
"""Between looks at the server when no notification comes, and between attempts to reach it."""
_START_SECONDS = 2
"""How long a host that has a replica waits for the server before it starts without."""
_SCRUB_AGAIN_SECONDS = 600
"""An attempt that lacks room fills the disk for a moment, and holds up learning."""


class Follower:
    def __init__(self, url: DatabaseUrl, replica: Replica) -> None:
        self.link = Link(url)
        self.at_work = threading.RLock()
        """Held while the thread uses the replica."""
        self.stopping = threading.Event()
        self._store, self._replica = url.shown, replica
        self._answered, self._tried = threading.Event(), threading.Event()
        self._failure: StoreError | None = None
        self._reported: set[str] = set()
        self._next_scrub = 0.0

    def start(self) -> None:
        """Returns with every lesson acknowledged so far, unless the server is not to be had."""
        has_copy = self._replica.version() is not None
        threading.Thread(target=self._run, name="hamwise follower", daemon=True).start()
        if self._answered.wait(_START_SECONDS if has_copy else None):
            self._tried.wait()
        else:
            self._report(StoreError(f"{self._store} gave no answer in {_START_SECONDS} seconds."))
        if self._replica.version() is None:
            self.stopping.set()
            raise self._failure or StoreError(f"{self._store} could not be copied to this host")

    def _run(self) -> None:
        try:
            self._attempt(listening=False)
            # Most commands have ended before this first pause has, and never listen.
            while not self.stopping.wait(_POLL_SECONDS):
                self._attempt(listening=True)
        finally:
            self.link.close()

    def _attempt(self, *, listening: bool) -> None:
        try:
            if listening:
                self._follow()
            else:
                with self.link.connected() as connection:
                    self._sync(Server(connection, self._store))
        except StoreError as error:
            self._report(error)
        finally:
            self._answered.set()
            self._tried.set()

    def _follow(self) -> None:
        listening_on = None
        while not self.stopping.is_set():
            with self.link.connected() as connection:
                server = Server(connection, self._store)
                if connection is not listening_on:
                    server.listen()
                    listening_on = connection
                self._sync(server)
                server.wait_for_news(_POLL_SECONDS)

    def _sync(self, server: Server) -> None:
        latest = server.version()
        self._answered.set()
        with self.at_work:
            if self.stopping.is_set():
                return
            self._replica.sync(server, latest)
            self._tried.set()
            self._scrub()
        if self._reported:
            self._reported.clear()
            log_warning(f"{self._store} is being followed again")

    def _scrub(self) -> None:
        try:
            if monotonic() >= self._next_scrub:
                self._replica.scrub(wait=False)
        except StoreError as error:
            self._next_scrub = monotonic() + _SCRUB_AGAIN_SECONDS
            log_warning(f"the text of removed lessons is not yet wiped from this host: {error}")

    def _report(self, error: StoreError) -> None:
        with self.at_work:
            if self.stopping.is_set():
                return
            if str(error) not in self._reported and self._replica.version():
                self._reported.add(str(error))
                log_warning(f"going on with this host's copy of the lessons: {error}")
            self._failure = error
