"""Bayes' theorem, as a command and as a function."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import InputError
from hamwise.bayes import posterior


@pytest.mark.parametrize(("c", "shares"), [("0.95%", "28% 32% 40%"), ("0.05%", "45% 51% 3%")])
def test_three_hypotheses(hamwise, c, shares):
    table = hamwise("bayes", "A=40%,0.5%", "B=30%,0.75%", f"C=30%,{c}").stdout
    assert [line.split()[3] for line in table.splitlines()[1:]] == shares.split()


@pytest.mark.parametrize(
    ("hypotheses", "cause"),
    [
        (["A=40%,1%", "B=30%,1%"], "sum to 0.7"),
        (["A=0.5,0", "B=0.5,0"], "impossible"),
        (["A=0.5,0.1", "A=0.5,0.1"], "twice"),
        (["A=40,1"], "not a probability"),
        (["A=nan,1"], "not a probability"),
        (["A=1/0,1"], "not a probability"),
        (["A=3/2,1"], "not a probability"),
        (["A=1/2,1,1", "B=1/2,1"], "one for every observation"),
        (["A=40%,0,5%"], "point for decimals"),
    ],
)
def test_bad_hypotheses_are_explained(hamwise, hypotheses, cause):
    done = hamwise("bayes", *hypotheses, status=None)
    assert done.returncode and cause in done.stderr


def test_a_hypothesis_that_was_nearly_ruled_out_can_come_back():
    against, towards = {"A": 1e-200, "B": 1}, {"A": 1, "B": 1e-200}
    found = posterior({"A": 0.5, "B": 0.5}, against, against, towards, towards)
    assert found == {"A": 0.5, "B": 0.5}


def test_each_hypothesis_needs_both_figures():
    with pytest.raises(InputError, match="'B' needs both"):
        posterior({"A": 0.5, "B": 0.5}, {"A": 0.1})


@given(st.lists(st.tuples(st.integers(1, 100), st.floats(1e-300, 1)), min_size=1, max_size=8))
def test_posteriors_sum_to_one_in_proportion_to_prior_times_likelihood(rows):
    total = sum(weight for weight, _ in rows)
    priors = {n: weight / total for n, (weight, _) in enumerate(rows)}
    likelihoods = {n: likelihood for n, (_, likelihood) in enumerate(rows)}
    found = posterior(priors, likelihoods)
    evidence = sum(priors[n] * likelihoods[n] for n in priors)
    assert math.fsum(found.values()) == pytest.approx(1)
    assert found == pytest.approx({n: priors[n] * likelihoods[n] / evidence for n in priors})
