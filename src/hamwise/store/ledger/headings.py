"""What a search looks through: a message's sender and subject, with case and accents folded."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from hamwise.store.ledger.database import Database, Session
from hamwise.store.ledger.packing import unpack_heading

_MOST_CHARACTERS = 300
_MOST_WORDS = 10
_FILLED_PER_COMMIT = 2_000
_ACCENT_OR_UNSEEN = re.compile("[\0\xad\u0300-\u036f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# A new lesson gets its heading at once, so those that lack one are the oldest.
_WITHOUT_HEADING = (
    "SELECT seq, packed FROM readings WHERE seq > 0"
    " AND seq < ifnull((SELECT min(seq) FROM headings), 1 << 62) ORDER BY seq DESC LIMIT ?"
)


def folded(text: str) -> str:
    if (text := text[:_MOST_CHARACTERS]).isascii():
        return text.lower()
    bare = _ACCENT_OR_UNSEEN.sub("", normalize("NFKD", text).casefold())
    # The dotless i has the same capital as the dotted one.
    return normalize("NFC", bare).replace("\u0131", "i")


def words_sought(search: str) -> list[str]:
    """A heading matches if it holds every one."""
    return folded(search).split()[:_MOST_WORDS]


def heading_of(packed: bytes) -> str:
    return "\n".join(map(folded, unpack_heading(packed)))


def add_headings(session: Session, readings: Iterable[tuple[int, bytes]]) -> None:
    rows = [(seq, heading_of(packed)) for seq, packed in readings]
    session.executemany("INSERT INTO headings VALUES (?, ?)", rows)


def fill_in_headings(database: Database) -> None:
    """For lessons from a ledger of format 1, which kept none."""
    while database.read(_WITHOUT_HEADING, [1]):
        with database.write() as session:
            add_headings(session, session.execute(_WITHOUT_HEADING, [_FILLED_PER_COMMIT]))
