import os
import stat
import time
from contextlib import closing
from datetime import UTC, datetime

import apsw
import pytest

from daemon import Daemon
from hamwise import Filter, StoreError
from hamwise.cli.commands.doctor import TEST_MESSAGE
from hamwise.mail import identify, read
from hamwise.store.ledger.packing import pack
from hamwise.store.review_log import MOST_PER_USER
from made_up import lessons, mail
from postgres_server import Postgres, initdb_program, open_host
from servers import contents_of, eventually

DAY = 86_400


@pytest.fixture
def logging_filter(store):
    with Filter(store) as spam_filter:
        spam_filter.store.review_log.turn_on()
        yield spam_filter


def logged(spam_filter, user=""):
    return {seen.id for seen in spam_filter.store.review_log.verdicts(user)}


def has_trace(folder, message):
    """The text is stored compressed, so look for pieces of that, and for the identity."""
    packed = pack(read(message))
    pieces = [packed[start : start + 24] for start in range(24, len(packed) - 24, 24)]
    held = b"".join(data for path, data in contents_of(folder).items() if path.match("review*"))
    return any(piece in held for piece in [*pieces, identify(message).encode()])


def test_nothing_is_kept_until_it_is_turned_on(store):
    with Filter(store) as spam_filter:
        spam_filter.classify(mail("ham", 1), seen_by="milter")
        assert logged(spam_filter) == set()
    assert not store.exists()


def test_deliveries_are_kept_by_user_and_nothing_else_is(logging_filter, store):
    one, two, three, anns, asked = (mail("ham", number) for number in range(5))
    logging_filter.learn("a lesson of her own", "ham", user="ann")
    logging_filter.classify(one, seen_by="milter")
    list(logging_filter.classify_many([two, one], seen_by="spamd"))
    logging_filter.explain(three, seen_by="spamd")
    logging_filter.classify(anns, seen_by="watch", user="ann")
    logging_filter.classify(asked)
    logging_filter.classify(TEST_MESSAGE, seen_by="milter")

    assert logged(logging_filter) == set(map(identify, [one, two, three]))
    assert logged(logging_filter, "ann") == {identify(anns)}
    assert sum(number for *_, number in logging_filter.store.review_log.tallies("")) == 3
    assert stat.S_IMODE((store / "review.sqlite3").stat().st_mode) == 0o600


def test_a_sender_cannot_pass_for_the_doctor(logging_filter):
    pretender = TEST_MESSAGE + b"Cheap watches\r\n"
    logging_filter.classify(pretender, seen_by="milter")
    assert logged(logging_filter) == {identify(pretender)}


def test_mail_for_users_with_no_lessons_is_the_owners_to_review_and_forget(logging_filter, store):
    message, identity = mail("ham", 1), identify(mail("ham", 1))
    for recipient in "me@home.example", "lists@home.example":
        logging_filter.classify(message, seen_by="milter", user=recipient)
    log = logging_filter.store.review_log
    assert [seen.id for seen in log.verdicts("")] == [identity]
    assert [note.reading for note in log.notes("", [identity])] == [read(message)]
    assert sum(number for *_, number in log.tallies("")) == 2
    assert logged(logging_filter, "me@home.example") == {identity}
    assert logged(logging_filter, "another@home.example") == set()

    logging_filter.forget(message)
    assert not has_trace(store, message)


def test_the_most_doubtful_come_first(logging_filter):
    logging_filter.learn_many(lessons(30))
    messages = [message for message, _ in lessons(5, start=100)] + ["quite other words", "prize"]
    verdicts = list(logging_filter.classify_many(messages, seen_by="http"))
    verdicts.sort(key=lambda verdict: (verdict.label != "unsure", abs(verdict.log_odds)))
    listed = logging_filter.store.review_log.verdicts("")
    assert [seen.log_odds for seen in listed] == [verdict.log_odds for verdict in verdicts]


def test_a_verdict_goes_after_seven_days(logging_filter, store, monkeypatch):
    old, recent, now = mail("ham", 1), mail("ham", 2), time.time()
    logging_filter.classify(old, seen_by="milter")
    monkeypatch.setattr(time, "time", lambda: now + 2 * DAY)
    logging_filter.classify(recent, seen_by="milter")
    assert len(logged(logging_filter)) == 2

    monkeypatch.setattr(time, "time", lambda: now + 7 * DAY + 60)
    logging_filter.store.review_log.tidy()
    eventually(lambda: not has_trace(store, old))
    assert logged(logging_filter) == {identify(recent)}


def test_one_users_flood_keeps_their_newest_and_spares_others(logging_filter):
    logging_filter.classify("for ann", seen_by="milter", user="ann")
    flood = [f"message {number}" for number in range(MOST_PER_USER + 500)]
    for start in range(0, len(flood), 500):
        list(logging_filter.classify_many(flood[start : start + 500], seen_by="http", user="bob"))
        logging_filter.store.review_log.flush()
    assert logged(logging_filter, "bob") == set(map(identify, flood[500:]))
    assert logged(logging_filter, "ann") == {identify("for ann")}
    assert sum(number for *_, number in logging_filter.store.review_log.tallies("bob")) == len(
        flood
    )


