"""A quick guard against sliding back. benchmarks/accuracy.py has the whole table."""

from functools import cache

import pytest

from benchmarks import situations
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


@cache
def situations_of(corpora):
    names = "spamassassin", "trec06p", "sms", "modern"
    return situations.situations(*(situations.corpus(corpora / name, 6100) for name in names))


@pytest.mark.parametrize(
    ("situation", "least_caught", "most_unsure"),
    [
        ("no spam yet", 3, 10),
        ("5 spams", 22, 10),
        ("40 spams", 70, 10),
        ("untidy folders", 52, 10),
        ("well taught", 85, 10),
        ("new provider", 0, 100),
        ("reports only", 0, 100),
        ("ham of 2 sources", 45, 100),
        ("text only as spam", 0, 100),
        ("short notes", 0, 100),
    ],
)
def test_people_as_they_really_train_keep_their_good_mail(
    corpora, situation, least_caught, most_unsure
):
    result = situations.result(*situations_of(corpora)[situation])
    assert result.is_safe
    assert (result.caught or 0) >= least_caught and result.ham_unsure <= most_unsure


def test_weighing_the_first_lessons_again_helps_a_small_store(corpora):
    figures = summarise(list(replay(samples(corpora / "spamassassin"), "batch", 400)))
    assert 100 * figures.one_minus_auc <= 0.106
