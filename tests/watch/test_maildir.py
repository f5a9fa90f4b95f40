"""What is particular to Maildirs: layouts, files, and the mailboxes of many users."""

import gzip
import os
import shutil
from contextlib import suppress

import apsw
import pytest

from dovecot import Dovecot
from hamwise import Filter, HamwiseError
from hamwise.mail import identify
from hamwise.mail.gtube import GTUBE
from hamwise.settings.watch import WatchedAccount
from mail_on_disk import make_maildirs
from servers import contents_of, eventually
from watched import Person, explicit, inferred, new, run_once, running, taught

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
OWNER = 54321
DELIVERED = "Delivered-To: me@home.example\n"


def put(path, message):
    path.write_bytes(message)
    return message


def names_in(folder):
    return sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("[cn][ue][rw]/*"))


@pytest.fixture
def maildir(tmp_path, trained):
    top = make_maildirs(tmp_path / "Maildir", ".", ".Junk")
    run_once(str(top))
    return top


def test_a_moved_file_keeps_its_bytes_name_mode_and_time(maildir):
    spam = put(original := maildir / "cur/1.host,S=9:2,FS", new("spam"))
    put(maildir / "new/2.host", new("spam"))
    original.chmod(0o640)
    before = original.stat()

    run_once(str(maildir))

    assert names_in(maildir / ".Junk") == ["cur/1.host,S=9:2,FSz", "new/2.host:2,z"]
    assert (maildir / ".Junk/dovecot-keywords").read_text() == "25 HamwiseMoved\n"
    moved = maildir / f".Junk/cur/{original.name}z"
    assert (moved.read_bytes(), moved.stat().st_ino) == (spam, before.st_ino)
    assert (moved.stat().st_mode, moved.stat().st_mtime) == (before.st_mode, before.st_mtime)


def test_gtube_is_moved_and_never_learned(tmp_path, trained):
    top = make_maildirs(tmp_path / "Maildir", ".", ".Junk")
    put(top / "cur/1:2,S", f"From: ann@home.example\nSubject: one\n\n{GTUBE}\n".encode())
    run_once(str(top))
    put(top / "new/2", f"From: ann@home.example\nSubject: two\n\n{GTUBE}\n".encode())
    run_once(str(top))
    [moved] = top.glob(".Junk/new/*")
    moved.rename(top / "cur/2:2,S")
    run_once(str(top))
    assert not taught()


def test_mail_that_the_server_keeps_gzipped_is_judged_and_learned(maildir):
    packed, missed = put(maildir / "new/1", gzip.compress(new("spam"))), new("ham")
    put(maildir / "new/2", gzip.compress(missed))
    put(maildir / "new/cut", packed[:-20])
    put(maildir / "new/bomb", packed + gzip.compress(bytes(2**20)) * 5000)
    said = run_once(str(maildir))
    assert "cut in INBOX is not mail" in said and "bomb in INBOX is over 100 MB" in said
    assert list(contents_of(maildir / ".Junk/new").values()) == [packed]
    (maildir / "new/2").rename(maildir / ".Junk/new/2")
    run_once(str(maildir))
    assert taught() == explicit(missed, "spam")


@pytest.mark.parametrize("method", ["lz4", "zstd", "bz2"])
def test_what_dovecot_compresses_is_read_by_watch_and_by_train(needs, trained, hamwise, method):
    settings = {
        "2.3": f"mail_plugins = zlib\nplugin {{\n  zlib_save = {method}\n}}",
        "2.4": f"mail_plugins = mail_compress\nmail_compress_write_method = {method}",
    }
    with Dovecot(needs("dovecot"), settings) as server, Person(server, "maildir") as person:
        long = person.gets(new("ham") + b"one more line\n" * 20_000, flags=[r"\Seen"])
        assert not [data for data in contents_of(person.maildir).values() if len(data) > 99_000]
        hamwise("train", "--user", "ann", person.maildir)
        person.watch()
        spam = person.gets(new("spam"))
        person.watch()
        assert person.finds(spam) == ["Junk"]
    assert taught() == taught("ann") == inferred("ham", long)


def test_a_move_never_overwrites_a_file(maildir):
    there = put(maildir / ".Junk/new/same:2,z", new("spam"))
    spam = put(maildir / "new/same", new("spam"))
    run_once(str(maildir))
    assert sorted(contents_of(maildir / ".Junk/new").values()) == sorted([there, spam])


