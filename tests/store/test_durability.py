"""The store under kills, crowds, damage, full disks and other owners."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from hamwise import Filter, StoreError
from made_up import lessons, mail, scores, write_folder
from servers import PATIENCE_SECONDS

posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX owners, limits or fork")
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
NOBODY = 65534
KILLS = int(os.environ.get("HAMWISE_KILLS", 6))

# Prints each lesson once it has been acknowledged, and takes others back in between.
TEACHER = """
import sys
from hamwise import Filter
first, count = map(int, sys.argv[1:])
with Filter() as spam_filter:
    spam_filter.classify("warm up")
    for n in range(first, first + count):
        spam_filter.learn(f"lesson {n}", "spam" if n % 2 else "ham", origin=str(n))
        print(n, flush=True)
        if n % 11 == 3:
            spam_filter.learn_many([(f"mistake {n}", "spam")])
            spam_filter.forget(f"mistake {n}")
"""


def teacher(first, count):
    command = [sys.executable, "-c", TEACHER, str(first), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def train(folder=None):
    with Filter(folder) as spam_filter:
        spam_filter.learn_many(lessons(20))
        return scores(spam_filter)


def assert_whole(acknowledged):
    """Every acknowledged lesson is there, and the model is that of the lessons."""
    with Filter() as survivor, Filter.in_memory() as copy, tempfile.TemporaryFile() as backup:
        assert acknowledged <= {lesson.origin for lesson in survivor.store.history.lessons()}
        survivor.settle()
        survivor.admin.export(backup)
        backup.seek(0)
        copy.admin.import_(map(bytes.decode, backup))
        assert scores(survivor) == scores(copy)


def test_no_acknowledged_lesson_is_lost_to_a_kill():
    chance, acknowledged = random.Random(1), set()
    for round_ in range(KILLS):
        with teacher(round_ * 10_000, 10_000) as process:
            first = process.stdout.readline()
            time.sleep(chance.uniform(0, 0.3))
            process.kill()
            acknowledged.update((first + process.stdout.read()).split())
            assert process.stderr.read() == ""
    assert len(acknowledged) >= KILLS
    assert_whole(acknowledged)


def test_an_interrupted_train_can_be_run_again(hamwise, tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", n) for n in range(1500)])
    spam = write_folder(tmp_path / "spam", [mail("spam", n) for n in range(1500)])
    arguments = ["train", "--ham", ham, "--spam", spam]
    with Filter() as onlooker, Filter.in_memory() as clean:
        with subprocess.Popen([sys.executable, "-m", "hamwise", *arguments]) as process:
            while not onlooker.store.history.runs() and process.poll() is None:
                time.sleep(0.005)
            process.kill()
        hamwise(*arguments)
        clean.learn_many(lessons(1500))
        assert scores(onlooker) == scores(clean)


def test_eight_processes_learn_into_a_new_store_while_another_classifies():
    teachers = [teacher(number * 110, 12) for number in range(8)]
    with Filter() as reader:
        while any(process.poll() is None for process in teachers):
            assert 0 <= reader.classify("lesson 5").probability <= 1
            time.sleep(0.01)
    outputs = [process.communicate() for process in teachers]
    assert [errors for _, errors in outputs] == [""] * 8
    acknowledged = {number for printed, _ in outputs for number in printed.split()}
    assert len(acknowledged) == 96
    assert_whole(acknowledged)


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_filter_can_be_used_on_both_sides_of_a_fork():
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(20))
        if (child := os.fork()) == 0:
            try:
                spam_filter.learn("from the child", "spam", origin="child")
            finally:
                os._exit(0)
        spam_filter.learn("from the parent", "ham", origin="parent")
        os.waitpid(child, 0)
    assert_whole({"child", "parent"})


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_during_a_routine_refit_leaves_the_child_no_lock(store):
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(400), quick=True)
        time.sleep(0.02)
        if (child := os.fork()) == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(PATIENCE_SECONDS)
                spam_filter.learn_many(lessons(1, start=5000))
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


@posix
def test_no_lesson_is_acknowledged_into_a_store_that_was_deleted(store):
    with Filter() as spam_filter:
        spam_filter.learn("hello", "ham")
        shutil.rmtree(store)
        with pytest.raises(StoreError, match="deleted or moved"):
            spam_filter.learn("prize", "spam")


@posix
def test_running_out_of_space_is_explained_and_loses_nothing(hamwise, tmp_path):
    import resource

    def limit_space():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    before = train()
    ham = write_folder(tmp_path / "ham", [mail("ham", n) for n in range(100, 900)])
    done = hamwise("train", "--ham", ham, status=1, preexec_fn=limit_space)
    assert "ledger" in done.stderr and "space" in done.stderr
    hamwise("classify", stdin=mail("spam", 1), preexec_fn=limit_space)
    with Filter() as spam_filter:
        assert scores(spam_filter) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:5000] + b"\xff" * 8 + data[5008:],
    ],
)
def test_a_damaged_snapshot_is_rebuilt(store, damage):
    before = train()
    [snapshot] = store.glob("*.snapshot")
    sound = snapshot.read_bytes()
    snapshot.write_bytes(damage(sound))
    with Filter() as spam_filter:
        assert scores(spam_filter) == before
    assert snapshot.read_bytes() == sound


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:20_000], lambda data: b"not a database" * 999]
)
def test_a_damaged_ledger_is_named_and_never_replaced(hamwise, store, damage):
    train()
    ledger = store / "ledger.sqlite3"
    ledger.write_bytes(damaged := damage(ledger.read_bytes()))
    for command in ["classify"], ["learn", "spam"]:
        said = hamwise(*command, stdin=mail("spam", 99), status=1).stderr
        assert str(ledger) in said and "damaged" in said and "backup" in said
    assert ledger.read_bytes() == damaged


def test_a_newer_format_is_refused_untouched(store):
    train()
    with closing(sqlite3.connect(store / "ledger.sqlite3")) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = (store / "ledger.sqlite3").read_bytes()
    with pytest.raises(StoreError, match=r"newer.*999"):
        Filter()
    assert (store / "ledger.sqlite3").read_bytes() == before


def test_a_file_is_not_a_store(tmp_path):
    (tmp_path / "file").write_text("precious")
    with pytest.raises(StoreError, match="not a folder"):
        Filter(tmp_path / "file")


@posix
def test_a_store_is_private_whatever_the_umask(store):
    usual = os.umask(0)
    try:
        train()
    finally:
        os.umask(usual)
    assert {path.stat().st_mode & 0o077 for path in [store, *store.iterdir()]} == {0}


@pytest.fixture
def open_folder():
    """A folder that other users can reach, as pytest's own is not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    folder.chmod(0o755)
    shutil.rmtree(folder)


