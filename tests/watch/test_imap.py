"""What is particular to IMAP: servers that differ, connections that break, and kills."""

import re
import shutil
import signal

import pytest

from dovecot import PASSWORD, Dovecot
from hamwise import Filter, HamwiseError
from hamwise.mail import header
from servers import PATIENCE_SECONDS, eventually
from watched import (
    Person,
    explicit,
    in_background,
    inferred,
    new,
    relayed,
    running,
    taught,
)

SEEN, DELETED = r"\Seen", r"\Deleted"


@pytest.fixture
def person(server, trained):
    with Person(server) as person:
        yield person


def test_special_use_flags_name_the_folders(person):
    for folder in "Courrier à jeter", "Courrier à jeter.2024", "Posted":
        person.client.create_folder(folder)
    old, sent = person.gets(new("spam"), "Courrier à jeter.2024"), person.gets(new("ham"), "Posted")
    person.watch()
    reply = person.gets(new("spam", f"In-Reply-To: {header(sent, 'Message-ID')}\n"))
    person.watch()
    assert (taught(), person.finds(reply)) == (inferred("spam", old), ["INBOX"])


def test_a_junk_folder_can_be_named_to_the_command(person, hamwise):
    person.watch()
    spam = person.gets(new("spam"))
    options = "--password-command", f"echo {PASSWORD}", "--junk-folder", "Müll"
    hamwise("watch", *person.arguments, "--once", *options)
    assert person.finds(spam) == ["Müll"]


def test_new_mail_stays_only_if_a_message_passed_through_junk_unseen(person):
    person.watch()
    wronged = person.gets(new("spam"), "Junk")
    person.moves(wronged, "Junk", "INBOX")
    person.watch()
    spam = person.gets(new("spam"), flags=[SEEN])
    person.gets(new("spam"), "Junk")
    person.watch()
    assert (person.finds(wronged), person.finds(spam)) == (["INBOX"], ["Junk"])


@pytest.mark.parametrize("without", [(), ("MOVE",), ("CONDSTORE", "NAMESPACE")])
def test_only_its_own_moved_copy_is_expunged(person, without):
    with relayed(person, without=without) as relay:
        person.watch()
        doomed, missed = person.gets(new("ham"), flags=[DELETED]), person.gets(new("ham"))
        spam = person.gets(new("spam"))
        person.watch()
        assert (person.finds(spam), person.flags_of(spam, "Junk")) == (["Junk"], {"HamwiseMoved"})
        person.moves(missed, "INBOX", "Junk", "copy and only flag")
        person.watch()
        person.watch(mode="restore")

    assert [person.finds(each) for each in (doomed, spam)] == [["INBOX"], ["INBOX"]]
    assert taught() == explicit(missed, "spam")
    assert not relay.sent(r"^\S+ (EXPUNGE|CLOSE|APPEND|DELETE)|Seen|BODY\[")


def test_with_neither_move_nor_uidplus_it_only_tags(person):
    with relayed(person, without=("MOVE", "UIDPLUS")):
        assert "neither MOVE nor UIDPLUS" in person.watch()
        spam = person.gets(new("spam"))
        person.watch()
    assert (person.finds(spam), person.flags_of(spam, "INBOX")) == (["INBOX"], {"HamwiseSpam"})


def test_a_refused_move_leaves_the_mail_tagged_in_the_inbox(person):
    with relayed(person, without=["MOVE"]) as relay:
        person.watch()
        spam = person.gets(new("spam"))

        def make_junk_unwritable(line):
            for part in ("tmp", "new", "cur") if "COPY" in line else ():
                (person.maildir / ".Junk" / part).chmod(0o500)

        relay.on_command = make_junk_unwritable
        assert "the mail stays in INBOX" in person.watch()
    for part in "tmp", "new", "cur":
        (person.maildir / ".Junk" / part).chmod(0o700)
    person.client = person.server.client(person.name)
    assert (person.finds(spam), person.flags_of(spam, "INBOX")) == (["INBOX"], {"HamwiseSpam"})


def test_a_server_that_keeps_no_keywords_is_said_to(person, store):
    (store / "settings.toml").write_text("ham_cutoff = 0")
    with relayed(person) as relay:
        relay.on_answer = lambda data: data.replace(rb" \*)", b")")
        person.watch()
        person.gets(new("ham"))
        assert "keeps no keywords" in person.watch()


