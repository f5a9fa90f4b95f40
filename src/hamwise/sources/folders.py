"""What a folder's name says about its mail."""

import re
import unicodedata
from binascii import a2b_base64
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache

from hamwise.sources import folder_names


class Role(StrEnum):
    INBOX = "inbox"
    JUNK = "junk"
    TRASH = "trash"
    DRAFTS = "drafts"
    SENT = "sent"
    OTHER = "other"


# A synchroniser may join it to the rest of the name with any character.
_GMAIL_PREFIX = re.compile(r"\[(?:gmail|google mail)\]", re.IGNORECASE)


@lru_cache(maxsize=1024)
def role_of(*names: str) -> Role:
    """The role of a folder, given its name after those of its parents: ("INBOX", "Junk").

    Subfolders share their parent's role, except the inbox's. Names may be in IMAP's UTF-7.
    """
    role = Role.OTHER
    for name in names:
        own = _own_role(name)
        if own in (Role.TRASH, Role.DRAFTS, Role.SENT):
            return own
        if own is not Role.OTHER or role is Role.INBOX or is_named_ham(name):
            role = own
    return role


@lru_cache(maxsize=1024)
def is_view(*names: str) -> bool:
    """Whether, like Gmail's All Mail and Starred, it shows mail that other folders may hold."""
    return role_of(*names) is Role.OTHER and any(
        _GMAIL_PREFIX.match(name) or _words(name) == ["all", "mail"] for name in names
    )


def role_of_labels(labels: Iterable[str]) -> Role:
    """A Gmail message is in several folders at once. The most wary of them decides."""
    roles = {role_of(*label.split("/")) for label in labels}
    wariest_first = Role.TRASH, Role.JUNK, Role.DRAFTS, Role.SENT, Role.INBOX
    return next((role for role in wariest_first if role in roles), Role.OTHER)


@lru_cache(maxsize=1024)
def is_named_ham(name: str) -> bool:
    return "".join(_words(name)) in _keys(folder_names.NOT_JUNK)


def is_archive(*names: str) -> bool:
    """Whether it is the archive, or a year of it. Any other subfolder may hold anything."""
    worded = [name for name in map("".join, map(_words, names)) if name not in ("", "mbox")]
    return bool(worded) and worded[-1] in _keys(folder_names.ARCHIVE)


@lru_cache(maxsize=1024)
def category_of(*names: str) -> str | None:
    """The folder's name as a person sees it, if it is one that they sort mail into."""
    if role_of(*names) is not Role.OTHER or is_view(*names) or is_archive(*names):
        return None
    own = [_from_imap_utf7(name) for name in names if _own_role(name) is not Role.INBOX]
    return "/".join(name for name in own if name not in ("", "mbox")) or None


@lru_cache(maxsize=1024)
def is_unread_label(label: str) -> bool:
    return "".join(_words(label)) in _keys(folder_names.UNREAD)


def _own_role(name: str) -> Role:
    words = _words(_GMAIL_PREFIX.sub("", name))
    for role, names in (
        (Role.INBOX, folder_names.INBOX),
        (Role.JUNK, folder_names.JUNK),
        (Role.TRASH, folder_names.TRASH),
        (Role.DRAFTS, folder_names.DRAFTS),
        (Role.SENT, folder_names.SENT),
    ):
        if "".join(words) in _keys(names):
            return role
    unqualified = [word for word in words if word not in _keys(folder_names.JUNK_QUALIFIERS)]
    return Role.JUNK if unqualified in (["spam"], ["junk"]) else Role.OTHER


@cache
def _keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset("".join(_words(name)) for name in names)


def _words(name: str) -> list[str]:
    """Without digits, since "Junk-1" and "Sent 2024" are what they say."""
    letters = unicodedata.normalize("NFKD", _from_imap_utf7(name).casefold())
    return re.findall(r"[^\W\d_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _from_imap_utf7(name: str) -> str:
    """RFC 3501 §5.1.3, which is also how servers name Maildir folders on disk.

    imapclient has a decoder, but importing it loads `ssl`.
    """
    return re.sub(
        r"&((?:[A-Za-z0-9+,]{8})*(?:[A-Za-z0-9+,]{3}){0,2})-",
        lambda run: (
            a2b_base64(run[1].replace(",", "/") + "==").decode("utf-16-be", "replace") or "&"
        ),
        name,
    )
