"""From an account in the settings or on the command line to the mailboxes it names."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from hamwise.errors import InputError
from hamwise.sources.folders import Role, role_of
from hamwise.sources.tree import split_name
from hamwise.watch.mailbox import MailboxError
from hamwise.watch.maildir.directories import descend, subdirectories
from hamwise.watch.maildir.mailbox import Maildir, storable

USER = "{user}"


def one_maildir(account: str) -> tuple[str, Maildir]:
    """The mailbox and its name, which is the same by whatever path it is reached."""
    path = Path(account).expanduser().resolve()
    if not path.is_dir():
        raise MailboxError(
            f"{path} is not a directory. Give a Maildir, or an account as imaps://USER@HOST."
        )
    if _is_one_folder(path):
        raise MailboxError(f"{path} is one folder of an account. Watch {path.parent} instead.")
    return _name_of(path), Maildir(path)


def name_of_maildir(account: str) -> str:
    return _name_of(Path(account).expanduser().resolve())


class Pattern:
    """A path with {user} in it. Names are found by listing: none is ever put into a path."""

    def __init__(self, account: str) -> None:
        if account.count(USER) != 1:
            raise InputError(f"{account} must have {USER} in it just once")
        parts = Path(account).expanduser().absolute().parts
        at = next(number for number, part in enumerate(parts) if USER in part)
        self._start, self._below = Path(*parts[:at]).resolve(), parts[at + 1 :]
        if ".." in self._below:
            raise InputError(f"{account} must not have .. after {USER}")
        self._own_part = re.compile("(.+)".join(map(re.escape, parts[at].split(USER))), re.DOTALL)
        self.name = _name_of(self._start.joinpath(*parts[at:]))

    def mailboxes(self, warn: Callable[[str], None]) -> Iterator[tuple[str, str, Maildir]]:
        """Each user, with the name of their mailbox and the mailbox."""
        try:
            entries = sorted(os.listdir(self._start))
        except OSError as error:
            raise MailboxError(f"{self._start} cannot be listed: {error.strerror}") from error
        for entry in entries:
            if (found := self._own_part.fullmatch(entry)) and not entry.startswith("."):
                steps = entry, *self._below
                name = _name_of(self._start.joinpath(*steps))
                try:
                    with descend(self._start, steps) as directory:
                        is_empty = not subdirectories(directory)
                except OSError as error:
                    if os.path.isdir(self._start.joinpath(*steps)):
                        cause = "it is reached by a symbolic link"
                        is_denied = isinstance(error, PermissionError)
                        warn(f"{name} is left out: {error.strerror if is_denied else cause}")
                    continue
                if not found[1].isprintable():
                    warn(f"{name} is left out: the user's name is not printable text")
                elif not is_empty:
                    yield found[1], name, Maildir(self._start, steps)


def _name_of(path: Path) -> str:
    return storable(str(path))


def _is_one_folder(path: Path) -> bool:
    """Taken for a whole account, a Junk folder would be its inbox and be learned as ham."""
    if any(path.glob(".*/cur")) or not (path / "cur").is_dir():
        return False
    if path.name.startswith(".") and os.path.isdir(path.parent / "cur"):
        return True
    has_role = role_of(*split_name(path.name, dotted=True)) is not Role.OTHER
    return has_role and any(cur.parent != path for cur in path.parent.glob("*/cur"))
