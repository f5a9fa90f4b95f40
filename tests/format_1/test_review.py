"""A review.sqlite3 of format 1, which every later release must open whole."""

import time
from datetime import UTC, datetime

import pytest

from hamwise import Filter
from hamwise.mail import Reading, identify
from hamwise.store.review_log import Seen

WRITTEN_AT = 1_780_000_000
OFFER = Reading(
    kind="mail",
    headers="From: Prize desk <desk@deals.example>\nDate: 28 May 2026 20:00 +0000\n",
    sender="Prize desk <desk@deals.example>",
    subject="You won",
    text="Claim your 100 € now",
    hidden="agenda",
    alternative="minutes",
    links="http://deals.example/\tClaim\n",
    attachments="application/pdf\tprize.pdf\n",
    tags="p a",
    flaws="final boundary missing\n",
)
OFFER_ID, NOTE = "0123456789abcdef" * 2, "Café on Thursday?"


@pytest.fixture
def old(lay_down, monkeypatch):
    lay_down("review")
    monkeypatch.setattr(time, "time", lambda: WRITTEN_AT + 3600)
    with Filter() as spam_filter:
        spam_filter.learn("a lesson of her own", "ham", user="ann")
        yield spam_filter


def test_every_verdict_is_there_with_its_text_and_its_user(old):
    log = old.store.review_log
    assert log.verdicts("") == [Seen(OFFER_ID, WRITTEN_AT, "milter", "spam", 6.5)]
    assert [note.reading for note in log.notes("", [OFFER_ID])] == [OFFER]
    assert log.verdicts("ann") == [Seen(identify(NOTE), WRITTEN_AT + 60, "http", "unsure", -0.25)]
    assert log.tallies("") == [(1_779_999_300, "spam", 1)]
    assert log.began_at() == WRITTEN_AT
    assert [seen.id for _, seen in log.deliveries(None, "PRIZE won")] == [OFFER_ID]


def test_it_takes_new_verdicts_and_forgets_old_ones(old):
    old.classify("hello", seen_by="watch", user="ann")
    old.forget(NOTE, user="ann")
    assert [seen.id for seen in old.store.review_log.verdicts("ann")] == [identify("hello")]
    old.admin.forget_many(before=datetime(2026, 5, 28, 20, 1, tzinfo=UTC))
    assert old.store.review_log.verdicts("") == []
