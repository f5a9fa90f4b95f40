import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from browser import chromium
from hamwise import Filter
from hamwise.percentages import percent
from made_up import from_regulars, mail, write_folder

HOSTILE = "<script>alert(1)</script><img src=planted>"


@pytest.fixture
def mailboxes(tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", n) for n in range(60)])
    spam = write_folder(tmp_path / "spam", [mail("spam", n) for n in range(60)])
    return "--ham", ham, "--spam", spam


def test_the_report_answers_in_a_browser_and_asks_for_nothing(hamwise, mailboxes, tmp_path, needs):
    # Dated first, when a replay knew nothing that could show it up.
    slip = mail("spam", -1).replace(b"Subject: ", f"Subject: {HOSTILE}".encode())
    (tmp_path / "ham" / "<i>slip.eml").write_bytes(slip)
    (tmp_path / "ham" / "lost.eml").write_bytes(mail("spam", 61))
    report = tmp_path / "report.html"
    figures = json.loads(hamwise("evaluate", *mailboxes, "--report", report, "--json").stdout)
    textbook = json.loads(hamwise("evaluate", *mailboxes, "--method=textbook", "--json").stdout)

    with chromium(needs("chromium")) as browser:
        page, requests = browser.new_page(viewport={"width": 320, "height": 640}), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(report.read_text("utf-8"))
        assert f"{figures['spam_missed']} of {figures['spams']} spams" in page.inner_text(".tiles")
        missed = page.locator("#methods tr", has_text="Spam missed").locator("b").all_inner_texts()
        assert missed == [percent(one["spam_missed"] / one["spams"]) for one in (figures, textbook)]
        assert "strictest round limit" in page.inner_text("#advice")
        assert "spam_cutoff = " in page.inner_text("#advice")
        assert page.locator("#lost li").count() == figures["ham_lost"] > 0
        assert "lost.eml" in page.inner_text("#lost")
        assert page.locator("svg title, [title]").count() == 0
        page.get_by_text("The numbers in this plot").first.click()
        assert "good messages lost" in page.inner_text(".numbers")
        assert page.locator("svg:has(.trace)").count() == 4
        suspect = page.locator("#suspects li", has_text="slip.eml").inner_text()
        assert HOSTILE in suspect
        assert "<i>slip.eml" in suspect
        assert page.locator("script, img, a, iframe").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not requests
    assert report.stat().st_mode & 0o077 == 0


@pytest.fixture
def evaluate(hamwise, tmp_path):
    """For mail made at these hours: the figures, the report's words and what is printed."""

    def run(ham_hours, spam_hours, *options, slips=()):
        ham = [mail("ham", n) for n in ham_hours] + [mail("spam", n) for n in slips]
        arguments = [
            *("--ham", write_folder(tmp_path / "ham", ham)),
            *("--spam", write_folder(tmp_path / "spam", [mail("spam", n) for n in spam_hours])),
            *options,
        ]
        done = hamwise("evaluate", *arguments, "--json", "--report", tmp_path / "r.html")
        page = (tmp_path / "r.html").read_text("utf-8").partition("<body>")[2]
        return (
            json.loads(done.stdout),
            " ".join(page.split()),
            hamwise("evaluate", *arguments).stdout,
        )

    return run


@pytest.mark.parametrize("options", [[], ["--threshold", "1"], ["--threshold", "0.01"]])
def test_a_few_messages_still_make_a_report(evaluate, options):
    figures, page, _ = evaluate([0, 3], [1, 2], *options)
    assert (figures["hams"], figures["spams"], figures["too_early"]) == (1, 1, 2)
    assert "of 1 good message," in page


@pytest.mark.parametrize(
    "hours", [(range(80), range(80, 100)), (range(20, 100), range(20)), ([0], [1])]
)
def test_ham_and_spam_from_different_times_measure_nothing(evaluate, hours):
    figures, page, printed = evaluate(*hours, "--max-ham-loss", "10%")
    assert (figures["hams"], figures["spams"], figures["one_minus_auc"]) == (0, 0, None)
    assert figures["advice"]["spam_cutoff"] is None
    assert "same months" in page and "same months" in printed
    assert not any(claim in page + printed for claim in ("spam_cutoff", "expect", "<svg", "lost"))


@pytest.mark.parametrize("misdated", [[], [-9000], range(0, 200, 100)])
def test_years_of_ham_are_no_ground_for_advice_on_a_month_of_spam(evaluate, misdated):
    spam_hours = [*misdated, *range(260, 300)]
    figures, page, _ = evaluate(range(300), spam_hours, "--max-ham-loss", "2%")
    # The month's ham from its first quarter on, and what came while both kinds were just begun.
    assert 25 <= figures["hams"] <= 32 + 30 * bool(misdated)
    assert figures["hams"] + figures["spams"] + figures["too_early"] == 300 + len(spam_hours)
    assert not figures["advice"]["has_enough_mail"]
    assert f"of {figures['hams']} good messages were called spam" in page
    calibrated = sum(map(int, re.findall(r"of (\d+) were spam", page)))
    assert 0 < calibrated <= figures["hams"] + figures["spams"]


def test_one_misdated_spam_does_not_set_old_ham_against_new_spam(evaluate):
    figures, _, _ = evaluate(range(80), [-9000, *range(80, 100)])
    assert figures["one_minus_auc"] is None


def test_a_cutoff_that_lost_too_much_is_not_recommended(evaluate):
    figures, page, _ = evaluate(
        range(60), range(60), "--threshold", "0.6", "--max-ham-loss", "0.1%", slips=[61, 62]
    )
    assert figures["ham_lost"] >= 2
    assert (
        f"0.6 lost {percent(figures['ham_lost'] / figures['hams'])} of them, which is over" in page
    )
    assert "Keep" not in page
    lost = re.search('id="lost".*?</section>', page)[0]
    assert lost.count("<li>") == figures["ham_lost"]
    assert "00060.eml" in lost and "00061.eml" in lost
    assert "Lost in the replay" in page
    assert re.search(r"can support a limit of \d+%", page)


def test_the_forecast_is_what_the_advised_cutoff_then_does(hamwise, tmp_path):
    def from_a_regular(number):
        return mail("spam", number).replace(b"promo0@deals", b"colleague0@work0")

    held = [from_a_regular(7 * n) for n in range(1500, 1504)]
    ham = [*from_regulars(120), *held[:2]]
    spam = [*(mail("spam", 97 * n + 50) for n in range(120)), *held[2:]]
    given = "--ham", write_folder(tmp_path / "h", ham), "--spam", write_folder(tmp_path / "s", spam)

    def figures(*options):
        return json.loads(hamwise("evaluate", *given, "--json", *options).stdout)

    report = tmp_path / "r.html"
    advice = figures("--threshold", "0.6", "--max-ham-loss", "5%", "--report", report)["advice"]
    real = figures("--threshold", str(advice["spam_cutoff"]))
    assert (advice["ham_lost"], advice["spam_missed"]) == (real["ham_lost"], real["spam_missed"])
    assert re.search(
        r"leaves out [1-9]\d* ham and \d+ spam that were held", report.read_text("utf-8")
    )


def test_the_advised_setting_can_be_pasted(hamwise, mailboxes, store):
    said = hamwise("evaluate", *mailboxes, "--max-ham-loss", "10%").stdout
    setting = re.search(r"spam_cutoff = (\S+)", said)
    store.mkdir()
    (store / "settings.toml").write_text(setting[0])
    with Filter(store) as spam_filter:
        assert spam_filter.settings.cutoffs().spam_from == float(setting[1])
    assert "2,995 ham" in hamwise("evaluate", *mailboxes, "--max-ham-loss", "0.1%").stdout


def test_doubtful_options_are_refused_and_no_mail_is_overwritten(hamwise, mailboxes, tmp_path):
    message = tmp_path / "ham" / "00001.eml"
    assert "left alone" in hamwise("evaluate", *mailboxes, "--report", message, status=2).stderr
    assert message.read_bytes() == mail("ham", 1)
    assert "0.1%" in hamwise("evaluate", *mailboxes, "--max-ham-loss", "1", status=2).stderr
    nowhere = tmp_path / "missing" / "r.html"
    assert str(nowhere) in hamwise("evaluate", *mailboxes, "--report", nowhere, status=1).stderr


@given(st.floats(1e-7, 1 - 1e-7))
def test_a_percentage_never_rounds_some_to_none_or_all(share):
    assert 0 < float(percent(share).removesuffix("%")) < 100
