"""What the ledger tells a person: runs, lessons and totals."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from hamwise.labels import Label
from hamwise.ledger.database import Database, Value, marks
from hamwise.ledger.head import Query, read_head, user_names
from hamwise.ledger.lessons import EVER, IN_FORCE, PAGE
from hamwise.ledger.packing import unpack
from hamwise.ledger.reports import Run, Status, Tally, Taught


def runs_where(
    query: Query,
    user: str,
    condition: str,
    values: Sequence[Value],
    limit: int | None = None,
) -> list[Run]:
    """Newest first."""
    rows = query(
        "SELECT id, time, action, undone, new, corrected, known, overruled, forgotten FROM runs"
        f" WHERE user_name = ? AND {condition} ORDER BY id DESC LIMIT ?",
        [user, *values, _bounded(limit)],
    )
    return [
        Run(number, _moment(time), action, Tally(*tally), bool(undone))
        for number, time, action, undone, *tally in rows
    ]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def runs(self, user: str, limit: int | None, before: int | None) -> list[Run]:
        return runs_where(self._database.read, user, "id < ?", [_bounded(before)], limit)

    def lessons_since(self, user: str, moment: float) -> list[tuple[int, Tally]]:
        """What was learned in each quarter of an hour, leaving out what has been undone."""
        rows = self._database.read(
            "SELECT time / 900 * 900, sum(new), sum(corrected) FROM runs"
            " WHERE user_name = ? AND time >= ? AND NOT undone GROUP BY 1",
            [user, int(moment)],
        )
        return [(time, Tally(new, corrected)) for time, new, corrected in rows]

    def taught(
        self, user: str, run: int | None, first: str | None = None, page: int = PAGE
    ) -> Iterator[Taught]:
        """The lessons in force, newest first: all or one run's, from the identity `first` on."""
        of_run, run_values = ("", []) if run is None else ("AND run = ?", [_bounded(run)])
        # Left to choose, SQLite looks for a run's few rows among all of the user's.
        index = "lessons_by_user" if run is None else "lessons_by_run"
        before = EVER
        if first is not None:
            [(before,)] = self._database.read(
                "SELECT ifnull(max(seq), 0) + 1 FROM lessons WHERE user_name = ? AND identity = ?",
                [user, first],
            )
        while rows := self._database.read(
            "SELECT seq, identity, run, label, inferred, time, origin, packed"
            f" FROM lessons INDEXED BY {index} JOIN readings USING (seq)"
            f" WHERE seq < ? AND user_name = ? {of_run} AND {IN_FORCE} ORDER BY seq DESC LIMIT ?",
            [before, user, *run_values, EVER, page],
        ):
            for _, identity, number, label, inferred, time, origin, packed in rows:
                yield Taught(
                    identity, number, label, bool(inferred), _moment(time), origin, unpack(packed)
                )
            before = rows[-1][0]

    def label_of(self, user: str, identity: str) -> Label | None:
        rows = self._database.read(
            "SELECT label FROM lessons WHERE user_name = ? AND identity = ?"
            " ORDER BY seq DESC LIMIT 1",
            [user, identity],
        )
        return rows[0][0] if rows else None

    def labels_given(self, user: str, identities: Sequence[str]) -> dict[str, Label]:
        """The labels that the user gave to any of these. Inferred ones are nobody's word."""
        rows = self._database.read(
            "SELECT identity, label FROM lessons INDEXED BY lessons_by_message"
            f" WHERE user_name = ? AND identity IN ({marks(identities)})"
            f" AND label IS NOT NULL AND NOT inferred AND {IN_FORCE}",
            [user, *identities, EVER],
        )
        return dict(rows)

    def status(self, store: str, user: str) -> Status:
        [(spams, hams, inferred, forgotten, waiting, latest)] = self._database.read(
            "SELECT count(*) FILTER (WHERE label = 'spam'), count(*) FILTER (WHERE label = 'ham'),"
            " count(*) FILTER (WHERE inferred), count(*) FILTER (WHERE label IS NULL),"
            " count(*) FILTER (WHERE effect = 'waiting' AND seq > ?),"
            " max(time) FILTER (WHERE label IS NOT NULL)"
            " FROM (SELECT max(seq) AS seq FROM lessons WHERE user_name = ? GROUP BY identity"
            " ORDER BY 1) JOIN lessons USING (seq)",
            [read_head(self._database, user).refit_seq, user],
        )
        last_learned = None if latest is None else _moment(latest)
        users = 0 if user else len(user_names(self._database))
        return Status(store, spams, hams, inferred, forgotten, waiting, last_learned, users)


def _bounded(number: int | None) -> int:
    """Within what SQLite can hold. None is no bound at all."""
    return EVER if number is None else min(max(number, 0), EVER)


def _moment(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)
