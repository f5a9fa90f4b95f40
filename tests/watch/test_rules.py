"""Every rule, over IMAP and on disk, with a real Dovecot and a second client as the person."""

import shutil
from dataclasses import replace

import pytest

from dovecot import PASSWORD
from hamwise import Filter, HamwiseError
from hamwise.mail import header
from hamwise.watch.survey import Survey
from made_up import lessons, mail
from mail_on_disk import EXCHANGE_STAND_IN, from_strangers, write_tree
from servers import contents_of
from watched import (
    DAY,
    Person,
    explicit,
    inferred,
    new,
    run_once,
    taught,
    trained_to_move,
)

SEEN, DELETED, FLAGGED = r"\Seen", r"\Deleted", r"\Flagged"
OUR_VERDICT = "X-Hamwise: spam\n"
PITCH = (
    "Dear friend, congratulations! You have won our lottery. To claim your fund of ten million "
    "dollars, kindly send your full name, bank account and telephone number. This transaction is "
    "100% risk free and strictly confidential. Click here now for guaranteed cash, lowest prices!"
)
WAYS = "move", "copy", "copy and only flag", "upload"


@pytest.fixture(params=["imap", "maildir"])
def newcomer(request, server):
    with Person(server, request.param) as person:
        yield person


@pytest.fixture
def person(newcomer, trained):
    newcomer.watch()
    return newcomer


def junked_by_hamwise(person):
    spam = person.gets(new("spam"))
    person.watch()
    assert person.finds(spam) == ["Junk"]
    return spam


def test_the_first_run_learns_from_the_folders_and_moves_nothing(newcomer, trained):
    person = newcomer
    for folder in "Entwürfe", "Bücher.仕事", "Junk.Old":
        person.client.create_folder(folder)
    hams = [
        person.gets(new("ham"), flags=[SEEN]),
        person.gets(new("ham"), "Archive"),
        person.gets(new("ham"), "Bücher.仕事"),
    ]
    spams = [person.gets(new("spam"), "Junk"), person.gets(new("spam"), "Junk.Old")]
    unread = person.gets(new("spam"))
    person.gets(new("spam", OUR_VERDICT), "Junk")
    person.gets(new("ham"), "Archive", [DELETED])
    for folder in "Trash", "Sent", "Entwürfe":
        person.gets(new("ham"), folder, [SEEN])
    person.gets(person.gets(new("ham"), "Junk"), "Archive")

    said = person.watch() + person.watch()

    assert taught() == inferred("ham", *hams) | inferred("spam", *spams)
    assert "1 left out (both in Junk and out of it)" in said
    assert "INBOX: 1 left out (unread)" in said
    assert person.finds(unread) == ["INBOX"]
    assert person.flags_of(unread, "INBOX") == set()


def test_all_mail_under_a_plain_name_does_not_teach_unread_mail(newcomer, trained):
    unread, read = newcomer.gets(new("spam")), newcomer.gets(new("ham"), flags=[SEEN])
    for message in unread, read:
        newcomer.copies(message, "INBOX", "Archive")
    archived = newcomer.gets(new("ham"), "Archive")
    assert "1 left out (unread)" in newcomer.watch()
    assert taught() == inferred("ham", read, archived)


def test_mail_that_comes_during_the_first_run_is_neither_ham_nor_new(
    newcomer, trained, monkeypatch
):
    newcomer.gets(new("ham"), "Archive", [DELETED])
    newcomer.gets(new("ham"))
    late, add = [], Survey._add

    def add_as_mail_comes(survey, folder, *rest):
        if folder.name == "INBOX" and not late:
            late.append(newcomer.gets(new("spam")))
            newcomer.copies(late[0], "INBOX", "Archive")
        return add(survey, folder, *rest)

    monkeypatch.setattr(Survey, "_add", add_as_mail_comes)
    newcomer.watch()
    assert (sorted(newcomer.finds(late[0])), taught()) == (["Archive", "INBOX"], {})


