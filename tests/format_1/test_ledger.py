"""A store and a backup of format 1, which every later release must open whole."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hamwise import Filter
from hamwise.errors import StoreError
from hamwise.store.ledger import formats
from hamwise.store.ledger.records import Correspondent
from hamwise.store.tokens import user_of_token
from made_up import scores

EXPORT = Path(__file__).with_name("export.jsonl").read_text().splitlines()


@pytest.fixture
def old(lay_down):
    lay_down("ledger")
    with Filter() as spam_filter:
        yield spam_filter


@pytest.fixture
def restored():
    with Filter.in_memory() as spam_filter:
        spam_filter.admin.import_(EXPORT)
        yield spam_filter


@pytest.fixture(params=["old", "restored"])
def either(request):
    return request.getfixturevalue(request.param)


def test_every_lesson_and_marker_is_there_with_all_its_fields(either):
    either.admin.export(file := io.BytesIO())
    opening, *lines = map(json.loads, file.getvalue().splitlines())
    assert (opening["version"], lines) == (2, list(map(json.loads, EXPORT[1:])))


def test_its_messages_are_still_recognised(either, examples):
    mail = {path.stem: path.read_bytes() for path in (examples / "new").iterdir()}
    labels = [either.store.history.label_of(mail[name]) for name in ("meeting", "weekend", "prize")]
    assert labels == ["ham", "ham", "spam"]
    assert either.learn(mail["phishing"], "spam", inferred=True).overruled == 1
    assert either.store.history.label_of("Café on Thursday?", user="ann") == "ham"
    assert (
        either.store.history.label_of({"name": "Prize desk", "message": "Claim now"}, user="ann")
        == "spam"
    )


def test_its_lessons_can_be_searched_beside_new_ones(either):
    either.learn("the CAFE is shut", "ham", user="ann")
    found = either.store.history.search("café", order="taught", skip=0, limit=9, user="ann")
    assert [one.reading.text for one in found] == ["the CAFE is shut", "Café on Thursday?"]


def test_the_ledger_and_its_export_judge_alike(old, restored):
    assert old.classify("Claim now", user="ann").log_odds > 0
    old.settle()
    assert scores(old) == scores(restored)
    assert old.words(["prize", "the"]) == restored.words(["prize", "the"])


def test_its_history_and_tokens_still_work(old):
    assert [(run.action, run.undone) for run in old.store.history.runs()] == [
        ("learn", True),
        ("forget", False),
        ("learn", False),
        ("train", False),
    ]
    assert user_of_token(old.store, "example-token") == "ann"
    assert old.undo().tally.corrected == 1
    assert (old.store.history.status().hams, old.store.history.status().spams) == (3, 0)
    assert old.admin.forget_user("ann") == 2


def test_it_is_only_read_until_its_first_lesson_and_readers_then_follow(old, store):
    def format_on_disk():
        return old.store.ledger.read("PRAGMA user_version")[0][0]

    assert old.classify("Claim now", user="ann").log_odds > 0
    assert (old.store.history.correspondents(), format_on_disk()) == (0, 1)
    with Filter() as other:
        other.learn_many([], quick=True, correspondents=[Correspondent("0" * 32)])
    assert (old.store.history.correspondents(), format_on_disk()) == (1, 2)


def test_it_classifies_where_nothing_can_be_written(lay_down, store, monkeypatch):
    lay_down("ledger")
    before = (store / "ledger.sqlite3").read_bytes()
    # Root may write anywhere, but not to a ledger that was opened as a read-only store's is.
    monkeypatch.setattr("os.access", lambda path, mode: False)
    with Filter() as old:
        assert old.classify("Claim now", user="ann").log_odds > 0
        assert len(old.store.history.runs()) == 4
        with pytest.raises(StoreError):
            old.learn("Lunch?", "ham")
    assert (store / "ledger.sqlite3").read_bytes() == before


def test_a_step_that_adds_a_column_needs_no_other_code(lay_down, store):
    step = "ALTER TABLE lessons ADD COLUMN note TEXT NOT NULL DEFAULT 'none';"
    lay_down("ledger")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "_STEPS", (formats._STEPS[0], formats._STEPS[1] + step))
        formats.tables_of.cache_clear()
        try:
            with Filter() as old:
                assert len(list(old.store.history.lessons())) == 3
                assert old.store.ledger.read("SELECT DISTINCT note FROM lessons") == [("none",)]
                old.store.check_writing()
        finally:
            formats.tables_of.cache_clear()
    with closing(sqlite3.connect(store / "ledger.sqlite3")) as database:
        assert database.execute("SELECT DISTINCT note FROM lessons").fetchall() == [("none",)]


def test_its_lessons_can_be_given_categories(either, examples):
    meeting, weekend = ((examples / f"new/{n}.eml").read_bytes() for n in ("meeting", "weekend"))
    assert either.classify(meeting).categories == either.store.history.categories() == {}
    assert either.learn(meeting, "ham", category="Work").corrected == 1
    assert either.learn(weekend, "ham", category="Home").corrected == 1
    assert [either.classify(mail).category for mail in (meeting, weekend)] == ["Work", "Home"]
