"""Walking a directory, in a fixed order, and telling which mail folder each file is in."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hamwise.sources.folders import Role, role_of
from hamwise.sources.found import NO_STATE, Folder, Skipped, State, unreadable
from hamwise.sources.state import maildir_states, mh_states
from hamwise.sources.streams import ENDING

_MAILBOX_ENDING = re.compile(r"(?:\.(?:mbox|mbx|sbd|directory))?" + ENDING, re.IGNORECASE)

# The indexes, locks, settings and notes that mail programs and desktops keep beside mail.
# Whole names only: "dovecot" and "dovecot-question.eml" are someone's mail.
_HOUSEKEEPING_FILE = re.compile(
    r"""
      \.DS_Store | \._.* | \.localized | Thumbs\.db | desktop\.ini | \.directory
    | \.git(?:keep|ignore) | \.keep
    | \.?dovecot(?:\.(?:index|list\.index|mailbox\.log|sieve|svbin|lda-dupes)
                 |-(?:uidlist|uidvalidity|keywords|acl|acl-list|shared|virtual|quota))(?:\..*)?
    | \.subscriptions | maildirfolder | maildirsize | courierimap[a-z]+ | courierpop3dsizelist
    | \.uidvalidity | \.mbsyncstate.* | \.isyncuidmap\.db
    | \.mh_sequences | \.xmhcache | [,\#]\d+ | \.(?:claws|sylpheed)_(?:cache|mark) | \.overview
    | msgFilterRules\.dat | popstate\.dat | (?:filter|junk)log\.html | feed(?:s|items)\.json
    | \..+\.index(?:\.ids|\.sorted)? | table_of_contents | Info\.plist
    """,
    re.VERBOSE,
)
_HOUSEKEEPING_ENDINGS = (
    ".msf",
    ".emlxpart",
    ".cmeta",
    ".ev-summary",
    ".ibex.index",
    ".ibex.index.data",
)
_HOUSEKEEPING_DIRECTORIES = frozenset(
    {".git", ".notmuch", ".imap", "__MACOSX", "MailData", "xapian-indexes", "fts-flatcurve"}
    | {"courierimapkeywords", "courierimaphieracl"}
)


class MailFile(NamedTuple):
    path: str
    folder: Folder | None = None
    """None for a file that was asked for by name."""
    state: State = NO_STATE
    in_maildir: bool = False


def walk(top: str) -> Iterator[MailFile | Skipped]:
    """Each directory's files by name (numbers by value), then its subdirectories."""
    real_top = os.path.realpath(top)
    visited: set[str] = set()
    pending: list[tuple[str, Folder | None]] = [(top, None)]
    while pending:
        path, parent = pending.pop()
        real = os.path.realpath(path)
        if real in visited or (parent and os.path.islink(path) and _overlap(real, real_top)):
            yield Skipped(path, "a link that leads back to, or above, mail that is read anyway")
            continue
        visited.add(real)
        try:
            directory = _Directory(path, parent)
        except OSError as error:
            yield unreadable(path, error)
            continue
        yield from directory.files()
        pending += [(child, directory.folder) for child in reversed(directory.children())]


def folder_of_mbox(file: MailFile) -> Folder:
    name = os.path.basename(file.path)
    if name == "mbox":
        # Apple Mail exports Junk as Junk.mbox/mbox.
        if file.folder:
            return file.folder
        name = os.path.basename(os.path.dirname(os.path.abspath(file.path)))
    names = split_name(name, dotted=False)
    if file.folder:
        return Folder(file.path, file.folder.given, file.folder.below + names)
    return Folder(file.path, names)


def _overlap(first: str, second: str) -> bool:
    """A link into the tree repeats mail under a false name; one above it leads to other mail."""
    first, second = os.path.join(first, ""), os.path.join(second, "")
    return first.startswith(second) or second.startswith(first)


def split_name(name: str, *, dotted: bool) -> tuple[str, ...]:
    """Maildir++ and its kin write a folder's whole path as one name, with dots between."""
    name = _MAILBOX_ENDING.sub("", name, count=1)
    if dotted or name.startswith((".", "INBOX.", "[Gmail].")):
        return tuple(filter(None, name.split(".")))
    return (name,)


class _Directory:
    def __init__(self, path: str, parent: Folder | None) -> None:
        self._path = path
        self._above, self._name = os.path.split(os.path.abspath(path))
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: _sort_key(entry.name))
        self._subdirectories: list[str] = []
        self._files: list[os.DirEntry[str]] = []
        for entry in entries:
            if _is_directory(entry):
                self._subdirectories.append(entry.name)
            else:
                self._files.append(entry)
        self._is_maildir = _is_maildir(path)
        self._in_maildir = self._name in ("cur", "new") and _is_maildir(self._above)
        self._in_apple_mailbox = bool(parent and parent.path.rstrip("/\\").endswith(".mbox"))
        self._state_of = self._states()
        self.folder = self._folder(parent)

    def files(self) -> Iterator[MailFile | Skipped]:
        for entry in self._files:
            if is_housekeeping_file(entry.name, beside_maildir=self._is_maildir):
                continue
            try:
                if entry.is_file():
                    state = self._state_of(entry.name)
                    yield MailFile(entry.path, self.folder, state, self._in_maildir)
                else:
                    entry.stat()
                    # Opening a pipe or a device could wait for ever.
                    yield Skipped(entry.path, "not a regular file")
            except OSError as error:
                yield unreadable(entry.path, error)

    def children(self) -> list[str]:
        own_mail_first = sorted(self._subdirectories, key=lambda name: name.startswith("."))
        return [
            os.path.join(self._path, name)
            for name in own_mail_first
            if not is_housekeeping_directory(name)
            and not (self._is_maildir and name in ("tmp", "sieve"))
            and not (self._in_apple_mailbox and name == "Attachments")
        ]

    def _states(self) -> Callable[[str], State]:
        if self._in_maildir:
            state_of = maildir_states(self._above)
            if self._name == "cur":
                return state_of
            return lambda name: State(read=False, keywords=state_of(name).keywords)
        if os.path.isfile(os.path.join(self._path, ".mh_sequences")):
            return mh_states(self._path)
        return lambda _: NO_STATE

    def _folder(self, parent: Folder | None) -> Folder:
        if self._in_maildir:
            return parent or _Directory(self._above, None).folder
        names = split_name(self._name, dotted=self._is_maildir and "@" not in self._name)
        if parent is None:
            return Folder(self._path, self._top_names(names))
        if self._in_apple_mailbox and not self._name.endswith(".mbox"):
            return parent
        if self._is_maildir and (self._name == "Maildir" or self._has_dotted_folders()):
            names += ("INBOX",)
        return Folder(self._path, parent.given, parent.below + names)

    def _top_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """A whole account may be called anything, even "spam", and that says nothing of it."""
        if self._is_maildir:
            is_subfolder = self._name.startswith(".") and _is_maildir(self._above)
            has_role = role_of(*names) is not Role.OTHER and not self._has_dotted_folders()
            return names if is_subfolder or has_role else ("INBOX",)
        inside = self._subdirectories + [entry.name for entry in self._files]
        return () if any(name.lower() in ("inbox", "inbox.mbox") for name in inside) else names

    def _has_dotted_folders(self) -> bool:
        return any(
            name.startswith(".") and _is_maildir(os.path.join(self._path, name))
            for name in self._subdirectories
        )


def _is_maildir(path: str) -> bool:
    """Copies often lack the empty ones of the three directories."""
    cur, new, tmp = (os.path.isdir(os.path.join(path, name)) for name in ("cur", "new", "tmp"))
    name = os.path.basename(os.path.abspath(path))
    return cur or (new and (tmp or name.startswith(".") or name == "Maildir"))


def _is_directory(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _sort_key(name: str) -> str:
    return name.zfill(20) if name.isdecimal() else name


def is_housekeeping_file(name: str, *, beside_maildir: bool = False) -> bool:
    if name == "subscriptions":
        # Anywhere else, that is a good name for an mbox.
        return beside_maildir
    return name.endswith(_HOUSEKEEPING_ENDINGS) or _HOUSEKEEPING_FILE.fullmatch(name) is not None


def is_housekeeping_directory(name: str) -> bool:
    return name in _HOUSEKEEPING_DIRECTORIES or name.endswith(".mozmsgs")