def test_old_mail_brought_into_the_inbox_is_not_new(newcomer, trained):
    binned = newcomer.gets(new("spam"), "Trash")
    newcomer.watch()
    newcomer.moves(binned, "Trash", "INBOX")
    newcomer.watch()
    assert (newcomer.finds(binned), taught()) == (["INBOX"], {})


def test_new_spam_is_moved_whole_and_nothing_else_is_touched(person):
    doomed = person.gets(new("ham"), flags=[DELETED])
    ham = person.gets(new("ham"))
    spam = person.gets(new("spam"), flags=[FLAGGED, "Work"])

    person.watch()

    assert [person.finds(each) for each in (doomed, ham, spam)] == [["INBOX"], ["INBOX"], ["Junk"]]
    assert person.flags_of(ham, "INBOX") == set()
    assert person.flags_of(spam, "Junk") == {FLAGGED, "Work", "HamwiseMoved"}


def test_unsure_mail_stays_with_a_keyword(person, store):
    (store / "settings.toml").write_text("ham_cutoff = 0")
    unsure = person.gets(new("ham"), flags=["Work"])
    person.watch()
    assert person.flags_of(unsure, "INBOX") == {"Work", "HamwiseUnsure"}


@pytest.mark.parametrize(
    "hams, spams, starter, shortfall",
    [
        (199, 30, "true", "200 hams; it knows 199"),
        (200, 9, "false", "200 hams and 10 spams; it knows 200 and 9"),
    ],
)
def test_it_only_tags_until_it_knows_enough(newcomer, store, hams, spams, starter, shortfall):
    with Filter(upkeep="inline") as spam_filter:
        counts = {"ham": hams, "spam": spams}
        spam_filter.learn_many((mail(k, n), k) for k in counts for n in range(counts[k]))
    (store / "settings.toml").write_text(f"spam_cutoff = 1e-9\nham_cutoff = 0\nstarter = {starter}")
    assert f"only tagging spam until it knows {shortfall}" in newcomer.watch()
    early = newcomer.gets(new("spam"))
    newcomer.watch()
    assert newcomer.flags_of(early, "INBOX") == {"HamwiseSpam"}

    with Filter(upkeep="inline") as spam_filter:
        short = "ham" if hams < 200 else "spam"
        spam_filter.learn(new(short), short)
    junked_by_hamwise(newcomer)
    assert newcomer.finds(early) == ["INBOX"]


@pytest.mark.parametrize("user", ["", "ann"])
def test_a_newcomer_with_an_empty_junk_folder_is_protected(newcomer, user):
    account = replace(newcomer.account, user=user)
    for number in range(200):
        newcomer.gets(mail("ham", number), flags=[SEEN])
    assert "only tagging" not in run_once(account)

    hams = [newcomer.gets(mail("ham", number)) for number in range(200, 210)]
    spam = newcomer.gets(mail("spam", 1, PITCH))
    run_once(account)
    assert newcomer.finds(spam) == ["Junk"]
    assert sum(bool(newcomer.flags_of(ham, "INBOX")) for ham in hams) <= 1


@pytest.mark.parametrize("field", ["In-Reply-To:", "References: <root@mail.example>\n"])
def test_a_reply_to_sent_mail_is_never_moved(person, field):
    sent = person.gets(new("ham"), "Sent")
    reply = person.gets(new("spam", f"{field} {header(sent, 'Message-ID')}\n"))
    pretender = person.gets(new("spam", f"{field} <never-sent@mail.example>\n"))
    person.watch()
    assert (person.finds(reply), person.finds(pretender)) == (["INBOX"], ["Junk"])


def test_mail_that_was_answered_while_it_was_off_is_never_moved(person):
    answered = person.gets(new("spam"))
    person.gets(new("ham", f"In-Reply-To: {header(answered, 'Message-ID')}\n"), "Sent")
    person.watch()
    assert person.finds(answered) == ["INBOX"]


