"""The library's promises about classifying and explaining."""

import email
import email.policy
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter, InputError, StoreError
from made_up import lessons, mail, scores, text


@pytest.fixture(scope="module")
def trained():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(lessons(60))
        yield spam_filter


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_new_mail_gets_the_label_of_mail_like_it(trained, label):
    verdict = trained.classify(mail(label, 1000))
    assert verdict.label == label
    assert verdict.probability == pytest.approx(1 / (1 + math.exp(-verdict.log_odds)))
    assert verdict.reason


@pytest.mark.parametrize("wrap", [str, lambda body: {"name": "A visitor", "message": body}])
def test_text_and_forms_are_learned_and_classified(wrap):
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many((wrap(text(k, n)), k) for n in range(80) for k in ("spam", "ham"))
        labels = [spam_filter.classify(wrap(text(k, 999))).label for k in ("spam", "ham")]
    assert labels == ["spam", "ham"]


def test_a_str_is_never_parsed_as_mail(trained):
    raw = mail("spam", 1000)
    assert trained.classify(raw.decode()) != trained.classify(raw)


@pytest.mark.parametrize("policy", [email.policy.compat32, email.policy.default])
def test_a_parsed_message_is_the_same_as_its_bytes(trained, policy):
    raw = mail("spam", 1000)
    assert trained.classify(email.message_from_bytes(raw, policy=policy)) == trained.classify(raw)


def test_many_at_once_agree_with_one_at_a_time(trained):
    messages = [message for message, _ in lessons(50, start=500)] + ["", b"", {}]
    assert list(trained.classify_many(messages)) == list(map(trained.classify, messages))


def test_classify_many_streams(trained):
    endless = (mail("spam", number) for number in count())
    assert len(list(islice(trained.classify_many(endless), 3))) == 3


@pytest.mark.parametrize(
    ("taught", "missing"), [([], "nothing"), (["ham"], "no spam"), (["spam"], "no ham")]
)
def test_without_both_kinds_it_is_unsure_and_says_what_is_missing(taught, missing):
    with Filter.in_memory() as spam_filter:
        for label in taught:
            spam_filter.learn(mail(label, 1), label)
        # Given some ham, the default method judges mail by the starter counts.
        unjudged = text("spam", 1) if taught == ["ham"] else mail("spam", 1)
        for message, method in (unjudged, "default"), (mail("spam", 1), "textbook"):
            verdict = spam_filter.classify(message, method=method)
            assert (verdict.label, verdict.probability) == ("unsure", 0.5)
            assert missing in verdict.reason
        assert spam_filter.explain(unjudged).remainder == 0


def test_one_lesson_of_each_kind_is_enough_to_rank():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(lessons(1))
        spam, ham = spam_filter.classify_many([mail("spam", 2), mail("ham", 2)])
    assert spam.log_odds > ham.log_odds


@given(message=st.one_of(st.text(), st.binary(), st.text().map(lambda s: mail("spam", 1, s))))
def test_an_explanation_adds_up_to_the_score(trained, message):
    told = trained.explain(message, strongest=3)
    score = pytest.approx(trained.classify(message).log_odds, abs=1e-4)
    assert told.baseline + sum(told.parts.values()) == score
    assert told.remainder + sum(c.contribution for c in told.for_spam + told.for_ham) == score
    assert all(clue.contribution > 0 for clue in told.for_spam)
    assert all(clue.contribution < 0 for clue in told.for_ham)


def test_the_threshold_moves_the_label_and_not_the_score(trained):
    usual = trained.classify(mail("ham", 1000))
    strict = trained.classify(mail("ham", 1000), threshold=usual.probability)
    assert (usual.label, strict.label, strict.log_odds) == ("ham", "spam", usual.log_odds)


@pytest.mark.parametrize(
    "settings", [{"threshold": 2}, {"threshold": math.nan}, {"prior": 0.3}, {"method": "other"}]
)
def test_bad_settings_are_named(trained, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        trained.classify("hello", **settings)


def test_bad_labels_and_messages_are_refused_and_teach_nothing():
    with Filter.in_memory() as spam_filter:
        with pytest.raises(InputError, match="label"):
            spam_filter.learn("hello", "junk")
        with pytest.raises(TypeError):
            spam_filter.learn(42, "spam")
        with pytest.raises(TypeError, match="many"):
            spam_filter.classify_many("one message")
        assert spam_filter.store.history.runs() == []


@pytest.mark.parametrize("one", [mail("ham", 1), email.message_from_bytes(mail("ham", 1))])
def test_one_message_is_not_mistaken_for_many_or_for_a_pair(trained, one):
    for call in trained.classify_many, trained.admin.forget_many, trained.learn_many:
        with pytest.raises(TypeError, match="iterable of many"):
            call(one)
    with pytest.raises(TypeError, match="pair"):
        trained.learn_many([one])


class DataFrame:
    """As pandas has it: iterating gives the names of the columns."""

    columns = ("text",)

    def __iter__(self):
        return iter(self.columns)


def test_a_table_is_not_mistaken_for_the_names_of_its_columns(trained):
    for call in trained.classify_many, trained.admin.forget_many, trained.learn_many, trained.words:
        with pytest.raises(TypeError, match="one column"):
            call(DataFrame())


def test_a_closed_filter_says_so():
    with Filter() as spam_filter:
        pass
    with pytest.raises(StoreError, match="closed"):
        spam_filter.classify("hello")


def test_one_filter_serves_many_threads():
    def work(pair):
        shared.learn(*pair)
        return shared.classify(pair[0])

    with Filter() as shared, Filter.in_memory() as alone, ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, lessons(140)))) == 280
        shared.settle()
        alone.learn_many(lessons(140))
        assert scores(shared) == scores(alone)


def test_importing_the_package_and_learning_do_not_load_numpy():
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(10))
    program = (
        "import sys, hamwise; hamwise.Filter().learn('hello', 'ham');print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
