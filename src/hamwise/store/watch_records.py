"""What the watch file tells a person: how each account stands, and which mail was moved."""

import re
from collections.abc import Collection
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from hamwise.errors import InputError, StoreError
from hamwise.mail import Reading
from hamwise.store.files import locked
from hamwise.store.ledger.packing import unpack
from hamwise.store.users import plain_name
from hamwise.store.watch_file import FILE_NAME, WatchFile, erasing

SHOWN_ID_DIGITS = 12


class AccountStatus(NamedTuple):
    account: str
    watched: bool
    last_reached: datetime | None
    problem: str | None
    held_back: bool


class MovedMessage(NamedTuple):
    identity: str
    time: datetime
    account: str
    folder: str
    is_back: bool
    probability: float | None
    packed: bytes | None
    """None once it is forgotten, and for a move that format 1 recorded."""

    @property
    def reading(self) -> Reading | None:
        return unpack(self.packed) if self.packed else None


def lock_name(purpose: str, account: str) -> str:
    return f"{purpose}-{xxh3_64_hexdigest(account.encode())}"


def is_watched(folder: Path, account: str) -> bool:
    """Whether a process on this host has the account now."""
    name = lock_name("watch", account)
    if (folder / f"{name}.lock").exists():
        with suppress(StoreError), locked(folder, name, wait=False) as is_free:
            return not is_free
    return False


def accounts(folder: Path, user: str) -> list[AccountStatus]:
    with closing(WatchFile(folder, trial=True)) as file:
        rows = file.run(
            "SELECT user, name, ifnull(watched_as, name), reached_at, problem, is_held_back"
            " FROM accounts WHERE id IN (SELECT account FROM folders) ORDER BY name"
        )
    return [
        AccountStatus(name, is_watched(folder, given), at and _moment(at), problem, bool(held))
        for whose, name, given, at, problem, held in rows
        if plain_name(whose) == plain_name(user)
    ]


def note_problem(folder: Path, account: str, problem: str) -> None:
    with closing(WatchFile(folder)) as file:
        file.run(
            "UPDATE accounts SET problem = ?2 WHERE ?1 IN (name, watched_as)", account, problem
        )


def moved(folder: Path, user: str) -> list[MovedMessage]:
    """Oldest first."""
    with closing(WatchFile(folder, trial=True)) as file:
        rows = file.run(
            "SELECT user, moves.identity, max(time), name, target, spared, probability, packed"
            " FROM moves JOIN accounts ON accounts.id = moves.account"
            " JOIN messages ON messages.id = message WHERE was_made AND NOT restores"
            " GROUP BY message ORDER BY 3, moves.id"
        )
    return [
        MovedMessage(identity, _moment(time), account, target, bool(spared), *rest)
        for whose, identity, time, account, target, spared, *rest in rows
        if plain_name(whose) == plain_name(user)
    ]


def is_id(word: str) -> bool:
    return bool(re.fullmatch("[0-9a-fA-F]{6,32}", word))


def with_id(messages: list[MovedMessage], prefix: str) -> MovedMessage | None:
    """The latest move of the message whose id starts so."""
    found = {one.identity: one for one in messages if one.identity.startswith(prefix.lower())}
    if len(found) > 1 and is_id(prefix):
        raise InputError(
            f"{len(found)} moved messages have an id starting {prefix}; give more of it"
        )
    return found.popitem()[1] if found and is_id(prefix) else None


def erase_text(folder: Path, user: str, identities: Collection[str], before: float | None) -> int:
    """Of these moved messages, and of those sent or moved before then. Returns how many."""
    if not (folder / FILE_NAME).exists():
        return 0
    with closing(WatchFile(folder, trial=True)) as file:
        rows = file.run(
            "SELECT user, moves.id, identity, min(time, ifnull(sent_at, time)) < ? FROM moves"
            " JOIN accounts ON accounts.id = account WHERE packed IS NOT NULL",
            before,
        )
    doomed = {
        move: identity
        for whose, move, identity, is_old in rows
        if plain_name(whose) == plain_name(user) and (is_old or identity in identities)
    }
    if doomed:
        with erasing(folder) as file:
            for move in doomed:
                file.run("UPDATE moves SET packed = NULL, sent_at = NULL WHERE id = ?", move)
    return len(set(doomed.values()))


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(int(time), UTC)
