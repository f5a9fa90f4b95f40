"""`hamwise export` and `hamwise import`."""

import os

import pytest

from hamwise import Filter
from made_up import mail, scores
from mail_on_disk import as_mbox


def test_an_export_restores_the_same_scores_and_markers(hamwise, trained, tmp_path):
    trained.forget(mail("ham", 30))
    backup = tmp_path / "backup.jsonl"
    hamwise("export", backup)
    assert os.name != "posix" or backup.stat().st_mode & 0o077 == 0
    # As a Windows editor would save it.
    backup.write_bytes(b"\xef\xbb\xbf" + backup.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert "119 new" in hamwise("import", backup, "--store", tmp_path / "new").stdout
    with Filter(tmp_path / "new") as restored:
        assert scores(restored) == scores(trained)
        assert restored.learn(mail("ham", 30), "ham", inferred=True).overruled == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-5], "cut short"),
        (lambda lines: [*lines[:9], "{broken", *lines[9:]], "line 10"),
        (lambda lines: [line.replace('"spam"', '"junk"') for line in lines], "label"),
        (lambda lines: [lines[0].replace("2", "99"), *lines[1:]], "newer"),
        (lambda lines: [*lines[:-5], *lines], "cut short"),
        (lambda lines: [line.replace('"subject"', '"title"') for line in lines], "key 'title'"),
        (lambda lines: ["Subject: hello"], "not a hamwise export"),
    ],
)
def test_a_bad_export_is_explained_and_imports_nothing(hamwise, trained, tmp_path, damage, cause):
    lines = damage(hamwise("export", "-").stdout.splitlines())
    done = hamwise("import", "-", "--store", tmp_path / "new", stdin="\n".join(lines), status=1)
    assert cause in done.stderr
    with Filter(tmp_path / "new") as untouched:
        assert list(untouched.store.history.lessons()) == []


def test_export_from_a_mistyped_store_keeps_the_old_backup(hamwise, tmp_path):
    backup = tmp_path / "backup.jsonl"
    backup.write_text("last night's")
    hamwise("export", backup, status=1)
    assert backup.read_text() == "last night's"


@pytest.mark.parametrize("held", [mail("ham", 1), as_mbox([mail("ham", 1), mail("ham", 2)])])
def test_export_replaces_an_old_backup_but_never_mail(hamwise, trained, tmp_path, held):
    (mailbox := tmp_path / "inbox").write_bytes(held)
    assert "holds mail" in hamwise("export", mailbox, status=1).stderr
    assert mailbox.read_bytes() == held
    for _ in range(2):
        assert "120 lessons" in hamwise("export", tmp_path / "backup.jsonl").stdout
