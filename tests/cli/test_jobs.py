from hamwise import Filter
from made_up import lessons, mail, scores, write_folder


def test_workers_change_neither_the_model_nor_the_order_of_results(hamwise, tmp_path):
    ham = write_folder(tmp_path / "ham", [mail("ham", n) for n in range(2100)])
    spam = write_folder(tmp_path / "spam", [mail("spam", n) for n in range(2100)])
    hamwise("train", "--ham", ham, "--spam", spam, "--jobs", 3)
    with Filter() as trained, Filter.in_memory() as alone:
        alone.learn_many(lessons(2100))
        assert scores(trained) == scores(alone)
    printed = [hamwise("classify", spam, ham, "--json", "--jobs", n).stdout for n in (1, 3)]
    assert printed[0] == printed[1]
    assert len(printed[0].splitlines()) == 4200


def test_a_refit_in_workers_gives_the_same_model(store):
    with Filter(jobs=2) as spread, Filter.in_memory() as alone:
        for spam_filter in spread, alone:
            spam_filter.learn_many(lessons(600), user="ann")
        unseen = mail("spam", 9999)
        assert spread.classify(unseen, user="ann") == alone.classify(unseen, user="ann")
        assert scores(spread) == scores(alone)
