"""`hamwise train` and `hamwise learn`."""

import gzip
import os
import sys
from email import message_from_bytes
from email.message import EmailMessage

import pytest

from hamwise import Filter
from made_up import from_regulars, mail, scores, write_folder
from mail_on_disk import ENVELOPE, as_mbox, from_strangers, write_tree

HAMS = [mail("ham", number) for number in range(4)]
SPAMS = [mail("spam", number) for number in range(3)]


def learned(store):
    with Filter(store) as spam_filter:
        status = spam_filter.store.history.status()
    return status.hams, status.spams


@pytest.fixture
def ham(tmp_path):
    return write_folder(tmp_path / "good", HAMS)


@pytest.fixture
def spam(tmp_path):
    return write_folder(tmp_path / "bad", SPAMS)


@pytest.fixture
def maildir(tmp_path):
    files = {"cur/1:2,S": HAMS[0], "cur/2:2,S": HAMS[1], "new/3": HAMS[2], "notes": b"Buy milk"}
    junk = {".Junk/new/4": SPAMS[0], ".Junk/new/5": b"X-Hamwise: spam p=0.99\n" + SPAMS[1]}
    return write_tree(tmp_path / "Maildir", files | junk)


def test_the_example_mailbox_teaches_enough_to_judge_the_new_examples(hamwise, examples):
    hamwise("train", "--ham", examples / "ham.mbox", "--spam", examples / "spam.mbox")
    lines = [line.split("\t") for line in hamwise("classify", examples / "new").stdout.splitlines()]
    assert {os.path.basename(source): label for label, _, source in lines} == {
        "meeting.eml": "ham",
        "weekend.eml": "ham",
        "phishing.eml": "spam",
        "prize.eml": "spam",
    }


def test_training_says_what_it_did_and_only_once_that_text_is_kept(hamwise, store, ham, spam):
    first = hamwise("train", "--ham", ham, spam / "00000.eml").stdout
    assert "5 new, 0 corrected, 0 already known" in first
    assert str(store) in first
    assert "keeps the text" in first
    assert "--spam" in first

    second = hamwise("train", "--ham", ham, "--spam", spam).stdout
    assert "2 new, 1 corrected, 4 already known" in second
    assert "keeps the text" not in second


def test_the_container_makes_no_difference_to_the_scores(hamwise, store, tmp_path, spam):
    hams = [*HAMS, mail("ham", 9, "\n\nFrom here\n>From there")]
    hamwise("train", "--ham", write_folder(tmp_path / "hams", hams), "--spam", spam)
    packed = gzip.compress(as_mbox(hams).replace(b"\n", b"\r\n"))
    hamwise("train", "--store", tmp_path / "other", "--spam", spam, "--ham", "-", stdin=packed)
    with Filter(store) as from_files, Filter(tmp_path / "other") as from_mbox:
        assert scores(from_files) == scores(from_mbox)


def test_a_message_under_both_labels_is_left_as_it_was(hamwise, store, tmp_path, ham, spam):
    hamwise("learn", "spam", stdin=HAMS[0])
    both = write_folder(tmp_path / "both", HAMS[:2])
    done = hamwise("train", "--ham", ham, "--spam", spam, both)
    assert done.stderr.count("both ham and spam") == 2
    assert "5 new, 0 corrected" in done.stdout
    assert learned(store) == (2, 4)


def test_an_unreadable_input_is_named_and_the_rest_is_learned(hamwise, store, tmp_path, ham):
    (ham / "old.msg").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    done = hamwise("train", "--ham", tmp_path / "missing", ham, status=1)
    assert "missing: cannot be read" in done.stderr
    assert "old.msg: an Outlook" in done.stderr
    assert learned(store) == (4, 0)


def test_text_is_learned_only_on_request(hamwise, store, tmp_path):
    (tmp_path / "sms.txt").write_text("Win a prize now")
    done = hamwise("train", "--spam", tmp_path / "sms.txt", status=1)
    assert "sms.txt" in done.stderr
    assert "--text" in done.stderr
    assert "nothing was learned" in done.stderr
    assert not store.exists()

    hamwise("train", "--text", "--spam", tmp_path / "sms.txt")
    assert "1 already known" in hamwise("learn", "spam", "--text", stdin="Win a prize now").stdout


def test_a_dry_run_shows_the_plan_and_touches_nothing(hamwise, store, maildir):
    assert hamwise("train", maildir, "--dry-run").stdout.splitlines() == [
        f"        2  ham       {maildir}",
        f"        1  left out  {maildir} (unread)",
        f"        1  spam      {maildir / '.Junk'}",
        f"        1  left out  {maildir / '.Junk'} (hamwise's own verdict)",
        "To learn: 2 ham and 1 spam",
        "This was a dry run: nothing was learned.",
    ]
    assert "3 ham and 0 spam" in hamwise("train", "--ham", maildir, "--dry-run").stdout
    assert not store.exists()