@contextmanager
def without_root():
    root = os.geteuid() == 0
    if root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if root:
            os.setresuid(0, 0, 0)


@posix
@pytest.mark.parametrize("lacking", ["nothing", "*.snapshot", "ledger.sqlite3-*"])
def test_a_read_only_store_still_classifies(open_folder, lacking):
    before = train(open_folder)
    for path in open_folder.glob(lacking):
        path.unlink()
    for path in open_folder.iterdir():
        path.chmod(0o444)
    open_folder.chmod(0o555)
    with without_root(), Filter(open_folder) as spam_filter:
        assert scores(spam_filter) == before
        with pytest.raises(StoreError, match=r"ledger\.sqlite3 cannot be written.*belongs to"):
            spam_filter.learn("hello", "ham")


@as_root
def test_someone_elses_store_is_explained(open_folder):
    train(open_folder)
    with without_root(), pytest.raises(StoreError, match=r"cannot be read.*belongs to root.*chown"):
        Filter(open_folder)


@as_root
def test_root_does_not_take_a_store_from_its_owner(open_folder):
    os.chown(open_folder, NOBODY, NOBODY)
    train(open_folder)
    with Filter(open_folder) as spam_filter:
        spam_filter.forget(mail("ham", 1))
    assert {path.stat().st_uid for path in open_folder.iterdir()} == {NOBODY}
