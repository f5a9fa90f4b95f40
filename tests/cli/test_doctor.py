import os
import re
import socket
import subprocess
from contextlib import closing

import apsw
import pytest

import made_up
from daemon import Daemon
from hamwise import Filter


@pytest.fixture
def trained(store):
    with Filter(store) as spam_filter:
        spam_filter.learn_many(made_up.lessons(20))
    return store


@pytest.fixture
def failures(hamwise):
    """The failed checks, each with its text and remedy."""

    def run(*options):
        done = hamwise("doctor", *options, status=None)
        found = re.findall(r"FAILED +(\w+) +(.*)\n(?: +to mend +(.*))?", done.stdout)
        assert done.returncode == bool(found), done.stderr
        return {subject: (text, remedy) for subject, text, remedy in found}

    return run


def test_every_listener_gets_a_round_trip(trained, hamwise, tmp_path):
    with Daemon(trained, "--milter", "0", "--spamd", tmp_path / "spamd", "--http", "0"):
        passed = re.findall(r"(?m)^ok +(\w+)", hamwise("doctor").stdout)
    assert passed == ["ownership", "store", "training", "daemon", "milter", "spamd", "http"]


def test_missing_training_is_named_and_no_store_is_made(failures, store):
    assert failures()["training"][1] == "hamwise train --ham PATH"
    assert not store.exists()
    with Filter(store) as spam_filter:
        spam_filter.learn(made_up.mail("ham", 1), "ham")
    assert failures() == {}
    (store / "settings.toml").write_text("starter = false")
    assert failures()["training"][1] == "hamwise train --spam PATH"


def test_a_remedy_acts_on_the_store_and_user_that_were_checked(failures, tmp_path):
    _, remedy = failures("--store", tmp_path / "my store", "--user", "ann")["training"]
    assert remedy.endswith(f" --user ann --store '{tmp_path}/my store'")


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX limit")
def test_a_ledger_that_takes_no_lesson_is_a_failure(trained, hamwise):
    import resource

    def quota():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    assert "ledger.sqlite3" in hamwise("doctor", status=1, preexec_fn=quota).stdout
    before = hamwise("export", "-").stdout, hamwise("history").stdout
    hamwise("doctor")
    assert (hamwise("export", "-").stdout, hamwise("history").stdout) == before


def test_a_new_user_needs_no_training_of_their_own(trained, failures):
    assert failures("--user", "ann") == {}


def test_bad_settings_are_named(trained, failures):
    (trained / "settings.toml").write_text("spam_cutof = 0.9")
    assert "did you mean spam_cutoff" in failures()["store"][0]


@pytest.mark.parametrize("name", ["ledger.sqlite3", "review.sqlite3"])
def test_damage_is_found_though_verdicts_still_come(trained, failures, hamwise, name):
    with Filter(trained) as spam_filter:
        spam_filter.store.review_log.turn_on()
    with closing(apsw.Connection(str(trained / name))) as database:
        names = "'readings', 'verdicts_by_user'"
        [(page,)] = database.execute(f"SELECT rootpage FROM sqlite_schema WHERE name IN ({names})")
        size = database.pragma("page_size")
    with open(trained / name, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    hamwise("classify", stdin=made_up.mail("ham", 900))
    assert f"{name} is damaged" in failures()["store"][0]


def test_a_database_that_is_out_of_reach_is_a_failure(failures):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = "postgresql://{}:{}/mail".format(*reserved.getsockname())
        assert "store" in failures("--store", url)


def test_the_remedy_for_an_open_store_mends_it(trained, failures):
    for path in trained, *trained.iterdir():
        path.chmod(0o755)
    subprocess.run(failures()["ownership"][1], shell=True, check=True)
    assert failures() == {}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_ownership_is_checked_for_the_owner_and_not_for_root(trained, failures):
    os.chown(trained, 65534, 65534)
    subprocess.run(failures()["ownership"][1], shell=True, check=True)
    # The folders above it are pytest's, and closed to that account.
    assert "cannot use its store" in failures()["ownership"][0]


def test_a_daemon_with_old_settings_must_be_restarted(trained, failures):
    with Daemon(trained):
        (trained / "settings.toml").write_text("spam_cutoff = 0.95")
        assert "restart" in failures()["daemon"][1]


def test_a_listener_in_the_settings_must_be_up(trained, failures):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())
        (trained / "settings.toml").write_text(f'[serve]\nmilter = "{address}"')
        found = failures()
    assert list(found) == ["daemon", "milter"]
    assert found["milter"][1] == f"hamwise serve --milter {address}"


def test_another_protocol_on_the_address_is_no_round_trip(trained, failures):
    with Daemon(trained, "--milter", "0", "--http", "0") as daemon:
        milter, http = daemon.listeners["milter"], daemon.listeners["http"]
        found = failures("--milter", http, "--spamd", milter, "--http", milter)
    assert list(found) == ["milter", "spamd", "http"]
    assert all("gave no verdict" in text for text, _ in found.values())
