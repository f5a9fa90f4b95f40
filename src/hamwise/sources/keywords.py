"""The keywords that say whether a message is junk, and how Dovecot keeps them in a Maildir."""

import re
from collections.abc import Iterable
from enum import IntFlag

TABLE_FILE = "dovecot-keywords"
MAX_TABLE_BYTES = 2**16


class Keyword(IntFlag):
    """The watcher's file stores these numbers."""

    NONE = 0
    JUNK = 1
    NOT_JUNK = 2
    UNSURE = 4
    SPAM = 8
    MOVED = 16
    RESTORED = 32
    ANSWERED = 64
    """A system flag, which `named` does not know. Each kind of mailbox has its own mark for it."""


# Not $Junk, which a mail program may act on: that would pass for the person's own move.
OURS = {
    Keyword.UNSURE: "HamwiseUnsure",
    Keyword.SPAM: "HamwiseSpam",
    Keyword.MOVED: "HamwiseMoved",
    Keyword.RESTORED: "HamwiseRestored",
}
_BY_NAME = {
    **dict.fromkeys([b"$junk", b"junk"], Keyword.JUNK),
    **dict.fromkeys([b"$notjunk", b"notjunk", b"nonjunk"], Keyword.NOT_JUNK),
    **{name.lower().encode(): keyword for keyword, name in OURS.items()},
}


def named(names: Iterable[bytes]) -> Keyword:
    """Names that say nothing about junk are passed over."""
    return Keyword(sum({_BY_NAME.get(name.strip().lower(), 0) for name in names}))


def answered(is_marked: object) -> Keyword:
    return Keyword.ANSWERED if is_marked else Keyword.NONE


def parse_table(data: bytes) -> dict[str, bytes]:
    """What each letter in a file's name stands for. Every folder has a table of its own."""
    rows = re.findall(rb"(?m)^(\d\d?) (.+)", data)
    return {chr(ord("a") + int(number)): keyword for number, keyword in rows}
