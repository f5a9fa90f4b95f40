"""The watcher's own file in the store. It holds no secret.

Besides names, keys and hashes it has the reading of each message that was moved to Junk.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hamwise.store.sqlite import FileFormat, SideFile

FILE_NAME = "watch.sqlite3"

_FORMAT_1 = """
CREATE TABLE accounts (
    -- A running watcher may hold the number of an account that was taken out.
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, user TEXT NOT NULL,
    trained INTEGER NOT NULL DEFAULT 0, refusals INTEGER NOT NULL DEFAULT 0, refused_at REAL,
    UNIQUE (name, user));
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts, name TEXT NOT NULL,
    role TEXT NOT NULL, is_view INTEGER NOT NULL, generation TEXT NOT NULL, stamp TEXT,
    next_key INTEGER, is_new INTEGER NOT NULL, UNIQUE (account, name));
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts,
    identity TEXT NOT NULL, route TEXT NOT NULL, serial_number TEXT,
    changed INTEGER NOT NULL DEFAULT 1, uprooted INTEGER NOT NULL DEFAULT 0,
    kept INTEGER, junk INTEGER, renamed INTEGER NOT NULL DEFAULT 0,
    unjudged INTEGER NOT NULL DEFAULT 0, expected TEXT, ours INTEGER NOT NULL DEFAULT 0,
    spared INTEGER NOT NULL DEFAULT 0, concluded INTEGER NOT NULL DEFAULT 0,
    lesson TEXT, inferred INTEGER NOT NULL DEFAULT 0, due REAL, gone_at REAL,
    UNIQUE (account, identity, route));
CREATE INDEX messages_numbered ON messages (account, serial_number) WHERE serial_number IS NOT NULL;
CREATE INDEX messages_changed ON messages (account) WHERE changed;
CREATE INDEX messages_unjudged ON messages (account) WHERE unjudged;
CREATE INDEX messages_due ON messages (account, due) WHERE due IS NOT NULL;
CREATE INDEX messages_gone ON messages (account, gone_at) WHERE gone_at IS NOT NULL;
CREATE TABLE copies (
    folder INTEGER NOT NULL REFERENCES folders ON DELETE CASCADE, key TEXT NOT NULL,
    message INTEGER REFERENCES messages ON DELETE SET NULL,
    read INTEGER NOT NULL, deleted INTEGER NOT NULL, arrived REAL NOT NULL,
    PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE INDEX copies_of_message ON copies (message);
CREATE TABLE sent (
    account INTEGER NOT NULL REFERENCES accounts, hashed_id TEXT NOT NULL,
    PRIMARY KEY (account, hashed_id)) WITHOUT ROWID;
CREATE TABLE moves (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts, run INTEGER NOT NULL,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE, identity TEXT NOT NULL,
    time REAL NOT NULL, source TEXT NOT NULL, key TEXT NOT NULL, target TEXT NOT NULL,
    restores INTEGER NOT NULL, there_before INTEGER NOT NULL, is_open INTEGER NOT NULL);
CREATE INDEX moves_open ON moves (account) WHERE is_open;
CREATE INDEX moves_of_message ON moves (message);
CREATE INDEX moves_of_identity ON moves (identity);
CREATE TABLE ownerless_moves (identity TEXT PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID;
CREATE VIEW ever_moved AS SELECT identity FROM moves UNION ALL SELECT identity FROM ownerless_moves;
"""
_TO_FORMAT_2 = """
ALTER TABLE accounts ADD COLUMN trained_at REAL;
ALTER TABLE accounts ADD COLUMN was_watched INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN was_tried INTEGER NOT NULL DEFAULT 0;
UPDATE accounts SET was_tried = trained;
ALTER TABLE accounts ADD COLUMN is_held_back INTEGER NOT NULL DEFAULT 0;
-- The first letter of each of the latest verdicts.
ALTER TABLE accounts ADD COLUMN verdicts TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN reached_at REAL;
-- The name that its watcher was given, which for a server's mailbox is a pattern.
ALTER TABLE accounts ADD COLUMN watched_as TEXT;
ALTER TABLE accounts ADD COLUMN problem TEXT;
ALTER TABLE moves ADD COLUMN was_made INTEGER NOT NULL DEFAULT 0;
UPDATE moves SET was_made = NOT is_open;
ALTER TABLE moves ADD COLUMN probability REAL;
ALTER TABLE moves ADD COLUMN packed BLOB;
ALTER TABLE moves ADD COLUMN sent_at INTEGER;
ALTER TABLE messages ADD COLUMN sender INTEGER;
ALTER TABLE messages ADD COLUMN occasion INTEGER;
-- NULL until the folder is listed again, which clearing the stamps brings about.
ALTER TABLE copies ADD COLUMN keywords INTEGER;
ALTER TABLE copies ADD COLUMN is_old INTEGER NOT NULL DEFAULT 0;
UPDATE folders SET stamp = NULL;
-- Found in Sent, and not yet in the ledger. Sent is read again to find them.
CREATE TABLE correspondents (
    account INTEGER NOT NULL REFERENCES accounts, digest TEXT NOT NULL, is_own INTEGER NOT NULL,
    PRIMARY KEY (account, digest, is_own)) WITHOUT ROWID;
DELETE FROM copies WHERE folder IN (SELECT id FROM folders WHERE role = 'sent');
"""

_REMEDY = (
    "No mail or lesson is in it. Restore it from a backup, or move it aside: "
    "the next run is then a first run."
)
_FILE = FileFormat(FILE_NAME, b"HamV", [_FORMAT_1, _TO_FORMAT_2], _REMEDY)


class WatchFile(SideFile):
    """The whole file. A watcher uses it through an `AccountIndex` and a `MoveJournal`."""

    def __init__(self, folder: Path, *, trial: bool = False) -> None:
        super().__init__(folder, _FILE, "trial" if trial else "create")


@contextmanager
def erasing(folder: Path) -> Iterator[WatchFile]:
    """A transaction, and then a rewrite: rearranged pages may hold copies of what it deleted."""
    with closing(WatchFile(folder)) as file:
        with file.transaction():
            yield file
        file.run("VACUUM")


def moved_to_junk(folder: Path) -> set[str]:
    """The identities of the mail that this store's watchers moved, which no folder can label."""
    with closing(WatchFile(folder, trial=True)) as file:
        return {identity for (identity,) in file.run("SELECT identity FROM ever_moved")}


def users(folder: Path) -> list[str]:
    """As each watcher was given the name."""
    with closing(WatchFile(folder, trial=True)) as file:
        return [user for (user,) in file.run("SELECT DISTINCT user FROM accounts")]


def forget_user(folder: Path, user: str) -> None:
    """Erase a user's accounts. Bare hashes of the mail moved stay, or it would be learned anew."""
    theirs = "account IN (SELECT id FROM accounts WHERE user = ?)"
    with erasing(folder) as file:
        file.run(
            f"INSERT OR REPLACE INTO ownerless_moves SELECT identity, ? FROM moves WHERE {theirs}",
            *(time.time(), user),
        )
        for table in "moves", "sent", "correspondents", "folders", "messages":
            file.run(f"DELETE FROM {table} WHERE {theirs}", user)
        file.run("DELETE FROM accounts WHERE user = ?", user)
