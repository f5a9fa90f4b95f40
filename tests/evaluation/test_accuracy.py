"""A quick guard against sliding back. benchmarks/accuracy.py has the whole table."""

from functools import cache

import pytest

from hamwise.evaluation.corpus import Corpus
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.replay import replay


@cache
def samples(folder):
    return list(Corpus(folder / "index"))


@pytest.mark.parametrize(
    ("corpus", "mode", "train", "most_misranked", "most_missed"),
    [
        ("spamassassin", "online", 0, 0.04, 21),
        ("spamassassin", "careless", 0, 0.12, 29.1),
        ("spamassassin", "corrections", 500, 0.03, 26),
        ("spamassassin", "batch", 3023, 0.021, 15),
        ("spamassassin", "batch", 100, 0.6, 75),
        ("chinese", "batch", 4346, 0.03, 20),
        ("sms", "batch", 2787, 0.4, 20),
    ],
)
def test_errors_stay_within_their_targets(
    corpora, corpus, mode, train, most_misranked, most_missed
):
    figures = summarise(list(replay(samples(corpora / corpus), mode, train)))
    assert 100 * figures.one_minus_auc <= most_misranked
    assert 100 * figures.ham_lost <= 0.1 * figures.hams
    assert 100 * figures.spam_missed <= most_missed * figures.spams


def test_mail_from_another_age_is_not_called_spam(corpora):
    old = samples(corpora / "spamassassin")
    outcomes = replay(old + samples(corpora / "modern"), "batch", len(old))
    assert summarise(list(outcomes)).ham_lost <= 1
