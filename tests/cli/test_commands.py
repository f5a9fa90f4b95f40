"""The everyday commands, run as a person would."""

import json
import os
import re
import subprocess
import sys

import pytest

from hamwise import Filter
from made_up import lessons, mail, scores, write_folder


@pytest.fixture
def trained():
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(40))
        yield spam_filter


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_classify_prints_a_line_per_message_in_input_order(hamwise, trained, tmp_path):
    spam, ham = sorted(
        write_folder(tmp_path / "new", [mail("spam", 99), mail("ham", 99)]).iterdir()
    )
    rows = [line.split("\t") for line in hamwise("classify", ham, spam).stdout.splitlines()]
    assert [(row[0], row[2]) for row in rows] == [("ham", str(ham)), ("spam", str(spam))]
    [found] = objects(hamwise("classify", "--json", stdin=mail("spam", 99)))
    expected = trained.classify(mail("spam", 99))
    assert (found["probability"], found["log_odds"]) == (expected.probability, expected.log_odds)


def test_classifying_with_no_store_is_unsure_and_creates_nothing(hamwise, store):
    done = hamwise("classify", stdin=mail("spam", 1))
    assert done.stdout.startswith("unsure") and "nothing has been learned" in done.stderr
    assert "unsure" in hamwise("status").stdout
    assert not store.exists()


def test_the_store_option_beats_the_environment(hamwise, trained, tmp_path):
    for arguments in ["--store", tmp_path / "other", "status"], ["status", "--store", "other"]:
        [status] = objects(hamwise(*arguments, "--json", cwd=tmp_path))
        assert (status["store"], status["spams"]) == (str(tmp_path / "other"), 0)


def test_explain_names_clues_in_words_that_add_up(hamwise, trained):
    [told] = objects(hamwise("explain", "--json", stdin=mail("spam", 99)))
    clues = told["for_spam"] + told["for_ham"]
    total = told["remainder"] + sum(clue["contribution"] for clue in clues)
    assert total == pytest.approx(told["log_odds"])
    shown = hamwise("explain", "--details", stdin=mail("spam", 99)).stdout
    assert told["for_spam"][0]["text"] in shown and "remainder" in shown
    assert not re.search(r"\d (spam|ham)", shown.partition("What each part said")[2])


def test_explain_leads_to_a_bad_lesson_and_learn_shows_the_change(hamwise, trained):
    message = mail("ham", 99, "aardvark zeppelin quartz")
    said = hamwise("learn", "spam", stdin=message).stdout
    assert re.search(r"Chance of spam: .*% \(ham\) before, .*% \((spam|unsure)\) now", said)
    shown = hamwise("explain", stdin=message).stdout
    assert not re.search(r"letters “|log odds|in \d+ spam", shown)
    hamwise("forget", "--id", re.search(r"100% alike, taught as spam.* id (\w+)", shown)[1])
    assert hamwise("explain", stdin=message).stdout.startswith("-: ham, chance of spam")


def test_control_characters_in_mail_never_reach_the_terminal(hamwise, trained):
    hostile = "Subject: \x1b]0;title\x07 \x9b2J \u202e prize\n\n\x1b[2J prize \x08\n".encode()
    trained.learn(hostile, "spam", origin="\x1b[31mfile")
    for done in (
        hamwise("explain", "--details", "--top", 500, stdin=hostile),
        hamwise("history", "--lessons"),
        hamwise("export", "-"),
    ):
        assert "prize" in done.stdout
        assert not set(done.stdout) & set("\x1b\x07\x08\x9b\u202e")


def test_a_closed_pipe_ends_quietly(trained, tmp_path):
    folder = write_folder(tmp_path / "many", [mail("ham", n) for n in range(300)])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "hamwise", "classify", folder]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_history_names_the_run_that_undo_takes_back(hamwise, trained):
    trained.learn_many(lessons(5, start=100))
    trained.learn_many(lessons(2, start=200))
    assert [(run["run"], run["new"]) for run in objects(hamwise("history", "--json"))] == [
        (3, 4),
        (2, 10),
        (1, 80),
    ]
    assert "10 new" in hamwise("undo", 2).stdout
    assert "already" in hamwise("undo", 2, status=1).stderr
    assert "no run 9" in hamwise("undo", 9, status=1).stderr
    assert "run 3" in hamwise("undo").stdout
    assert hamwise("history").stdout.count("(undone)") == 2
    with Filter.in_memory() as clean:
        clean.learn_many(lessons(40))
        assert scores(trained) == scores(clean)


def test_forget_by_message_id_and_date(hamwise, trained):
    assert "Forgot 1 message" in hamwise("forget", stdin=mail("spam", 39)).stdout
    assert "Nothing to forget" in hamwise("forget", stdin=mail("spam", 39)).stdout
    shown_id = hamwise("history", 1).stdout.splitlines()[1].split()[0]
    hamwise("forget", "--id", shown_id)
    assert not any(lesson.id.startswith(shown_id) for lesson in trained.store.history.lessons())
    # Message 0 is dated 15:06 on this day, and each is an hour after the last.
    assert "Forgot 6 messages" in hamwise("forget", "--before", "2025-06-15T18:00Z").stdout
    assert "year-month-day" in hamwise("forget", "--before", "01/02/2025", status=2).stderr
    assert "0 lessons" in hamwise("forget", "--id", "abcdef", status=1).stderr
    assert trained.store.history.status().forgotten == 8


def test_forget_reports_a_message_that_was_only_in_the_review_log(hamwise, trained):
    trained.store.review_log.turn_on()
    trained.classify(mail("ham", 99), seen_by="milter")
    trained.store.review_log.flush()
    said = hamwise("forget", stdin=mail("ham", 99)).stdout
    assert said == "Erased 1 message from the review log\n"


def test_taking_back_from_a_mistyped_store_creates_nothing(hamwise, store):
    hamwise("undo", status=1)
    hamwise("forget", "--all", "--user", "ann")
    hamwise("token", "revoke", "--user", "ann", status=1)
    assert not store.exists()


def test_undoing_a_repeat_says_that_the_lesson_stays(hamwise, trained):
    trained.learn(mail("ham", 1), "ham")
    assert "added and corrected nothing" in hamwise("undo").stdout
    assert trained.store.history.label_of(mail("ham", 1)) == "ham"
