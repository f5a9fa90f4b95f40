"""The ways that sites reach PostgreSQL: over TLS, and through PgBouncer."""

import time

import psycopg
import pytest

from hamwise.errors import StoreError
from made_up import lessons, mail, scores
from postgres_server import Postgres, initdb_program, open_host
from servers import eventually


@pytest.fixture(scope="module")
def postgres(needs):
    needs("openssl")
    with Postgres(needs(initdb_program()), "fsync=off") as server:
        server.verified = f"?sslmode=verify-full&sslrootcert={server.require_tls()}"
        yield server


def share_lessons(url, folder):
    with open_host(url, folder / "a") as teacher, open_host(url, folder / "b") as reader:
        teacher.learn_many(lessons(20))
        # A host begins to listen after its first pause.
        time.sleep(0.7)
        for message, label in lessons(10, start=20):
            teacher.learn(message, label)
        reader.forget(mail("spam", 0))
        for host in teacher, reader:
            eventually(lambda host=host: host.store.history.status()[1:3] == (29, 30))
        eventually(lambda: scores(reader) == scores(teacher))


def test_hosts_share_lessons_over_verified_tls(postgres, tmp_path):
    share_lessons(postgres.new_store() + postgres.verified, tmp_path)


def test_a_certificate_for_another_name_is_refused(postgres, tmp_path):
    url = postgres.new_store().replace("127.0.0.1", "localhost") + postgres.verified
    with pytest.raises(StoreError, match="does not match host name"):
        open_host(url + "&hostaddr=127.0.0.1", tmp_path)


def test_pgbouncer_in_transaction_mode_has_nothing_to_warn_of(postgres, needs, tmp_path, caplog):
    with postgres.pooled(needs("pgbouncer")) as (port, log):
        url = postgres.new_store().replace(f":{postgres.port}/", f":{port}/")
        url += postgres.verified
        # A busy pool has sessions that lie idle, and it is a notice to those that it warns of.
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            one.execute("SELECT")
            other.execute("SELECT")
        share_lessons(url, tmp_path)
        assert [line for line in log.read_text().splitlines() if " LOG " not in line] == []
    assert not caplog.records
