"""Finding lessons by sender and subject."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter
from made_up import mail


def found(spam_filter, words, **options):
    options = {"order": "taught", "skip": 0, "limit": 50} | options
    return [one.reading.subject for one in spam_filter.store.history.search(words, **options)]


def about(subject):
    return f"From: a@b.example\nSubject: {subject}\n\nunsought".encode()


SUBJECTS = [
    "Straße",
    "ΟΔΟΣ",
    "İzmir ılık",
    "請求書のご案内",
    "안내문",
    "فاتورة",
    "50%_off 'x'",
    "Ｗide",
]


@pytest.fixture(scope="module")
def taught():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many([(about(subject), "ham") for subject in SUBJECTS])
        spam_filter.learn(about("Straße of another"), "ham", user="ann")
        yield spam_filter


def test_any_script_is_found_in_any_case(taught):
    searches = ["STRASSE", "οδός", "ILIK izmir", "請求書", "안내", "فاتورة", "%_ '", "wide"]
    assert [found(taught, words) for words in searches] == [[subject] for subject in SUBJECTS]
    assert found(taught, "unsought") == found(taught, "s*e") == []


@given(st.text())
def test_any_search_finds_only_the_users_own(taught, words):
    assert set(found(taught, words)) <= set(SUBJECTS)


def test_lessons_that_were_taught_again_do_not_hide_the_rest():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn(about("first"), "ham")
        for label in ["ham", "spam"] * 6:
            spam_filter.learn(about("second"), label)
        assert found(spam_filter, "", limit=2) == ["second", "first"]
        assert found(spam_filter, "", skip=1, limit=1, order="oldest") == ["second"]


@pytest.mark.parametrize("removal", ["forget", "undo"])
def test_a_removal_erases_what_was_searched(store, removal):
    with Filter(store) as spam_filter:
        spam_filter.learn(mail("ham", 1), "ham")
        spam_filter.learn(about("Zebra crossing"), "ham")
        assert found(spam_filter, "zebra") == ["Zebra crossing"]
        spam_filter.forget(about("Zebra crossing")) if removal == "forget" else spam_filter.undo()
        assert found(spam_filter, "zebra") == []
        assert not any(b"zebra" in path.read_bytes() for path in store.glob("ledger*"))
