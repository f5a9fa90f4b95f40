import json
import subprocess
import sys

import pytest

from hamwise import Filter
from hamwise.evaluation.own_mail import OwnMail, PackedSample, replay_own
from hamwise.evaluation.replay import Scoring, replay
from hamwise.filter.learning import packed
from made_up import lessons, mail, write_folder


def test_evaluate_counts_each_message_once_and_leaves_the_store_alone(hamwise, store, tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", n % 60) for n in range(70)])
    spam = write_folder(tmp_path / "spam", [mail("spam", n) for n in range(50)])
    for method in "default", "textbook":
        done = hamwise("evaluate", "--ham", ham, "--spam", spam, "--method", method, "--json")
        figures = json.loads(done.stdout)
        assert figures["hams"] + figures["spams"] + figures["too_early"] == 110
        assert (figures["too_early"], figures["ham_lost"]) == (2, 0)
        assert figures["spam_missed"] < 40
        assert figures["one_minus_auc"] < 0.03
    assert "Good mail lost" in hamwise("evaluate", "--ham", ham, "--spam", spam).stdout
    assert not store.exists()


@pytest.mark.parametrize("scoring", [Scoring(), Scoring("textbook", 0.8, 0.3)])
def test_own_mail_gets_the_verdicts_of_a_plain_replay_on_any_number_of_cores(scoring):
    given = (PackedSample.of(label, "", packed(message)) for message, label in lessons(150))
    samples = OwnMail.of(given).samples
    expected = list(replay(map(PackedSample.unpacked, samples), scoring=scoring))
    for jobs in 1, 2:
        assert list(replay_own(samples, scoring, jobs)) == expected


def test_evaluate_needs_both_kinds(hamwise, tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", 1)])
    assert "both" in hamwise("evaluate", "--ham", ham, "--spam", ham, status=1).stderr


@pytest.mark.parametrize("mode", ["online", "batch", "corrections", "careless"])
def test_a_corpus_replay_scores_as_the_library_does(tmp_path, mode):
    pairs = lessons(25)
    write_folder(tmp_path, [message for message, _ in pairs])
    index = tmp_path / "index"
    index.write_text("".join(f"{label} {n:05}.eml\n" for n, (_, label) in enumerate(pairs)))
    command = [sys.executable, "-m", "hamwise.evaluation", index, "--mode", mode, "--train", "6"]
    subprocess.run([*command, "--out", tmp_path / "out"], check=True)

    first = 6 if mode in ("batch", "corrections") else 0
    expected = []
    with Filter.in_memory() as by_hand:
        by_hand.learn_many(pairs[:first])
        for n, (message, label) in enumerate(pairs[first:], first):
            verdict = by_hand.classify(message)
            expected.append(f"{label}\t{verdict.log_odds}\t{verdict.label}\t{n:05}.eml")
            if mode == "careless" and n % 20 == 19:
                by_hand.learn(message, "ham" if label == "spam" else "spam")
            elif mode != "batch" and (mode != "corrections" or verdict.label != label):
                by_hand.learn(message, label)
    assert (tmp_path / "out").read_text().splitlines() == expected