@pytest.mark.parametrize("how", WAYS)
def test_moves_into_and_out_of_junk_are_lessons(person, how):
    missed, wronged = person.gets(new("ham")), junked_by_hamwise(person)
    providers = person.gets(new("spam"), "Junk")
    person.watch()

    person.moves(missed, "INBOX", "Junk", how)
    person.moves(wronged, "Junk", "INBOX", how)
    person.moves(providers, "Junk", "Archive", how)
    person.watch()
    said = person.watch(days_later=8)

    assert taught() == explicit(missed, "spam") | explicit(wronged, "ham") | explicit(
        providers, "ham"
    )
    assert "INBOX" in person.finds(wronged)
    assert said == ""


def test_rescued_mail_is_not_moved_when_it_is_sent_again(person):
    wronged = junked_by_hamwise(person)
    person.moves(wronged, "Junk", "INBOX")
    person.gets(wronged)
    person.watch()
    assert person.finds(wronged) == ["INBOX", "INBOX"]


def test_spam_sent_again_is_not_taken_for_a_rescue(person):
    spam = junked_by_hamwise(person)
    person.erases(spam, "Junk")
    person.gets(spam)
    person.watch()
    assert (person.finds(spam), taught()) == (["Junk"], {})


def test_spam_to_two_aliases_is_not_taken_for_a_rescue(person):
    spam = new("spam")
    for alias in b"ann", b"sales":
        person.client.append(
            "INBOX", b"X-Original-To: %s\nReceived: by mx id 1\n%s" % (alias, spam)
        )
        person.watch()
        person.erases(spam, "Junk")
        person.watch()
    assert (person.finds(spam), taught()) == ([], {})


def test_mail_rescued_before_it_was_seen_in_junk_is_not_moved_back(person):
    wronged = person.gets(new("spam"), "Junk", seconds_later=-60)
    person.gets(new("ham"))
    person.moves(wronged, "Junk", "INBOX")
    person.gets(new("spam"), "Junk")
    assert "may have just taken it out of Junk" in person.watch()
    junked_by_hamwise(person)
    assert (person.finds(wronged), taught()) == (["INBOX"], {})


def test_a_not_junk_keyword_alone_spares_nothing(person):
    spam = person.gets(new("spam"), flags=["NonJunk"])
    person.watch()
    assert person.finds(spam) == ["Junk"]


def test_imported_mail_is_not_new(person):
    old = person.gets(new("spam"), seconds_later=-30 * DAY)
    person.watch()
    assert (person.finds(old), person.flags_of(old, "INBOX")) == (["INBOX"], set())


def test_spam_that_it_tagged_is_no_ham_for_being_read_and_kept(newcomer, store):
    with Filter(upkeep="inline") as spam_filter:
        spam_filter.learn_many(lessons(30))
    (store / "settings.toml").write_text("spam_cutoff = 1e-9\nham_cutoff = 0")
    newcomer.watch()
    tagged, wronged = newcomer.gets(new("spam")), newcomer.gets(new("spam"))
    newcomer.watch()
    # As a mail program does with whatever its own filter lets by.
    newcomer.flags(tagged, "INBOX", "NonJunk", SEEN)
    newcomer.flags(wronged, "INBOX", SEEN)
    newcomer.watch()
    newcomer.flags(wronged, "INBOX", "$NotJunk")
    newcomer.watch(days_later=1)
    newcomer.watch(days_later=9)
    assert taught() == explicit(wronged, "ham")

    (store / "watch.sqlite3").unlink()
    assert "2 left out (hamwise's own verdict)" in newcomer.watch()


@pytest.mark.parametrize("junk, not_junk", [("$Junk", "$NotJunk"), ("Junk", "NonJunk")])
def test_marking_mail_as_junk_or_not_junk_is_a_lesson(person, junk, not_junk):
    missed, regretted = person.gets(new("ham")), person.gets(new("ham"))
    wronged = junked_by_hamwise(person)
    for message in missed, regretted:
        person.flags(message, "INBOX", SEEN, junk)
    person.flags(wronged, "Junk", not_junk)
    person.watch()
    person.flags(regretted, "INBOX", not_junk)
    person.watch()
    person.watch(days_later=8)
    ham = explicit(wronged, "ham") | explicit(regretted, "ham")
    assert taught() == explicit(missed, "spam") | ham


