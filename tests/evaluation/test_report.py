import json
import math
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from browser import chromium
from hamwise import Filter
from hamwise.evaluation.advice import advise
from hamwise.evaluation.replay import Outcome
from hamwise.evaluation.uncertainty import Rate, most_losses, smallest_sample
from hamwise.rendering import percent
from hamwise.verdict import Verdict, logistic
from made_up import mail, write_folder

HOSTILE = "<script>alert(1)</script><img src=planted>"


def outcomes(label, scores):
    return [Outcome(label, "", Verdict("unsure", logistic(score), score, "")) for score in scores]


@pytest.fixture
def mailboxes(tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", n) for n in range(60)])
    spam = write_folder(tmp_path / "spam", [mail("spam", n) for n in range(60)])
    return "--ham", ham, "--spam", spam


def test_the_report_answers_in_a_browser_and_asks_for_nothing(hamwise, mailboxes, tmp_path, needs):
    # Dated first, when a replay knew nothing that could show it up.
    slip = mail("spam", -1).replace(b"Subject: ", f"Subject: {HOSTILE}".encode())
    (tmp_path / "ham" / "<i>slip.eml").write_bytes(slip)
    report = tmp_path / "report.html"
    figures = json.loads(hamwise("evaluate", *mailboxes, "--report", report, "--json").stdout)
    textbook = json.loads(hamwise("evaluate", *mailboxes, "--method=textbook", "--json").stdout)

    with chromium(needs("chromium")) as browser:
        page, requests = browser.new_page(viewport={"width": 320, "height": 640}), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(report.read_text("utf-8"))
        assert f"{figures['spam_missed']} of 60 spams" in page.inner_text(".tiles")
        missed = page.locator("#methods tr", has_text="Spam missed").locator("b").all_inner_texts()
        assert missed == [percent(found["spam_missed"] / 60) for found in (figures, textbook)]
        assert "too little mail to tell" in page.inner_text("#advice")
        assert page.locator("svg:has(.trace)").count() == 4
        suspect = page.locator("#suspects li").first.inner_text()
        assert HOSTILE in suspect
        assert "<i>slip.eml" in suspect
        assert page.locator("script, img, a, iframe").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not requests
    assert report.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("options", [[], ["--threshold", "1"], ["--threshold", "0.01"]])
def test_one_message_of_each_kind_still_makes_a_report(hamwise, tmp_path, options):
    (tmp_path / "a").write_text("lunch?")
    (tmp_path / "b").write_text("prize!")
    paths = "--ham", tmp_path / "a", "--spam", tmp_path / "b", "--report", tmp_path / "r.html"
    hamwise("evaluate", "--text", *paths, *options)
    assert "none of your 1 good message," in " ".join((tmp_path / "r.html").read_text().split())


def test_the_advised_setting_can_be_pasted(hamwise, mailboxes, store):
    said = hamwise("evaluate", *mailboxes, "--max-ham-loss", "10%").stdout
    setting = re.search(r"spam_cutoff = (\S+)", said)
    store.mkdir()
    (store / "settings.toml").write_text(setting[0])
    with Filter(store) as spam_filter:
        assert spam_filter.cutoffs.spam_from == float(setting[1])
    assert "2,995 ham" in hamwise("evaluate", *mailboxes, "--max-ham-loss", "0.1%").stdout


def test_doubtful_options_are_refused_and_no_mail_is_overwritten(hamwise, mailboxes, tmp_path):
    message = tmp_path / "ham" / "00001.eml"
    assert "left alone" in hamwise("evaluate", *mailboxes, "--report", message, status=2).stderr
    assert message.read_bytes() == mail("ham", 1)
    assert "0.1%" in hamwise("evaluate", *mailboxes, "--max-ham-loss", "1", status=2).stderr
    nowhere = tmp_path / "missing" / "r.html"
    assert str(nowhere) in hamwise("evaluate", *mailboxes, "--report", nowhere, status=1).stderr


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
        assert 0.5 < advice.spam_cutoff <= 1
        assert advice.ham_lost == lost <= 0.1 * len(scores)


@given(st.floats(1e-7, 1 - 1e-7))
def test_a_percentage_never_rounds_some_to_none_or_all(share):
    assert 0 < float(percent(share).removesuffix("%")) < 100
