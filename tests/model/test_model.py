"""How the default method behaves, on invented mail."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter, Lesson
from hamwise.mail import read
from hamwise.model import Model
from hamwise.model.model import Batch
from hamwise.model.scoring import Scorer
from made_up import TOPICS, lessons, mail, scores, text

OPPOSITE = {"ham": "spam", "spam": "ham"}


def note(label, number, extra=""):
    return f"{text(label, number)} {extra}"


def form(label, number, extra=""):
    return {"email": f"{label}{number % 5}@{label}.example", "message": note(label, number, extra)}


def trained(pairs):
    spam_filter = Filter.in_memory(upkeep="inline")
    spam_filter.learn_many(pairs)
    return spam_filter


def fitted(pairs):
    readings = [read(message) for message, _ in pairs]
    is_spam = [label == "spam" for _, label in pairs]

    def batches_of(batches):
        return (Batch.of([readings[number] for number in batch]) for batch in batches)

    return Model.fit(is_spam, batches_of, lambda _: None)


def scores_by(scorer, readings):
    return scorer.scores(scorer.batch(readings))


def clues_of(model, reading):
    scorer = scorer_of(model)
    return scorer.grounds(scorer.batch([reading])).clues


def scorer_of(model):
    return Scorer(model, with_starter=True)


def called(spam_filter, label, make=mail):
    fresh = (make(label, number) for number in range(9000, 9030))
    return {verdict.label for verdict in spam_filter.classify_many(fresh)}


@pytest.fixture(scope="module")
def model():
    return fitted(lessons(40))


@pytest.fixture(scope="module", params=["no spam", "little spam", "plenty"])
def scorer(request):
    spams = {"no spam": 0, "little spam": 5, "plenty": 250}[request.param]
    hams = [(mail("ham", number), "ham") for number in range(60)]
    return scorer_of(fitted(hams + [(mail("spam", number), "spam") for number in range(spams)]))


@pytest.mark.parametrize("make", [mail, note, form])
def test_a_dozen_of_each_is_enough_to_begin(make):
    pairs = [(make(label, number), label) for number in range(12) for label in OPPOSITE]
    with trained(pairs) as spam_filter:
        assert spam_filter.classify(make("spam", 3, "call 555 0199")).label == "spam"
        assert "ham" not in called(spam_filter, "spam", make)
        assert called(spam_filter, "ham", make) == {"ham"}


@pytest.mark.parametrize("make", [mail, note, form])
def test_one_of_each_already_ranks(make):
    with trained((make(label, 0), label) for label in OPPOSITE) as spam_filter:
        for number in range(1, 10):
            ham, spam = spam_filter.classify_many(make(label, number) for label in OPPOSITE)
            assert ham.log_odds < spam.log_odds
            assert ham.label != "spam"
        assert [spam_filter.classify(make(label, 0)).label for label in OPPOSITE] == [*OPPOSITE]


@given(st.lists(st.text(max_size=80), max_size=4), st.integers(0, 50))
def test_a_score_is_the_same_alone_and_in_a_batch(scorer, texts, number):
    readings = [read(message) for message in (mail("spam", number), *texts, form("ham", number))]
    assert scores_by(scorer, readings) == [scores_by(scorer, [reading])[0] for reading in readings]


@given(st.text(max_size=80), st.sampled_from([*OPPOSITE]), st.booleans())
def test_the_clues_add_up_to_the_score(scorer, extra, label, is_mail):
    reading = read(mail(label, 99, extra) if is_mail else extra)
    batch = scorer.batch([reading])
    [(score, baseline, parts)], clues = scorer.parts(batch), scorer.grounds(batch).clues
    assert [score] == scorer.scores(batch)
    assert baseline + math.fsum(clue.contribution for clue in clues) == pytest.approx(
        score.log_odds
    )
    for part, total in parts.items():
        own = (clue.contribution for clue in clues if clue.part == part)
        assert math.fsum(own) == pytest.approx(total, abs=1e-9)


def test_a_clue_shows_how_many_lessons_held_it(model):
    clues = clues_of(model, read("casino aardvark"))
    by_text = {clue.text: clue for clue in clues}
    spams = sum(b"casino" in message for message, _ in lessons(40))
    assert (by_text["casino"].spams, by_text["casino"].hams) == (spams, 0)
    assert by_text["casino"].contribution > 0 == by_text["aardvark"].contribution


def test_a_model_survives_being_stored_and_holds_no_text(model):
    arrays = {name: array.copy() for name, array in model.arrays().items()}
    probes = [read(message) for message, _ in lessons(3, start=500)]
    assert scores_by(scorer_of(Model(arrays)), probes) == scores_by(scorer_of(model), probes)
    assert all(np.array_equal(arrays[name], array) for name, array in model.arrays().items())
    assert sum(array.nbytes for array in arrays.values()) < 32_000_000
    stored = b"".join(array.tobytes() for array in arrays.values())
    assert b"casino" not in stored and b"colleague" not in stored


@pytest.mark.parametrize("pairs", [[], [("only spam", "spam")], [("", "ham"), ("", "spam")]])
def test_any_set_of_lessons_can_be_fitted(pairs):
    found = scores_by(scorer_of(fitted(pairs)), [read(""), read(mail("ham", 1))])
    assert all(math.isfinite(score.log_odds) for score in found)


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("usual", OPPOSITE)
def test_a_correction_sticks_against_all_the_evidence(usual, known):
    wanted, odd_one = OPPOSITE[usual], mail(usual, 700, "from the quarterly gazette 12")
    near_copy = odd_one.replace(b"gazette 12", b"gazette 345").replace(b"<", b"<x")
    with trained(lessons(60) + [(odd_one, usual)] * known) as spam_filter:
        spam_filter.learn(odd_one, wanted)
        for _ in "at once", "after a refit":
            assert spam_filter.classify(odd_one).label == wanted
            assert spam_filter.classify(near_copy).label != usual
            assert wanted not in called(spam_filter, usual)
            spam_filter.settle()


def test_a_correction_sticks_in_a_store_too_large_for_the_judge_to_hear_whole(monkeypatch):
    monkeypatch.setattr("hamwise.model.model._JUDGED_ON", 40)
    rescued = [mail("spam", 700 + n, f"from the {name} gazette") for n, name in enumerate(TOPICS)]
    with trained(lessons(100) + [(one, "ham") for one in rescued]) as spam_filter:
        assert {verdict.label for verdict in spam_filter.classify_many(rescued)} == {"ham"}


def test_a_relabelled_lesson_is_counted_once():
    model, reading = fitted(lessons(5)), read(mail("ham", 50, "aardvark"))
    model.learn(reading, True)
    model.learn(reading, False, corrects=True)
    [clue] = [clue for clue in clues_of(model, reading) if clue.text == "aardvark"]
    assert (model.spams, model.hams, clue.spams, clue.hams) == (5, 6, 0, 1)


@pytest.mark.parametrize(("hams", "spams"), [(4, 200), (200, 4)])
def test_lopsided_training_loses_no_ham(hams, spams):
    counts = {"ham": hams, "spam": spams}
    with trained((mail(k, n), k) for k in counts for n in range(counts[k])) as spam_filter:
        assert called(spam_filter, "ham") == {"ham"}
        assert "ham" not in called(spam_filter, "spam")


def test_the_first_hams_after_much_spam_do_not_leave_all_mail_looking_like_spam():
    with trained((mail("spam", number), "spam") for number in range(200)) as spam_filter:
        spam_filter.learn("see you at the station", "ham")
        assert "spam" not in called(spam_filter, "ham")


def test_one_slip_in_twenty_still_leaves_it_sure():
    chance = random.Random(1)
    pairs = [(m, OPPOSITE[label] if chance.random() < 0.05 else label) for m, label in lessons(300)]
    with trained(pairs) as spam_filter:
        assert called(spam_filter, "spam") == {"spam"}
        assert "spam" not in called(spam_filter, "ham")


def test_the_first_spams_beside_years_of_ham_bring_a_refit():
    hams, spams = lessons(300)[::2], lessons(8)[1::2]
    with trained(hams) as one_by_one, trained(hams + spams) as at_once:
        for message, label in spams:
            one_by_one.learn(message, label)
        assert scores(one_by_one) == scores(at_once)


@pytest.mark.parametrize(("taught", "asked"), [("text", "form"), ("form", "text")])
def test_lessons_given_as_text_serve_a_form_and_the_reverse(taught, asked):
    make = {"text": text, "form": lambda *which: {"message": text(*which)}}
    with trained((make[taught](k, n), k) for n in range(60) for k in OPPOSITE) as spam_filter:
        for label in OPPOSITE:
            assert called(spam_filter, label, make[asked]) == {label}
            one, other = spam_filter.classify_many(form(label, 900) for form in make.values())
            assert one == other


def test_fields_that_no_lesson_had_do_not_sway_a_forms_message():
    with trained((text(k, n), k) for n in range(60) for k in OPPOSITE) as spam_filter:
        alone = spam_filter.classify(text("spam", 900))
        beside = spam_filter.classify({"site": "casino bonus " * 5, "message": text("spam", 900)})
    assert beside.log_odds == pytest.approx(alone.log_odds, rel=0.05)


def test_spam_left_in_an_inbox_does_not_make_its_copies_ham():
    left = mail("spam", 700, "from the quarterly gazette").replace(b"promo", b"left")
    with trained([*lessons(100), Lesson(left, "ham", inferred=True)]) as spam_filter:
        assert spam_filter.classify(left.replace(b"left", b"next")).label != "ham"