def test_the_marks_that_a_mail_program_sets_by_itself_teach_nothing(person):
    caught, caught_first = person.gets(new("ham")), person.gets(new("ham"), flags=["Junk"])
    let_by, ours = person.gets(new("ham")), junked_by_hamwise(person)
    person.flags(caught, "INBOX", "Junk")
    person.flags(let_by, "INBOX", "NonJunk")
    person.flags(ours, "Junk", "$Junk", SEEN)
    person.watch()
    for message in caught, caught_first:
        person.flags(message, "INBOX", SEEN)
    person.watch()
    person.watch(days_later=8)
    assert taught() == {}


def test_a_junk_mark_that_was_not_seen_being_added_teaches_nothing(newcomer, trained):
    newcomer.gets(new("ham"), flags=["Junk", SEEN, FLAGGED])
    assert "INBOX: 1 left out (marked as junk)" in newcomer.watch()
    newcomer.gets(new("ham"), flags=["$Junk", SEEN])
    newcomer.watch()
    newcomer.watch(days_later=8)
    assert taught() == {}


def test_a_move_overrules_a_mark_that_was_left_on(person):
    missed = person.gets(new("ham"), flags=["NonJunk"])
    wronged = person.gets(new("ham"), "Junk", ["$Junk", SEEN])
    person.watch()
    person.moves(missed, "INBOX", "Junk")
    person.moves(wronged, "Junk", "INBOX")
    person.watch()
    person.watch(days_later=8)
    assert taught() == explicit(missed, "spam") | explicit(wronged, "ham")


def test_a_first_run_with_another_store_does_not_learn_its_moves(person, store):
    junked_by_hamwise(person)
    providers = person.gets(new("spam"), "Junk")
    shutil.rmtree(store)
    assert "1 left out (hamwise's own verdict)" in person.watch()
    assert taught() == inferred("spam", providers)


def test_train_learns_no_spam_from_a_mailbox_whose_journal_is_lost(
    newcomer, trained, hamwise, tmp_path
):
    ham = newcomer.gets(new("ham"), flags=[SEEN])
    newcomer.watch()
    files = {"Junk/cur/1:2,": junked_by_hamwise(newcomer), "Junk/cur/2:2,": new("spam")}
    synced = write_tree(tmp_path / "synced", files | {"INBOX/cur/3:2,S": ham})
    assert "1 ham and 1 spam" in hamwise("train", synced, "--dry-run").stdout

    (trained / "watch.sqlite3").unlink()
    for _ in "lost", "begun afresh":
        done = hamwise("train", synced, "--dry-run")
        assert "1 ham and 0 spam" in done.stdout and "--spam" in done.stderr
        newcomer.watch()
    other = write_tree(tmp_path / "other mail", {"Junk/cur/1:2,": new("spam")})
    for _ in "new", "known":
        assert "0 ham and 1 spam" in hamwise("train", other).stdout


def test_a_second_watcher_learns_the_persons_moves_and_not_the_firsts(
    person, tmp_path, tmp_path_factory, monkeypatch
):
    second = trained_to_move(tmp_path / "second", tmp_path_factory)
    (second / "settings.toml").write_text("spam_cutoff = 1\nham_cutoff = 1")

    def seconds_lessons(days_later=0):
        with monkeypatch.context() as patch:
            patch.setenv("HAMWISE_STORE", str(second))
            person.watch(days_later)
            return taught()

    seconds_lessons()
    restored, wronged = person.gets(new("spam")), person.gets(new("spam"), flags=[SEEN])
    seconds_lessons()
    person.watch()
    assert (person.finds(restored), seconds_lessons()) == (["Junk"], {})
    person.moves(wronged, "Junk", "INBOX")
    person.watch(mode="restore")
    assert seconds_lessons(days_later=8) == explicit(wronged, "ham")
    person.moves(wronged, "INBOX", "Junk")
    assert seconds_lessons() == explicit(wronged, "spam")


