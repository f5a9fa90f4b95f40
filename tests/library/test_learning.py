"""When lessons come into force, and what they leave on disk."""

import time

import pytest

from hamwise import Filter
from made_up import lessons, mail, scores
from servers import eventually


def test_a_lesson_is_in_force_at_once_in_another_filter():
    newsletter = mail("ham", 1000, "quarterly alpaca bulletin")
    with Filter() as teacher, Filter() as reader:
        teacher.learn_many(lessons(40))
        before = reader.classify(newsletter)
        teacher.learn(newsletter, "spam")
        assert reader.classify(newsletter).log_odds > before.log_odds
        assert scores(reader) == scores(teacher)


def test_a_new_process_computes_the_same_model_with_or_without_a_snapshot(store):
    with Filter(upkeep="inline") as spam_filter:
        spam_filter.learn_many(lessons(300))
        for pair in lessons(55, start=300):
            spam_filter.learn(*pair)
        expected = scores(spam_filter)
    with Filter() as from_snapshot:
        assert scores(from_snapshot) == expected
    [snapshot] = store.glob("*.snapshot")
    snapshot.unlink()
    with Filter() as from_ledger:
        assert scores(from_ledger) == expected


def test_commands_leave_few_lessons_for_each_delivery_to_learn_again(store):
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(300))
    [before] = store.glob("*.snapshot")
    with Filter(upkeep="process") as spam_filter:
        spam_filter.learn_many(lessons(5, start=300), quick=True)
        eventually(lambda: not before.exists())
        with Filter() as from_snapshot:
            assert scores(from_snapshot) == scores(spam_filter)


def test_half_a_training_run_is_never_served():
    with Filter() as teacher, Filter() as reader:
        teacher.learn_many(lessons(20))
        before = scores(reader)

        def ham_first():
            yield from ((mail("ham", number), "ham") for number in range(100, 2700))
            assert reader.store.history.status().waiting
            assert scores(reader) == before
            yield mail("spam", 100), "spam"

        teacher.learn_many(ham_first())
        assert scores(reader) == scores(teacher) != before


def test_lessons_before_a_failing_iterable_are_kept_and_in_force():
    def failing():
        yield from lessons(5)
        raise RuntimeError("the source broke")

    with Filter() as spam_filter, Filter.in_memory() as clean:
        with pytest.raises(RuntimeError, match="source broke"):
            spam_filter.learn_many(failing())
        clean.learn_many(lessons(5))
        assert scores(spam_filter) == scores(clean)


@pytest.mark.parametrize("upkeep", ["thread", "process"])
def test_single_lessons_lead_to_a_refit_in_the_background(upkeep):
    with Filter(upkeep=upkeep) as spam_filter, Filter.in_memory() as refitted:
        spam_filter.learn_many(lessons(120))
        spam_filter.learn_many(lessons(130, start=120), quick=True)
        refitted.learn_many(lessons(250))
        deadline = time.monotonic() + 60
        while scores(spam_filter) != scores(refitted):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_message_under_both_labels_can_be_left_out():
    reported = []
    both = [(mail("ham", 99), "ham", "here"), (mail("ham", 99), "spam", "there")]
    with Filter() as spam_filter, Filter.in_memory() as clean:
        tally = spam_filter.learn_many(lessons(5) + both, on_contradiction=reported.append)
        clean.learn_many(lessons(5))
        assert (reported, tally.new, tally.corrected) == (["there"], 10, 0)
        assert scores(spam_filter) == scores(clean)


@pytest.mark.parametrize("at_once", [True, False])
def test_forgetting_leaves_no_trace_in_any_file(store, at_once):
    # Short text does not compress, so the word would be stored as it is.
    word = "zqxplantedjvk"

    def files_with_the_word():
        return [path.name for path in store.rglob("*") if word.encode() in path.read_bytes()]

    with Filter() as spam_filter, Filter() as reader:
        spam_filter.learn_many(lessons(300))
        spam_filter.learn(word, "spam", origin=f"/mail/{word}.eml")
        spam_filter.learn_many(lessons(300, start=300))
        spam_filter.learn(word, "ham")
        assert reader.words([word]).words[0].hams == 1
        assert files_with_the_word()

        assert spam_filter.admin.forget_many([word], scrub=at_once)
        if not at_once:
            spam_filter.store.scrub()

        assert files_with_the_word() == []
        assert reader.words([word]).words[0].hams == 0
        assert not spam_filter.forget(word)
    assert files_with_the_word() == []