FORGETS = {
    "a message never learned": lambda f, message: f.forget(message, user="ann"),
    "a lesson": lambda f, message: (
        f.learn(message, "ham", user="ann"),
        f.forget(message, user="ann"),
    ),
    "an id": lambda f, message: (
        f.learn(message, "ham", user="ann"),
        f.admin.forget_many(ids=[identify(message)[:8]], user="ann"),
    ),
    "a date": lambda f, _: f.admin.forget_many(before=datetime(2026, 1, 1, tzinfo=UTC), user="ann"),
    "scrubbed later": lambda f, message: (
        f.admin.forget_many([message], user="ann", scrub=False),
        f.store.scrub(),
    ),
    "a user": lambda f, _: f.admin.forget_user("ann"),
    "turning off": lambda f, _: f.store.review_log.turn_off(),
}


@pytest.mark.parametrize("kind", FORGETS)
def test_every_kind_of_forget_leaves_no_trace(logging_filter, store, kind):
    secret, others = mail("ham", 1, "zebra"), [mail("spam", number) for number in range(100)]
    logging_filter.classify(secret, seen_by="milter", user="ann")
    list(logging_filter.classify_many(others, seen_by="milter", user="bob"))
    logging_filter.store.review_log.flush()
    assert has_trace(store, secret)

    FORGETS[kind](logging_filter, secret)

    assert not has_trace(store, secret)
    assert len(logged(logging_filter, "bob")) == (0 if kind == "turning off" else 100)


def test_a_verdict_still_on_its_way_from_another_process_is_forgotten_too(logging_filter, store):
    secret = mail("ham", 1)
    with Filter(store) as daemon:
        daemon.classify(secret, seen_by="milter")
        logging_filter.forget(secret)
    assert not has_trace(store, secret)


def test_undo_leaves_the_log_alone(logging_filter):
    logging_filter.classify("hello", seen_by="milter")
    logging_filter.learn("hello", "ham")
    logging_filter.undo()
    assert logged(logging_filter) == {identify("hello")}


def test_a_locked_log_holds_up_no_verdict(logging_filter, store):
    with closing(apsw.Connection(str(store / "review.sqlite3"))) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert logging_filter.classify("hello", seen_by="milter").label == "unsure"
        logging_filter.store.review_log.flush()
    logging_filter.classify("again", seen_by="milter")
    assert logged(logging_filter) == {identify("again")}


def test_a_damaged_log_fails_no_verdict_and_says_what_to_do(logging_filter, store, hamwise, caplog):
    (store / "review.sqlite3").write_bytes(os.urandom(9000))
    assert logging_filter.classify("hello", seen_by="milter").label == "unsure"
    with pytest.raises(StoreError, match="--log off"):
        logging_filter.forget("hello")
    assert "review log was not written" in caplog.text
    hamwise("web", "--log", "off")
    assert logging_filter.forget("hello") is False


def test_a_running_daemon_and_the_pipe_filter_follow_the_switch(store, hamwise):
    before, alone, served = (mail("ham", number) for number in range(3))
    with Filter(store) as spam_filter:
        with Daemon(store):
            hamwise("filter", stdin=before)
            hamwise("web", "--log", "on")
            hamwise("filter", stdin=served)
            eventually(lambda: logged(spam_filter))
        hamwise("filter", stdin=alone)
        assert logged(spam_filter) == {identify(served), identify(alone)}


@pytest.fixture(scope="module")
def postgres(needs):
    with Postgres(needs(initdb_program()), "fsync=off") as server:
        yield server


@pytest.fixture
def hosts(postgres, tmp_path):
    url = postgres.new_store()
    with open_host(url, tmp_path / "a") as here, open_host(url, tmp_path / "b") as there:
        here.store.review_log.turn_on()
        yield here, there


@pytest.mark.parametrize("kind", [kind for kind in FORGETS if kind != "turning off"])
def test_a_forget_on_another_host_erases_the_same_here_and_no_more(hosts, kind):
    here, there = hosts
    secret, bobs, undated = mail("ham", 1, "zebra"), mail("ham", 2), "no date"
    here.classify(secret, seen_by="milter", user="ann")
    here.classify(undated, seen_by="milter", user="ann")
    here.classify(bobs, seen_by="milter", user="bob")
    assert len(logged(here, "ann")) == 2

    FORGETS[kind](there, secret)

    here.store.ledger.sync()
    assert logged(here, "ann") == (set() if kind == "a user" else {identify(undated)})
    assert logged(here, "bob") == {identify(bobs)}
    assert not has_trace(here.store.folder, secret)


def test_no_undo_and_no_other_users_forget_erases_a_verdict_on_any_host(hosts):
    here, there = hosts
    here.classify("hello", seen_by="milter", user="ann")
    here.store.review_log.flush()
    for host in here, there:
        host.learn("hello", "ham", user="ann")
        host.undo(user="ann")
        host.forget("hello", user="bob")
    here.store.ledger.sync()
    assert logged(here, "ann") == {identify("hello")}


def test_a_host_that_cannot_tell_what_was_forgotten_erases_everything(hosts, monkeypatch):
    here, there = hosts
    secret, now = mail("ham", 1), time.time()
    here.classify(secret, seen_by="milter")
    assert logged(here)
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda: now - 8 * DAY)
        there.forget(secret)
    there.forget("something else")
    here.store.ledger.sync()
    assert not logged(here)