def test_exchanges_stand_ins_are_neither_learned_nor_moved(newcomer, trained):
    (trained / "settings.toml").write_text("spam_cutoff = 1e-300\nham_cutoff = 0")
    newcomer.client.create_folder("Calendar")
    for number in range(3):
        newcomer.client.append("Calendar", EXCHANGE_STAND_IN % number, [SEEN])
    assert newcomer.watch().count("Calendar is not mail") == 1
    newcomer.client.append("INBOX", invitation := EXCHANGE_STAND_IN % 9, [SEEN])
    newcomer.watch(days_later=8)
    assert (newcomer.finds(invitation), taught()) == (["INBOX"], {})


def test_a_folder_that_looks_like_spam_is_left_out_and_named(newcomer, trained, monkeypatch):
    monkeypatch.setattr("hamwise.watch.first_run._SAMPLE_MESSAGES", 20)
    newcomer.client.create_folder("Kram")
    ham = newcomer.gets(new("ham", "In-Reply-To: <1@home.example>\n"), "Archive")
    *old, later = from_strangers([new("spam") for _ in range(23)])
    for spam in old:
        newcomer.gets(spam, "Kram", [SEEN])
    said = newcomer.watch()
    assert "Kram looks like spam" in said and "train --ham" in said
    newcomer.gets(later, "Kram", [SEEN])
    assert "Kram looks like spam" in newcomer.watch(days_later=8)
    assert taught() == inferred("ham", ham)


@pytest.mark.parametrize("sign", ["flag", "reply"])
def test_a_folder_of_strangers_who_were_answered_is_ham(newcomer, trained, sign):
    newcomer.client.create_folder("Applications")
    theirs = from_strangers([new("ham") for _ in range(20)])
    for message in theirs:
        newcomer.gets(message, "Applications", [SEEN, r"\Answered"] if sign == "flag" else [SEEN])
        if sign == "reply":
            reply = f"To: {header(message, 'From')}\nSubject: Re\n\nThanks.\n"
            newcomer.gets(reply.encode(), "Sent")
    assert "Applications: 20 ham" in newcomer.watch()


def test_a_copy_is_a_move_once_the_original_is_deleted(person):
    missed, wronged = person.gets(new("ham")), junked_by_hamwise(person)
    person.copies(missed, "INBOX", "Junk")
    person.copies(wronged, "Junk", "INBOX")
    person.watch()
    person.watch(days_later=8)
    assert (taught(), person.finds(wronged)) == ({}, ["INBOX", "Junk"])

    person.flags(missed, "INBOX", DELETED)
    person.flags(wronged, "Junk", DELETED)
    person.watch()
    assert taught() == explicit(missed, "spam") | explicit(wronged, "ham")


def test_a_deleted_original_shows_a_move_that_was_made_before_any_look(person):
    missed, wronged = person.gets(new("ham")), person.gets(new("spam"), "Junk")
    person.moves(missed, "INBOX", "Junk", "copy and only flag")
    person.moves(wronged, "Junk", "INBOX", "copy and only flag")
    person.watch()
    assert taught() == explicit(missed, "spam") | explicit(wronged, "ham")
    assert person.flags_of(wronged, "INBOX") == set()


def test_mail_in_two_folders_teaches_only_when_one_copy_crosses(person):
    twice = person.gets(new("ham"))
    person.copies(twice, "INBOX", "Archive")
    person.watch()
    person.moves(twice, "INBOX", "Junk")
    person.watch()
    assert taught() == explicit(twice, "spam")

    person.erases(twice, "Junk")
    person.watch()
    assert taught() == explicit(twice, "spam")


