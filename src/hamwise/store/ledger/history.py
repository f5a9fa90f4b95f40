"""What the ledger tells a person: runs, lessons and totals."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Literal

from hamwise.labels import LABELS, Label
from hamwise.mail import AnyMessage, identify
from hamwise.store.ledger.categories import sizes
from hamwise.store.ledger.correspondents import count
from hamwise.store.ledger.database import Database, Value, marks
from hamwise.store.ledger.head import Query, read_head, user_names
from hamwise.store.ledger.headings import fill_in_headings, words_sought
from hamwise.store.ledger.lessons import DROPPED, EVER, IN_FORCE, PAGE
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import LessonSummary, Run, RunPart, Status, Tally

LessonOrder = Literal["taught", "newest", "oldest"]
"""The last taught first, or by the date of the message."""

_ORDERS: dict[LessonOrder, str] = {
    "taught": "seq DESC",
    "newest": "dated DESC, seq DESC",
    "oldest": "dated, seq",
}


def runs_where(
    query: Query,
    user: str,
    condition: str,
    values: Sequence[Value],
    limit: int | None = None,
) -> list[Run]:
    """Newest first."""
    rows = query(
        "SELECT id, time, action, undone,"
        " (SELECT count(*) FROM correspondents WHERE run = runs.id AND NOT is_own),"
        " new, corrected, known, overruled, forgotten FROM runs"
        f" WHERE user_name = ? AND {condition} ORDER BY id DESC LIMIT ?",
        [user, *values, _bounded(limit)],
    )
    return [
        Run(number, _moment(time), action, Tally(*tally), bool(undone), correspondents)
        for number, time, action, undone, correspondents, *tally in rows
    ]


class History:
    def __init__(self, store: str, database: Database, user_named: Callable[[str], str]) -> None:
        self._store, self._database, self._user_named = store, database, user_named

    def runs(
        self, *, limit: int | None = None, before: int | None = None, user: str = ""
    ) -> list[Run]:
        """Newest first: all of them, or those numbered below `before`."""
        user = self._user_named(user)
        return runs_where(self._database.read, user, "id < ?", [_bounded(before)], limit)

    def lessons_since(self, moment: datetime, *, user: str = "") -> list[tuple[int, Tally]]:
        """A Unix time, and what was learned in the next quarter of an hour and not undone."""
        rows = self._database.read(
            "SELECT time / 900 * 900, sum(new), sum(corrected) FROM runs"
            " WHERE user_name = ? AND time >= ? AND NOT undone GROUP BY 1",
            [self._user_named(user), int(moment.timestamp())],
        )
        return [(time, Tally(new, corrected)) for time, new, corrected in rows]

    def lessons(
        self, *, run: int | None = None, first: str | None = None, user: str = "", page: int = PAGE
    ) -> Iterator[LessonSummary]:
        """The lessons in force, newest first: all or one run's, from the identity `first` on."""
        user = self._user_named(user)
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
            "SELECT seq, identity, run, label, inferred, time, origin, packed, category"
            f" FROM lessons INDEXED BY {index} JOIN readings USING (seq)"
            f" WHERE seq < ? AND user_name = ? {of_run} AND {IN_FORCE} ORDER BY seq DESC LIMIT ?",
            [before, user, *run_values, EVER, page],
        ):
            for _, identity, number, label, inferred, time, origin, packed, category in rows:
                facts = identity, number, label, bool(inferred), _moment(time), origin
                yield LessonSummary(*facts, unpack(packed), category)
            before = rows[-1][0]

    def lesson(self, identity: str, *, user: str = "") -> LessonSummary | None:
        found = next(self.lessons(first=identity, user=user, page=1), None)
        return found if found and found.id == identity else None

    def search(
        self,
        search: str,
        *,
        order: LessonOrder,
        skip: int,
        limit: int,
        run: int | None = None,
        user: str = "",
    ) -> list[LessonSummary]:
        """The lessons in force whose sender and subject hold every word of the search."""
        user, words = self._user_named(user), words_sought(search)
        if words:
            fill_in_headings(self._database)
        of_run, run_values = ("", []) if run is None else ("AND run = ?", [_bounded(run)])
        index = "lessons_by_user" if run is None else "lessons_by_run"
        with_headings = "CROSS JOIN headings USING (seq)" if words else ""
        # A date that lies after the lesson is false, and would keep its spam on top for years.
        matching = (
            f"SELECT seq, min(ifnull(sent_at, time), time) AS dated FROM lessons INDEXED BY {index}"
            f" {with_headings} WHERE user_name = ? {of_run} AND label IS NOT NULL"
            f"{' AND instr(heading, ?)' * len(words)} ORDER BY {_ORDERS[order]} LIMIT ?"
        )
        # Only the first matches are checked for being in force, which is the costly part.
        wanted = _bounded(skip + limit)
        for most in _bounded(4 * wanted), EVER:
            rows = self._database.read(
                f"SELECT identity, {IN_FORCE} FROM ({matching}) JOIN lessons USING (seq)"
                f" ORDER BY {_ORDERS[order]}",
                [EVER, user, *run_values, *words, most],
            )
            found = [identity for identity, is_in_force in rows if is_in_force]
            if len(found) >= wanted or len(rows) < most:
                break
        return [one for key in found[skip:wanted] if (one := self.lesson(key, user=user))]

    def parts_of(self, run: Run) -> list[RunPart]:
        each = ", ".join(
            f"{total} FILTER (WHERE label = '{label}')"
            for label in LABELS
            for total in ("count(*)", "min(origin)", "max(origin)")
        )
        [row] = self._database.read(f"SELECT {each} FROM lessons WHERE run = ?", [run.id])
        return [
            RunPart(label, number, _common_source(first, last))
            for label, (number, first, last) in zip(LABELS, (row[:3], row[3:]), strict=True)
            if number
        ]

    def first_identity(self, run: Run) -> str:
        """Of a message that the run taught, even if it has been taught again since."""
        sql = "SELECT identity FROM lessons WHERE run = ? AND label IS NOT NULL LIMIT 1"
        return "".join(identity for (identity,) in self._database.read(sql, [run.id]))

    def has_effect(self, run: Run) -> bool:
        """Whether anything that it brought is still in force, so that an undo would change it."""
        sql = f"SELECT 1 FROM lessons WHERE run = ? AND {IN_FORCE} LIMIT 1"
        return bool(run.correspondents or self._database.read(sql, [run.id, EVER]))

    def label_of(self, message: AnyMessage, *, user: str = "") -> Label | None:
        """What the message has been learned as, if anything."""
        rows = self._database.read(
            "SELECT label FROM lessons WHERE user_name = ? AND identity = ?"
            " ORDER BY seq DESC LIMIT 1",
            [self._user_named(user), identify(message)],
        )
        return rows[0][0] if rows else None

    def is_ham_to_anyone(self, message: AnyMessage) -> bool:
        """Whether the message stands as ham in the owner's lessons or in any user's."""
        sql = (
            "SELECT 1 FROM (SELECT '' AS user_name UNION ALL SELECT user_name FROM users)"
            " CROSS JOIN lessons INDEXED BY lessons_by_message USING (user_name)"
            f" WHERE identity = ? AND label = 'ham' AND {IN_FORCE} LIMIT 1"
        )
        return bool(self._database.read(sql, [identify(message), EVER]))

    def labels_given(self, identities: Sequence[str], *, user: str = "") -> dict[str, Label]:
        """The labels that the user gave to any of these. Inferred ones are nobody's word."""
        rows = self._database.read(
            "SELECT identity, label FROM lessons INDEXED BY lessons_by_message"
            f" WHERE user_name = ? AND identity IN ({marks(identities)})"
            f" AND label IS NOT NULL AND NOT inferred AND {IN_FORCE}",
            [self._user_named(user), *identities, EVER],
        )
        return dict(rows)

    def correspondents(self, *, user: str = "") -> int:
        """How many addresses the user is known to write to."""
        return count(self._database, self._user_named(user))

    def categories(self, *, user: str = "") -> dict[str, int]:
        """How many lessons each of the user's categories has."""
        return sizes(self._database, self._user_named(user))

    def users(self) -> list[str]:
        """The named users who have taught anything."""
        return user_names(self._database)

    def status(self, *, user: str = "") -> Status:
        user = self._user_named(user)
        [(spams, hams, inferred, forgotten, waiting, latest)] = self._database.read(
            "SELECT count(*) FILTER (WHERE label = 'spam'), count(*) FILTER (WHERE label = 'ham'),"
            " count(*) FILTER (WHERE inferred), count(*) FILTER (WHERE label IS NULL),"
            " count(*) FILTER (WHERE effect = 'waiting' AND seq > ?),"
            " max(time) FILTER (WHERE label IS NOT NULL)"
            " FROM (SELECT max(seq) AS seq FROM lessons WHERE user_name = ? GROUP BY identity"
            " ORDER BY 1) JOIN lessons USING (seq)"
            f" WHERE NOT {DROPPED}",
            [read_head(self._database, user).refit_seq, user],
        )
        last_learned = None if latest is None else _moment(latest)
        users = 0 if user else len(user_names(self._database))
        return Status(self._store, spams, hams, inferred, forgotten, waiting, last_learned, users)


def _common_source(first: str, last: str) -> str:
    """The mailbox, folder or account that holds both origins, and so all that sort between."""
    steps = zip(*(re.split(r"(?=[/\\: ])", one) for one in (first, last)), strict=False)
    return "".join(step for step, _ in takewhile(lambda pair: pair[0] == pair[1], steps))


def _bounded(number: int | None) -> int:
    """Within what SQLite can hold. None is no bound at all."""
    return EVER if number is None else min(max(number, 0), EVER)


def _moment(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)
