"""A watch.sqlite3 of format 1, which every later release must open whole."""

import time

import pytest

from hamwise import HamwiseError
from hamwise.mail import identify
from mail_on_disk import make_maildirs, write_tree
from watched import DAY, explicit, inferred, run_once, taught, trained_to_move

WRITTEN_AT = 1_780_000_000
FILES = {
    "new/old": "there before the first run",
    "cur/read:2,S": "read, and a lesson in seven days",
    "new/rescued": "taken out of Junk",
    "new/halfway": "being moved when the watcher was killed",
    ".Junk/new/moved": "moved by the last run",
    ".Sent/cur/sent:2,S": "sent",
}


def message(text, headers=""):
    return f"{headers}Message-ID: <{len(text)}@home.example>\nSubject: {text}\n\n{text}\n".encode()


def one_pass(account, days=0, **options):
    """So many days after the file was written."""
    return run_once(str(account), days + (WRITTEN_AT - time.time()) / DAY, **options)


def in_junk(maildir):
    return sorted(path.name.partition(":")[0] for path in maildir.glob(".Junk/*/*"))


@pytest.fixture
def maildir(store, tmp_path, tmp_path_factory, lay_down):
    """The account that the file knows, in a store that calls all new mail spam."""
    trained_to_move(store, tmp_path_factory)
    (store / "settings.toml").write_text("spam_cutoff = 1e-300")
    top = make_maildirs(tmp_path.resolve() / "Maildir", ".", ".Junk", ".Sent")
    write_tree(top, {name: message(text) for name, text in FILES.items()})
    # The file knows an account by its path, and a folder by an inode.
    here = f"UPDATE accounts SET name = '{top}' WHERE name = '/home/ann/Maildir';"
    for name, folder in ("INBOX", "."), (".Junk", ".Junk"), (".Sent", ".Sent"):
        inode = (top / folder / "cur").stat().st_ino
        here += f"UPDATE folders SET generation = '{inode}' WHERE name = '{name}';"
    lay_down("watch", here)
    return top


def test_it_goes_on_where_it_was_and_takes_no_old_mail_for_new(maildir):
    assert "first run" not in one_pass(maildir)
    assert (in_junk(maildir), taught()) == (["halfway", "moved"], {})
    one_pass(maildir, days=8)
    assert taught() == inferred("ham", message(FILES["cur/read:2,S"]))


def test_a_move_made_meanwhile_is_a_lesson(maildir):
    (maildir / "new/old").rename(maildir / ".Junk/new/old")
    one_pass(maildir)
    assert taught() == explicit(message(FILES["new/old"]), "spam")


def test_rescued_mail_and_replies_are_still_spared(maildir):
    again = message(FILES["new/rescued"], "Received: by mx.home.example\n")
    (maildir / "new/again").write_bytes(again)
    (maildir / "new/reply").write_bytes(message("an answer", "In-Reply-To: <4@home.example>\n"))
    (maildir / "new/stranger").write_bytes(message("no answer to anything"))
    one_pass(maildir)
    assert in_junk(maildir) == ["halfway", "moved", "stranger"]


def test_keywords_that_it_never_looked_at_hold_a_lesson_back_but_teach_none(maildir):
    (maildir / "dovecot-keywords").write_text("0 $Junk\n")
    (maildir / "cur/read:2,S").rename(maildir / "cur/read:2,Sa")
    one_pass(maildir)
    one_pass(maildir, days=8)
    assert taught() == {}


def test_the_last_run_can_be_put_back(maildir):
    assert "put back 1" in one_pass(maildir, mode="restore")
    assert in_junk(maildir) == []


def test_its_moves_are_listed_without_text_and_put_back_by_id(maildir, hamwise):
    # The file was left before the move was seen to be over.
    one_pass(maildir)
    wanted = identify(message(FILES[".Junk/new/moved"]))[:12]
    [line] = (line for line in hamwise("moved").stdout.splitlines() if line.startswith(wanted))
    assert "no text is kept" in line
    assert "put back 1" in one_pass(maildir, mode="restore", ids=[wanted])


def test_its_moves_are_not_learned_even_those_of_a_user_who_was_taken_out(maildir, hamwise):
    (maildir / ".Junk/new/theirs").write_bytes(message("moved for a user who has gone"))
    plan = hamwise("train", maildir, "--dry-run").stdout
    assert f"2  left out  {maildir / '.Junk'} (hamwise's own verdict)" in plan


def test_refused_logins_are_remembered(maildir):
    with pytest.raises(HamwiseError, match="the last 3 logins failed"):
        one_pass("imaps://ann@localhost:1")