@pytest.mark.parametrize("how", ["move", "copy and only flag"])
def test_trash_teaches_nothing(person, how):
    passing, ours = person.gets(new("ham"), flags=[SEEN]), junked_by_hamwise(person)
    providers = person.gets(new("spam"), "Junk")
    person.watch()
    person.moves(passing, "INBOX", "Junk", how)
    for message in passing, ours, providers:
        person.moves(message, "Junk", "Trash", how)
    person.watch()
    person.watch(days_later=8)
    assert taught() == {}


def test_mail_rescued_by_way_of_trash_is_ham(person):
    wronged = junked_by_hamwise(person)
    person.moves(wronged, "Junk", "Trash")
    person.watch()
    person.moves(wronged, "Trash", "INBOX")
    person.watch()
    assert (taught(), person.finds(wronged)) == (explicit(wronged, "ham"), ["INBOX"])


def test_the_person_may_change_their_mind(person):
    message = person.gets(new("ham"))
    person.watch()
    for source, target, label in ("INBOX", "Junk", "spam"), ("Junk", "Sent", "ham"):
        person.moves(message, source, target)
        person.watch()
        assert taught() == explicit(message, label)


def test_mail_left_for_seven_days_is_an_inferred_lesson(person):
    read, filed = person.gets(new("ham"), flags=[SEEN]), person.gets(new("ham"), flags=[SEEN])
    providers, read_late = person.gets(new("spam"), "Junk"), person.gets(new("ham"))
    person.gets(new("ham"))
    person.gets(new("spam", OUR_VERDICT), "Junk", [SEEN])
    junked_by_hamwise(person)
    person.moves(filed, "INBOX", "Archive")
    person.flags(read_late, "INBOX", SEEN)

    person.watch(days_later=6.9)
    assert taught() == {}
    person.watch(days_later=7.1)
    assert taught() == inferred("ham", read, filed) | inferred("spam", providers)
    person.watch(days_later=14)
    assert taught() == inferred("ham", read, filed, read_late) | inferred("spam", providers)


def test_a_mail_programs_rule_on_our_verdict_teaches_nothing(person):
    ruled, opened = person.gets(new("ham", OUR_VERDICT)), person.gets(new("ham", OUR_VERDICT))
    person.watch()
    person.flags(opened, "INBOX", SEEN)
    for message in ruled, opened:
        person.moves(message, "INBOX", "Junk")
    person.watch(days_later=8)
    assert taught() == explicit(opened, "spam")


def test_renaming_a_folder_teaches_nothing(person):
    kept = person.gets(new("ham"), "Archive")
    ours = junked_by_hamwise(person)
    person.flags(ours, "Junk", SEEN)
    person.client.select_folder("INBOX")
    person.client.rename_folder("Junk", "Nonsense")
    person.client.rename_folder("Archive", "Old spam")
    person.watch()
    person.watch(days_later=8)
    assert (person.finds(kept), person.finds(ours), taught()) == (["Old spam"], ["Nonsense"], {})


def test_a_move_to_a_folder_made_for_it_is_a_lesson(person):
    wronged = junked_by_hamwise(person)
    person.client.create_folder("Rescued")
    person.moves(wronged, "Junk", "Rescued")
    person.watch()
    assert taught() == explicit(wronged, "ham")


def test_restore_puts_back_the_last_runs_moves_for_good_and_teaches_nothing(person):
    earlier = junked_by_hamwise(person)
    last, binned = person.gets(new("spam"), flags=[FLAGGED]), person.gets(new("spam"))
    person.watch()
    person.watch()
    person.moves(binned, "Junk", "Trash")
    waiting = person.gets(new("spam"))

    assert "would put back 1" in person.watch(mode="restore", dry_run=True)
    assert person.finds(last) == ["Junk"]
    assert "put back 1" in person.watch(mode="restore")
    assert "nothing to put back" in person.watch(mode="restore")
    assert person.finds(waiting) == ["INBOX"]
    person.watch()
    person.watch(days_later=8)

    places = [person.finds(each) for each in (earlier, last, binned, waiting)]
    assert places == [["Junk"], ["INBOX"], ["Trash"], ["Junk"]]
    assert person.flags_of(last, "INBOX") == {FLAGGED, "HamwiseMoved", "HamwiseRestored"}
    assert taught() == {}