def test_a_mailbox_gives_inferred_lessons_that_yield_to_a_person(hamwise, store, maildir):
    hamwise("learn", "spam", stdin=HAMS[1])
    done = hamwise("train", maildir)
    assert "1 left as you had labelled" in done.stdout
    assert done.stderr.count("notes: skipped") == 1
    assert learned(store) == (1, 2)
    with Filter(store) as spam_filter:
        assert spam_filter.store.history.status().inferred == 2


def test_a_folder_that_looks_like_spam_is_left_out_and_named(hamwise, store, maildir):
    spams = from_strangers([mail("spam", number) for number in range(10, 40)])
    write_tree(maildir / ".Kram/cur", {f"{n}:2,S": spam for n, spam in enumerate(spams)})
    regulars = {f"cur/old{n}:2,S": ham for n, ham in enumerate(from_regulars(21))}
    assert ".Kram looks like spam" in hamwise("train", write_tree(maildir, regulars)).stderr
    assert learned(store) == (23, 1)


def test_ham_alone_is_a_start_and_the_hints_name_the_store(hamwise, tmp_path, ham, spam):
    store = tmp_path / "my store"

    def hint(*command):
        return hamwise(*command, "--store", store).stdout.splitlines()[-1]

    there = f"PATH --store '{store}'"
    assert hint("status").endswith(f"until it has learned some ham: hamwise train --ham {there}")
    for said in hint("train", "--ham", ham), hint("status"):
        assert said.startswith("Ham is enough to start on mail")
        assert said.endswith(f"hamwise train --spam {there}")
    (store / "settings.toml").write_text("starter = false")
    assert hint("status").endswith(f"until it has learned some spam: hamwise train --spam {there}")
    assert "hamwise train" not in hint("train", "--spam", spam)


def test_a_maildir_given_as_ham_never_teaches_its_junk(hamwise, store, maildir):
    assert ".Junk: 2 messages not taken as ham" in hamwise("train", "--ham", maildir).stderr
    assert learned(store) == (3, 0)
    assert ".Junk" not in hamwise("train", "--ham", maildir, "--spam", maildir / ".Junk").stderr


def test_mail_whose_label_was_forgotten_is_not_guessed_to_be_ham(hamwise, store, spam, maildir):
    assert "--spam" in hamwise("train", spam, status=1).stderr
    assert "--spam" in hamwise("train", maildir, spam / "00000.eml", status=1).stderr
    assert not store.exists()


@pytest.mark.parametrize(
    "arguments", ["", "box --ham a", "--ham - --spam -", "box --attached", "-"]
)
def test_arguments_that_cannot_be_meant_are_refused(hamwise, arguments):
    assert "usage" in hamwise("train", *arguments.split(), status=2).stderr


def test_attached_learns_what_was_reported_and_not_the_report(hamwise, store, tmp_path):
    report = EmailMessage()
    report["From"], report["Subject"] = "ann@work.example", "Fwd: look at these"
    report.set_content("Both got through.")
    for message in SPAMS[:2]:
        report.add_attachment(message_from_bytes(message))
    reports = write_folder(tmp_path / "reports", [report.as_bytes(), HAMS[0]])
    done = hamwise("train", "--attached", "--spam", reports)
    assert "00001.eml: skipped: no message is attached" in done.stderr
    assert learned(store) == (0, 2)
    assert "2 already known" in hamwise("learn", "spam", stdin=as_mbox(SPAMS[:2])).stdout


def test_learn_takes_one_piped_message_and_is_in_force_on_return(hamwise, store, ham, spam):
    hamwise("train", "--ham", ham, "--spam", spam)
    message = mail("ham", 50, "\n\nFrom what I hear, it is off.")
    with Filter(store) as spam_filter:
        before = spam_filter.classify(message).log_odds
        assert "1 new" in hamwise("learn", "spam", stdin=ENVELOPE + message).stdout
        assert spam_filter.classify(message).log_odds > before
    assert "1 corrected" in hamwise("learn", "ham", stdin=message).stdout


def test_learning_from_an_empty_pipe_is_an_error(hamwise):
    assert "empty" in hamwise("learn", "spam", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not Unicode")
def test_odd_file_names_are_learned_and_never_reach_the_terminal(hamwise, store, tmp_path):
    odd = os.fsdecode(b"\xff\x1b[2J")
    files = {f"Inbox/{odd}.eml": HAMS[0], f"{odd}/a.eml": HAMS[1], f"{odd}/{odd}.txt": b"note"}
    done = hamwise("train", write_tree(tmp_path / "account", files))
    assert "\x1b" not in done.stdout + done.stderr
    assert learned(store) == (2, 0)