@as_root
def test_what_root_makes_in_a_mailbox_is_its_owners(tmp_path, trained):
    top = make_maildirs(tmp_path / "Maildir", ".")
    run_once(str(top))
    put(top / "new/1", new("spam"))
    put(top / "new/2", new("ham"))
    (trained / "settings.toml").write_text("ham_cutoff = 0")
    for path in top, *top.rglob("*"):
        os.chown(path, OWNER, OWNER)

    run_once(str(top))

    assert (names_in(top / ".Junk"), names_in(top)) == (["new/1:2,z"], ["new/2:2,z"])
    assert (top / "dovecot-keywords").read_text() == "24 HamwiseMoved\n25 HamwiseUnsure\n"
    assert {(path.stat().st_uid, path.stat().st_gid) for path in top.rglob("*")} == {(OWNER, OWNER)}


def test_a_synchronised_account_is_a_directory_of_maildirs(tmp_path, trained):
    top = make_maildirs(tmp_path / "account", "Inbox", "[Gmail]/Spam", "Work/Clients")
    ham = put(top / "Work/Clients/cur/1,U=1:2,S", new("ham"))
    run_once(str(top))
    put(top / "Inbox/new/2.host,U=7:2,", new("spam"))
    run_once(str(top))
    assert (names_in(top / "[Gmail]/Spam"), taught()) == (["new/2.host:2,z"], inferred("ham", ham))

    for folder in "Inbox", "[Gmail]/Spam":
        with pytest.raises(HamwiseError, match="one folder of an account"):
            run_once(str(make_maildirs(top, f"{folder}/../Sent") / folder))
        shutil.rmtree(top / folder / "../Sent")


def test_a_synchronised_gmail_account_teaches_nothing_more_through_all_mail(tmp_path, trained):
    everything = "[Gmail]/All Mail"
    folders = "Inbox", everything, "[Gmail]/Sent Mail", "[Gmail]/Spam"
    top = make_maildirs(tmp_path / "gmail", *folders)

    def syncs(message, flags, *folders):
        for folder in *folders, everything:
            put(top / folder / f"cur/{identify(message)}:2,{flags}", message)
        return message

    def a_days_mail():
        syncs(new("spam", DELIVERED), "", "Inbox")
        syncs(new("ham"), "S", "[Gmail]/Sent Mail")
        return syncs(new("ham", DELIVERED), "S", "Inbox"), syncs(new("ham", DELIVERED), "S")

    hams = a_days_mail()
    run_once(str(top))
    assert taught() == inferred("ham", *hams)
    hams += a_days_mail()
    run_once(str(top))
    run_once(str(top), days_later=8)
    assert (taught(), len(names_in(top / "[Gmail]/Spam"))) == (inferred("ham", *hams), 1)


def test_mail_taken_from_another_accounts_junk_is_not_moved(maildir, tmp_path):
    other = make_maildirs(tmp_path / "Other", ".", ".Junk")
    run_once(str(other))
    put(other / ".Junk/new/1", new("spam"))
    run_once(str(other))
    (other / ".Junk/new/1").rename(maildir / "new/1")
    run_once(str(maildir))
    assert names_in(maildir / ".Junk") == []


@pytest.mark.parametrize(
    "path, message",
    [("missing", "not a directory"), (".", "not a Maildir"), ("Maildir/.Junk", "one folder")],
)
def test_what_is_no_account_is_refused(maildir, path, message):
    with pytest.raises(HamwiseError, match=message):
        run_once(str(maildir.parent / path))


def test_odd_files_are_left_alone_and_stop_nothing(maildir):
    put(maildir / "new/notes", b"not mail at all")
    os.mkfifo(maildir / "new/pipe")
    with open(maildir / "new/huge", "wb") as huge:
        huge.truncate(2**28)
    put(maildir / "new" / os.fsdecode(b"caf\xe9"), new("spam"))

    said = run_once(str(maildir))

    assert "notes in INBOX is not mail" in said and "huge in INBOX is over 100 MB" in said
    assert names_in(maildir) == ["new/huge", "new/notes", "new/pipe"]


def test_a_subject_cannot_drive_the_terminal(maildir, hamwise):
    put(maildir / "new/1", new("spam", "Subject: \x1b[2Jprize\x9b\n"))
    said = hamwise("watch", maildir, "--dry-run").stdout
    assert "prize" in said and said.replace("\n", "").isprintable()


