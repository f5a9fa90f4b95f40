"""A PostgreSQL store of format 1, holding the sample ledger's rows."""

import sqlite3
from contextlib import closing

import psycopg

from hamwise import Lesson
from hamwise.store.ledger.records import Correspondent
from hamwise.store.location import locate
from postgres_server import Postgres, initdb_program, open_host
from servers import eventually

TYPES = {"INTEGER": "bigint", "BIGINT": "bigint", "TEXT": "text", "BLOB": "bytea"}
REPLICA = """
CREATE TABLE replica (version BIGINT, stamp TEXT, erasures BIGINT, scrubbed BIGINT);
INSERT INTO replica VALUES (1, 'first', 0, 0);
"""


def copy_to_server(path, url):
    with closing(sqlite3.connect(path)) as sample, psycopg.connect(url) as server:
        for table in "head", "users", "runs", "lessons", "readings", "tokens":
            facts = sample.execute(f"PRAGMA table_info({table})").fetchall()
            columns = {name: TYPES[kind] for _, name, kind, *_ in facts if name != "store_id"}
            listed = ", ".join(f"{name} {kind}" for name, kind in columns.items())
            server.execute(f"CREATE TABLE hamwise_{table} (version bigint, {listed})")
            server.cursor().executemany(
                f"INSERT INTO hamwise_{table} VALUES (1{', %s' * len(columns)})",
                sample.execute(f"SELECT {', '.join(columns)} FROM {table}"),
            )
        server.execute(
            "ALTER TABLE hamwise_head ADD stamp text DEFAULT 'first', ADD format integer DEFAULT 1;"
            "CREATE TABLE hamwise_deletions (version bigint, entry text);"
            "CREATE TABLE hamwise_versions (version bigint, stamp text);"
            "INSERT INTO hamwise_versions VALUES (1, 'first')"
        )


def test_the_first_write_converts_the_server_and_every_replica(
    needs, lay_down, store, tmp_path, monkeypatch
):
    lay_down("ledger", REPLICA)
    with Postgres(needs(initdb_program()), "fsync=off") as postgres:
        url = postgres.new_store()
        copy_to_server(store / "ledger.sqlite3", url)
        monkeypatch.setenv("HAMWISE_REPLICAS", str(tmp_path / "old"))
        (tmp_path / "old").mkdir()
        (store / "ledger.sqlite3").rename(store / "replica.sqlite3")
        store.rename(locate(url)[1])
        with open_host(url, tmp_path / "old") as old, open_host(url, tmp_path / "new") as new:
            assert [host.store.history.status().hams for host in (old, new)] == [2, 2]
            assert postgres.sql(url, "SELECT format FROM hamwise_head") == [(1,)]
            lunch = Lesson("Lunch?", "ham", category="Food")
            new.learn_many([lunch], correspondents=[Correspondent("0" * 32)])
            assert postgres.sql(url, "SELECT format FROM hamwise_head") == [(2,)]
            eventually(lambda: old.store.history.correspondents() == 1)
            assert old.store.history.status().hams == 3
            assert old.store.history.categories() == {"Food": 1}
            assert old.classify("Lunch?").category == "Food"
            old.undo()
            eventually(lambda: new.store.history.correspondents() == 0)

            def found(host):
                return host.store.history.search(
                    "CAFE", order="taught", skip=0, limit=9, user="ann"
                )

            assert len(found(old)) == len(found(new)) == 1
            new.forget("Café on Thursday?", user="ann")
            eventually(lambda: not found(old))
            assert not postgres.sql(url, "SELECT 1 FROM hamwise_headings WHERE heading ~ 'cafe'")
