"""What may be learned from the folders that a message is kept in.

`train` and `watch` both go by this. `infer` labels one message, and a `Labeller` a whole mailbox.
Where the person gives the label, `objection` says which messages it cannot be meant for.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import reduce
from operator import or_
from typing import Generic, NamedTuple, Protocol, TypeVar

from hamwise.labels import Label
from hamwise.mail import Headers
from hamwise.sources.folders import Role, is_named_ham, role_of
from hamwise.sources.found import Found
from hamwise.sources.keywords import Keyword

LIKE_SPAM = "the folder looks like spam"
OUR_VERDICT = "hamwise's own verdict"
PERHAPS_MOVED = "perhaps moved by an earlier watcher"
_LEFT_OUT = {Role.TRASH: "deleted", Role.DRAFTS: "not yet sent", Role.SENT: "sent by you"}
_CLIENT_MARKS = Keyword.JUNK | Keyword.NOT_JUNK
# Exchange's stand-ins for appointments and contacts, Outlook's logs, Apple's notes, Kolab's
# calendars and address books, and Gmail's chats.
_NOT_MAIL = {
    "From": "Microsoft Exchange Server[^@]*$",
    "Subject": "Retrieval using the (IMAP4|POP3) protocol failed|Synchronization Log:",
    "X-Uniform-Type-Identifier": r"com\.apple\.mail-(note|todo)",
    "X-Kolab-Type": "",
    "X-Gmail-Labels": "(.*,)?Chat(,|$)",
}


class Filed(Protocol):
    """One copy of a message."""

    @property
    def folder(self) -> str: ...
    @property
    def role(self) -> Role: ...
    @property
    def in_view(self) -> bool: ...
    @property
    def read(self) -> bool: ...
    @property
    def deleted(self) -> bool: ...
    @property
    def keywords(self) -> Keyword: ...


F = TypeVar("F", bound=Filed)


class Signs(NamedTuple):
    """What is known of a message apart from where it is. Each can only hold a lesson back."""

    was_moved: bool = False
    """A watcher's journal says that it once moved the message to Junk."""
    is_stamped_spam: bool = False
    is_housekeeping: bool = False
    is_undelivered: bool = False
    """Gmail adds Delivered-To to all that it receives, and to nothing that it sends."""


NO_SIGNS = Signs()


class Inference(NamedTuple, Generic[F]):
    label: Label | None
    reason: str
    """Why there is no label."""
    place: F
    """The copy that tells most."""


class FolderOutcome(NamedTuple):
    """A folder, and what became of some of its mail: a label, or the reason for giving none."""

    folder: str
    label: Label | None
    reason: str


class Labeller:
    """Labels the messages of one whole mailbox by their folders, and counts the outcomes."""

    def __init__(self) -> None:
        self.like_spam: set[str] = set()
        """Set it to what `folders_like_spam` finds, once the whole mailbox has been seen."""
        self.outcomes: Counter[FolderOutcome] = Counter()

    def label(
        self, copies: Sequence[F], signs: Signs, *, is_journal_lost: bool, messages: int = 1
    ) -> Inference[F]:
        """`messages` is how many have just these copies and signs."""
        label, reason, place = infer(copies, signs, self.like_spam, is_journal_lost=is_journal_lost)
        self.outcomes[FolderOutcome(place.folder, label, reason)] += messages
        return Inference(label, reason, place)


def signs_of(headers: Headers, *, was_moved: bool) -> Signs:
    return Signs(
        was_moved,
        bears_our_spam_verdict(headers),
        is_housekeeping_message(headers),
        "Delivered-To" not in headers,
    )


def is_housekeeping_message(headers: Headers) -> bool:
    """Whether it only has the form of mail. No sender can pass for one: delivery adds Received."""
    if "Received" in headers:
        return False
    values = ((headers.get(name), pattern) for name, pattern in _NOT_MAIL.items())
    return any(value and re.match(pattern, value) for value, pattern in values)


def bears_our_spam_verdict(headers: Headers) -> bool:
    return (headers.get("X-Hamwise") or "").lstrip().lower().startswith("spam")


def live(copies: Sequence[F]) -> list[F]:
    """The copies that are not deleted. One in a view counts only if no real folder has one."""
    shown = [copy for copy in copies if not copy.deleted]
    return [copy for copy in shown if not copy.in_view] or shown[:1]