def test_its_own_verdicts_teach_nothing_on_a_server_that_keeps_no_keywords(person, store):
    ham = person.gets(new("ham"), "Archive")
    with relayed(person) as relay:
        relay.on_answer = lambda data: data.replace(rb" \*)", b")")
        person.watch()
        moved = person.gets(new("spam"))
        person.watch()
        (store / "watch.sqlite3").unlink()
        assert "1 left out (perhaps moved by an earlier watcher)" in person.watch()
        relay.without = "MOVE", "UIDPLUS"
        person.gets(new("spam"), flags=[SEEN])
        person.watch()
        person.watch(days_later=8)
    assert (person.finds(moved), taught()) == (["Junk"], inferred("ham", ham))


def test_old_mail_that_slides_into_view_is_not_new(person):
    old, newest = person.gets(new("spam")), person.gets(new("ham"))
    with relayed(person) as relay:
        relay.on_answer = lambda data: re.sub(rb"(\* SEARCH) 1\b", rb"\1", data)
        person.watch()
        assert relay.downloads() == 1
        relay.on_answer = lambda data: data
        person.erases(newest, "INBOX")
        fresh = person.gets(new("spam"))
        person.watch()
    assert (person.finds(old), person.flags_of(old, "INBOX")) == (["INBOX"], set())
    assert person.finds(fresh) == ["Junk"]


def test_new_mail_that_could_not_be_fetched_at_first_is_still_new(person):
    with relayed(person) as relay:
        person.watch()
        spam = person.gets(new("spam"))
        relay.on_answer = refusing(relay, "BODY")
        assert "cannot be read" in person.watch()
        relay.on_answer = lambda data: data
        person.watch()
    assert person.finds(spam) == ["Junk"]


def test_mail_the_person_files_just_before_the_move_teaches_nothing(person):
    with relayed(person) as relay:
        person.watch()
        spam = person.gets(new("spam"))
        relay.on_command = lambda line: "MOVE" in line and person.moves(spam, "INBOX", "Archive")
        person.watch()
        person.watch()
    assert (person.finds(spam), taught()) == (["Archive"], {})


@pytest.mark.parametrize("downloads, target", [(1, "Archive"), (2, "INBOX")])
def test_mail_rescued_before_the_move_is_confirmed_is_a_lesson(person, downloads, target):
    with relayed(person) as relay:
        person.watch()
        wronged = person.gets(new("spam"))

        def rescue(line):
            is_time = "EXAMINE" in line and relay.downloads() == downloads
            if is_time and person.finds(wronged) == ["Junk"]:
                person.moves(wronged, "Junk", target)

        relay.on_command = rescue
        person.watch()
        person.watch()
    assert (person.finds(wronged), taught()) == ([target], explicit(wronged, "ham"))


@pytest.mark.parametrize("without", [(), ("CONDSTORE",)])
def test_a_pass_with_no_changes_downloads_nothing(person, without):
    for folder in "INBOX", "Archive", "Junk", "Sent":
        person.gets(new("ham"), folder)
    with relayed(person, without=without) as relay:
        person.watch()
        relay.commands.clear()
        person.watch()
    assert relay.sent("LIST") and not relay.sent("FETCH")


def test_new_uidvalidity_moves_nothing_and_misses_nothing(person):
    old = person.gets(new("spam"))
    person.watch()
    ours, wronged = person.gets(new("spam")), person.gets(new("ham"), "Junk")
    person.watch()
    person.moves(wronged, "Junk", "INBOX")
    before = person.client.folder_status("INBOX")[b"UIDVALIDITY"]
    person.client.logout()
    for index in person.maildir.rglob("dovecot*"):
        if "uidlist" in index.name:
            index.write_text("3 V12345 N1\n")
        elif "index" in index.name:
            index.unlink()
    person.client = person.server.client(person.name)
    assert person.client.folder_status("INBOX")[b"UIDVALIDITY"] != before
    fresh = person.gets(new("spam"))

    person.watch()

    places = [person.finds(each) for each in (old, ours, wronged, fresh)]
    assert places == [["INBOX"], ["Junk"], ["INBOX"], ["Junk"]]
    assert taught() == explicit(wronged, "ham")


