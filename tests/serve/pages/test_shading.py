"""Finding a message's clues in its text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter
from hamwise.mail import Reading, read
from hamwise.serve.pages.shading import ShadedText, shade
from hamwise.verdict import Factor
from made_up import lessons, text


def shaded(text, weights):
    factors = [Factor("words", phrase, weight) for phrase, weight in weights]
    return shade(Reading("text", text=text), factors, [])["text"]


def test_words_are_shaded_towards_the_side_of_their_factors():
    pieces = shaded("A FREE  prize, free lunch or lunchbox", [("free", -1), ("free prize", 4)])
    assert [one for one in pieces if one.depth] == [("FREE", 3), ("prize", 3), ("free", -2)]


@pytest.mark.parametrize(("text", "phrase"), [("รับเงินฟรีวันนี้", "เงินฟรี"), ("恭喜您中奖了", "中奖")])
def test_a_phrase_is_found_in_a_script_without_spaces(text, phrase):
    assert "".join(one.text for one in shaded(text, [(phrase, 1)]) if one.depth) == phrase


def test_the_models_clues_are_found_in_every_part_they_come_from():
    def spam(number):
        return (
            f"From: Lottery <win{number}@deals.example>\nSubject: Jackpot {number}\n"
            "X-Mailer: Blaster\nContent-Type: text/html; charset=utf-8\n\n"
            f'<p>{text("spam", number)}</p><p>sweepstake</p><a href="http://roulette.example/">go</a>'
        ).encode()

    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many([(spam(n), "spam") for n in range(20)] + lessons(20)[::2])
        told = spam_filter.explain(spam(99), strongest=1000)
    fields = shade(read(spam(99)), told.factors, told.for_spam + told.for_ham)
    for field, word in [
        ("sender", "Lottery"),
        ("subject", "Jackpot"),
        ("text", "sweepstake"),
        ("links", "roulette"),
        ("headers", "Blaster"),
    ]:
        assert word in [piece.text for piece in fields[field] if piece.depth > 0], field


def test_a_disguised_word_is_shaded_as_the_word_it_stands_for():
    disguised = "pr\u200biz\N{CYRILLIC SMALL LETTER IE}"
    assert ShadedText(disguised, 3) in shaded(f"a {disguised}", [("prize", 1)])


@given(st.text(), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.floats(-9, 9))))
def test_shading_never_changes_the_text(body, spans):
    weights = [(body[start:][:size], weight) for start, size, weight in spans]
    assert "".join(piece.text for piece in shaded(body, weights)) == body
