"""What may be learned from where a message is kept. `train` and `watch` both go by this."""

from collections.abc import Container, Sequence
from functools import reduce
from operator import or_
from typing import Generic, NamedTuple, Protocol, TypeVar

from hamwise.labels import Label
from hamwise.mail import Headers
from hamwise.sources.folders import Role
from hamwise.sources.housekeeping import is_housekeeping_message
from hamwise.sources.keywords import Keyword

LIKE_SPAM = "the folder looks like spam"
OUR_VERDICT = "hamwise's own verdict"
PERHAPS_MOVED = "perhaps moved by an earlier watcher"
_LEFT_OUT = {Role.TRASH: "deleted", Role.DRAFTS: "not yet sent", Role.SENT: "sent by you"}
_CLIENT_MARKS = Keyword.JUNK | Keyword.NOT_JUNK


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
    is_journal_lost: bool = False
    """Its mailbox has been watched, and nothing says what was moved then."""


NO_SIGNS = Signs()


class Inference(NamedTuple, Generic[F]):
    label: Label | None
    reason: str
    """Why there is no label."""
    place: F
    """The copy that tells most."""


def signs_of(headers: Headers, *, was_moved: bool) -> Signs:
    return Signs(
        was_moved,
        bears_our_spam_verdict(headers),
        is_housekeeping_message(headers),
        "Delivered-To" not in headers,
    )


def bears_our_spam_verdict(headers: Headers) -> bool:
    return (headers.get("X-Hamwise") or "").lstrip().lower().startswith("spam")


def live(copies: Sequence[F]) -> list[F]:
    """The copies that count. One in a view does only if no real folder has the message."""
    shown = [copy for copy in copies if not copy.deleted]
    return [copy for copy in shown if not copy.in_view] or shown[:1]


def keywords_on(copies: Sequence[Filed]) -> Keyword:
    return reduce(or_, (copy.keywords for copy in copies), Keyword.NONE)


def infer(
    copies: Sequence[F], signs: Signs = NO_SIGNS, like_spam: Container[str] = ()
) -> Inference[F]:
    """From every copy of one message. `like_spam` is what `strangers.folders_like_spam` found."""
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
    if keywords & _CLIENT_MARKS == Keyword.NOT_JUNK:
        return "marked as not junk"
    # Not every server or synchroniser keeps the keyword that marks a move.
    return PERHAPS_MOVED if signs.is_journal_lost else ""


def _doubt_of_ham(present: Sequence[Filed], keywords: Keyword, signs: Signs) -> str:
    if Keyword.SPAM in keywords:
        return OUR_VERDICT
    # A view shows the inbox's and Sent's mail over again, and those may not be here to say so.
    is_unsorted = any(copy.in_view or copy.role is Role.INBOX for copy in present)
    if is_unsorted and not any(copy.read for copy in present):
        return "unread"
    return _LEFT_OUT[Role.SENT] if present[0].in_view and signs.is_undelivered else ""
