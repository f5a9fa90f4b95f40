"""A few lessons that are taken back from a large store stop counting ahead of its refit."""

import pytest

from hamwise import Filter, Lesson
from hamwise.fitted import fitting, models
from hamwise.store.files import locked
from made_up import lessons, mail, mail_on, scores

GOOD = mail("ham", 500, "quarterly alpaca bulletin for the shearing committee")
OTHER = mail("ham", 501, "notes from the harbour pilots on winter moorings")


@pytest.fixture
def large(monkeypatch):
    """Its refits are left to the background, where they wait while the refit lock is held."""
    monkeypatch.setattr(models, "LARGE_STORE", 200)
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(110))
        yield spam_filter


def label_in_a_new_filter(message, user=""):
    with Filter() as fresh:
        return fresh.classify(message, user=user).label


def exact_scores():
    with Filter.in_memory() as clean:
        clean.learn_many(lessons(110))
        return scores(clean)


@pytest.mark.parametrize("how", ["forget", "undo"])
def test_good_mail_taught_as_spam_is_ham_again_before_the_refit(large, store, how):
    large.learn_many([(GOOD, "spam")])
    with Filter() as running:
        assert running.classify(GOOD).label == "spam"
        with locked(store, "refit"):
            large.forget(GOOD) if how == "forget" else large.undo()
            assert not large.store.ledger.needs_scrub()
            assert running.classify(GOOD).label == large.classify(GOOD).label == "ham"
            assert label_in_a_new_filter(GOOD) == "ham"
            assert scores(running) == scores(large) != exact_scores()
        large.settle(if_due=True)
        assert scores(running) == exact_scores()


def test_the_refit_follows_unasked(large):
    large.learn_many([(GOOD, "spam")])
    large.forget(GOOD)
    large.close()
    with Filter() as fresh:
        assert scores(fresh) == exact_scores()


def test_a_lesson_that_no_snapshot_holds_is_taken_back_exactly(large, store):
    large.learn(OTHER, "ham")
    before = scores(large)
    large.learn(GOOD, "spam")
    assert scores(large) != before
    with locked(store, "refit"):
        large.undo()
        assert scores(large) == before


@pytest.mark.parametrize("refitted", [False, True])
def test_undoing_a_correction_brings_back_the_earlier_label(large, store, refitted):
    large.learn_many([(GOOD, "spam")])
    large.learn(GOOD, "ham")
    large.settle(if_due=not refitted)
    assert large.classify(GOOD).label == "ham"
    with locked(store, "refit"):
        large.undo()
        assert large.classify(GOOD).label == "spam"


def test_a_refit_that_ends_late_does_not_bring_a_lesson_back(large, store, monkeypatch):
    large.learn_many([(GOOD, "spam"), (OTHER, "spam")])
    with locked(store, "refit"):
        large.forget(GOOD)
    fit, seen = fitting.fit, []

    def overtaken(*arguments):
        seen.append([label_in_a_new_filter(message) for message in (GOOD, OTHER)])
        fitted = fit(*arguments)
        with Filter() as other:
            other.admin.forget_many([OTHER], wait=False)
        return fitted

    monkeypatch.setattr(fitting, "fit", overtaken)
    large.settle(if_due=True)
    assert seen == [["ham", "spam"], ["ham", "ham"]]
    assert scores(large) == exact_scores()


def test_a_refit_that_is_waited_for_takes_in_a_removal_made_meanwhile(large, monkeypatch):
    large.learn_many([(GOOD, "spam")])
    fit = fitting.fit

    def overtaken(*arguments):
        monkeypatch.setattr(fitting, "fit", fit)
        fitted = fit(*arguments)
        with Filter() as other:
            other.forget(GOOD)
        return fitted

    monkeypatch.setattr(fitting, "fit", overtaken)
    large.learn_many(lessons(5, start=110))
    with Filter.in_memory() as clean, Filter() as fresh, locked(large.store.folder, "refit"):
        clean.learn_many(lessons(115))
        assert scores(fresh) == scores(clean)


def test_removals_made_at_the_same_time_all_count_at_once(large, store, monkeypatch):
    large.learn_many([(GOOD, "spam"), (OTHER, "spam")])
    after_removal = models.Models.after_removal

    def overtaken(*arguments):
        monkeypatch.setattr(models.Models, "after_removal", after_removal)
        running.admin.forget_many([OTHER], wait=False)
        assert running.classify(OTHER).label == "ham"
        after_removal(*arguments)

    monkeypatch.setattr(models.Models, "after_removal", overtaken)
    with Filter() as running, locked(store, "refit"):
        large.admin.forget_many([GOOD], wait=False)
        assert [running.classify(one).label for one in (GOOD, OTHER)] == ["ham", "ham"]
    large.settle(if_due=True)
    assert scores(large) == exact_scores()


def test_a_forget_that_was_cut_short_is_finished_by_its_repeat(large, store, monkeypatch):
    large.learn_many([(GOOD, "spam")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting.Fitted, "save", _interrupted)
        large.forget(GOOD)
    assert not large.forget(GOOD)
    assert scores(large) == exact_scores()


def _interrupted(*_):
    raise KeyboardInterrupt


def test_a_named_users_lesson_goes_from_their_own_large_model(large, store):
    large.learn_many([*lessons(110, start=200), (GOOD, "spam")], user="ann")
    assert large.classify(GOOD, user="ann").label == "spam"
    [folder] = store.glob("users/*")
    with locked(store, "refit"), locked(folder, "refit"):
        large.forget(GOOD, user="ann")
        assert label_in_a_new_filter(GOOD, "ann") == "ham"


def test_a_category_goes_with_its_last_lesson(large, store):
    topics = "Receipts", "Travel"
    large.learn_many(Lesson(mail_on(t, n), "ham", category=t) for t in topics for n in range(5))
    large.learn_many([Lesson(GOOD, "ham", category="Alpacas")])
    assert large.classify(GOOD).category == "Alpacas"
    with locked(store, "refit"):
        large.undo()
        assert large.classify(GOOD).category != "Alpacas"


def test_a_saved_model_has_no_trace_of_a_forgotten_lesson(large, store, tmp_path):
    large.learn_many([(GOOD, "spam")])
    with locked(store, "refit"):
        large.forget(GOOD)
    large.save(tmp_path / "model")
    with Filter(tmp_path / "model") as saved:
        assert scores(saved) == exact_scores()
