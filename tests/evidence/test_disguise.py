"""Spam dressed up to look different is judged as it looks to its reader."""

import pytest

from hamwise import Filter
from hamwise.evidence import words
from made_up import lessons, text

PITCH, INNOCENT = text("spam", 900), " ".join(text("ham", number) for number in range(900, 905))
LOOK_ALIKES = str.maketrans("aeopc", "аеорс")


@pytest.fixture(scope="module")
def trained():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(lessons(40))
        yield spam_filter


def message(body, kind="text/plain", sender="promo1@deals.example"):
    return (
        f"From: {sender}\nTo: me@home.example\nSubject: for you\n"
        f"Content-Type: {kind}; charset=utf-8\n\n{body}"
    ).encode()


@pytest.mark.parametrize(
    "disguised",
    [
        "\u200b".join(PITCH),
        "\xad\u2060".join(PITCH),
        PITCH.translate(LOOK_ALIKES),
        PITCH.replace("o", "ο"),
        PITCH.translate({point: point + 0x1D41A - ord("a") for point in range(97, 123)}),
    ],
    ids=["zero width", "soft hyphens", "Cyrillic", "Greek", "mathematical bold"],
)
def test_changed_letters_change_nothing(trained, disguised):
    assert trained.classify(message(disguised)) == trained.classify(message(PITCH))
    assert trained.classify(disguised) == trained.classify(PITCH)
    assert trained.classify(message(disguised)).label == "spam"


@pytest.mark.parametrize(
    "html",
    [
        " ".join(f"{word[:1]}<!-- meeting -->{word[1:]}" for word in PITCH.split()),
        f'<div style="display:none">{INNOCENT}</div>{PITCH}',
    ],
    ids=["comments", "hidden ham"],
)
def test_what_the_reader_cannot_see_does_not_save_a_spam(trained, html):
    assert trained.classify(message(html, "text/html")).label == "spam"


def test_an_innocent_alternative_does_not_save_a_spam(trained):
    parts = f"--b\n\n{INNOCENT}\n--b\nContent-Type: text/html\n\n<p>{PITCH}\n--b--\n"
    assert trained.classify(message(parts, "multipart/alternative; boundary=b")).label == "spam"


def test_padding_in_plain_sight_does_not_make_ham(trained):
    assert trained.classify(message(f"{PITCH}\n\n{INNOCENT}")).label != "ham"


def test_a_hidden_preview_line_does_not_condemn_a_newsletter(trained):
    preview = f'<span style="display:none">{PITCH}{"&zwnj;&nbsp;" * 80}</span>'
    newsletter = message(preview + INNOCENT, "text/html", "colleague1@work.example")
    assert trained.classify(newsletter).label == "ham"


@pytest.mark.parametrize(
    "honest", ["сор и роса в орехе", "το καλό νερό", "купил новый iphone а сор убрал", "ура"]
)
def test_real_russian_and_greek_are_left_alone(honest):
    assert words(honest) == honest.split()


def test_each_mixed_word_goes_back_to_its_own_script():
    assert words("скидкa на vіаgrа и сор") == ["скидка", "на", "viagra", "и", "сор"]
