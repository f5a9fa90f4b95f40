"""Where named users' snapshots are kept."""

from pathlib import Path

from xxhash import xxh3_128_hexdigest

from hamwise.ledger.database import Database
from hamwise.ledger.head import user_names


def folder_of(store_folder: Path, user: str) -> Path:
    # A user's name is data: only its hash is ever part of a path.
    return store_folder / "users" / xxh3_128_hexdigest(user.encode())


def delete_departed(database: Database, store_folder: Path) -> None:
    """Delete the models of users who have been taken out."""
    if present := set(store_folder.glob("users/*")):
        for folder in present - {folder_of(store_folder, user) for user in user_names(database)}:
            # Slow to import, and seldom needed.
            import shutil

            shutil.rmtree(folder, ignore_errors=True)
