"""The ledger's tables in PostgreSQL. Each row carries the version that last wrote it."""

from collections.abc import Iterator
from contextlib import contextmanager

from hamwise.errors import StoreError
from hamwise.store.ledger.database import Row
from hamwise.store.ledger.formats import FORMAT, added_since
from hamwise.store.ledger.postgres.link import TimedConnection
from hamwise.store.ledger.postgres.tables import (
    EMPTY,
    HEAD,
    POSTGRES_TYPES,
    ROWS_PER_PAGE,
    TABLES,
    Changes,
    LedgerTable,
    TableChanges,
    Version,
    shared_tables,
)
from hamwise.store.sqlite import refuse_newer

_CREATION_LOCK = int.from_bytes(b"HamW")

# An entry is a table's name and a row's number. A key that is text may be the name of a user who
# was to be erased, so there the table's name stands alone, and hosts copy that table again.
_DELETIONS = LedgerTable("deletions", {"entry": "text"})

# A writer whose host dies or hangs must not keep the lock, and a lesson is acknowledged only
# once it is on disk, whatever the server's default.
_BEGIN_WRITING = """
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '30s';
SET LOCAL idle_in_transaction_session_timeout = '120s';
SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';
SELECT FROM hamwise_head FOR UPDATE
"""


class DivergedError(Exception):
    """The server has never heard of a version that this host has from it."""