@pytest.mark.parametrize("as_gmail", [False, True])
def test_all_mail_counts_only_for_mail_that_is_nowhere_else(person, as_gmail):
    person.client.create_folder("All Mail")
    archived = person.gets(new("ham", "Delivered-To: me@home.example\n"), "All Mail", [SEEN])
    unread, read = person.gets(new("spam")), person.gets(new("ham"), flags=[SEEN])
    sent, junk = person.gets(new("ham"), "Sent"), person.gets(new("spam"), "Junk")
    for message, folder in (unread, "INBOX"), (read, "INBOX"), (sent, "Sent"), (junk, "Junk"):
        person.copies(message, folder, "All Mail")
    with relayed(person, as_gmail=as_gmail) as relay:
        person.watch()
        first = inferred("ham", archived, read) | inferred("spam", junk)
        assert (taught(), relay.downloads()) == (first, 5 if as_gmail else 9)

        wronged = person.gets(new("spam"))
        person.watch()
        person.moves(wronged, "Junk", "All Mail")
        person.moves(unread, "INBOX", "Junk")
        person.erases(junk, "Junk")
        person.watch()
    assert taught() == first | explicit(wronged, "ham") | explicit(unread, "spam")


def test_a_huge_message_is_named_and_never_downloaded(person):
    with relayed(person) as relay:
        person.watch()
        huge = person.gets(new("spam"))
        relay.on_answer = lambda data: re.sub(rb"SIZE \d+", b"SIZE 2000000000", data)
        assert "is over 100 MB, and is left alone" in person.watch()
    assert (person.finds(huge), relay.downloads()) == (["INBOX"], 0)


def test_an_interrupted_first_run_goes_on_where_it_stopped(person):
    hams = [person.gets(new("ham"), "Archive") for _ in range(5)]
    hams.append(person.gets(new("ham"), flags=[SEEN]))
    spam, unread = person.gets(new("spam"), "Junk"), person.gets(new("spam"))
    with relayed(person) as relay:
        relay.on_command = lambda line: relay.downloads() > 6
        with pytest.raises(HamwiseError, match="connection broke"):
            person.watch()
        relay.on_command = lambda line: False
        relay.commands.clear()
        person.watch()
    assert taught() == inferred("ham", *hams) | inferred("spam", spam)
    # Two of them are for the trial on the inbox.
    assert (relay.downloads(), person.finds(unread)) == (8, ["INBOX"])


def test_old_mail_that_could_not_be_fetched_at_first_is_not_new(person):
    ham, old = person.gets(new("ham"), flags=[SEEN]), person.gets(new("spam"))
    with relayed(person) as relay:
        relay.on_answer = refusing(relay, r"FETCH \S*2 .BODY")
        assert "some mail in INBOX cannot be read" in person.watch()
        relay.on_answer = lambda data: data
        person.watch()
    assert (taught(), person.finds(old)) == (inferred("ham", ham), ["INBOX"])


def test_a_first_run_that_is_refused_downloads_stops_and_later_goes_on(person):
    hams = [person.gets(new("ham"), "Archive") for _ in range(30)]
    with relayed(person) as relay:
        relay.on_answer = refusing(relay, "BODY")
        with pytest.raises(HamwiseError, match="refused fetching from Archive"):
            person.watch()
        relay.on_answer = lambda data: data
        person.watch()
    assert taught() == inferred("ham", *hams)


def test_a_server_that_will_not_search_for_keywords_is_watched_without_them(person):
    person.gets(new("ham"), flags=["Junk"])
    with relayed(person) as relay:
        person.watch()
        wronged = person.gets(new("ham"), flags=["Junk", SEEN])
        spam = person.gets(new("spam"))
        relay.on_answer = refusing(relay, "SEARCH.*KEYWORD")
        person.watch()
        assert person.finds(spam) == ["Junk"]
        relay.on_answer = lambda data: data
        person.flags(wronged, "INBOX", "Work")
        person.watch(days_later=8)
    assert taught() == {}


def refusing(relay, command):
    def answer(data):
        if not (relay.commands and re.search(command, relay.commands[-1])):
            return data
        tag = relay.commands[-1].split()[0].encode()
        return tag + b" NO Not now\r\n" if tag + b" OK" in data else b""

    return answer


def test_a_folder_too_big_for_one_answer_is_listed_in_parts(person, monkeypatch):
    monkeypatch.setattr("hamwise.watch.imap.mailbox._UIDS_PER_ANSWER", 2)
    hams = [person.gets(new("ham"), flags=[SEEN]) for _ in range(7)]
    person.erases(hams.pop(2), "INBOX")
    person.watch()
    assert taught() == inferred("ham", *hams)