def test_a_lost_journal_does_not_make_old_mail_new(maildir, store):
    put(maildir / "new/1", new("spam"))
    (store / "watch.sqlite3").write_bytes(b"damaged" * 100)
    with pytest.raises(HamwiseError, match=r"watch\.sqlite3 is damaged"):
        run_once(str(maildir))
    (store / "watch.sqlite3").unlink()
    run_once(str(maildir))
    assert names_in(maildir) == ["new/1"]


def test_a_newer_journal_is_left_untouched(maildir, store):
    apsw.Connection(str(store / "watch.sqlite3")).pragma("user_version", 99)
    with pytest.raises(HamwiseError, match="format 99"):
        run_once(str(maildir))


def test_its_own_moves_teach_nothing_under_another_user_either(maildir):
    put(maildir / "new/1", new("spam"))
    run_once(str(maildir))
    run_once(WatchedAccount(str(maildir), user="ann"))
    assert (names_in(maildir / ".Junk"), taught("ann")) == (["new/1:2,z"], {})


@pytest.mark.parametrize("folder", [".Junk", ".Caught"])
@pytest.mark.parametrize("lost", ["store/watch.sqlite3", "Maildir/.Junk/dovecot-keywords"])
def test_train_does_not_learn_the_watchers_moves(maildir, hamwise, folder, lost):
    put(maildir / "new/1", new("spam"))
    run_once(str(maildir))
    (maildir.parent / lost).unlink()
    (maildir / ".Junk").rename(maildir / folder)
    (maildir / ".Junk/new").mkdir(parents=True, exist_ok=True)
    providers = put(maildir / ".Junk/new/2", new("spam"))
    assert "hamwise's own verdict" in hamwise("train", maildir).stdout
    assert taught() == inferred("spam", providers)


def test_several_accounts_from_the_settings_are_watched_at_once(maildir, store, tmp_path):
    other = make_maildirs(tmp_path / "Other", ".", ".Junk")
    accounts = maildir, tmp_path / "missing", other
    (store / "settings.toml").write_text("".join(f"[[watch]]\naccount='{a}'\n" for a in accounts))
    with running(log=(log := tmp_path / "log")):
        eventually(lambda: "first run" in log.read_text())
        for top in maildir, other:
            put(top / "tmp/1", new("spam"))
            (top / "tmp/1").rename(top / "new/1")
        eventually(lambda: names_in(maildir / ".Junk") and names_in(other / ".Junk"))

        (tmp_path / "link").symlink_to(maildir)
        with pytest.raises(HamwiseError, match="another hamwise watch is working on it"):
            run_once(str(tmp_path / "link"))
    assert "missing is not a directory" in log.read_text()
    run_once(str(maildir))


@pytest.fixture
def vmail(tmp_path, trained):
    for user in "ann", "bob; $(x) {user}":
        make_maildirs(tmp_path / "vmail" / user / "Maildir", ".", ".Junk")
    return tmp_path / "vmail"


def test_a_pattern_keeps_each_mailboxs_lessons_to_its_user(vmail, hamwise):
    pattern = str(vmail / "{user}/Maildir")
    ann, bob = sorted(vmail.glob("*/Maildir"))
    old, newsletter = put(ann / "cur/0:2,S", new("ham")), new("ham")
    run_once(pattern)
    for top in ann, bob:
        put(top / "new/1", newsletter)
        put(top / "new/2", new("spam", "Subject: a private matter\n"))
    assert "private" not in run_once(pattern)
    (bob / "new/1").rename(bob / ".Junk/new/1")

    run_once(pattern)
    hamwise("watch", pattern, "--restore", "--user", "ann")

    assert (taught("ann"), taught()) == (inferred("ham", old), {})
    assert taught(bob.parent.name) == explicit(newsletter, "spam")
    assert (names_in(ann / ".Junk"), names_in(bob / ".Junk")) == ([], ["new/1", "new/2:2,z"])


