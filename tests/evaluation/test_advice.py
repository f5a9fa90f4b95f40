"""Intervals, and the cut-off that is advised from them."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.evaluation import report
from hamwise.evaluation.advice import advise, most_losses, smallest_sample
from hamwise.evaluation.figures import Rate
from hamwise.evaluation.replay import Outcome
from hamwise.verdict import Cutoffs, Verdict, logistic


def outcomes(label, scores):
    return [Outcome(label, "", Verdict("unsure", logistic(score), score, "")) for score in scores]


def test_no_cutoff_loses_or_catches_what_is_held():
    held = [
        one._replace(is_held=True) for one in outcomes("ham", [3.5] * 9) + outcomes("spam", [3.5])
    ]
    free = outcomes("ham", [-5] * 41) + outcomes("spam", [9] * 3)
    advice = advise(held + free, 0.1)
    assert (advice.spam_cutoff, advice.ham_lost, advice.spam_missed) == (0.9, 0, 1)
    curve = report._errors_by_cutoff(held + free, Counter(ham=50, spam=4))
    assert list(curve) == [(0, 1), (0, 0.25), (41 / 50, 0.25)]
    cutoffs = Cutoffs(0.1, 0.6)
    assert report.scores(held + free, cutoffs) == report.scores(free, cutoffs)


def test_intervals_match_published_values():
    """Newcombe, Statistics in Medicine 17 (1998), the score method."""
    assert Rate(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Rate(0, 20).interval == pytest.approx((0, 0.1611), abs=1e-4)


@given(st.floats(0.0005, 0.2))
def test_the_sample_it_asks_for_is_the_smallest_that_will_do(limit):
    assert most_losses(smallest_sample(limit), limit) == 0
    assert most_losses(smallest_sample(limit) - 1, limit) is None


def test_the_advice_holds_on_future_mail_19_times_in_20():
    chance, limit, broken = random.Random(1), 0.02, 0
    for _ in range(400):
        ham = outcomes("ham", [chance.gauss(0, 2) for _ in range(500)])
        cutoff = advise(ham, limit).spam_cutoff
        truly_lost = math.erfc(math.log(cutoff / (1 - cutoff)) / 2 / math.sqrt(2)) / 2
        broken += truly_lost > limit
    assert 0 < broken <= 20


@given(st.lists(st.floats(-50, 50), min_size=30, max_size=80))
def test_the_advised_cutoff_loses_no_more_than_the_limit(scores):
    advice = advise(outcomes("ham", scores), 0.1)
    if advice.spam_cutoff is None:
        assert max(scores) > 25
    else:
        lost = sum(logistic(score) >= advice.spam_cutoff for score in scores)
        assert 0.9 <= advice.spam_cutoff <= 1
        assert advice.ham_lost == lost <= 0.1 * len(scores)