def keywords_on(copies: Sequence[Filed]) -> Keyword:
    return reduce(or_, (copy.keywords for copy in copies), Keyword.NONE)


def infer(
    copies: Sequence[F],
    signs: Signs = NO_SIGNS,
    like_spam: Container[str] = (),
    *,
    is_journal_lost: bool = False,
) -> Inference[F]:
    """The label that follows from all the copies of one message, or the reason why none does.

    `like_spam` is what `folders_like_spam` found. `is_journal_lost` says that the mailbox has been
    watched before, and that nothing records which messages were moved then.
    """
    if not (present := live(copies)):
        return Inference(None, "deleted", copies[0])
    place = max(present, key=lambda copy: _weight(copy, like_spam))
    keywords = keywords_on(present)
    if signs.is_housekeeping:
        reason = "not mail"
    elif place.role in _LEFT_OUT:
        reason = _LEFT_OUT[place.role]
    elif signs.was_moved or Keyword.MOVED in keywords:
        # Wherever it is now: it may have been put back, or Junk may have another name.
        reason = OUR_VERDICT
    elif place.role is Role.JUNK:
        reason = _doubt_of_spam(present, keywords, signs)
        # Not every server or synchroniser keeps the keyword that marks a move.
        reason = reason or (PERHAPS_MOVED if is_journal_lost else "")
    elif Keyword.JUNK in keywords:
        # A mail program's filter sets the same mark, and it stays on the good mail that it wronged.
        reason = "marked as junk"
    else:
        reason = _doubt_of_ham(present, keywords, signs)
        reason = reason or (LIKE_SPAM if place.folder in like_spam else "")
    return Inference(
        None if reason else "spam" if place.role is Role.JUNK else "ham", reason, place
    )


def _weight(copy: Filed, like_spam: Container[str]) -> tuple[bool, ...]:
    return (
        copy.role is Role.JUNK,
        copy.role in _LEFT_OUT,
        copy.folder not in like_spam,
        bool(copy.read),
        (copy.role is Role.INBOX) != bool(copy.read),
    )


def _doubt_of_spam(present: Sequence[Filed], keywords: Keyword, signs: Signs) -> str:
    if any(copy.role not in (Role.JUNK, Role.TRASH) for copy in present):
        return "both in Junk and out of it"
    if signs.is_stamped_spam:
        # It may be there on our word alone, and learning it would entrench a mistake.
        return OUR_VERDICT
    return "marked as not junk" if keywords & _CLIENT_MARKS == Keyword.NOT_JUNK else ""


def _doubt_of_ham(present: Sequence[Filed], keywords: Keyword, signs: Signs) -> str:
    if Keyword.SPAM in keywords:
        return OUR_VERDICT
    # A view shows the inbox's and Sent's mail over again, and those may not be here to say so.
    is_unsorted = any(copy.in_view or copy.role is Role.INBOX for copy in present)
    if is_unsorted and not any(copy.read for copy in present):
        return "unread"
    return _LEFT_OUT[Role.SENT] if present[0].in_view and signs.is_undelivered else ""


def filed_role(found: Found) -> Role:
    return _role(found, found.folder.given + found.folder.below)


def objection(found: Found, label: Label) -> str | None:
    """Why a label given for a whole mailbox does not hold for this message in it.

    The name of the path that was given does not count: whoever says Junk is ham means it.
    """
    below, message = found.folder.below, found.message
    if found.state.deleted:
        return "marked as deleted"
    if (
        found.folder.path
        and isinstance(message, bytes)
        and is_housekeeping_message(Headers(message))
    ):
        return "not mail"
    if label == "ham" and Keyword.JUNK in found.state.keywords and filed_role(found) is Role.INBOX:
        return "marked as junk"
    if label == "spam" and any(map(is_named_ham, below)):
        return "filed as ham"
    role = _role(found, below) if label == "ham" else role_of(*below)
    if role in (Role.INBOX, Role.OTHER) or (role, label) == (Role.JUNK, "spam"):
        return None
    return f"filed as {role}"


def _role(found: Found, names: tuple[str, ...]) -> Role:
    """A label in a header may be the sender's, so it never lifts a message out of Junk."""
    role = role_of(*names)
    if role in (Role.INBOX, Role.OTHER) and found.state.role is not Role.OTHER:
        return found.state.role
    return role
