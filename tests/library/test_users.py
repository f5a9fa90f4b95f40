"""Many users on one store: personal judgement over shared knowledge."""

import io
import json
import math
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter, InputError
from hamwise.fitted import models
from hamwise.store.tokens import issue_token, user_of_token
from made_up import lessons, mail, scores, text


def newsletter(issue):
    topic = ["roses", "tulips", "compost", "hedges"][issue]
    return (
        "From: Allotment Weekly <news@allotment.example>\n"
        "To: me@home.example\n"
        "List-Id: <weekly.allotment.example>\n"
        f"Subject: Allotment Weekly: all about {topic}\n"
        f"Message-ID: <issue{issue}@allotment.example>\n\n"
        f"Hello, growers! This week: {topic}. {text('ham', 5000 + issue)[:80]}\n"
        f"Read more at https://allotment.example/{topic}\n"
        "You subscribed to Allotment Weekly. Leave at https://allotment.example/leave\n"
    ).encode()


def scores_for(spam_filter, user):
    probes = [message for message, _ in lessons(3, start=9000)] + [newsletter(3)]
    return [verdict.log_odds for verdict in spam_filter.classify_many(probes, user=user)]


@pytest.fixture
def shared():
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(60))
        yield spam_filter


def test_a_new_user_gets_the_shared_verdicts(shared):
    assert scores_for(shared, "newcomer") == scores_for(shared, "")


@pytest.mark.parametrize("settled", [False, True])
def test_two_users_get_their_own_verdicts_on_one_newsletter(shared, settled):
    for issue in range(3):
        shared.learn(newsletter(issue), "spam", user="ann")
        shared.learn(newsletter(issue), "ham", user="ben")
    if settled:
        shared.settle()
    assert shared.classify(newsletter(3), user="ann").label == "spam"
    assert shared.classify(newsletter(3), user="ben").label == "ham"
    # Having taught only one kind does not tilt the rest of their mail.
    assert shared.classify(mail("ham", 999), user="ann").label == "ham"
    assert shared.classify(mail("spam", 999), user="ben").label == "spam"


@pytest.mark.parametrize(("taught", "other"), [("spam", "ham"), ("ham", "spam")])
@pytest.mark.parametrize("count", [3, 20, 200])
def test_teaching_only_one_kind_leaves_the_other_its_verdicts(shared, taught, other, count):
    shared.learn_many(((mail(taught, 1000 + n), taught) for n in range(count)), user="ann")
    fresh = [mail(other, number) for number in range(9000, 9050)]
    as_ann = [verdict.label for verdict in shared.classify_many(fresh, user="ann")]
    assert as_ann == [verdict.label for verdict in shared.classify_many(fresh)]


def test_teaching_ham_of_only_one_sort_loses_none_of_the_rest(shared):
    report = b"From: cron@server.example\nSubject: backup done\n\nCopied %d files.\n"
    reports = [(report % n, "ham") for n in range(60)]
    shared.learn_many(reports + [(mail("spam", 1000 + n), "spam") for n in range(200)], user="ann")
    verdicts = shared.classify_many((mail("ham", n) for n in range(9000, 9050)), user="ann")
    assert "spam" not in {verdict.label for verdict in verdicts}


@pytest.mark.parametrize(("usual", "theirs"), [("spam", "ham"), ("ham", "spam")])
def test_a_correction_sticks_for_its_user_and_nobody_else(shared, usual, theirs):
    message = mail(usual, 999)
    shared.learn(message, theirs, user="ann")
    assert [shared.classify(message, user=user).label for user in ("ann", "ben")] == [theirs, usual]
    shared.settle()
    assert shared.classify(message, user="ann").label == theirs
    assert shared.classify(message, user="ben").label in (usual, "unsure")


def test_a_saboteur_costs_the_others_no_mail(shared):
    def called(label):
        probes = (mail(label, number) for number in range(9000, 9020))
        return {verdict.label for verdict in shared.classify_many(probes, user="ann")}

    shared.learn_many(lessons(300))
    for number in range(1000, 1500):
        shared.learn(mail("ham", number), "spam", user="saboteur")
        if number % 25 == 0:
            assert "spam" not in called("ham")
    shared.settle()
    assert (called("ham"), called("spam")) == ({"ham"}, {"spam"})


