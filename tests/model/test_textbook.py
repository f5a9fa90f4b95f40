"""The textbook formulas, from messages that were really trained."""

import json

import pytest

from hamwise import Filter

IN_SPAM_AND_HAM = {"rolex": (250, 5), "stock": (400, 60), "undervalued": (200, 25)}
ONE_SIDED = {"jackpot": (10, 0), "agenda": (0, 10)}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    """2000 spams and 1000 hams."""

    def pairs():
        for side, (label, total) in enumerate([("spam", 2000), ("ham", 1000)]):
            for number in range(total):
                words = [w for w, n in (IN_SPAM_AND_HAM | ONE_SIDED).items() if number < n[side]]
                body = " ".join(words * 2)
                yield f"Message-ID: <{label}{number}@x>\nSubject: hello\n\n{body}\n".encode(), label

    folder = tmp_path_factory.mktemp("classroom")
    with Filter(folder) as spam_filter:
        spam_filter.learn_many(pairs())
    return folder


@pytest.fixture
def answer(hamwise, classroom):
    return lambda *arguments, **more: json.loads(
        hamwise("--store", classroom, *arguments, "--json", **more).stdout
    )


@pytest.mark.parametrize(("words", "r"), [(["Rolex"], 0.962), (["stock", "UNDERVALUED"], 0.930)])
def test_worked_examples(answer, words, r):
    by_word = answer("word", *words)
    by_text = answer("classify", "--method", "textbook", stdin=" ".join([*words, "neverseen"]))
    assert round(by_word["probability"], 3) == round(by_text["probability"], 3) == r
    assert by_word["label"] == by_text["label"] == "spam"


def test_counts_that_are_given_need_no_store(hamwise, answer, store):
    given = hamwise("word", "stock=400/2000,60/1000", "undervalued=200/2000,25/1000", "--json")
    assert json.loads(given.stdout) == answer("word", "stock", "undervalued")
    assert not store.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("250/2000 5/1000", "write rolex=250/2000,5/1000"),
        ("a=1/2,1/2 b", "'b' is not a word with its counts"),
        ("a=3/2,1/2", "no less than its count"),
        ("a=1/2,1/2 b=1/3,1/2", "other totals"),
    ],
)
def test_bad_counts_are_explained(hamwise, words, cause):
    assert cause in hamwise("word", *words.split(), status=1).stderr


def test_explain_shows_the_figures_that_make_the_verdict(answer):
    told = answer("explain", "--method", "textbook", stdin="Rolex neverseen agenda rolex")
    rolex, agenda = told["words"]
    assert (rolex["p"], rolex["q"], agenda["p"], agenda["q"]) == (0.125, 0.005, 0.5 / 2000, 0.01)
    as_spam, as_ham = rolex["p"] * agenda["p"], rolex["q"] * agenda["q"]
    assert told["probability"] == pytest.approx(as_spam / (as_spam + as_ham))


def test_word_shows_each_step(hamwise, classroom):
    shown = hamwise("word", "rolex", "--store", classroom).stdout
    assert ["rolex", "250", "5", "0.125", "0.005", "0.962"] in map(str.split, shown.splitlines())


@pytest.mark.parametrize("words", [["neverseen"], ["jackpot", "agenda"]])
def test_zero_over_zero_is_undefined(hamwise, classroom, answer, words):
    assert "0/0 is undefined" in hamwise("word", *words, "--store", classroom).stdout
    assert answer("word", *words)["probability"] is None


def test_word_is_unsmoothed_but_classify_takes_a_zero_as_a_half(answer):
    assert answer("word", "jackpot")["probability"] == 1
    verdict = answer("classify", "--method", "textbook", stdin="jackpot")
    assert verdict["probability"] == pytest.approx((10 / 2000) / (10 / 2000 + 0.5 / 1000))


def test_prior_and_threshold(answer):
    textbook = "classify", "--method", "textbook"
    with_prior = answer(*textbook, "--prior", "10%", stdin="rolex")
    assert with_prior["probability"] == pytest.approx(0.125 * 0.1 / (0.125 * 0.1 + 0.005 * 0.9))
    assert answer(*textbook, "--threshold", "0.97", stdin="rolex")["label"] == "ham"


def test_counts_follow_new_lessons_corrections_and_undo():
    def counts():
        [row] = spam_filter.words(["offer"]).words
        return row.spams, row.hams

    with Filter() as spam_filter:
        spam_filter.learn_many([("offer one", "spam"), ("offer two", "ham")])
        assert counts() == (1, 1)
        spam_filter.learn("offer three", "spam")
        spam_filter.learn("offer two", "spam")
        assert counts() == (3, 0)
        spam_filter.undo()
        assert counts() == (2, 1)


def test_saved_counts_are_redone_by_a_release_that_splits_words_differently(monkeypatch):
    with monkeypatch.context() as earlier, Filter() as spam_filter:
        earlier.setattr("hamwise.fitted.word_counts.VERSION", 0)
        earlier.setattr("hamwise.model.textbook.words", str.split)
        spam_filter.learn_many((f"Rolex! {number}", "spam") for number in range(1000))
        assert spam_filter.words(["rolex"]).words[0].spams == 0
    with Filter() as spam_filter:
        assert spam_filter.words(["rolex"]).words[0].spams == 1000
