"""What a store knows of the mail that its watchers have moved."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from hamwise.store.watch_file import WatchFile

_OF_IMAP_ACCOUNT = re.compile(r"[^/]+@[^\s/@]+ ")
# Not those whose journal was begun afresh: it lacks the earlier moves.
_FULLY_REMEMBERED = (
    "SELECT name FROM accounts WHERE id IN (SELECT account FROM folders)"
    " EXCEPT SELECT name FROM accounts WHERE was_watched"
)


def origin_of(account: str, folder: str = "") -> str:
    """The origin of a watcher's lessons. It outlasts the journal, and so shows if one was lost."""
    return f"{account} {folder}"


def taught_by_lost_watchers(store: Path, lessons: Iterable[tuple[str, str]]) -> set[str]:
    """Of these identities and origins, those from an account whose journal is not all here.

    A mailbox is known by that mail and not by its name, as it may be a synchronised copy.
    """
    with closing(WatchFile(store, trial=True)) as file:
        remembered = tuple(origin_of(name) for (name,) in file.run(_FULLY_REMEMBERED))
    is_a_watchers = lru_cache(maxsize=1024)(_is_a_watchers)
    return {
        identity
        for identity, origin in lessons
        if not origin.startswith(remembered) and is_a_watchers(origin)
    }


def _is_a_watchers(origin: str) -> bool:
    """The path of a file that was trained from may have a space in it too."""
    return bool(_OF_IMAP_ACCOUNT.match(origin)) or any(
        os.path.isdir(account if folder == "INBOX" else os.path.join(account, folder))
        for account, folder in _readings(origin)
    )


def _readings(origin: str) -> Iterator[tuple[str, str]]:
    words = origin.split(" ") if os.path.isabs(origin) else []
    return ((" ".join(words[:at]), " ".join(words[at:])) for at in range(1, len(words)))