def test_nothing_shown_to_a_user_reveals_anothers_mail(shared):
    probe = mail("ham", 999, "merger with acme")
    for number in range(100, 104):
        shared.learn(mail("ham", number, "merger with acme"), "ham", user="ann")
    shared.learn(mail("spam", 100), "spam", user="ben")
    shared.settle()
    for user in "ben", "newcomer":
        told = shared.explain(probe, strongest=10_000, user=user)
        assert told.verdict == shared.classify(probe, user=user)
        assert all(clue.hams == 0 and clue.spams <= 2 for clue in told.for_spam + told.for_ham)
        assert not any("merger" in clue.text for clue in told.for_spam + told.for_ham)
        assert told.baseline + math.fsum(told.parts.values()) == pytest.approx(
            told.verdict.log_odds
        )
        assert shared.words(["merger"], user=user).words[0].hams == 0
        assert not any(
            "merger" in one.reading.text for one in shared.store.history.lessons(user=user)
        )
    with pytest.raises(InputError, match="no run"):
        shared.undo(shared.store.history.runs(user="ann")[0].id, user="ben")
    assert not shared.forget(mail("ham", 100, "merger with acme"), user="ben")


def test_a_users_scores_are_the_same_from_cache_snapshot_and_ledger(shared, store, monkeypatch):
    for user, start in ("ann", 100), ("ben", 200):
        shared.learn_many(lessons(30, start), user=user)
        for message, label in lessons(3, start + 50):
            shared.learn(message, label, user=user)
    expected = {user: scores_for(shared, user) for user in ("ann", "ben")}
    assert expected["ann"] != expected["ben"]
    monkeypatch.setattr(models, "CACHE_BYTES", 1)
    for _ in range(2):
        with Filter() as fresh:
            assert all(scores_for(fresh, user) == expected[user] for user in [*expected] * 2)
        for snapshot in store.rglob("*.snapshot"):
            snapshot.unlink()