@pytest.mark.parametrize(
    "link", ["", ".Archive", ".Junk", ".Junk/new", "cur", "cur/1:2,S", "dovecot-keywords"]
)
def test_no_link_leads_out_of_a_users_mailbox(vmail, tmp_path, link):
    pattern, ann = str(vmail / "{user}/Maildir"), vmail / "ann/Maildir"
    outside = make_maildirs(tmp_path / "outside", ".", ".Archive", ".Junk")
    for name in "cur/1:2,S", ".Archive/cur/2:2,S", ".Junk/new/3":
        put(outside / name, new("ham"))
    put(outside / "dovecot-keywords", b"0 Private\n")
    before = contents_of(outside)
    shutil.rmtree(ann / link, ignore_errors=True)
    (ann / link).symlink_to(outside / link)
    (tmp_path / "store/settings.toml").write_text("ham_cutoff = 0")

    for name, label in ("4", "spam"), ("5", "ham"), (None, None):
        with suppress(HamwiseError):
            run_once(pattern, days_later=8)
        if name and link:
            put(ann / "new" / name, new(label))

    assert (contents_of(outside), taught("ann")) == (before, {})
    assert link == "" or len([*ann.glob("**/new/[45]*")]) >= 1


@as_root
def test_a_hard_link_to_anothers_mail_is_not_read(vmail, tmp_path):
    put(tmp_path / "theirs", new("ham"))
    os.chown(tmp_path / "theirs", OWNER, OWNER)
    os.link(tmp_path / "theirs", vmail / "ann/Maildir/cur/1:2,S")
    assert "cannot be read" in run_once(str(vmail / "{user}/Maildir"))
    assert taught("ann") == {}


@pytest.mark.parametrize("command", [["watch", "."], ["forget", "--all"]])
def test_a_name_that_is_not_text_is_refused(maildir, hamwise, command):
    refusal = hamwise(*command, "--user", os.fsdecode(b"\xff"), status=1).stderr
    assert "cannot be a user's name" in refusal


def test_one_broken_mailbox_does_not_stop_the_others(vmail):
    (vmail / "aaron/Maildir/photos").mkdir(parents=True)
    ham = put(vmail / "ann/Maildir/cur/1:2,S", new("ham"))
    with pytest.raises(HamwiseError, match="1 of 3 mailboxes could not be watched"):
        run_once(str(vmail / "{user}/Maildir"))
    assert taught("ann") == inferred("ham", ham)


def test_a_user_taken_out_leaves_no_trace_and_no_move_to_learn(vmail, store):
    pattern, (ann, bob) = str(vmail / "{user}/Maildir"), sorted(vmail.glob("*/Maildir"))
    ham = put(make_maildirs(bob, ".Diary") / ".Diary/cur/entry-one:2,S", new("ham"))
    run_once(pattern)
    for top in ann, bob:
        put(top / "new/1", new("spam"))
    run_once(pattern)

    with Filter() as spam_filter:
        spam_filter.admin.forget_user(bob.parent.name)

    left = (store / "watch.sqlite3").read_bytes()
    traces = bob.parent.name, "Diary", "entry-one", identify(ham)
    assert not [trace for trace in traces if trace.encode() in left]
    assert run_once(pattern, mode="restore").count("put back 1") == 1
    run_once(pattern)
    assert (names_in(ann), names_in(bob / ".Junk")) == (["new/1:2,yz"], ["new/1:2,z"])
    assert taught(bob.parent.name) == inferred("ham", ham)


def test_a_user_is_taken_out_however_the_watcher_spelled_their_name(vmail, store):
    put((vmail / "ann").rename(vmail / "ZQXAnn") / "Maildir/cur/1:2,S", new("ham"))
    run_once(str(vmail / "{user}/Maildir"))
    with Filter() as spam_filter:
        assert spam_filter.admin.forget_user("zqxann") == 1
    assert b"ZQXAnn" not in (store / "watch.sqlite3").read_bytes()


def test_a_running_watcher_leaves_a_user_who_was_taken_out(vmail, hamwise, tmp_path):
    ann = vmail / "ann/Maildir"
    put(ann / "cur/1:2,S", new("ham"))
    with running(ann, "--user", "ann", log=(log := tmp_path / "log")):
        eventually(lambda: "first run" in log.read_text())
        hamwise("forget", "--user", "ann", "--all")
        run_once(WatchedAccount(str(make_maildirs(tmp_path / "Other", ".")), user="cy"))
        put(ann / "new/2", new("spam"))
        eventually(lambda: "its user was taken out" in log.read_text())
    assert (names_in(ann / ".Junk"), taught("ann")) == ([], {})
