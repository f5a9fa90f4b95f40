"""The trial that ends a first run, sweeping, and the list of what was moved."""

import json
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from dovecot import PASSWORD
from hamwise import Filter
from hamwise.mail import identify
from hamwise.store.watch_records import moved
from made_up import lessons
from watched import Person, new, run_once, taught


@pytest.fixture
def person(server, trained):
    with Person(server, by="maildir") as person:
        yield person


def test_a_filter_that_would_move_much_of_the_inbox_only_tags_until_a_sweep(person, hamwise):
    old = [person.gets(new("spam")) for _ in range(5)]
    answered = person.gets(new("spam"), flags=[r"\Answered"])
    said = person.watch()
    assert "would have moved 5" in said and "so much of the inbox" in said
    assert all(identify(each)[:12] in said for each in old)
    fresh = person.gets(new("spam"))
    person.watch()
    assert person.flags_of(fresh, "INBOX") == {"HamwiseSpam"}
    assert "tagged and not moved" in hamwise("status").stdout

    refused = hamwise("watch", *person.arguments, "--sweep", status=1)
    assert "spam in the inbox: 6" in refused.stdout and person.finds(fresh) == ["INBOX"]
    assert "moved 6" in hamwise("watch", *person.arguments, "--sweep", "--yes").stdout
    later = person.gets(new("spam"))
    person.watch(days_later=8)
    assert {tuple(person.finds(each)) for each in [*old, fresh, later]} == {("Junk",)}
    assert (person.finds(answered), taught()) == (["INBOX"], {})


def test_a_barely_trained_filter_sweeps_only_for_a_person_who_is_there(server, store, hamwise):
    with Filter(upkeep="inline") as spam_filter:
        spam_filter.learn_many(lessons(30))
    (store / "settings.toml").write_text("spam_cutoff = 1e-9\nham_cutoff = 0")
    with Person(server, by="maildir") as person:
        spam = person.gets(new("spam"))
        person.gets(new("ham"), flags=[r"\Seen"])
        refused = hamwise("watch", *person.arguments, "--sweep", "--yes", status=1)
        assert "--yes is not enough" in refused.stderr and person.finds(spam) == ["INBOX"]
    assert "1 of those tried are no fair test" in refused.stdout


@pytest.mark.parametrize("is_trained", [True, False])
def test_unsure_is_not_tagged_when_nearly_everything_is(person, store, is_trained):
    (store / "settings.toml").write_text("ham_cutoff = 0")
    for path in () if is_trained else store.glob("ledger*"):
        path.unlink()
    person.watch()
    hams = []
    for _ in range(6):
        hams.append(person.gets(new("ham")))
        said = person.watch()
    assert sum(bool(person.flags_of(ham, "INBOX")) for ham in hams) == 3 * is_trained
    assert "most mail is unsure" in said


def test_any_runs_moves_are_put_back_by_id_or_by_date(person, store):
    person.watch()
    spams = []
    for day in range(4):
        spams.append(person.gets(new("spam")))
        person.watch(days_later=day)
    assert "put back 1" in person.watch(mode="restore", ids=[identify(spams[0])[:6].upper()])
    assert "put back 2" in person.watch(mode="restore", since=datetime.now() + timedelta(1.5))
    assert [person.finds(each) for each in spams] == [["INBOX"], ["Junk"], ["INBOX"], ["INBOX"]]
    assert [one.is_back for one in moved(store, "")] == [True, False, True, True]
    assert moved(store, "ann") == []


def test_a_named_user_is_told_where_spam_goes_and_how_to_list_it(person, hamwise):
    watching = "watch", *person.arguments, "--once", "--user", "ann", "--junk-folder", "Archive"
    assert "--user" not in hamwise("moved").stdout
    said = hamwise(*watching).stdout
    assert "new spam goes to Archive" in said and "add --user ann" in said
    spam = person.gets(new("spam"))
    hamwise(*watching)
    assert "see one with --user" in hamwise("moved").stdout
    assert identify(spam)[:12] in hamwise("moved", "--user", "ann").stdout


def test_a_listed_subject_stays_text_and_forget_erases_it(person, hamwise, store):
    person.watch()
    spams = [person.gets(new("spam", "Subject: =?utf-8?q?win=1B[2J=E2=80=AE?=\n")) for _ in "ab"]
    person.watch()
    listed = hamwise("moved").stdout
    assert listed.count(r"win\x1b[2J") == 2 and listed.isascii()
    kept = [one.packed for one in moved(store, "")]
    assert "1 message that the watcher" in hamwise("forget", "--id", identify(spams[0])[:8]).stdout
    assert "no text is kept" in hamwise("explain", identify(spams[0]), status=1).stderr
    with Filter() as spam_filter:
        spam_filter.forget(spams[1])
    rows = map(json.loads, hamwise("moved", "--json").stdout.splitlines())
    assert [row["subject"] for row in rows] == [None, None]
    assert not any(packed[-40:] in (store / "watch.sqlite3").read_bytes() for packed in kept)
    assert "put back 2" in person.watch(mode="restore")


def test_with_mbsync_tagged_mail_stays_new_and_spam_reaches_junk(person, store, tmp_path, needs):
    (top := tmp_path / "Mail").mkdir()
    (config := tmp_path / "mbsyncrc").write_text(
        f"IMAPStore far\nHost 127.0.0.1\nPort {person.server.port}\nUser {person.name}\n"
        f'Pass "{PASSWORD}"\nSSLType None\nAuthMechs LOGIN\n\n'
        f"MaildirStore near\nPath {top}/\nInbox {top}/INBOX\n\n"
        "Channel all\nFar :far:\nNear :near:\nPatterns INBOX Junk\nCreate Both\nExpunge Both\n"
        "SyncState *\n"
    )

    def sync():
        subprocess.run([needs("mbsync"), "-qq", "-c", config, "all"], check=True)

    (store / "settings.toml").write_text("ham_cutoff = 0\nspam_cutoff = 0.5")
    sync()
    run_once(str(top))
    unsure, spam = person.gets(new("ham")), person.gets(new("spam"))
    sync()
    run_once(str(top))
    sync()
    [tagged] = top.glob("INBOX/*/*")
    assert (tagged.parent.name, tagged.name[-4:-1]) == ("new", ":2,")
    manual = (Path(__file__).parents[2] / "docs/watch.md").read_text()
    script = manual.partition("#!/bin/sh")[2].partition("```")[0]
    found = subprocess.check_output(["sh", "-c", script, "tagged", top / "INBOX", "HamwiseUnsure"])
    assert b"Message-ID: " + found in unsure and found
    # mbsync adds a header to what it uploads.
    body = spam.partition(b"\n\n")[2]
    assert (person.finds(unsure), person.finds(body)) == (["INBOX"], ["Junk"])
