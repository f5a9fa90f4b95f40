"""Limits on the number and age of lessons."""

import io
import re
import subprocess
import time
from email.utils import formatdate
from unittest import mock

import pytest

from daemon import Daemon
from hamwise import Filter, InputError, Lesson
from made_up import lessons, mail, scores
from servers import eventually

WORD = "zqxplantedjvk"
OLDEST_SPAM = mail("spam", 0).replace(b"Subject:", f"X-Note: {WORD}\nSubject:".encode())


def limited(store, text, **options):
    store.mkdir(exist_ok=True)
    (store / "settings.toml").write_text(f"[limits]\n{text}")
    return Filter(**options)


def held(spam_filter, user=""):
    status = spam_filter.store.history.status(user=user)
    return status.hams, status.spams


def is_kept(spam_filter, message):
    return spam_filter.store.history.label_of(message) is not None


def test_a_rare_sender_and_every_correction_stay_and_the_rest_is_erased(store):
    rare = mail("ham", -5).replace(b"@work", b"@yearly")
    rescued, relabelled = mail("spam", -1), mail("spam", -2)
    with limited(store, "lessons = 2000") as spam_filter:
        spam_filter.learn(rescued, "ham")
        spam_filter.learn_many([(relabelled, "ham"), (rare, "ham")])
        spam_filter.learn_many([(relabelled, "spam")])
        spam_filter.learn_many([Lesson(OLDEST_SPAM, "spam", WORD), *lessons(1600, start=1)])

        assert held(spam_filter) == (1499, 501)
        assert all(is_kept(spam_filter, one) for one in (rare, rescued, relabelled))
        assert not is_kept(spam_filter, OLDEST_SPAM)
        assert subprocess.run(["grep", "-rqs", WORD, store]).returncode == 1
        spam_filter.admin.export(export := io.BytesIO())
        assert b"forgotten" not in export.getvalue()
        with Filter.in_memory() as restored:
            restored.admin.import_(export.getvalue().decode().splitlines())
            assert scores(restored) == scores(spam_filter)


def test_what_was_dropped_returns_only_with_a_new_word_or_new_limits(store):
    with limited(store, "lessons = 2000") as spam_filter:
        spam_filter.learn_many(lessons(1050))
        again = spam_filter.learn_many(lessons(1050), on_contradiction=print)
        assert (again.new, again.known) == (0, 2100)
        assert spam_filter.learn(mail("spam", 0), "spam", inferred=True).new == 0
        assert [run.action for run in spam_filter.store.history.runs()].count("limit") == 1

        spam_filter.learn(mail("spam", 0), "spam")
        spam_filter.learn_many([(mail("spam", 1), "ham")])
        assert is_kept(spam_filter, mail("spam", 0)) and is_kept(spam_filter, mail("spam", 1))
    with limited(store, "lessons = 3000") as spam_filter:
        spam_filter.learn_many(lessons(1050))
        assert held(spam_filter) == (1050, 1050)


def test_undo_passes_over_a_drop_and_lets_the_mail_be_taught_again(store):
    with limited(store, "lessons = 2000") as spam_filter:
        spam_filter.learn_many(lessons(1050), user="ann")
        assert spam_filter.undo(user="ann").action == "train"
        assert spam_filter.learn_many(lessons(5), user="ann").new == 10


@pytest.mark.parametrize("upkeep", ["thread", "daemon"])
def test_single_lessons_are_limited_in_rounds(store, upkeep):
    def teach(count, start):
        inferred = [Lesson(*pair, inferred=True) for pair in lessons(count, start)]
        spam_filter.learn_many(inferred, quick=True, user="ann")

    with limited(store, "lessons = 2000", upkeep=upkeep) as spam_filter:
        teach(1020, 0)
        eventually(lambda: (store / "limits.next").exists())
        assert held(spam_filter, "ann") == (1020, 980)
        teach(20, 2000)
        spam_filter.settle(if_due=True)
        assert held(spam_filter, "ann") == (1040, 1000)
        teach(80, 3000)
        eventually(lambda: spam_filter.tidy() or held(spam_filter, "ann") == (1120, 880))


def test_a_live_daemon_keeps_a_site_that_reports_spam_within_its_limit(store):
    rescued, latest = mail("spam", -1), mail("spam", -2)
    with Filter() as spam_filter:
        spam_filter.learn(rescued, "ham")
        spam_filter.learn_many(lessons(200))
        spam_filter.learn_many([(mail("spam", n), "spam") for n in range(200, 2100)], quick=True)
    with Daemon(store, "--http", "0") as daemon, daemon.http_client(daemon.token) as http:
        assert http.post("/v1/learn/spam", content=latest).is_success
        daemon.reload("[limits]\nlessons = 2000")

        def is_within_limit():
            assert http.post("/v1/classify", content=mail("ham", 5000)).json()["label"] == "ham"
            return http.get("/v1/status").json()["spams"] == 1799

        eventually(is_within_limit)
        assert http.post("/v1/learn/ham", content=mail("ham", 5001)).is_success
        assert "failed" not in daemon.log and "not working" not in daemon.log
    with Filter() as spam_filter:
        spam_filter.settle(if_due=True)
        assert held(spam_filter) == (202, 1799)
        assert is_kept(spam_filter, rescued) and is_kept(spam_filter, latest)


def test_a_running_process_drops_what_has_grown_old_but_for_a_sample(store):
    today = f"Date: {formatdate()}".encode()
    recent = [(re.sub(b"Date: .*", today, message), label) for message, label in lessons(1020)]
    with limited(store, "days = 30", upkeep="inline") as spam_filter:
        spam_filter.learn_many(recent)
        spam_filter.tidy()
        assert held(spam_filter) == (1020, 1020)
        with mock.patch("time.time", return_value=time.time() + 31 * 86_400):
            spam_filter.tidy()
        assert held(spam_filter) == (1020, 980)


@pytest.mark.parametrize("text", ["lessons = 50", "days = 0"])
def test_limits_too_tight_to_filter_with_are_refused(store, text):
    with pytest.raises(InputError, match="must be at least"):
        limited(store, text)
