"""What the rules need from a mailbox, be it an IMAP account or a Maildir."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from imapclient import imap_utf7

from hamwise.errors import HamwiseError
from hamwise.sources.folders import Role
from hamwise.sources.keywords import Keyword

INBOX = "INBOX"
"""What every mailbox calls the folder that new mail comes to."""


def in_imap_utf7(name: str) -> str:
    """How a mail server spells a folder's name on disk."""
    return str(imap_utf7.encode(name).decode())


class MailboxError(HamwiseError):
    """Trying again will not help until a person has acted."""


class UnreachableError(MailboxError):
    """The connection failed or was lost, which may pass."""


class ThrottledError(UnreachableError):
    """The server asks to be left alone for a while."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class StepRefusedError(MailboxError):
    """One step was refused. The rest of the mailbox can still be used."""


class ListedFolder(NamedTuple):
    """A folder as the mailbox lists it now."""

    name: str
    role: Role
    is_view: bool = False
    """Like Gmail's All Mail, it shows mail that may also be in another folder."""
    is_declared: bool = False
    """The server or the person said what it is for, so its role is not a guess from its name."""


class Glance(NamedTuple):
    """What can be told of a folder without listing its messages."""

    generation: str
    """Another value means another folder under the same name, whose keys mean other mail."""
    stamp: str | None
    """The same value means that nothing in the folder has changed. None promises nothing."""
    next_key: int | None = None
    """Where keys are counted out, the one that the next message will get."""
    changed_at: float = 0
    """Where that is known, when a message last came, went or was renamed."""


class Marks(NamedTuple):
    read: bool
    deleted: bool
    keywords: Keyword | None
    """None if the server would not say. Those that it shows later were not seen being added."""


class Fetched(NamedTuple):
    key: str
    data: bytes | None
    """None if it is over the size limit."""
    arrived: float


class Mailbox(Protocol):
    """A message is named by its folder and a key. A key that has gone is passed over."""

    can_move: bool

    def folders(self) -> list[ListedFolder]: ...

    def glance(self, folder: str) -> Glance: ...

    def listing(self, folder: str) -> dict[str, Marks]: ...

    def serial_numbers(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        """By key, the server's own name for each message in every folder, if it has such names."""

    def fetch(self, folder: str, keys: Sequence[str]) -> Iterator[Fetched]:
        """The messages, without marking them read."""

    def renamed_at(self, folder: str, key: str) -> float:
        """Where that is known, when the message last changed folders or flags. Otherwise 0."""

    def tag(self, folder: str, key: str, keyword: str, *, remove: bool = False) -> None: ...

    def transfer(self, folder: str, key: str, target: str) -> bool:
        """Move it, or where that takes two steps, copy it. Returns whether the target got it."""

    def remove_original(self, folder: str, key: str) -> None:
        """The second step, once the copy has been seen in the target."""

    def create(self, name: str) -> None:
        """Make a folder beside the inbox."""

    def has_news(self) -> bool:
        """Whether the inbox may have changed since the last glance at it."""
