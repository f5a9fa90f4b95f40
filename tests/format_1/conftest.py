import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


@pytest.fixture
def lay_down(store):
    """Make NAME.sqlite3 in the store from NAME.sql here, and then any further statements."""

    def make(name, further=""):
        store.mkdir(exist_ok=True)
        dump = Path(__file__).with_name(f"{name}.sql").read_text("utf-8")
        with closing(sqlite3.connect(store / f"{name}.sqlite3")) as database:
            database.executescript(dump + further)

    return make
