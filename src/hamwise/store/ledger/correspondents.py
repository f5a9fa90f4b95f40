"""The addresses that each user writes to. Only hashes are kept, since none is ever shown."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from hamwise.mail import Reading, sent_at
from hamwise.mail.authentication import addresses_in
from hamwise.store.ledger.database import Database, marks
from hamwise.store.ledger.head import Query
from hamwise.store.ledger.lessons import EVER, IN_FORCE, PAGE, readings
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import CorrespondentRow

_OF_ADDRESS = "SELECT max(is_own) FROM correspondents WHERE user_name = ? AND digest = ?"
_REPORTED = (
    "FROM lessons JOIN readings USING (seq)"
    f" WHERE user_name = ? AND label = 'spam' AND NOT inferred AND {IN_FORCE}"
)


def digest_of(address: str) -> str:
    """Of an address as `addresses_in` gives it. Digests are stored, so this cannot change."""
    return xxh3_128_hexdigest(b"address\0" + address.encode(errors="replace"))


def unknown(query: Query, rows: Iterable[CorrespondentRow]) -> list[CorrespondentRow]:
    """Those that add to what the ledger knows."""
    latest = {(row.user, row.digest): row for row in sorted(rows, key=lambda row: row.is_own)}
    known = ((row, query(_OF_ADDRESS, key)[0][0]) for key, row in latest.items())
    return [row for row, is_own in known if is_own is None or row.is_own > is_own]


def count(database: Database, user: str) -> int:
    [(number,)] = database.read(
        "SELECT count(*) FROM (SELECT 1 FROM correspondents WHERE user_name = ?"
        " GROUP BY digest HAVING NOT max(is_own))",
        [user],
    )
    return int(number)


class Correspondence(NamedTuple):
    """One user's."""

    database: Database
    user: str

    def written_to(self, addresses: set[str]) -> set[str]:
        """Those of them that are the user's correspondents."""
        by_digest = {digest_of(address): address for address in addresses}
        rows = self.database.read(
            "SELECT digest FROM correspondents WHERE user_name = ?"
            f" AND digest IN ({marks([*by_digest])}) GROUP BY digest HAVING NOT max(is_own)",
            [self.user, *by_digest],
        )
        return {by_digest[digest] for (digest,) in rows}

    def was_reported(self, reading: Reading) -> bool:
        """Whether the user has said that this very message is spam."""
        rows = self.database.read(
            f"SELECT packed {_REPORTED} AND sent_at IS ? ORDER BY seq DESC LIMIT ?",
            [self.user, EVER, sent_at(reading), PAGE],
        )
        gist = gist_of(reading)
        return any(gist_of(unpack(packed)) == gist for (packed,) in rows)

    def digests(self) -> tuple[list[str], list[str]]:
        """Of the correspondents, and the gists of their reported spam: enough to answer both."""
        rows = rows_of(self.database, self.user)
        people = {row.digest for row in rows if row.user == self.user and not row.is_own}
        found = self.database.read(f"SELECT seq {_REPORTED}", [self.user, EVER]) if people else []
        gists = {
            gist_of(reading)
            for at in range(0, len(found), PAGE)
            for reading in readings(self.database, [seq for (seq,) in found[at : at + PAGE]])
            if not people.isdisjoint(map(digest_of, addresses_in(reading.sender)))
        }
        return sorted(people), sorted(gists)


def gist_of(reading: Reading) -> str:
    parts = sent_at(reading), reading.sender, reading.subject, reading.text.split(), reading.links
    return xxh3_128_hexdigest(ascii(parts).encode())


def rows_of(database: Database, user: str) -> Iterator[CorrespondentRow]:
    """A named user's, or else everyone's."""
    for name, digest, is_own, time in database.read(
        "SELECT user_name, digest, max(is_own), max(time) FROM correspondents"
        " WHERE ? IN ('', user_name) GROUP BY 1, 2 ORDER BY 1, 2",
        [user],
    ):
        yield CorrespondentRow(name, digest, bool(is_own), time)
