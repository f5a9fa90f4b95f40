"""A newcomer's first days: years of ham, and little or no spam."""

import math

import numpy as np
import pytest
import zstandard

from hamwise import Filter
from hamwise.evidence import find_clues
from hamwise.evidence.clue_types import BODY
from hamwise.mail import read
from hamwise.model import starter
from made_up import lessons, mail

SCAM = """Your cloud storage is full and your photos and videos will be deleted today! Your account
has been blocked, because your payment method has expired. We failed to renew your subscription.
Update your payment details now to keep your files safe, and claim your reward of 50 GB free.
Congratulations, you have been selected for this limited offer. To unsubscribe click here."""
INVOICE = """Hello, please find your invoice for December attached. The amount of $72.00 is due on
15 January, and you can pay by bank transfer as usual. If you have any questions about your order,
just reply to this email. Thank you for your business. Kind regards, Maria at The Frame Shop"""
CLINIC = """Dear patient, this is a reminder of your appointment on Tuesday 12 January at 9:30 with
Dr Lee. Please arrive ten minutes early and bring your insurance card. To change or cancel your
appointment, call us at least 24 hours before. Riverside Clinic"""
GERMAN = """Guten Tag, anbei erhalten Sie die Rechnung für den Monat Dezember. Bitte überweisen Sie
den Betrag bis zum 15. Januar auf unser Konto. Mit freundlichen Grüßen, Ihre Werkstatt"""
HAMS = lessons(200)[::2]


def letter(body):
    head = f"From: desk@far.example\nTo: me@home.example\nSubject: {body[:25]}\n"
    return f"{head}Content-Type: text/plain; charset=utf-8\n\n{body}\n".encode()


@pytest.fixture
def newcomer():
    with Filter() as spam_filter:
        spam_filter.learn_many(HAMS)
        yield spam_filter


def test_with_ham_alone_it_catches_a_common_scam_and_knows_good_mail(newcomer):
    told = newcomer.explain(letter(SCAM))
    assert told.verdict.label == "spam"
    assert told.parts["starter counts"] > 0 and set(told.parts) <= {"starter counts", "doubt"}
    assert told.baseline + math.fsum(told.parts.values()) == pytest.approx(told.verdict.log_odds)
    assert {newcomer.classify(mail("ham", number)).label for number in range(900, 920)} == {"ham"}


@pytest.mark.parametrize("spams", [0, 1, 5])
def test_good_mail_of_a_kind_never_taught_is_not_called_spam(newcomer, spams):
    newcomer.learn_many(lessons(spams)[1::2])
    for body in INVOICE, CLINIC, GERMAN, "Hi Bob, lunch tomorrow?", "":
        assert newcomer.classify(letter(body)).label != "spam", body


def test_words_that_it_knows_nothing_of_are_no_sign_of_spam_however_plain_the_ham():
    notices = INVOICE, CLINIC, GERMAN
    with Filter() as spam_filter:
        spam_filter.learn_many((mail("ham", n, notices[n % 3] * 2), "ham") for n in range(200))
        told = spam_filter.explain(letter("Kiitos viestistäsi, palaan asiaan huomenna."))
    assert told.parts["starter counts"] < 5


def test_a_rescue_holds_before_any_spam_is_taught(newcomer):
    newcomer.learn(letter(SCAM), "ham")
    assert newcomer.classify(letter(SCAM)).label == "ham"


def test_the_starter_fades_as_the_users_own_spam_grows(newcomer):
    parts = []
    for spams in 5, 60, 200:
        newcomer.learn_many(lessons(spams)[1::2])
        parts.append(newcomer.explain(letter(SCAM)).parts.get("starter counts", 0))
    assert parts[0] > 2 * parts[1] > parts[2] == 0


def test_the_starter_serves_mail_only(newcomer):
    assert newcomer.classify(SCAM).reason.startswith("no spam has been learned")
    newcomer.learn_many(lessons(5)[1::2])
    assert "starter counts" not in newcomer.explain(SCAM).parts


def test_with_no_ham_every_verdict_is_unsure():
    with Filter() as spam_filter:
        spam_filter.learn(letter(SCAM), "spam")
        assert spam_filter.classify(letter(SCAM)).label == "unsure"


def test_the_starter_can_be_turned_off(newcomer, store):
    (store / "settings.toml").write_text("starter = false")
    with Filter() as spam_filter:
        assert spam_filter.classify(letter(SCAM)).reason.startswith("no spam has been learned")
        spam_filter.learn_many(lessons(5)[1::2])
        assert "starter counts" not in spam_filter.explain(letter(SCAM)).parts


def test_the_shipped_counts_are_small_and_match_todays_clues():
    """If this fails, build them again with tools/build_starter.py."""
    assert starter.FILE.stat().st_size < 2_000_000
    table = np.frombuffer(zstandard.decompress(starter.FILE.read_bytes()), np.uint8).reshape(-1, 2)
    slots = find_clues([read("to unsubscribe click here")]).of_witness(0, BODY)
    assert (table[slots, 0] > 50).sum() >= 7
