"""A connection to PostgreSQL that is opened on demand and never waits without limit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.pq import TransactionStatus

from hamwise.errors import StoreError
from hamwise.store.database_url import DatabaseUrl
from hamwise.store.ledger.database import Row

_GREETING_SECONDS = 3
"""How long a server may take to accept a connection, or to show that it is still there."""
_STATEMENT_SECONDS = 60


class TimedConnection(psycopg.Connection[Row]):
    """No setting of the server's or of TCP's ends a wait for a server that hangs."""

    patience: float = _STATEMENT_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        return super().wait(gen, interval, self.patience if timeout is None else timeout)


class Link:
    """For one thread at a time."""

    def __init__(self, url: DatabaseUrl) -> None:
        self._url = url
        self._connection: TimedConnection | None = None

    @contextmanager
    def connected(self) -> Iterator[TimedConnection]:
        """A connection that has just answered. Leaving a transaction open rolls it back."""
        try:
            yield self._still_alive() or self._connect()
        except psycopg.Error as error:
            self.close()
            raise self._explain(error) from error
        finally:
            connection = self._connection
            if connection and connection.info.transaction_status != TransactionStatus.IDLE:
                self.close()

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def disown(self) -> None:
        """In a forked child, where closing properly would end the parent's session."""
        if connection := self._connection:
            self._connection = None
            _disowned.append(connection)
            with suppress(psycopg.Error, OSError):
                os.close(connection.fileno())

    def _still_alive(self) -> TimedConnection | None:
        if connection := self._connection:
            connection.patience = _GREETING_SECONDS
            try:
                connection.execute("")
            except psycopg.OperationalError:
                self.close()
            connection.patience = _STATEMENT_SECONDS
        return self._connection

    def _connect(self) -> TimedConnection:
        settings: dict[str, Any] = {
            "fallback_application_name": "hamwise",
            "client_encoding": "UTF8",
            **self._url.secrets,
        }
        if "connect_timeout=" not in self._url.shown and "PGCONNECT_TIMEOUT" not in os.environ:
            settings["connect_timeout"] = _GREETING_SECONDS
        # Prepared statements belong to a session, which a pooler does not keep.
        self._connection = TimedConnection.connect(
            self._url.shown, autocommit=True, prepare_threshold=None, **settings
        )
        return self._connection

    def _explain(self, error: psycopg.Error) -> StoreError:
        # Later lines may quote a row.
        cause = " ".join(str(error).partition("\n")[0].split()) or "no answer"
        remedy = (
            "Earlier lessons are safe. Check the server, the URL and the password, then try "
            "again; repeating a lesson is harmless."
            if isinstance(error, psycopg.OperationalError)
            else "Check the URL, and that its role may create and write tables in a UTF8 database."
        )
        return StoreError(f"{self._url.shown} is unavailable ({cause}). {remedy}")


_disowned: list[TimedConnection] = []
"""Kept, since psycopg warns of a connection that is collected while open."""
