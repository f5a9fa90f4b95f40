"""A Maildir as a mailbox: Maildir++, or a directory of Maildirs such as mbsync keeps."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hamwise.mail import MAX_MESSAGE_BYTES
from hamwise.sources.folders import Role, is_view, role_of
from hamwise.sources.state import maildir_state
from hamwise.sources.streams import DamagedError, is_compressed, joined, unpacked
from hamwise.sources.tree import is_housekeeping_directory, is_housekeeping_file, split_name
from hamwise.watch.mailbox import (
    INBOX,
    Fetched,
    Glance,
    ListedFolder,
    MailboxError,
    Marks,
    StepRefusedError,
    in_imap_utf7,
)
from hamwise.watch.maildir.directories import (
    create_directory,
    descend,
    open_regular,
    subdirectories,
)
from hamwise.watch.maildir.dovecot import letter_for, read_table, subscribe

MAX_DEPTH = 32
# In the order that mail passes through them, so that a listing does not miss it on its way.
_HOLDERS = "new", "cur"
_PARTS = "tmp", *_HOLDERS
# Some file systems keep times to the second, so a younger time may yet cover another change.
_COARSEST_TIME_NS = 1_100_000_000
_NAME = re.compile(r"(.*?)(?:([:;!])2,(.*))?", re.DOTALL)
# mbsync and OfflineIMAP would take the file for another message with that UID.
_SYNC_UID = re.compile(r",U=\d+")
_TRIES = 3


class _File(NamedTuple):
    holder: str
    name: str

    def parts(self) -> tuple[str, str, str]:
        """The lasting part of the name, the mark that ends it, and the flags."""
        found = _NAME.fullmatch(self.name)
        assert found
        return found[1], found[2] or "", found[3] or ""


class Maildir:
    can_move = True

    def __init__(self, start: Path, steps: Sequence[str] = ()) -> None:
        """The mailbox is `steps` below `start`. No link is followed after `start`."""
        self._start, self._steps = start, tuple(steps)
        self._paths: dict[str, tuple[str, ...]] = {}
        self._files: dict[str, dict[str, _File]] = {}
        self._inbox_stamp: str | None = None

    def folders(self) -> list[ListedFolder]:
        with _explained("reading the mailbox"):
            paths = list(self._find_folders(()))
        inbox = next((path for path in paths if len(path) < 2 and _role(path) is Role.INBOX), None)
        if inbox is None:
            raise MailboxError(
                "this is not a Maildir: neither it nor an INBOX inside it has a cur directory"
            )
        self._paths = {INBOX: inbox}
        for path in paths:
            if path != inbox:
                name = storable("/".join(path))
                self._paths[f"./{name}" if name == INBOX else name] = path
        self.drop_listings()
        return [
            ListedFolder(name, _role(path), is_view(*_names(path)))
            for name, path in self._paths.items()
        ]

    def drop_listings(self) -> None:
        self._files.clear()

    def glance(self, folder: str) -> Glance:
        glance = self._glance(folder)
        if folder == INBOX:
            self._inbox_stamp = glance.stamp
        return glance

    def has_news(self) -> bool:
        with suppress(StepRefusedError):
            return self._inbox_stamp is None or self._glance(INBOX).stamp != self._inbox_stamp
        return True

    def listing(self, folder: str) -> dict[str, Marks]:
        with _explained(f"listing {folder}"):
            files, table = self._list(folder), self._table(folder)
        states = ((key, maildir_state(file.name, table)) for key, file in files.items())
        return {key: Marks(bool(one.read), one.deleted, one.keywords) for key, one in states}

    def serial_numbers(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        return {}

    def fetch(self, folder: str, keys: Sequence[str]) -> Iterator[Fetched]:
        for key in keys:
            for holder, name in self._whereabouts(folder, key):
                try:
                    with self._open(folder, holder) as inside, open_regular(inside, name) as file:
                        facts = os.fstat(file.fileno())
                        data = _content(file, facts.st_size)
                except FileNotFoundError:
                    continue
                except OSError:
                    break
                yield Fetched(key, data, facts.st_mtime)
                break

    def renamed_at(self, folder: str, key: str) -> float:
        for holder, name in self._whereabouts(folder, key):
            with suppress(OSError), self._open(folder, holder) as directory:
                return os.lstat(name, dir_fd=directory).st_ctime
        return 0

    def tag(self, folder: str, key: str, keyword: str, *, remove: bool = False) -> None:
        with _explained(f"setting a keyword in {folder}"):
            for file in self._whereabouts(folder, key):
                stem, mark, flags = file.parts()
                letter = self._letter(folder, keyword.encode())
                flags = "".join(sorted({*flags} - {letter} if remove else {*flags, letter}))
                # Mail programs take whatever is in cur for old, and read flags in new too.
                tagged = _File(file.holder, f"{stem}{mark or ':'}2,{flags}")
                if self._rename(folder, file, folder, tagged):
                    return

    def transfer(self, folder: str, key: str, target: str) -> bool:
        with _explained(f"moving mail to {target}"):
            for file in self._whereabouts(folder, key):
                stem, mark, flags = file.parts()
                stem = _SYNC_UID.sub("", stem)
                if storable(stem) in self._listed(target):
                    stem = f"{os.urandom(4).hex()}.{stem}"
                name = f"{stem}{mark}2,{self._translate(flags, folder, target)}" if mark else stem
                if self._rename(folder, file, target, _File(file.holder, name)):
                    return True
        return False

    def remove_original(self, folder: str, key: str) -> None:
        """A rename leaves no original, so a second copy is the person's own."""

    def create(self, name: str) -> None:
        if "/" in name or name.startswith(".."):
            raise StepRefusedError("a folder with / in its name must be made by hand")
        is_dotted = not self._paths[INBOX]
        name = f".{in_imap_utf7(name.removeprefix('.'))}" if is_dotted else name
        with _explained(f"creating {name}"):
            with self._descend(()) as top:
                if is_dotted:
                    subscribe(top, name[1:])
                create_directory(top, name)
            with self._descend((name,)) as made:
                # Last comes cur, which makes it a folder: one left half made is made again.
                for part in _PARTS:
                    create_directory(made, part)

    def _descend(self, path: Sequence[str]) -> AbstractContextManager[int]:
        return descend(self._start, (*self._steps, *path))

    def _open(self, folder: str, *below: str) -> AbstractContextManager[int]:
        return self._descend((*self._paths[folder], *below))

    def _find_folders(self, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        with self._descend(path) as directory:
            names = subdirectories(directory)
        if "cur" in names:
            yield path
        for name in names if len(path) < MAX_DEPTH else ():
            if not is_housekeeping_directory(name) and not ("cur" in names and name in _PARTS):
                with suppress(OSError):
                    yield from self._find_folders((*path, name))

    def _glance(self, folder: str) -> Glance:
        with _explained(f"looking at {folder}"), self._open(folder) as directory:
            cur = os.lstat("cur", dir_fd=directory)
            times = [cur.st_ctime_ns]
            with suppress(FileNotFoundError):
                times.append(os.lstat("new", dir_fd=directory).st_ctime_ns)
        is_settled = all(abs(time.time_ns() - each) > _COARSEST_TIME_NS for each in times)
        stamp = str(times) if is_settled else None
        return Glance(str(cur.st_ino), stamp, changed_at=max(times) / 1e9)

    def _list(self, folder: str) -> dict[str, _File]:
        files = {}
        for holder in _HOLDERS:
            with suppress(FileNotFoundError), self._open(folder, holder) as directory:
                for name in _file_names(directory):
                    file = _File(holder, name)
                    files[storable(file.parts()[0])] = file
        self._files[folder] = files
        return files

    def _listed(self, folder: str) -> dict[str, _File]:
        return self._files[folder] if folder in self._files else self._list(folder)

    def _whereabouts(self, folder: str, key: str) -> Iterator[_File]:
        """Where the file was last seen; if asked again, where a mail program has put it since."""
        for tries in range(_TRIES):
            with _explained(f"listing {folder}"):
                files = self._list(folder) if tries else self._listed(folder)
            if key not in files:
                return
            yield files[key]

    def _rename(self, folder: str, file: _File, target: str, renamed: _File) -> bool:
        """False if the file is no longer there."""
        with self._open(target) as directory:
            if renamed.holder not in subdirectories(directory):
                create_directory(directory, renamed.holder)
        with self._open(folder, file.holder) as old, self._open(target, renamed.holder) as new:
            try:
                os.lstat(file.name, dir_fd=old)
                if (folder, file) == (target, renamed):
                    return True
                if os.access(renamed.name, os.F_OK, dir_fd=new, follow_symlinks=False):
                    raise FileExistsError(0, "a file of that name is there already")
                os.rename(file.name, renamed.name, src_dir_fd=old, dst_dir_fd=new)
            except FileNotFoundError:
                return False
        self._listed(target)[storable(renamed.parts()[0])] = renamed
        return True

    def _letter(self, folder: str, keyword: bytes) -> str:
        in_use = (flag for file in self._listed(folder).values() for flag in file.parts()[2])
        with self._open(folder) as directory:
            return letter_for(directory, keyword, in_use)

    def _table(self, folder: str) -> dict[str, bytes]:
        with self._open(folder) as directory:
            return read_table(directory)

    def _translate(self, flags: str, folder: str, target: str) -> str:
        table = self._table(folder)
        return "".join(sorted(self._letter(target, table[f]) if f in table else f for f in flags))


def _content(file: BinaryIO, size: int) -> bytes | None:
    """None if it is over the size limit. Dovecot can be set to compress each message."""
    if size > MAX_MESSAGE_BYTES:
        return None
    data = file.read(size)
    if not is_compressed(data):
        return data
    try:
        return joined(unpacked(data, iter([data])), MAX_MESSAGE_BYTES)
    except DamagedError:
        return b""


def _file_names(directory: int) -> list[str]:
    """A listing can miss a file that is renamed meanwhile, so it is then taken again."""
    for _ in range(_TRIES):
        before = os.fstat(directory).st_ctime_ns
        with os.scandir(directory) as entries:
            names = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        if os.fstat(directory).st_ctime_ns == before:
            break
    return sorted(name for name in names if name[0] != "." and not is_housekeeping_file(name))


def _names(path: tuple[str, ...]) -> Iterator[str]:
    return (name for step in path for name in split_name(step, dotted=True))


def _role(path: tuple[str, ...]) -> Role:
    return role_of(*_names(path)) if path else Role.INBOX


def storable(name: str) -> str:
    """File names need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


@contextmanager
def _explained(step: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StepRefusedError(f"{step} failed: {error.strerror}") from error
