"""What sent mail says of whom a person writes to. `train` and `watch` both go by this."""

import re
from collections.abc import Iterator

from xxhash import xxh3_128_hexdigest

from hamwise.mail import Headers
from hamwise.mail.authentication import addresses_in
from hamwise.store.ledger.correspondents import digest_of
from hamwise.store.ledger.records import Correspondent

_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_DISPLAY_NAME = re.compile(r'"[^"]*"(?=\s*<)')
# Absence notes (RFC 3834), read receipts and requests to unsubscribe go to spammers too.
_NOT_A_LETTER = {
    "Auto-Submitted": r"auto-replied",
    "Content-Type": r"multipart/report",
    "Subject": r"(re: *)?(unsubscribe|remove( me)?|stop)\W*$",
}


def hashed_ids(headers: Headers, *names: str) -> list[str]:
    """The Message-IDs in those headers."""
    text = " ".join(headers.get(name) or "" for name in names)
    return [xxh3_128_hexdigest(found.encode()) for found in _MESSAGE_ID.findall(text)]


def correspondents_in(headers: Headers) -> Iterator[Correspondent]:
    """The writer's own addresses in a sent message, and its recipients."""
    for address in _addresses(headers, "From", "Sender"):
        yield Correspondent(digest_of(address), is_own=True)
    values = ((headers.get(name) or "", pattern) for name, pattern in _NOT_A_LETTER.items())
    if not any(re.match(pattern, value.strip(), re.IGNORECASE) for value, pattern in values):
        for address in _addresses(headers, "To", "Cc", "Bcc"):
            yield Correspondent(digest_of(address))


def _addresses(headers: Headers, *names: str) -> Iterator[str]:
    for name in names:
        for entry in _DISPLAY_NAME.sub("", headers.get(name) or "").replace(";", ",").split(","):
            yield from addresses_in(entry)[-1:]


class SentMail:
    """The correspondents of a whole mailbox. A reply to mail that is still in Junk makes none."""

    def __init__(self) -> None:
        self._in_junk: set[str] = set()
        self._found: set[tuple[Correspondent, str]] = set()

    def note_junk(self, headers: Headers) -> None:
        self._in_junk.update(hashed_ids(headers, "Message-ID"))

    def note_sent(self, headers: Headers) -> None:
        answered = "".join(hashed_ids(headers, "In-Reply-To")[:1])
        self._found.update((one, answered) for one in correspondents_in(headers))

    def take(self) -> list[Correspondent]:
        """Those noted since the last call."""
        found, self._found = self._found, set()
        own = {one.digest for one, _ in found if one.is_own}
        others = {one.digest for one, answered in found if answered not in self._in_junk}
        return [Correspondent(digest, digest in own) for digest in sorted(own | others)]