def test_a_user_can_be_exported_and_taken_out(hamwise, shared, store, tmp_path):
    before, name = scores(shared), "../../zqxuser/x"
    shared.learn_many([*lessons(5, start=100), ("zqxplanted", "spam")], user=name)
    token = hamwise("token", "issue", "--user", name).stdout.strip()
    assert user_of_token(shared.store, token) == name

    backup = hamwise("export", "-", "--user", name).stdout
    assert [json.loads(line)["user"] for line in backup.splitlines()[1:-1]] == [name] * 11
    assert "11 lessons" in hamwise("forget", "--user", name, "--all").stdout

    assert (scores(shared), user_of_token(shared.store, token)) == (before, None)
    assert not any(b"zqx" in path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert not list(store.glob("users/*")) and not list(tmp_path.parent.rglob("*zqxuser*"))
    hamwise("import", "-", "--user", "renamed", stdin=backup)
    assert shared.store.history.status(user="renamed").spams == 6
    assert "--user" in hamwise("forget", "--all", status=2).stderr


def test_a_stray_capital_or_space_names_the_same_user(shared):
    shared.learn(newsletter(0), "spam", user="Zoë@example.org ")
    shared.learn(newsletter(1), "spam", user=" ZOE\N{COMBINING DIAERESIS}@Example.org")
    assert (
        shared.store.history.status(user="zoë@example.org").spams,
        shared.store.history.status().users,
    ) == (2, 1)
    with pytest.raises(InputError, match="only spaces"):
        shared.learn(newsletter(2), "spam", user=" ")


def test_users_who_were_stored_under_other_spellings_keep_their_lessons(shared):
    taught = {"ann": 1, "Ann": 2, "ann ": 3, "Bob": 4}
    with Filter.in_memory() as earlier:
        for user, count in enumerate(taught.values()):
            earlier.learn_many([(mail("spam", n), "spam") for n in range(count)], user=f"#{user}")
        earlier.admin.export(file := io.BytesIO())
    backup = file.getvalue().decode()
    for number, user in enumerate(taught):
        backup = backup.replace(f'"#{number}"', f'"{user}"')
    assert shared.store.history.status(user="bob").spams == 0
    with Filter() as other_process:
        other_process.admin.import_(backup.splitlines())
    expected = taught | {"ANN": 1, "bob": 4}
    assert {user: shared.store.history.status(user=user).spams for user in expected} == expected
    assert shared.admin.forget_user("Ann") == 2
    assert shared.store.history.status(user="ann").spams == 1


def test_a_name_that_is_given_out_again_inherits_no_clues(shared):
    probe, seen = mail("ham", 7, "merger"), []

    def while_the_newcomer_trains():
        yield from lessons(250, start=2000)
        seen.extend(daemon.explain(probe, strongest=10_000, user="ann").for_ham)

    with Filter(upkeep="daemon") as daemon:
        shared.learn_many([*lessons(3), (probe, "ham")], user="ann")
        told = daemon.explain(probe, strongest=10_000, user="ann")
        assert any(clue.text == "merger" for clue in told.for_ham)
        shared.admin.forget_user("ann")
        shared.learn_many(while_the_newcomer_trains(), user="ann")
    assert not any(clue.text == "merger" for clue in seen)


def test_a_user_can_be_taken_out_during_their_refit(shared, store):
    def take_out(_share):
        if other.store.history.status().users:
            other.admin.forget_user("ann")

    with Filter() as other:
        shared.learn_many(lessons(3, start=100), user="ann", progress=take_out)
    assert (shared.store.history.status().users, list(store.glob("users/*"))) == (0, [])


def test_users_who_only_teach_stay_within_the_cache(monkeypatch):
    monkeypatch.setattr(models, "CACHE_BYTES", 1)
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(lessons(2), user="first")
        tracemalloc.start()
        try:
            held = []
            for number in range(8):
                spam_filter.learn_many(lessons(2), user=f"user{number}")
                held.append(tracemalloc.get_traced_memory()[0])
        finally:
            tracemalloc.stop()
    assert held[-1] - held[1] < 200_000


def test_a_user_whose_only_run_is_undone_is_gone(shared, store):
    shared.learn_many(lessons(2, start=100), user="ann")
    shared.admin.undo(user="ann", wait=False)
    assert (shared.store.history.status().users, list(store.glob("users/*"))) == (0, [])
    assert scores_for(shared, "ann") == scores_for(shared, "")


def test_forget_says_whom_it_did_not_reach(hamwise, shared):
    shared.learn(mail("ham", 1), "ham", user="ann")
    assert "--user NAME" in hamwise("forget", stdin=mail("ham", 1)).stdout
    assert "no lessons under that" in hamwise("forget", "--all", "--user", "anne").stdout
    assert shared.store.history.status(user="ann").hams == 1


def test_a_revoked_token_acts_for_nobody(hamwise, shared):
    token = issue_token(shared.store, "ann")
    assert "1 token" in hamwise("token", "revoke", "--user", "ann").stdout
    assert user_of_token(shared.store, token) is None


def test_no_token_looks_like_an_option():
    with Filter.in_memory() as spam_filter:
        assert all(issue_token(spam_filter.store, "ann").isalnum() for _ in range(50))


@given(st.text(min_size=1, max_size=12))
def test_any_name_is_either_data_or_refused_clearly(name):
    with Filter.in_memory() as spam_filter:
        if name.isprintable() and not name.isspace():
            assert spam_filter.store.history.status(user=name).spams == 0
        else:
            with pytest.raises(InputError, match="user's name"):
                spam_filter.learn("hello", "spam", user=name)


@pytest.mark.parametrize("number", range(990, 995))
def test_a_users_first_rescue_holds_for_later_copies_and_spares_the_sender(shared, number):
    def from_the_shop(number):
        return mail("spam", number).replace(b"promo", b"orders")

    rescued = from_the_shop(number)
    assert shared.classify(rescued, user="ann").label == "spam"
    shared.learn(rescued, "ham", user="ann")
    redelivered = b"Received: from a.example by b.example with ESMTP id 77\n" + rescued
    near_copy = rescued.replace(b"orders", b"sales").rstrip() + b" now\n"
    later = [redelivered, near_copy, from_the_shop(number + 7)]
    *copies, their_next = (verdict.label for verdict in shared.classify_many(later, user="ann"))
    assert copies == ["ham", "ham"] and their_next != "spam"
    assert shared.classify(near_copy, user="ben").label == "spam"


def test_a_reason_does_not_tell_who_writes_to_other_people(shared):
    probe = mail("spam", 999).replace(b"promo5@deals.example", b"colleague5@work5.example")
    assert "this sender" in shared.classify(probe).reason
    verdict = shared.classify(probe, user="ann")
    assert verdict.label == "unsure" and "sender" not in verdict.reason


def test_a_users_own_good_sender_is_spared_whatever_the_others_have_taught(shared):
    shared.learn(
        b"From: promo5@deals.example\nSubject: Hello\n\nSee you soon.\n", "ham", user="ann"
    )
    ann, ben = (shared.classify(mail("spam", 999), user=user) for user in ("ann", "ben"))
    assert (ann.label, ben.label) == ("unsure", "spam") and "this sender" in ann.reason
