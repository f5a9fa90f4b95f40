"""The index of one account: its folders, and where each message was last seen."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from hamwise.labels import VerdictLabel
from hamwise.sources.folders import Role
from hamwise.sources.keywords import Keyword
from hamwise.sources.spam_folders import Sender, folders_like_spam
from hamwise.store.ledger.records import Correspondent
from hamwise.store.watch_file import WatchFile
from hamwise.watch.mailbox import INBOX, Glance, ListedFolder, MailboxError, Marks
from hamwise.watch.rules import Copy, Record

FORGET_AFTER_SECONDS = 90 * 86_400
_VERDICTS_REMEMBERED = 20

_COLUMNS = [field.name for field in fields(Record)]
_SELECT_RECORDS = f"SELECT {', '.join(_COLUMNS)} FROM messages"
_SAVE_RECORD = (
    f"UPDATE messages SET ({', '.join(_COLUMNS[2:])}) = ({', '.join('?' * len(_COLUMNS[2:]))})"
    " WHERE id = ?"
)
_SELECT_COPIES = (
    "SELECT name, role, is_view, key, read, deleted, keywords, arrived, is_old"
    " FROM copies JOIN folders ON folders.id = folder"
)


class KnownFolder(NamedTuple):
    """A folder as the last survey left it in the index."""

    id: int
    role: str
    is_view: bool
    generation: str
    stamp: str | None
    next_key: int | None
    is_new: bool
    """It has only just got this name or role, so its mail may have come without being moved."""


class Delivery(NamedTuple):
    identity: str
    route: str
    """A hash of what the last server added, which a copy or an upload keeps.

    Mail sent again has another, and so is not taken for the first being rescued from Junk.
    """


class AccountIndex:
    """One account's rows in the watch file, apart from its moves, which `MoveJournal` keeps."""

    def __init__(self, file: WatchFile, name: str, user: str) -> None:
        self.file, self.transaction, self._run = file, file.transaction, file.run
        find = "SELECT id FROM accounts WHERE name = ? AND user = ?"
        if not self._run(find, name, user):
            self._run("INSERT OR IGNORE INTO accounts (name, user) VALUES (?, ?)", name, user)
        self.account: int = self._run(find, name, user)[0][0]

    def is_trained(self) -> bool:
        return bool(self._of_account("trained")[0])

    def note_trained(self) -> None:
        self._run(
            "UPDATE accounts SET trained = 1, trained_at = ? WHERE id = ?",
            *(time.time(), self.account),
        )

    def trained_at(self) -> float:
        """0 where it is not known."""
        return self._of_account("trained_at")[0] or 0

    def was_watched(self) -> bool:
        """Whether a watcher had the account before this index of it began."""
        return bool(self._of_account("was_watched")[0])

    def note_was_watched(self) -> None:
        self._run("UPDATE accounts SET was_watched = 1 WHERE id = ?", self.account)

    def was_tried(self) -> bool:
        """Whether the filter has been tried on the inbox since watching began, or began again."""
        return bool(self._of_account("was_tried")[0])

    def note_tried(self, was_tried: bool) -> None:
        self._run("UPDATE accounts SET was_tried = ? WHERE id = ?", was_tried, self.account)

    def is_held_back(self) -> bool:
        return bool(self._of_account("is_held_back")[0])

    def hold_back(self, is_held: bool) -> None:
        self._run("UPDATE accounts SET is_held_back = ? WHERE id = ?", is_held, self.account)

    def note_verdicts(self, labels: Iterable[VerdictLabel]) -> str:
        """Returns the first letters of the latest ones."""
        latest: str = self._of_account("verdicts")[0] + "".join(label[0] for label in labels)
        latest = latest[-_VERDICTS_REMEMBERED:]
        self._run("UPDATE accounts SET verdicts = ? WHERE id = ?", latest, self.account)
        return latest

    def note_reached(self, pattern: str | None) -> None:
        """Each note waits for the disk, so a server's many mailboxes make them seldom."""
        self._run(
            "UPDATE accounts SET reached_at = ?1, watched_as = ?2, problem = NULL WHERE id = ?3"
            " AND (abs(?1 - ifnull(reached_at, 0)) > ?4 OR watched_as IS NOT ?2 OR problem > '')",
            *(time.time(), pattern, self.account, 900 if pattern else 60),
        )

    def note_problem(self, problem: str) -> None:
        self._run("UPDATE accounts SET problem = ? WHERE id = ?", problem, self.account)

    def refusals(self) -> tuple[int, float]:
        """How many logins in a row were refused, and when the last was."""
        count, last = self._of_account("refusals, refused_at")
        return count, last or 0

    def note_refusals(self, count: int, now: float) -> None:
        self._run(
            "UPDATE accounts SET refusals = ?1, refused_at = ?2 WHERE id = ?3 AND refusals != ?1",
            *(count, now, self.account),
        )

    def folders(self) -> dict[str, KnownFolder]:
        rows = self._run(
            "SELECT name, id, role, is_view, generation, stamp, next_key, is_new FROM folders"
            " WHERE account = ?",
            self.account,
        )
        return {name: KnownFolder(*facts) for name, *facts in rows}

    def add_folder(self, folder: ListedFolder, generation: str, *, is_new: bool) -> None:
        self._run(
            "INSERT INTO folders VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL, ?)",
            *(self.account, folder.name, folder.role.value, folder.is_view, generation, is_new),
        )

    def drop_folder(self, folder: KnownFolder) -> None:
        self._run(
            "UPDATE messages SET changed = 1, uprooted = 1"
            " WHERE id IN (SELECT message FROM copies WHERE folder = ?)",
            folder.id,
        )
        self._run("DELETE FROM folders WHERE id = ?", folder.id)

    def note_surveyed(self, folder: KnownFolder, glance: Glance) -> None:
        if folder.is_new or (folder.stamp, folder.next_key) != (glance.stamp, glance.next_key):
            self._run(
                "UPDATE folders SET stamp = ?, next_key = ?, is_new = 0 WHERE id = ?",
                *(glance.stamp, glance.next_key, folder.id),
            )

    def marks(self, folder: KnownFolder) -> dict[str, Marks]:
        rows = self._run(
            "SELECT key, read, deleted, keywords FROM copies WHERE folder = ?", folder.id
        )
        return {key: Marks(*marks) for key, *marks in rows}

    def record_at(self, folder: KnownFolder, key: str) -> Record | None:
        owner = "id = (SELECT message FROM copies WHERE folder = ? AND key = ?)"
        return next(iter(self._records(owner, folder.id, key)), None)

    def change_copy(self, folder: KnownFolder, key: str, marks: Marks | None) -> None:
        """Note its new marks, or with None that it has gone."""
        which = "WHERE folder = ? AND key = ?"
        self._run(
            f"UPDATE messages SET changed = 1 WHERE id = (SELECT message FROM copies {which})",
            *(folder.id, key),
        )
        if marks:
            self._run(
                f"UPDATE copies SET (read, deleted, keywords) = (?, ?, ?) {which}",
                *(*marks, folder.id, key),
            )
        else:
            self._run(f"DELETE FROM copies {which}", folder.id, key)

    def add_message(
        self, folder: KnownFolder, delivery: Delivery, serial_number: str | None
    ) -> int:
        [(message,)] = self._run(
            "INSERT INTO messages (account, identity, route, serial_number) VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET changed = 1, serial_number = excluded.serial_number,"
            " renamed = renamed OR (uprooted AND ?), uprooted = 0 RETURNING id",
            *(self.account, *delivery, serial_number, folder.is_new),
        )
        return int(message)

    def note_sender(self, message: int, sender: Sender) -> None:
        self._run("UPDATE messages SET sender = ?, occasion = ? WHERE id = ?", *sender, message)

    def folders_like_spam(self) -> set[str]:
        rows = self._run(
            "SELECT name, role, keywords, sender, occasion FROM folders"
            " JOIN copies ON folders.id = folder JOIN messages ON messages.id = message"
            " WHERE folders.account = ? AND NOT is_view AND sender IS NOT NULL",
            self.account,
        )
        return folders_like_spam(
            (name, Role(role), Sender(*who).given(Keyword(keywords or 0)))
            for name, role, keywords, *who in rows
        )

    def numbered(self, serial_number: str) -> tuple[Delivery, float] | None:
        """The delivery that the server knows by that number, and when it arrived."""
        rows = self._run(
            "SELECT identity, route, (SELECT max(arrived) FROM copies WHERE message = id)"
            " FROM messages WHERE account = ? AND serial_number = ?",
            *(self.account, serial_number),
        )
        return (Delivery(*rows[0][:2]), rows[0][2] or 0) if rows else None

    def add_copy(
        self,
        folder: KnownFolder,
        key: str,
        message: int | None,
        marks: Marks,
        arrived: float,
        *,
        is_old: bool = False,
    ) -> None:
        self._run(
            "INSERT INTO copies (folder, key, message, read, deleted, keywords, arrived, is_old)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(folder.id, key, message, *marks, arrived, is_old),
        )

    def add_sent(self, hashed_id: str) -> None:
        self._run("INSERT OR IGNORE INTO sent VALUES (?, ?)", self.account, hashed_id)

    def was_sent(self, hashed_ids: Iterable[str]) -> bool:
        find = "SELECT 1 FROM sent WHERE account = ? AND hashed_id = ?"
        return any(self._run(find, self.account, hashed_id) for hashed_id in hashed_ids)

    def add_correspondents(self, found: Iterable[Correspondent]) -> None:
        for one in found:
            self._run("INSERT OR IGNORE INTO correspondents VALUES (?, ?, ?)", self.account, *one)

    def correspondents(self) -> Iterator[Correspondent]:
        """Those that the ledger has yet to get. They are looked up only when first asked for."""
        find = "SELECT digest, is_own FROM correspondents WHERE account = ?"
        yield from map(Correspondent._make, self._run(find, self.account))

    def drop_correspondents(self) -> None:
        self._run("DELETE FROM correspondents WHERE account = ?", self.account)

    def changed(self) -> list[Record]:
        return self._records("changed")

    def unsorted(self) -> list[Record]:
        return self._records("unjudged")

    def in_inbox(self, newest: int | None) -> list[Record]:
        """Those that are not waiting to be sorted."""
        return self._records(
            "NOT unjudged AND id IN (SELECT message FROM copies JOIN folders ON folders.id = folder"
            " WHERE folders.account = ?1 AND name = ? AND NOT deleted"
            " ORDER BY arrived DESC LIMIT ?)",
            *(INBOX, newest or -1),
        )

    def due(self, now: float) -> list[Record]:
        return self._records("due <= ?", now)

    def deliveries(self, identity: str) -> list[Record]:
        return self._records("identity = ?", identity)

    def was_in_another_junk(self, message: int) -> bool:
        """Whether this very delivery has been in Junk in another of the user's accounts."""
        return bool(
            self._run(
                "SELECT 1 FROM messages WHERE (junk OR spared)"
                " AND (identity, route) = (SELECT identity, route FROM messages WHERE id = ?2)"
                " AND account IN (SELECT id FROM accounts WHERE id != ?1"
                "  AND user = (SELECT user FROM accounts WHERE id = ?1))",
                *(self.account, message),
            )
        )

    def record(self, message: int) -> Record:
        return self._records("id = ?", message)[0]

    def save(self, record: Record) -> None:
        self._run(_SAVE_RECORD, *(getattr(record, name) for name in _COLUMNS[2:]), record.id)

    def note_reviewed(self, record: Record, gone_at: float | None) -> None:
        self.save(record)
        self._run("UPDATE messages SET changed = 0, gone_at = ? WHERE id = ?", gone_at, record.id)

    def copies(self, message: int) -> list[Copy]:
        return _copies(self._run(f"{_SELECT_COPIES} WHERE message = ?", message))

    def copies_of_any_delivery(self, identity: str) -> list[Copy]:
        deliveries = "SELECT id FROM messages WHERE account = ? AND identity = ?"
        return _copies(
            self._run(f"{_SELECT_COPIES} WHERE message IN ({deliveries})", self.account, identity)
        )

    def disown_mirrored(self) -> None:
        """Ignore a view's copy of mail in Junk or Trash: outlasting it, it would seem rescued."""
        self._run(
            "UPDATE copies SET message = NULL"
            " WHERE message IN (SELECT id FROM messages WHERE account = ?1 AND changed)"
            " AND (SELECT is_view FROM folders WHERE id = copies.folder)"
            " AND EXISTS (SELECT 1 FROM copies AS real JOIN folders ON folders.id = real.folder"
            "  WHERE real.message = copies.message AND role IN (?2, ?3) AND NOT real.deleted)",
            *(self.account, Role.JUNK.value, Role.TRASH.value),
        )

    def forget_the_long_gone(self, now: float) -> None:
        long_ago = now - FORGET_AFTER_SECONDS
        self._run(
            "DELETE FROM messages WHERE account = ? AND gone_at < ? AND NOT changed",
            *(self.account, long_ago),
        )
        self._run("DELETE FROM ownerless_moves WHERE since < ?", long_ago)

    def _of_account(self, columns: str) -> Any:
        if not (rows := self._run(f"SELECT {columns} FROM accounts WHERE id = ?", self.account)):
            raise MailboxError("its user was taken out of the store; to start afresh, run it again")
        return rows[0]

    def _records(self, condition: str, *values: str | float) -> list[Record]:
        rows = self._run(
            f"{_SELECT_RECORDS} WHERE account = ? AND {condition}", self.account, *values
        )
        return [Record(*row) for row in rows]


def _copies(rows: Sequence[Any]) -> list[Copy]:
    return [
        Copy(name, Role(role), in_view, key, read, deleted, Keyword(keywords or 0), *rest)
        for name, role, in_view, key, read, deleted, keywords, *rest in rows
    ]
