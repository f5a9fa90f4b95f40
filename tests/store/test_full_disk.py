"""A store on a real file system that has run out of room."""

import os
import shutil
import subprocess

import pytest

from hamwise import Filter, StoreError
from made_up import lessons, mail

WORD = "zqxplantedjvk"


@pytest.fixture
def leave_free(store):
    """Puts a trained store on a small disk. Gives a function that fills it, but for some bytes."""
    store.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=128m,mode=700", "tmpfs", store]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this account cannot mount a tmpfs")

    def fill(free):
        with open(store / "filler", "wb", opener=lambda *how: os.open(*how, 0o600)) as filler:
            if free is not None:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(store).free - free)

    try:
        with Filter(store) as spam_filter:
            spam_filter.learn_many(lessons(1000))
            spam_filter.learn(WORD, "spam", origin=WORD)
        yield fill
    finally:
        subprocess.run(["umount", "--lazy", store], check=True)


@pytest.mark.parametrize("command", [["forget", "--text"], ["undo"]])
def test_a_removal_that_could_not_rewrite_says_so_and_can_be_finished(
    hamwise, store, leave_free, command
):
    leave_free(500_000)
    done = hamwise(*command, stdin=WORD, status=1)
    assert not done.stdout
    assert all(said in done.stderr for said in ("text may remain", "disk is full", "settle"))
    assert "try again" not in done.stderr

    leave_free(None)
    assert "may still hold the text" in hamwise("doctor", status=1).stdout
    hamwise("settle")
    hamwise("doctor")
    assert not [path for path in store.iterdir() if WORD.encode() in path.read_bytes()]
    assert "1,000 ham, 1,000 spam" in hamwise("status").stdout


def test_a_review_log_that_could_not_be_rewritten_is_no_success(store, leave_free):
    with Filter(store) as spam_filter:
        spam_filter.store.review_log.turn_on()
        list(spam_filter.classify_many((mail("ham", -n) for n in range(1, 900)), seen_by="http"))
        spam_filter.store.review_log.flush()
        leave_free(200_000)
        with pytest.raises(StoreError, match=r"text may remain.*review\.sqlite3"):
            spam_filter.admin.forget_many([mail("ham", -1)], wait=False)


def test_the_doctor_fails_while_lessons_do(hamwise, leave_free):
    with Filter() as daemon:
        daemon.store.history.status()
        leave_free(0)
        hamwise("learn", "ham", stdin="hello", status=1)
        assert "0.0 MB free" in hamwise("doctor", status=1).stdout
