import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from browser import chromium
from hamwise import Filter
from hamwise.rendering import percent
from made_up import mail, write_folder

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


@given(st.floats(1e-7, 1 - 1e-7))
def test_a_percentage_never_rounds_some_to_none_or_all(share):
    assert 0 < float(percent(share).removesuffix("%")) < 100