class Server:
    def __init__(self, connection: TimedConnection, name: str) -> None:
        self._connection, self._name = connection, name
        self._format = FORMAT
        """As `version` last found it."""

    def version(self) -> Version:
        execute = self._connection.execute
        # Asking first keeps an error for each poll of a new database out of the server's log.
        if execute("SELECT WHERE to_regclass('hamwise_head') IS NULL").rowcount:
            return EMPTY
        found = execute("SELECT format, version, stamp FROM hamwise_head").fetchone()
        if found is None:
            raise StoreError(
                f"{self._name} has an empty hamwise_head table, as during a restore. "
                "Try again when that has finished."
            )
        refuse_newer(self._name, found[0], FORMAT)
        self._format = found[0]
        return Version(*found[1:])

    def create_tables(self) -> None:
        execute = self._connection.execute
        execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
        for statement in _schema():
            execute(statement)
        execute(
            "INSERT INTO hamwise_head (format, version, stamp) SELECT %s, %s, %s"
            " WHERE NOT EXISTS (SELECT FROM hamwise_head)",
            [FORMAT, *EMPTY],
        )
        execute("COMMIT")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every table as of one version."""
        self._connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield
        self._connection.execute("COMMIT")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """With no other writer on any host."""
        self._connection.execute(_BEGIN_WRITING)
        yield
        self._connection.execute("COMMIT")

    def changes_since(self, known: Version) -> Changes | None:
        """Within `reading` or `writing`."""
        execute, version = self._connection.execute, self.version()
        if version == known:
            return None
        if known != EMPTY and (
            version.number <= known.number
            or not execute(
                "SELECT FROM hamwise_versions WHERE version = %s AND stamp = %s", known
            ).rowcount
        ):
            raise DivergedError
        [head] = execute(f"SELECT {HEAD.columns} FROM hamwise_head")
        return Changes(version, head, self._pages_since(known))

    def store(self, changes: Changes) -> None:
        """Within `writing`, after `changes_since`. An older format is converted first."""
        if self._format < FORMAT:
            for statement in _migration(self._format):
                self._connection.execute(statement)
        execute, number = self._connection.execute, changes.version.number
        entries: set[str] = set()
        for table, deleted, rows, _ in changes.pages:
            execute(
                f'DELETE FROM hamwise_{table.name} WHERE "{table.key}"'
                f" = ANY(%s::{table.types[table.key]}[])",
                [[*deleted, *(row[0] for row in rows)]],
            )
            self._insert(table, number, rows)
            entries.update(
                f"{table.name} {key}" if isinstance(key, int) else table.name for key in deleted
            )
        self._insert(_DELETIONS, number, list(zip(entries)))
        execute(
            "WITH head AS (UPDATE hamwise_head"
            f" SET (version, stamp, {HEAD.columns}) = (%s, %s{', %s' * len(changes.head)})),"
            " logged AS (INSERT INTO hamwise_versions VALUES (%s, %s))"
            " SELECT pg_notify('hamwise', '')",
            [*changes.version, *changes.head, *changes.version],
        )

    def listen(self) -> None:
        """Except through a pooler, which would lend out the session and warn of each notice.

        A pooler is known by the process number that it makes up for each client.
        """
        execute, greeted_by = self._connection.execute, self._connection.info.backend_pid
        if execute("SELECT WHERE pg_backend_pid() = %s", [greeted_by]).rowcount:
            execute("LISTEN hamwise")

    def wait_for_news(self, seconds: float) -> None:
        for _ in self._connection.notifies(timeout=seconds, stop_after=1):
            pass

    def _insert(self, table: LedgerTable, number: int, rows: list[Row]) -> None:
        if rows:
            statement = f"COPY hamwise_{table.name} (version, {table.columns}) FROM STDIN BINARY"
            with self._connection.cursor().copy(statement) as copy:
                copy.set_types(["bigint", *table.types.values()])
                for row in rows:
                    copy.write_row((number, *row))

    def _pages_since(self, known: Version) -> Iterator[TableChanges]:
        since = dict.fromkeys(TABLES, known)
        if known != EMPTY:
            for rows in self._rows_since(_DELETIONS, known):
                deleted: dict[str, list[int | str]] = {}
                for (entry,) in rows:
                    name, _, key = entry.partition(" ")
                    if key:
                        deleted.setdefault(name, []).append(int(key))
                    else:
                        since[name] = EMPTY
                        yield TableChanges(TABLES[name], [], [], starts_afresh=True)
                yield from (TableChanges(TABLES[name], keys, []) for name, keys in deleted.items())
        for name, table in shared_tables(self._format).items():
            yield from (
                TableChanges(table, [], rows) for rows in self._rows_since(table, since[name])
            )

    def _rows_since(self, table: LedgerTable, known: Version) -> Iterator[list[Row]]:
        order = f'version, "{table.key}"'
        condition, after = "version > %s", [known.number]
        while rows := self._connection.execute(
            f"SELECT version, {table.columns} FROM hamwise_{table.name} WHERE {condition}"
            f" ORDER BY {order} LIMIT {ROWS_PER_PAGE}",
            after,
            binary=True,
        ).fetchall():
            yield [row[1:] for row in rows]
            if len(rows) < ROWS_PER_PAGE:
                return
            condition, after = f"({order}) > (%s, %s)", list(rows[-1][:2])


def _migration(found: int) -> Iterator[str]:
    yield from _schema()
    for name, columns in added_since(found).items():
        for column in columns if name in shared_tables(found) else ():
            yield (
                f'ALTER TABLE hamwise_{name} ADD "{column.name}" {POSTGRES_TYPES[column.type]}'
                f" DEFAULT {column.default}"
            )
    yield f"UPDATE hamwise_head SET format = {FORMAT}"


def _schema() -> Iterator[str]:
    def create(table: LedgerTable, *more: str) -> str:
        columns = (f'"{column}" {kind}' for column, kind in table.types.items())
        listed = ", ".join(["version bigint NOT NULL", *columns, *more])
        return f"CREATE TABLE IF NOT EXISTS hamwise_{table.name} ({listed})"

    yield create(HEAD, "stamp text NOT NULL", "format integer PRIMARY KEY")
    yield create(LedgerTable("versions", {"stamp": "text"}), "PRIMARY KEY (version)")
    yield create(_DELETIONS, "PRIMARY KEY (version, entry)")
    for table in TABLES.values():
        yield create(table, f'PRIMARY KEY ("{table.key}")', f'UNIQUE (version, "{table.key}")')
