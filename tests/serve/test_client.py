"""One-message commands, with a daemon and without."""

import os
import signal
import socket
import subprocess
import sys

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemon import Daemon, trained
from hamwise import Filter
from hamwise.client import wire
from hamwise.client.quick_filter import QuickFilter
from made_up import mail

SPAM = mail("spam", 900, "na\u00efve")
COMMANDS = ["classify --json", "classify --text --threshold 0.6", "explain --json", "filter"]


def run(store, command, message=SPAM, program="hamwise.cli.main", **environment):
    """What it printed, and the modules it imported."""
    script = (
        f"import sys; before = set(sys.modules); from {program} import main; status = main()\n"
        "print(status, *set(sys.modules) - before, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *command.split()],
        input=message,
        capture_output=True,
        env={**os.environ, "HAMWISE_STORE": str(store), **environment},
    )
    [line] = done.stderr.decode().splitlines()
    status, *modules = line.split()
    assert status == "0"
    return done.stdout, set(modules)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A daemon on a store too deep for a socket address, and what commands said before it."""
    store = trained(tmp_path_factory.mktemp("commands") / ("deep" * 40))
    alone = {command: run(store, command)[0] for command in COMMANDS}
    with Daemon(store) as daemon:
        yield daemon, alone


@pytest.mark.parametrize("command", COMMANDS)
def test_the_daemon_gives_the_same_output_without_numpy(served, command):
    daemon, alone = served
    output, modules = run(daemon.store, command)
    assert output == alone[command]
    assert "numpy" not in modules


def test_filter_imports_nothing_slow(served):
    _, modules = run(served[0].store, "filter --user=ann")
    assert not modules & {"argparse", "re", "json", "typing", "dataclasses", "socket", "apsw"}


@pytest.mark.parametrize("home", ["/home/ann", "/home/ann/"])
@pytest.mark.parametrize("data_home", ["", "/data", "/data/", "relative"])
def test_the_quick_way_to_the_default_store_agrees_with_platformdirs(monkeypatch, home, data_home):
    monkeypatch.delenv("HAMWISE_STORE")
    monkeypatch.setenv("HOME", home)
    monkeypatch.setenv("XDG_DATA_HOME", data_home)
    assert QuickFilter().store == platformdirs.user_data_dir("hamwise", appauthor=False)


def test_bogofilter_uses_the_daemon(served):
    output, modules = run(served[0].store, "-e -T", program="hamwise.cli.bogofilter")
    assert output.startswith(b"S ")
    assert "numpy" not in modules


def test_other_settings_are_honoured_by_doing_without_the_daemon(served, tmp_path):
    settings = tmp_path / "mine.toml"
    settings.write_text('never_spam = ["deals.example"]')
    store = served[0].store
    assert run(store, "classify")[0].startswith(b"spam")
    assert run(store, "classify", HAMWISE_SETTINGS=str(settings))[0].startswith(b"unsure")


def test_another_installation_is_declined(served):
    store = served[0].store
    with QuickFilter(store) as quick, pytest.MonkeyPatch.context() as patch:
        assert (quick.daemon().pid, quick.daemon().matches) == (served[0].process.pid, True)
        patch.setattr(wire, "__file__", __file__)
        assert not quick.daemon().matches
        assert quick.classify(SPAM).label == "spam"


def test_the_socket_is_its_owner_s_alone(served):
    assert (served[0].store / "daemon.sock").stat().st_mode & 0o777 == 0o600


def test_a_mistake_is_reported_as_it_is_without_a_daemon(served, hamwise):
    done = hamwise("classify", "--store", served[0].store, "--user", "a\tb", stdin=SPAM, status=1)
    assert "cannot be a user's name" in done.stderr


def test_a_lesson_through_the_daemon_outlives_it_and_its_stale_socket(store):
    with Daemon(trained(store)) as daemon:
        output, modules = run(store, "learn spam")
        assert output.startswith(b"Read 1 spam: 1 new, 0 corrected")
        assert not modules & {"numpy", "hamwise.filter"}
        for pid in *daemon.workers(), daemon.process.pid:
            os.kill(pid, signal.SIGKILL)
    assert (store / "daemon.sock").exists()
    assert b"1 already known" in run(store, "learn spam")[0]
    with Daemon(store):
        assert "numpy" not in run(store, "classify")[1]


def test_a_daemon_that_hangs_is_given_up_on(store, monkeypatch):
    trained(store)
    monkeypatch.setattr("hamwise.client.quick_filter._PATIENCE_SECONDS", 0.05)
    monkeypatch.chdir(store)
    with socket.socket(socket.AF_UNIX) as deaf, QuickFilter() as quick, Filter() as library:
        deaf.bind("daemon.sock")
        deaf.listen()
        assert quick.classify(SPAM).log_odds == library.classify(SPAM).log_odds


@given(
    st.lists(
        st.none()
        | st.binary()
        | st.text(st.characters())
        | st.integers()
        | st.floats(allow_nan=False)
    )
)
def test_values_cross_the_socket_unchanged(values):
    assert repr(wire.unpack(wire.pack(values)[wire.SIZE_BYTES :])) == repr(values)
