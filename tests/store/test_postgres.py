"""Several hosts on one real PostgreSQL, which goes away, hangs and is restored."""

import io
import multiprocessing
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from unittest import mock

import psycopg
import pytest

from daemon import Daemon
from hamwise import Filter
from hamwise.errors import StoreError
from hamwise.settings import Settings
from hamwise.settings.limits import LessonLimits
from hamwise.store.tokens import issue_token, user_of_token
from made_up import lessons, mail, scores
from postgres_server import PASSWORD, Postgres, initdb_program, open_host
from servers import PATIENCE_SECONDS, eventually

WORD = "zqxplantedjvk"


@pytest.fixture(scope="module")
def postgres(needs):
    with Postgres(needs(initdb_program()), "fsync=off", "synchronous_commit=off") as server:
        yield server


@pytest.fixture
def url(postgres, tmp_path, monkeypatch):
    """Commands run on the host called "here"."""
    made = postgres.new_store()
    monkeypatch.setenv("HAMWISE_STORE", made)
    monkeypatch.setenv("HAMWISE_REPLICAS", str(tmp_path / "here"))
    yield made
    # Files that never reached the disk are quicker to delete.
    postgres.sql("postgres", f"DROP DATABASE {made.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def host(url, tmp_path):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(open_host(url, tmp_path / name, upkeep="inline"))


def count(spam_filter):
    status = spam_filter.store.history.status()
    return status.hams + status.spams


def holds(folder, word):
    # In another process, since closing a file drops this one's locks on it.
    return subprocess.run(["grep", "-rqs", word, folder]).returncode == 0


def test_what_one_hosts_limits_drop_goes_from_every_host(host):
    teacher, reader = host("a"), host("b")
    teacher.use_settings(Settings(limits=LessonLimits(lessons=2000)))
    teacher.learn_many(lessons(1020))
    eventually(lambda: count(reader) == 2000 and scores(reader) == scores(teacher))
    reader.use_settings(teacher.settings)
    assert reader.learn_many(lessons(1020)).new == 0


def test_lessons_and_refits_reach_a_running_host(host):
    teacher, reader = host("a"), host("b")
    teacher.learn_many(lessons(600))
    eventually(lambda: scores(reader) == scores(teacher))
    teacher.learn(mail("spam", 9000), "ham")
    eventually(lambda: count(reader) == 1201)
    assert scores(reader) == scores(teacher)


def test_polling_finds_what_no_notification_announced(postgres, url, host):
    teacher, reader = host("a"), host("b")
    teacher.learn("hello", "ham")
    eventually(lambda: count(reader) == 1)
    postgres.sql(
        url,
        "INSERT INTO hamwise_tokens SELECT 2, encode(sha256('quiet'), 'hex'), 'ann';"
        "UPDATE hamwise_head SET version = 2",
    )
    eventually(lambda: user_of_token(reader.store, "quiet") == "ann")


def test_a_command_sees_what_was_just_acknowledged_elsewhere(hamwise, host):
    teacher = host("a")
    for number in 1, 2:
        teacher.learn(mail("ham", number), "ham")
        assert f"{number} ham" in hamwise("status").stdout


def test_reading_creates_nothing_on_the_server(postgres, url, host):
    assert host("a").classify("hello").label == "unsure"
    assert postgres.sql(url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'hamwise%'") == []


def test_with_the_database_down_hosts_classify_and_later_catch_up(postgres, hamwise, host, caplog):
    teacher, reader = host("here"), host("b")
    teacher.learn_many(lessons(20))
    expected = scores(teacher)
    eventually(lambda: scores(reader) == expected)
    with postgres.down():
        with pytest.raises(StoreError, match=r"unavailable .*try again") as failure:
            teacher.learn("hello", "ham")
        restarted = host("b")
        assert scores(reader) == scores(restarted) == expected
        command = hamwise("classify", stdin=mail("spam", 1))
        assert command.stdout.startswith("spam")
        assert command.stderr.startswith("hamwise: going on with this host's copy")
        with pytest.raises(StoreError, match="unavailable"):
            host("new")
    assert count(host("new")) == 40
    assert teacher.learn("hello", "ham").new == 1
    eventually(lambda: count(reader) == count(restarted) == 41)
    assert PASSWORD not in f"{failure.value}{failure.value.__cause__}{caplog.text}{command.stderr}"


def test_a_lesson_that_waits_for_the_server_holds_up_no_verdict(postgres, host, monkeypatch):
    monkeypatch.setattr("hamwise.store.ledger.postgres.link._GREETING_SECONDS", PATIENCE_SECONDS)
    running = host("a")
    running.learn_many(lessons(20))
    expected = scores(running)
    with ThreadPoolExecutor() as pool, postgres.frozen():
        learning = pool.submit(running.learn, "hello", "ham")
        assert scores(running) == scores(host("a")) == expected
        assert not learning.done()
    assert learning.result().new == 1


def test_with_a_hung_server_hosts_classify_and_lessons_fail(postgres, host, monkeypatch):
    monkeypatch.delenv("PGCONNECT_TIMEOUT")
    running = host("a")
    running.learn_many(lessons(20))
    expected = scores(running)
    with postgres.frozen(), ThreadPoolExecutor() as pool:
        attempts = [pool.submit(running.learn, f"hello {number}", "ham") for number in range(4)]
        assert scores(running) == scores(host("a")) == expected
        for attempt in attempts:
            with pytest.raises(StoreError, match="try again"):
                attempt.result()
    assert running.learn("hello", "ham").new == 1


def test_no_acknowledged_lesson_is_lost_or_skipped_when_the_server_crashes(postgres, host):
    hosts = [host(name) for name in "abc"]

    def teach(spam_filter, start):
        for pair in lessons(10, start):
            while True:
                try:
                    spam_filter.learn(*pair)
                    break
                except StoreError:
                    time.sleep(0.05)

    with ThreadPoolExecutor() as pool:
        teaching = pool.map(teach, hosts, (0, 10, 20))
        eventually(lambda: count(hosts[0]) >= 15)
        with postgres.down():
            pass
        list(teaching)
    eventually(lambda: [count(each) for each in hosts] == [60] * 3)
    eventually(lambda: all(scores(each) == scores(hosts[0]) for each in hosts))


def test_a_commit_that_the_server_refuses_leaves_nothing_on_the_host(postgres, url, host):
    teacher = host("a")
    teacher.learn("hello", "ham")
    postgres.sql(url, "REVOKE INSERT ON hamwise_readings FROM hamwise")
    with pytest.raises(StoreError, match="permission denied"):
        teacher.learn("goodbye", "ham")
    assert (count(teacher), len(teacher.store.history.runs())) == (1, 1)
    postgres.sql(url, "GRANT INSERT ON hamwise_readings TO hamwise")
    assert teacher.learn("goodbye", "ham").new == 1


def test_the_doctor_finds_a_database_that_takes_no_lesson(postgres, url, hamwise, host):
    host("here").learn_many(lessons(5))
    assert f"has its files in {host('here').store.folder}" in hamwise("doctor").stdout
    postgres.sql(url, "REVOKE INSERT ON hamwise_readings FROM hamwise")
    assert "permission denied" in hamwise("doctor", status=1).stdout


def test_a_writer_waits_for_the_one_before_while_readers_do_not(url, host):
    teacher = host("a")
    teacher.learn("hello", "ham")
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as other_writer:
        other_writer.execute("SELECT FROM hamwise_head FOR UPDATE")
        learning = pool.submit(teacher.learn, "goodbye", "ham")
        eventually(lambda: other_writer.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
        assert count(teacher) == count(host("a")) == count(host("b")) == 1
    assert learning.result().new == 1


@pytest.mark.parametrize("removal", ["forget", "undo"])
def test_a_removal_is_scrubbed_from_every_host_even_one_that_was_off(
    postgres, url, hamwise, host, tmp_path, removal
):
    teacher, running = host("a"), host("b")
    teacher.learn_many(lessons(50))
    teacher.learn(WORD, "spam", origin=WORD)
    hamwise("status")
    eventually(lambda: count(running) == 101)
    assert all(holds(tmp_path / name, WORD) for name in ("a", "b", "here"))

    teacher.forget(WORD) if removal == "forget" else teacher.undo()

    eventually(lambda: not holds(running.store.folder, WORD))
    hamwise("status")
    assert not holds(tmp_path, WORD)
    assert postgres.sql(url, "SELECT count(*) FROM hamwise_readings") == [(100,)]
    postgres.client("pg_dump", url, "-f", tmp_path / "dump.sql")
    assert not holds(tmp_path, WORD)


def test_a_user_who_is_taken_out_leaves_not_even_a_name(postgres, url, host, tmp_path):
    teacher, other = host("a"), host("b")
    for user in WORD, "ann":
        teacher.learn("hello", "ham", user=user)
    gone, kept = issue_token(teacher.store, WORD), issue_token(teacher.store, "ann")
    eventually(lambda: user_of_token(other.store, kept) == "ann")

    teacher.admin.forget_user(WORD)

    postgres.client("pg_dump", url, "-f", tmp_path / "dump.sql")
    eventually(lambda: not holds(tmp_path, WORD))
    assert [user_of_token(other.store, token) for token in (gone, kept)] == [None, "ann"]
    assert other.classify("hello", user="ann") == teacher.classify("hello", user="ann")


@pytest.mark.parametrize("running", [True, False])
def test_a_user_who_is_taken_out_loses_their_model_on_every_host(hamwise, host, tmp_path, running):
    teacher = host("a")
    teacher.learn_many(lessons(3), user="ann")
    hamwise("classify", "--user", "ann", stdin="hello")
    assert list(tmp_path.glob("here/*/users/*/*.snapshot"))
    if running:
        host("here")
    teacher.admin.forget_user("ann")
    if not running:
        hamwise("status")
    eventually(lambda: not list(tmp_path.glob("here/*/users/*")))


def test_word_counts_stay_on_the_host_and_go_with_a_removal_elsewhere(postgres, host):
    teacher = host("a")
    teacher.learn_many([*((f"note {number}", "ham") for number in range(1000)), (WORD, "spam")])
    reader = host("b")
    with postgres.down():
        assert reader.words(WORD).words[0].spams == 1
    teacher.forget(WORD)
    assert host("b").words(WORD).words[0].spams == 0


@pytest.mark.parametrize("learned_since", [0, 1, 3])
def test_a_restored_database_is_noticed_and_its_lost_lessons_can_be_put_back(
    postgres, url, host, tmp_path, learned_since
):
    ahead = host("a")
    ahead.learn_many(lessons(5))
    host("behind").close()
    postgres.client("pg_dump", url, "-Fc", "-f", tmp_path / "backup")
    ahead.learn("learned after the backup", "ham")
    ahead.close()
    postgres.client("pg_restore", url, "--clean", "--single-transaction", tmp_path / "backup")
    for number in range(learned_since):
        host("behind").learn(f"learned after the restore {number}", "spam")

    ahead = host("a")
    with pytest.raises(StoreError, match="restored from a backup"):
        ahead.learn("hello", "ham")
    assert ahead.admin.export(saved := io.BytesIO()) == 11
    ahead.close()
    for path in ahead.store.folder.glob("replica.sqlite3*"):
        path.unlink()
    assert host("a").admin.import_(saved.getvalue().decode().splitlines()).new == 1
    assert count(host("behind")) == 11 + learned_since


def test_an_emptied_database_does_not_empty_the_hosts(postgres, url, host, caplog):
    running = host("a")
    running.learn_many(lessons(5))
    postgres.sql(url, "DROP OWNED BY hamwise")
    eventually(lambda: "recreated" in caplog.text)
    with pytest.raises(StoreError, match="recreated"):
        running.learn("hello", "ham")
    assert count(running) == 10


def test_a_newer_format_is_refused_untouched(postgres, url, host):
    running = host("a")
    running.learn("hello", "ham")
    postgres.sql(url, "UPDATE hamwise_head SET format = format + 1")
    for attempt in lambda: running.learn("goodbye", "ham"), lambda: host("new"):
        with pytest.raises(StoreError, match="newer hamwise"):
            attempt()
    assert count(host("a")) == 1
    assert postgres.sql(url, "SELECT version FROM hamwise_head") == [(1,)]


def test_processes_on_a_host_share_one_private_replica(hamwise, url, tmp_path):
    def learn(number):
        hamwise("learn", "ham", stdin=mail("ham", number), umask=0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(learn, range(4)))
    assert "4 ham" in hamwise("status").stdout
    [folder] = (tmp_path / "here").iterdir()
    assert not [
        path for path in (folder, *folder.iterdir()) if stat.S_IMODE(path.stat().st_mode) & 0o77
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_both_sides_of_a_fork_learn_and_follow(host):
    def child():
        inherited.learn("from the child", "ham")
        eventually(lambda: count(inherited) == 3)
        inherited.close()

    inherited, other = host("a"), host("b")
    inherited.learn("before the fork", "ham")
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    eventually(lambda: count(other) == 2)
    other.learn("from another host", "spam")
    process.join(PATIENCE_SECONDS)
    assert process.exitcode == 0
    inherited.learn("from the parent", "ham")
    assert count(inherited) == 4


def test_a_refit_in_another_process_gets_the_password_but_not_as_an_argument(url, monkeypatch):
    with Filter(upkeep="process") as spam_filter:
        monkeypatch.delenv("HAMWISE_STORE")
        with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as start:
            spam_filter.learn_many(lessons(110), quick=True)
        eventually(lambda: list(spam_filter.store.folder.glob("*.snapshot")))
    assert PASSWORD not in str(start.call_args.args)
    assert start.call_args.kwargs["env"]["HAMWISE_STORE"] == url


def test_a_daemon_says_to_try_again_while_the_database_is_down(postgres, url, host, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    other, here = host("other"), host("here")
    other.learn_many(lessons(20))
    eventually(lambda: count(here) == 40)
    with ExitStack() as stack:
        with postgres.down():
            daemon = stack.enter_context(Daemon(here.store.name, "--http", "0"))
            token = (here.store.folder / "token").read_text().strip()
            client = stack.enter_context(daemon.http_client(token, "v1/"))
            post = partial(client.post, content=mail("spam", 99))
            assert post("classify").json()["label"] == "spam"
            assert post("learn/spam").status_code == 503
            assert "database cannot be reached" in client.get("../readyz").json()["problems"][0]
            assert daemon.metrics()["database_up"] == 0
        assert post("learn/spam").json()["outcome"] == "new"
        eventually(lambda: client.get("../readyz").status_code == 200)
        eventually(lambda: count(other) == 41)
        assert PASSWORD not in daemon.log


@pytest.mark.parametrize("place", ["url", "query", "PGPASSWORD", "PGPASSFILE"])
def test_the_password_is_found_in_the_usual_places_and_shown_nowhere(
    url, tmp_path, monkeypatch, place
):
    bare = url.replace(f":{PASSWORD}", "")
    (passfile := tmp_path / "pgpass").write_text(f"*:*:*:hamwise:{PASSWORD}\n")
    passfile.chmod(0o600)
    if place.startswith("PG"):
        monkeypatch.setenv(place, PASSWORD if place == "PGPASSWORD" else str(passfile))
    with Filter({"url": url, "query": f"{bare}?password={PASSWORD}"}.get(place, bare)) as opened:
        opened.learn("hello", "ham")
        assert opened.store.history.status().store == bare
    passfile.unlink()
    assert PASSWORD not in str(opened.store.folder)
    assert not holds(tmp_path, PASSWORD)


def test_a_wrong_password_is_explained_and_not_repeated(hamwise, url):
    done = hamwise("--store", url.replace(PASSWORD, "not%zzright"), "status", status=1)
    assert "password authentication failed" in done.stderr
    assert "zzright" not in done.stderr


def test_without_psycopg_the_extra_is_named(url):
    script = "import sys; sys.modules['psycopg'] = None; import hamwise.__main__"
    done = subprocess.run([sys.executable, "-c", script, "status"], capture_output=True, text=True)
    assert "postgres extra" in done.stderr
    assert "Traceback" not in done.stderr


def test_workers_forked_in_a_refit_leave_the_connection_whole(url):
    with Filter(jobs=2) as spread, Filter.in_memory() as alone:
        for spam_filter in spread, alone:
            spam_filter.learn_many(lessons(600))
            spam_filter.learn(mail("spam", 9999), "spam")
        assert scores(spread) == scores(alone)
