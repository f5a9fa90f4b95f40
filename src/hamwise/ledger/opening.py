"""From what the user called the store to its database and its folder on this machine."""

import os
from pathlib import Path
from typing import NamedTuple

from hamwise.errors import StoreError
from hamwise.ledger.database import AfterErasure, Database
from hamwise.ledger.sqlite import FileDatabase
from hamwise.place import address_of, locate


class Opened(NamedTuple):
    name: str
    """Safe to show."""
    database: Database
    folder: Path | None
    address: str = ""
    """Opens the same store again. It may hold a password."""


def open_store(store: str | os.PathLike[str] | None, after_erasure: AfterErasure) -> Opened:
    name, folder = locate(store)
    if name == folder:
        return Opened(name, FileDatabase(Path(folder)), Path(folder), name)
    address = address_of(store)
    return Opened(name, _open_postgres(address, Path(folder), after_erasure), Path(folder), address)


def _open_postgres(address: str, folder: Path, after_erasure: AfterErasure) -> Database:
    from hamwise.database_url import parse

    try:
        from hamwise.ledger.postgres.database import PostgresDatabase
    except ImportError as error:
        raise StoreError(
            f"a PostgreSQL store needs psycopg ({str(error).splitlines()[0]}). "
            "Install hamwise again with its postgres extra: in a clone, pip install '.[postgres]'"
        ) from error
    url = parse(address)
    assert url
    return PostgresDatabase(url, folder, after_erasure)
