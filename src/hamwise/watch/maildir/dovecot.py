"""The files that Dovecot keeps in a Maildir: its tables of keywords, and its subscriptions.

A keyword is a letter in a message's file name. Each folder has its own table of letters, so a
letter means something else in another folder.
"""

import os
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from string import ascii_lowercase

from hamwise.sources.keywords import MAX_TABLE_BYTES, TABLE_FILE, parse_table
from hamwise.watch.mailbox import StepRefusedError
from hamwise.watch.maildir.directories import create_file, open_regular

_DRAFT, _LOCK = f"{TABLE_FILE}.hamwise", "dovecot-uidlist.lock"
_STALE_LOCK_SECONDS = 120
_LOCK_TRIES = 40

# The list of subscribed folders. Many mail programs show no others.
_SUBSCRIPTIONS = "subscriptions"
_MAX_SUBSCRIPTIONS_BYTES = 2**20
# In a list that starts so, tabs stand between the parts of a name.
_SECOND_FORMAT = b"V\t2\n"


def read_table(folder: int) -> dict[str, bytes]:
    try:
        with open_regular(folder, TABLE_FILE) as file:
            return parse_table(file.read(MAX_TABLE_BYTES))
    except FileNotFoundError:
        return {}


def letter_for(folder: int, keyword: bytes, letters_in_use: Iterable[str]) -> str:
    """The keyword's letter in this folder, which is given one if it has none."""
    if letter := _find(read_table(folder), keyword):
        return letter
    with _dovecot_lock(folder):
        table = read_table(folder)
        if letter := _find(table, keyword):
            return letter
        # From the far end, away from a Dovecot that keeps its table somewhere else.
        letter = max(set(ascii_lowercase).difference(table, letters_in_use), default="")
        if not letter:
            raise StepRefusedError("a Maildir folder has room for 26 keywords, and all are taken")
        _write_table(folder, table | {letter: keyword})
    return letter


def _find(table: dict[str, bytes], keyword: bytes) -> str:
    return next((letter for letter in table if table[letter].lower() == keyword.lower()), "")


def _write_table(folder: int, table: dict[str, bytes]) -> None:
    # Dovecot notices a new table by its time, to the second.
    written = time.time()
    with suppress(FileNotFoundError):
        written = max(written, os.lstat(TABLE_FILE, dir_fd=folder).st_mtime + 1)
    with suppress(FileNotFoundError):
        os.unlink(_DRAFT, dir_fd=folder)
    with create_file(folder, _DRAFT) as file:
        for letter in sorted(table):
            file.write(b"%d %s\n" % (ord(letter) - ord("a"), table[letter]))
        file.flush()
        os.fsync(file.fileno())
        os.utime(file.fileno(), (written, written))
    os.rename(_DRAFT, TABLE_FILE, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def _dovecot_lock(folder: int) -> Iterator[None]:
    for _ in range(_LOCK_TRIES):
        with suppress(FileExistsError), create_file(folder, _LOCK) as file:
            file.write(f"{os.getpid()}:{socket.gethostname()}".encode())
            break
        with suppress(FileNotFoundError):
            if time.time() - os.lstat(_LOCK, dir_fd=folder).st_mtime > _STALE_LOCK_SECONDS:
                os.unlink(_LOCK, dir_fd=folder)
        time.sleep(0.025)
    else:
        raise StepRefusedError(f"{_LOCK} is held, so a keyword could not be added")
    try:
        yield
    finally:
        os.unlink(_LOCK, dir_fd=folder)


def subscribe(top: int, name: str) -> None:
    """`name` is the folder's directory, without its first dot."""
    if not any(entry.startswith(("dovecot", _SUBSCRIPTIONS)) for entry in os.listdir(top)):
        return
    with suppress(FileExistsError):
        create_file(top, _SUBSCRIPTIONS).close()
    with open_regular(top, _SUBSCRIPTIONS, to_append=True) as file:
        listed, line = file.read(_MAX_SUBSCRIPTIONS_BYTES), os.fsencode(name)
        if listed.startswith(_SECOND_FORMAT):
            line = line.replace(b".", b"\t")
        if line not in listed.splitlines():
            file.write(line + b"\n")
