"""Finding a message's clues in its text."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter
from hamwise.mail import Reading, read
from hamwise.serve.pages.shading import ShadedText, shade
from hamwise.verdict import Clue
from made_up import lessons, text


def test_words_are_shaded_towards_the_side_of_their_clues():
    clues = [Clue("body", "free prize", 2, 9, 0), Clue("body", "lunch", -1, 0, 9)]
    pieces = shade(Reading("text", text="A FREE  prize, lunch or lunchbox"), clues)["text"]
    shaded = {word: depth for word, depth in pieces if depth}
    assert shaded == {"FREE": 3, "prize": 3, "lunch": -3}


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
    clues = [replace(clue, contribution=1) for clue in told.for_spam + told.for_ham]
    for field, word in [
        ("sender", "Lottery"),
        ("subject", "Jackpot"),
        ("text", "sweepstake"),
        ("links", "roulette"),
        ("headers", "Blaster"),
    ]:
        its_own = [clue for clue in clues if word[:4].lower() in clue.text.lower()]
        pieces = shade(read(spam(99)), its_own)[field]
        assert word in [piece.text for piece in pieces if piece.depth > 0], field


def test_a_disguised_word_is_shaded_as_the_word_it_stands_for():
    disguised = "pr\u200biz\N{CYRILLIC SMALL LETTER IE}"
    pieces = shade(Reading("text", text=f"a {disguised}"), [Clue("body", "prize", 1, 1, 0)])
    assert ShadedText(disguised, 3) in pieces["text"]


@given(st.text(), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.floats(-9, 9))))
def test_shading_never_changes_the_text(body, spans):
    clues = [Clue("body", body[start:][:size], weight, 1, 1) for start, size, weight in spans]
    assert "".join(p.text for p in shade(Reading("text", text=body), clues)["text"]) == body
