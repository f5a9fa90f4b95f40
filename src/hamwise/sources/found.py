"""What a search for mail yields."""

from typing import NamedTuple

from hamwise.sources.folders import Role
from hamwise.sources.keywords import Keyword

STDIN = "-"


class Folder(NamedTuple):
    """A mail folder: a directory, or a file of many messages."""

    path: str = ""
    given: tuple[str, ...] = ()
    """The folder names in the path that was asked for."""
    below: tuple[str, ...] = ()
    """The folder names from there down to this one."""


class State(NamedTuple):
    """What the mail program recorded about a message."""

    read: bool | None = None
    """None where there is no record."""
    deleted: bool = False
    role: Role = Role.OTHER
    """Where its own labels or flags file it, whichever folder holds it."""
    keywords: Keyword = Keyword.NONE


NO_FOLDER = Folder()
NO_STATE = State()


class Found(NamedTuple):
    source: str
    """The path; for the third message of an mbox, `path:3`."""
    message: bytes | str
    folder: Folder = NO_FOLDER
    state: State = NO_STATE


class Skipped(NamedTuple):
    source: str
    reason: str
    failed: bool = False
    """Mail was, or may have been, there and could not be read."""


def unreadable(source: str, error: OSError) -> Skipped:
    return Skipped(source, f"cannot be read: {error.strerror or error}", failed=True)