def test_ctrl_c_ends_it_while_it_waits(person, tmp_path):
    with relayed(person) as relay, running(*person.arguments, log=tmp_path / "log") as process:
        eventually(lambda: len(relay.sent(" IDLE$")) >= 2)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130


def killed_at(person, relay, command, later, log, *options):
    """Run the command, and kill it as it sends the line `later` lines after `command`."""
    relay.commands.clear()
    with running(*person.arguments, "--once", *options, log=log) as process:

        def kill(_):
            if any(command in line for line in relay.commands[: len(relay.commands) - later]):
                process.kill()
                return True
            return False

        relay.on_command = kill
        assert process.wait(PATIENCE_SECONDS) == -9
    relay.on_command = lambda line: False


@pytest.mark.parametrize(
    "command, later",
    [("MOVE", 0), ("MOVE", 1), ("COPY", 1), ("EXPUNGE", 0), ("EXPUNGE", 1)],
    ids=["before the move", "after it", "after the copy", "after the flag", "after the expunge"],
)
def test_kill_in_mid_move_loses_and_repeats_nothing(person, tmp_path, command, later):
    with relayed(person, without=[] if command == "MOVE" else ["MOVE"]) as relay:
        missed = person.gets(new("ham"))
        person.watch()
        spams = [person.gets(new("spam")) for _ in range(2)]
        person.moves(missed, "INBOX", "Junk")

        killed_at(person, relay, command, later, tmp_path / "log")
        person.watch()
        person.watch(days_later=8)
        assert [person.finds(spam) for spam in spams] == [["Junk"], ["Junk"]]

        killed_at(person, relay, command, later, tmp_path / "log", "--restore")
        person.watch()
        person.watch(days_later=8)
        assert [person.finds(spam) for spam in spams] == [["INBOX"], ["INBOX"]]

    assert taught() == explicit(missed, "spam")
    with Filter() as spam_filter:
        assert [run.tally.known for run in spam_filter.store.history.runs()] == [0, 0]


def test_a_copy_rescued_after_a_kill_is_not_moved_again(person, tmp_path):
    with relayed(person, without=["MOVE"]) as relay:
        person.watch()
        wronged = person.gets(new("spam"))
        killed_at(person, relay, "COPY", 1, tmp_path / "log")
        person.moves(wronged, "Junk", "Archive")
        person.watch()
    assert person.finds(wronged) == ["Archive", "INBOX"]


@pytest.mark.parametrize("without", [(), ("IDLE",)])
def test_it_keeps_watch_with_idle_or_by_polling(person, without):
    with relayed(person, without=without) as relay, in_background(person) as heard:
        eventually(lambda: "first run" in heard.text and (without or relay.sent(" IDLE$")))
        spam = person.gets(new("spam"))
        eventually(lambda: person.finds(spam) == ["Junk"])
        person.moves(spam, "Junk", "INBOX")
        eventually(lambda: taught() == explicit(spam, "ham"))
    assert bool(relay.sent(" IDLE$")) == (not without)


def test_it_outlasts_a_server_restart(needs, trained):
    with Dovecot(needs("dovecot")) as own, Person(own) as person, in_background(person) as heard:
        eventually(lambda: "first run" in heard.text)
        own.stop()
        eventually(lambda: "trying again in 1 s" in heard.text)
        spam = new("spam")
        delivered = person.maildir / "new" / "while.it.was.down"
        delivered.write_bytes(spam)
        shutil.chown(delivered, own.uid, own.gid)
        own.start()
        person.client = own.client(person.name)
        eventually(lambda: person.finds(spam) == ["Junk"])
    assert taught() == {}


def test_mail_from_people_in_sent_stays_whenever_they_were_written_to(person):
    def from_(name):
        return f"From: {name}@shop.example\n".encode() + new("spam").partition(b"\n")[2]

    person.gets(b"From: me@shop.example\nTo: pat@shop.example, me@shop.example\n\nHi\n", "Sent")
    person.watch()
    person.gets(b"From: me@shop.example\nCc: kim@shop.example\n\nHello\n", "Sent")
    mail = [person.gets(from_(name)) for name in ("pat", "kim", "me")]
    person.watch()
    assert [person.finds(each) for each in mail] == [["INBOX"], ["INBOX"], ["Junk"]]
