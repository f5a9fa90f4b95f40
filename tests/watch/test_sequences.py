"""Whatever a person does, in any order and with passes at any point, the promises hold."""

import itertools
import shutil
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from hamwise.mail import identify
from made_up import mail
from watched import run_once, taught

INBOX, JUNK, TRASH = ".", ".Junk", ".Trash"
FOLDERS = INBOX, ".Archive", JUNK, TRASH
STEPS = st.tuples(
    st.sampled_from(FOLDERS),
    st.sampled_from(["rename", "copy first", "delete first", "leave flagged"]),
    st.booleans(),
)


def test_the_lesson_is_the_persons_last_move_across_junk(trained, tmp_path, monkeypatch):
    @settings(max_examples=15)
    @example(
        "spam", [(JUNK, "copy first", True), (INBOX, "copy first", True), (JUNK, "rename", False)]
    )
    @given(st.sampled_from(["ham", "spam"]), st.lists(STEPS, max_size=5))
    def check(kind, steps):
        home = Path(tempfile.mkdtemp(dir=tmp_path))
        monkeypatch.setenv("HAMWISE_STORE", str(shutil.copytree(trained, home / "store")))
        top, names, message = home / "Maildir", itertools.count(), mail(kind, 5000)
        for folder in FOLDERS:
            (top / folder / "cur").mkdir(parents=True)
        run_once(str(top))
        (top / "cur/first:2,").write_bytes(message)
        run_once(str(top))
        in_junk, expected = kind == "spam", {}
        [file] = top.glob(f"{JUNK if in_junk else INBOX}/cur/*")

        for folder, how, looks_midway in steps:
            moved = top / folder / f"cur/{next(names)}:2,"
            if how == "delete first":
                file.unlink()
            elif how == "rename":
                file.rename(moved)
            else:
                moved.write_bytes(message)
            if looks_midway:
                run_once(str(top))
            if how == "delete first":
                moved.write_bytes(message)
            elif how == "copy first":
                file.unlink()
            elif how == "leave flagged":
                file.rename(f"{file}T")
            run_once(str(top))

            file = moved
            if folder != TRASH and (folder == JUNK) != in_junk:
                in_junk = not in_junk
                expected = {identify(message): ("spam" if in_junk else "ham", False)}
            assert list(top.glob("**/cur/*:2,")) == [file]
            assert taught() == expected

    check()