@pytest.mark.parametrize("subscribed", [[], ["Archive"]])
def test_a_junk_folder_is_made_visible_and_restored_from_unnamed(person, subscribed):
    for folder in subscribed:
        person.client.subscribe_folder(folder)
    spam = person.gets(new("spam"))
    run_once(replace(person.account, junk_folder="Quarantäne"))
    # Dovecot looks for new directories when a session starts.
    person.client.logout()
    person.client = person.server.client(person.name)
    assert person.finds(spam) == ["Quarantäne"]
    assert {"Quarantäne", *subscribed} <= {name for *_, name in person.client.list_sub_folders()}
    run_once(replace(person.account, user="ann"))

    assert "put back 1" in person.watch(mode="restore")
    assert (person.finds(spam), taught(), taught("ann")) == (["INBOX"], {}, {})


@pytest.mark.parametrize("folder", ["Trash", "Sent"])
def test_a_folder_for_good_mail_cannot_be_junk(person, folder):
    person.gets(new("ham"), folder)
    with pytest.raises(HamwiseError, match=f"{folder} cannot be the Junk folder"):
        run_once(replace(person.account, junk_folder=folder))


def test_a_pass_with_nothing_to_do_is_silent_even_while_it_only_tags(newcomer):
    assert "only tagging" in newcomer.watch()
    assert newcomer.watch() == ""
    newcomer.gets(new("spam"))
    assert "only tagging" in newcomer.watch()


def test_a_first_run_keeps_what_the_store_was_taught(newcomer):
    archived = newcomer.gets(new("spam"), "Archive")
    with Filter(upkeep="inline") as spam_filter:
        spam_filter.learn(archived, "spam", origin="by hand")
    assert "learned 0 of the messages (1 known already)" in newcomer.watch()
    assert taught() == explicit(archived, "spam")


def test_a_dry_first_run_makes_no_store(newcomer, store):
    newcomer.gets(new("ham"), "Archive")
    said = newcomer.watch(dry_run=True)
    assert "would learn 1" in said and "it knows 0" not in said
    assert not store.exists()


def test_a_dry_run_changes_neither_account_nor_store(person, store):
    def stored():
        return {path: data for path, data in contents_of(store).items() if "-shm" not in path.name}

    missed = person.gets(new("ham"))
    person.watch()
    person.moves(missed, "INBOX", "Junk")
    spam = person.gets(new("spam"))
    before = stored()

    said = person.watch(dry_run=True, mode="keep")

    assert "would move to" in said and "would learn 1 as spam" in said
    assert stored() == before
    assert (person.finds(spam), person.flags_of(spam, "INBOX")) == (["INBOX"], set())
    person.watch()
    assert (person.finds(spam), taught()) == (["Junk"], explicit(missed, "spam"))


def test_the_watchers_file_is_private_and_holds_no_text(person, store):
    sent, spam = person.gets(new("ham"), "Sent"), junked_by_hamwise(person)
    state = store / "watch.sqlite3"
    secrets = PASSWORD, header(spam, "Subject"), header(sent, "Message-ID")[1:-1]
    assert not [secret for secret in secrets if secret.encode() in state.read_bytes()]
    assert state.stat().st_mode & 0o777 == 0o600


def test_a_user_keeps_their_own_lessons(newcomer, hamwise, trained):
    ham = newcomer.gets(new("ham"), "Archive")
    password = ["--password-command", f"echo {PASSWORD}"] * newcomer.account.is_imap
    hamwise("watch", *newcomer.arguments, *password, "--once", "--user", "ann")
    assert (taught("ann"), taught()) == (inferred("ham", ham), {})
