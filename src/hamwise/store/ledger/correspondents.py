"""The addresses that each user writes to. Only hashes are kept, since none is ever shown."""

from collections.abc import Iterable, Iterator

from xxhash import xxh3_128_hexdigest

from hamwise.mail import Reading, sent_at
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import Query
from hamwise.store.ledger.lessons import EVER, IN_FORCE, PAGE
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import CorrespondentRow

_OF_ADDRESS = "SELECT max(is_own) FROM correspondents WHERE user_name = ? AND digest = ?"


def digest_of(address: str) -> str:
    """Of an address as `addresses_in` gives it. Digests are stored, so this cannot change."""
    return xxh3_128_hexdigest(b"address\0" + address.encode(errors="replace"))


def unknown(query: Query, rows: Iterable[CorrespondentRow]) -> list[CorrespondentRow]:
    """Those that add to what the ledger knows."""
    latest = {(row.user, row.digest): row for row in sorted(rows, key=lambda row: row.is_own)}
    known = ((row, query(_OF_ADDRESS, key)[0][0]) for key, row in latest.items())
    return [row for row, is_own in known if is_own is None or row.is_own > is_own]


def writes_to(database: Database, user: str, address: str) -> bool:
    return database.read(_OF_ADDRESS, [user, digest_of(address)]) == [(0,)]


def count(database: Database, user: str) -> int:
    [(number,)] = database.read(
        "SELECT count(*) FROM (SELECT 1 FROM correspondents WHERE user_name = ?"
        " GROUP BY digest HAVING NOT max(is_own))",
        [user],
    )
    return int(number)


def was_reported(database: Database, user: str, reading: Reading) -> bool:
    """Whether the user has said that this very message is spam."""
    rows = database.read(
        "SELECT packed FROM lessons JOIN readings USING (seq) WHERE user_name = ?"
        f" AND sent_at IS ? AND label = 'spam' AND NOT inferred AND {IN_FORCE}"
        " ORDER BY seq DESC LIMIT ?",
        [user, sent_at(reading), EVER, PAGE],
    )
    return any(_gist(unpack(packed)) == _gist(reading) for (packed,) in rows)


def _gist(reading: Reading) -> tuple[object, ...]:
    return reading.sender, reading.subject, reading.text.split(), reading.links


def rows_of(database: Database, user: str) -> Iterator[CorrespondentRow]:
    """A named user's, or else everyone's."""
    for name, digest, is_own, time in database.read(
        "SELECT user_name, digest, max(is_own), max(time) FROM correspondents"
        " WHERE ? IN ('', user_name) GROUP BY 1, 2 ORDER BY 1, 2",
        [user],
    ):
        yield CorrespondentRow(name, digest, bool(is_own), time)
