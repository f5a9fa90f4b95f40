"""Categories of good mail, through the library."""

import io
import random

import pytest

import made_up
from benchmarks.categories import measure, thai_sms
from benchmarks.corpora import listed_in
from hamwise import Filter, InputError, Lesson
from made_up import TOPICS, mail_on, on_topic


def sorted_mail(count, topics=TOPICS):
    return [Lesson(mail_on(t, n), "ham", category=t) for n in range(count) for t in topics]


def verdicts(spam_filter, **terms):
    return [spam_filter.classify(mail_on(topic, 900), **terms) for topic in TOPICS]


@pytest.fixture
def taught():
    with Filter(upkeep="inline") as spam_filter:
        spam_filter.learn_many(sorted_mail(8))
        yield spam_filter


@pytest.mark.parametrize("method", ["default", "textbook"])
def test_a_verdict_has_the_likeliest_category_and_every_chance(taught, method):
    for topic, verdict in zip(TOPICS, verdicts(taught, method=method), strict=True):
        assert verdict.category == next(iter(verdict.categories)) == topic
        assert sum(verdict.categories.values()) == pytest.approx(1)
        assert verdict in {verdict}
    assert taught.explain(mail_on("Travel", 900)).verdict == verdicts(taught)[1]


def test_the_textbook_gives_the_posterior_that_a_student_works_out():
    spam_filter = Filter.in_memory()
    for text, name in ("red hat", "a"), ("red cap", "a"), ("red", "b"), ("hat", "b"), ("cap", "c"):
        spam_filter.learn(text, "ham", category=name)
    # 2/2 × 1/2, then 1/2 × 1/2, then a half for each zero: ½/1 × ½/1.
    found = spam_filter.classify("red hat unheard", method="textbook").categories
    assert found == pytest.approx({"a": 0.5, "b": 0.25, "c": 0.25})


def test_ham_and_spam_score_the_same_with_and_without_categories():
    plain, sorted_ = Filter.in_memory(upkeep="inline"), Filter.in_memory(upkeep="inline")
    lessons = sorted_mail(8)
    for spam_filter in plain, sorted_:
        given = [one if spam_filter is sorted_ else one._replace(category=None) for one in lessons]
        spam_filter.learn_many(made_up.lessons(30) + given[:18])
        for one in given[18:]:
            spam_filter.learn_many([one], quick=True)
    assert made_up.scores(plain) == made_up.scores(sorted_)
    assert verdicts(plain)[0].categories == {}


def test_spam_and_mail_like_no_category_get_none(taught):
    assert taught.classify("Zwölf Boxkämpfer jagen Viktor quer über den Deich").category is None
    taught.learn_many(made_up.lessons(60))
    spam = taught.classify(made_up.mail("spam", 3))
    assert (spam.label, spam.category) == ("spam", None)
    assert taught.classify(made_up.mail("ham", 900)).category is None
    assert [verdict.category for verdict in verdicts(taught)] == list(TOPICS)


def test_one_category_is_told_from_the_rest_of_the_ham():
    spam_filter = Filter.in_memory()
    spam_filter.learn_many(sorted_mail(6, ["Travel"]))
    assert verdicts(spam_filter)[1].categories == {}
    spam_filter.learn_many(made_up.lessons(30))
    assert verdicts(spam_filter)[1].category == "Travel"
    assert spam_filter.classify(made_up.mail("ham", 900)).category is None


def test_a_correction_is_in_force_at_once_and_can_be_undone(taught):
    message, before = mail_on("Travel", 1), verdicts(taught)
    for category in "Receipts", "Brand new", "":
        assert taught.learn(message, "ham", category=category).corrected == 1
        assert taught.classify(message).category == (category or None)
        taught.undo()
    assert verdicts(taught) == before


def test_a_lesson_keeps_its_category_unless_a_person_gives_another(taught):
    message, sizes = mail_on("Travel", 1), dict.fromkeys(TOPICS, 8)
    assert taught.learn(message, "ham").known == 1
    assert taught.learn(message, "ham", category="Receipts", inferred=True).known == 1
    assert taught.store.history.categories() == sizes
    taught.learn(message, "spam")
    assert taught.store.history.categories() == sizes | {"Travel": 7}


def test_forgetting_leaves_no_trace_of_a_name(taught, store):
    taught.learn("see the clinic", "ham", category="Oncology")
    taught.settle()
    taught.forget("see the clinic")
    assert set(verdicts(taught)[0].categories) == set(TOPICS)
    assert not any(b"Oncology" in path.read_bytes() for path in store.iterdir() if path.is_file())


def test_an_export_carries_them_and_their_order_does_not_matter(taught):
    taught.admin.export(file := io.BytesIO())
    restored, shuffled = Filter.in_memory(), Filter.in_memory()
    restored.admin.import_(file.getvalue().decode().splitlines())
    shuffled.learn_many(random.Random(1).sample(sorted_mail(8), 24))
    assert verdicts(restored) == verdicts(shuffled) == verdicts(taught)


def test_every_process_agrees_on_lessons_taught_one_at_a_time_beside_much_ham():
    with Filter(upkeep="inline") as first:
        first.learn_many(made_up.lessons(60))
        for lesson in sorted_mail(4):
            first.learn_many([lesson], quick=True)
            first.classify("keep up")
        with Filter() as second:
            assert verdicts(second) == verdicts(first)
        assert [verdict.category for verdict in verdicts(first)] == list(TOPICS)


def test_a_users_categories_are_their_own(taught):
    taught.learn(on_topic("Travel", 1), "ham", category="Trips", user="ann")
    taught.learn(on_topic("Receipts", 1), "ham", category="Bills", user="ann")
    assert set(verdicts(taught, user="ann")[0].categories) == {"Trips", "Bills"}
    assert verdicts(taught, user="bob")[0].categories == {}
    taught.settle()
    assert set(verdicts(taught)[0].categories) == set(TOPICS)


@pytest.mark.parametrize("name", ["a\r\nBcc: x", "\x1b[2J", "x" * 101, "\udc80", "a\u202eb"])
def test_a_name_that_could_do_harm_is_refused(name):
    with pytest.raises(InputError, match="cannot be a category's name"):
        Filter.in_memory().learn("hello", "ham", category=name)


def test_spam_has_no_category_and_names_are_limited():
    spam_filter = Filter.in_memory()
    with pytest.raises(InputError, match="only good mail"):
        spam_filter.learn("hello", "spam", category="Pills")
    many = [Lesson(f"text {n}", "ham", category=str(n)) for n in range(1001)]
    with pytest.raises(InputError, match="1,000 categories"):
        spam_filter.learn_many(many, quick=True)


def test_thai_sms_is_sorted_better_than_by_the_svm_and_honestly(corpora):
    wrong, worst_band = measure(*thai_sms(corpora))
    assert wrong < 0.09 and worst_band < 0.08


def test_english_texts_seldom_get_a_category_of_thai_ones(corpora):
    spam_filter, (lessons, _) = Filter.in_memory(), thai_sms(corpora)
    spam_filter.learn_many(Lesson(text, "ham", category=name) for text, name in lessons)
    texts = [one.read() for one in listed_in(corpora / "sms" / "index") if one.label == "ham"]
    assert sum(bool(one.category) for one in spam_filter.classify_many(texts[:500])) < 25
