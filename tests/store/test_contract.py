"""What a store promises, whether its ledger is in SQLite or in PostgreSQL."""

import gzip
import io
import itertools
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from hamwise import Filter
from hamwise.errors import InputError
from hamwise.lesson import Lesson
from hamwise.store.ledger.records import Tally
from hamwise.store.tokens import issue_token, revoke_tokens, user_of_token
from made_up import lessons, mail, scores
from postgres_server import Postgres, initdb_program, open_host

KINDS = ["sqlite", "postgresql"]
OFFER = mail("spam", 500)


@pytest.fixture(scope="module")
def postgres(needs):
    with Postgres(needs(initdb_program()), "fsync=off") as server:
        yield server


@pytest.fixture
def new_store(request, tmp_path):
    """Makes an empty store, as a function that opens it: on PostgreSQL, as a new host."""
    folders = (tmp_path / str(number) for number in itertools.count())

    @contextmanager
    def make(kind):
        on_server = kind == "postgresql"
        store = request.getfixturevalue("postgres").new_schema() if on_server else next(folders)
        with ExitStack() as stack:
            yield lambda: stack.enter_context(open_host(store, next(folders), upkeep="inline"))

    return make


@pytest.fixture(params=KINDS)
def opened(request, new_store):
    with new_store(request.param) as opener:
        yield opener


def scores_of(pairs):
    with Filter.in_memory() as clean:
        clean.learn_many(pairs)
        return scores(clean)


def exported(spam_filter):
    spam_filter.admin.export(file := io.BytesIO())
    return file.getvalue().decode().splitlines()


def labels(spam_filter, user=""):
    return [lesson.label for lesson in spam_filter.store.history.lessons(user=user)]


def test_an_empty_store_is_unsure_and_has_no_history(opened):
    spam_filter = opened()
    assert spam_filter.classify(OFFER).label == "unsure"
    assert spam_filter.store.history.runs() == []
    assert not spam_filter.forget(OFFER)


def test_a_repeat_changes_nothing(opened):
    first, second = opened(), opened()
    first.learn_many(lessons(8))
    before = scores(first)
    assert second.learn(mail("ham", 3), "ham") == Tally(known=1)
    assert scores(second) == before


def test_a_mailbox_copy_is_the_same_lesson_whichever_comes_first(opened):
    copy = (b"Received: from a.example by b.example\n" + OFFER).replace(b"\n", b"\r\n")
    opened().learn_many([*lessons(8), (copy, "spam")])
    assert opened().learn_many([(OFFER, "spam")]) == Tally(known=1)
    assert scores(opened()) == scores_of([*lessons(8), (OFFER, "spam")])


def test_a_correction_leaves_no_trace_of_the_mistake(opened):
    first, second = opened(), opened()
    first.learn_many([*lessons(8), (OFFER, "ham")])
    assert second.learn(OFFER, "spam") == Tally(corrected=1)
    first.settle()
    assert scores(first) == scores_of([*lessons(8), (OFFER, "spam")])


def test_scores_owe_nothing_to_order_or_to_who_taught(opened):
    pairs = random.Random(1).sample(lessons(15), 30)
    first, second = opened(), opened()
    first.learn_many(pairs[:10])
    second.learn_many(pairs[10:20], quick=True)
    first.learn_many(pairs[20:])
    assert scores(first) == scores(opened()) == scores_of(lessons(15))


def test_a_quick_lesson_gives_everyone_the_same_scores(opened):
    teacher = opened()
    teacher.learn_many(lessons(20))
    before = scores(teacher)
    teacher.learn(OFFER, "ham")
    assert scores(opened()) == scores(teacher) != before


def test_an_inferred_lesson_gives_way_to_a_person(opened):
    first, second = opened(), opened()
    first.learn(OFFER, "ham", inferred=True)
    assert second.learn(OFFER, "spam") == Tally(corrected=1)
    assert first.learn(OFFER, "ham", inferred=True) == Tally(overruled=1)
    assert second.forget(OFFER)
    assert first.learn(OFFER, "spam", inferred=True) == Tally(overruled=1)
    assert first.learn(OFFER, "spam") == Tally(new=1)


def test_forgetting_by_message_id_and_date(opened):
    first, second = opened(), opened()
    first.learn_many([*lessons(8), (OFFER, "spam"), (mail("ham", 501), "ham")])
    newest = next(first.store.history.lessons())
    assert second.admin.forget_many(ids=[newest.id[:8]]) == 1
    assert first.forget(OFFER)
    third_hour = datetime.fromtimestamp(1_750_000_000 + 3600 * 2, UTC)
    assert second.admin.forget_many(before=third_hour) == 4
    assert opened().store.history.status().forgotten == 6
    assert scores(second) == scores_of(lessons(6, start=2))


WORD = "zqxplantedjvk"
PLANTED = Lesson(WORD, "spam", f"/mail/{WORD}")


def holding(spam_filter):
    """In another process, since closing a file drops this one's locks on it."""
    return subprocess.run(
        ["grep", "-rl", WORD, spam_filter.store.folder], capture_output=True
    ).stdout


def export_after(*steps):
    """An export from after each step in the life of one store."""
    with Filter.in_memory() as source:
        return [(step(source), exported(source))[1] for step in steps]


@pytest.mark.parametrize("removal", ["forget", "undo", "import"])
def test_a_removal_leaves_the_text_in_no_local_file(opened, removal):
    spam_filter = opened()
    before, after = export_after(lambda f: f.learn_many([PLANTED]), lambda f: f.forget(WORD))
    spam_filter.learn_many(lessons(30))
    spam_filter.admin.import_(before)
    spam_filter.store.review_log.turn_on()
    spam_filter.classify(WORD, seen_by="milter")
    assert holding(spam_filter)
    if removal == "undo":
        spam_filter.store.review_log.turn_off()
        spam_filter.undo()
    elif removal == "forget":
        spam_filter.forget(WORD)
    else:
        assert spam_filter.admin.import_(after) == Tally(forgotten=1)
    assert not holding(spam_filter)
    assert scores(spam_filter) == scores_of(lessons(30))


def test_what_a_run_leaves_out_is_in_no_local_file(opened):
    spam_filter = opened()
    spam_filter.learn_many([PLANTED, (WORD, "ham")], on_contradiction=lambda _: None)
    assert not holding(spam_filter)
    [backup] = export_after(lambda f: f.learn_many([PLANTED]))
    with pytest.raises(InputError, match="cut short"):
        spam_filter.admin.import_(backup[:-1])
    assert not holding(spam_filter)


def test_an_older_backup_reverses_no_later_decision(opened):
    spam_filter = opened()
    spam_filter.learn_many([*lessons(8), (OFFER, "ham"), PLANTED])
    spam_filter.learn_many([PLANTED, (WORD, "ham")], user="ann")
    backup = exported(spam_filter)
    spam_filter.learn(OFFER, "spam")
    spam_filter.forget(WORD)
    spam_filter.admin.forget_user("ann")

    assert spam_filter.admin.import_(backup) == Tally(known=16, overruled=3)

    assert not holding(spam_filter)
    assert scores(spam_filter) == scores_of([*lessons(8), (OFFER, "spam")])


def test_a_user_who_was_taken_out_comes_back_when_asked_for_by_name(opened):
    spam_filter = opened()
    spam_filter.learn(OFFER, "spam", user="ann")
    backup = exported(spam_filter)
    spam_filter.admin.forget_user("ann")
    assert spam_filter.admin.import_(backup, user="ann") == Tally(new=1)
    assert [run.id for run in spam_filter.store.history.runs(user="ann")] == [1]


def test_a_correction_is_the_later_decision_even_by_a_slow_clock(opened, monkeypatch):
    spam_filter = opened()
    spam_filter.learn_many([(OFFER, "ham"), PLANTED])
    backup, yesterday = exported(spam_filter), time.time() - 86_400
    monkeypatch.setattr(time, "time", lambda: yesterday)
    spam_filter.learn(OFFER, "spam")
    spam_filter.forget(WORD)
    assert spam_filter.admin.import_(backup) == Tally(overruled=2)


@pytest.fixture
def an_hour_passes(monkeypatch):
    def wait():
        later = time.time() + 3600
        monkeypatch.setattr(time, "time", lambda: later)

    return wait


@pytest.mark.parametrize("user", ["", "ann"])
def test_a_message_forgotten_after_an_undo_stays_out(opened, user):
    spam_filter = opened()
    spam_filter.learn_many([PLANTED], user=user)
    backup = exported(spam_filter)
    spam_filter.undo(user=user)
    assert not spam_filter.forget(WORD, user=user)
    assert spam_filter.store.history.runs(user=user)[0].tally == Tally()
    assert spam_filter.admin.import_(backup) == Tally(overruled=1)
    assert not holding(spam_filter)


def test_forgetting_again_renews_the_one_marker(opened, an_hour_passes):
    spam_filter = opened()
    *_, forgotten = export_after(lambda f: f.learn(OFFER, "spam"), lambda f: f.forget(OFFER))
    spam_filter.admin.import_(forgotten)
    an_hour_passes()
    [taught_elsewhere] = export_after(lambda f: f.learn(OFFER, "spam"))
    an_hour_passes()
    for _ in range(3):
        spam_filter.forget(OFFER)
    spam_filter.undo()
    assert spam_filter.store.ledger.read("SELECT count(*) FROM lessons") == [(1,)]
    assert opened().admin.import_(taught_elsewhere) == Tally(overruled=1)


def test_forgetting_keeps_nothing_under_a_name_with_no_history(opened):
    spam_filter = opened()
    spam_filter.learn(OFFER, "spam", user="ann")
    spam_filter.admin.forget_user("ann")
    spam_filter.learn(OFFER, "spam")
    before = exported(spam_filter)
    for user in "ann", "mistyped":
        assert not spam_filter.forget(OFFER, user=user)
        assert spam_filter.store.history.runs(user=user) == []
    assert (exported(spam_filter), spam_filter.store.history.status().users) == (before, 0)


@pytest.mark.parametrize("quick", [False, True])
def test_a_repeated_lesson_is_a_later_decision(opened, an_hour_passes, quick):
    spam_filter = opened()
    for label in "ham", "spam":
        spam_filter.learn(OFFER, label)
        an_hour_passes()
    backup = exported(spam_filter)
    spam_filter.undo()
    assert spam_filter.learn_many([(OFFER, "ham")], quick=quick) == Tally(known=1)
    assert opened().admin.import_(backup) == Tally(overruled=1)


def test_repeats_add_no_row_and_leave_a_lesson_in_its_run(opened, an_hour_passes):
    spam_filter = opened()
    spam_filter.learn_many(lessons(2))
    an_hour_passes()
    spam_filter.learn_many(lessons(2) * 50)
    assert spam_filter.store.ledger.read("SELECT count(*) FROM lessons") == [(4,)]
    assert spam_filter.store.history.status().last_learned.timestamp() == pytest.approx(
        time.time(), abs=1
    )
    before = exported(spam_filter)
    an_hour_passes()
    spam_filter.learn(mail("ham", 0), "ham", inferred=True)
    assert exported(spam_filter) == before
    spam_filter.undo(1)
    assert labels(spam_filter) == []


@pytest.mark.parametrize("last", ["ham", "spam", None])
def test_backups_in_any_order_end_as_the_latest_does(last):
    def decide(label):
        return lambda f: f.learn(OFFER, label) if label else f.forget(OFFER)

    earlier = ["ham", None, "spam"] if last != "spam" else ["spam", None, "ham"]
    backups = export_after(*map(decide, [*earlier, last]))
    for order in itertools.permutations(backups, len(backups)):
        with Filter.in_memory() as restored:
            restored.admin.import_(itertools.chain(*order))
            assert exported(restored) == backups[-1]


def test_a_bad_export_erases_nothing(opened):
    before, after = export_after(lambda f: f.learn(OFFER, "spam"), lambda f: f.forget(OFFER))
    spam_filter = opened()
    spam_filter.admin.import_(before)
    with pytest.raises(InputError, match="cut short"):
        spam_filter.admin.import_(after[:-1])
    assert exported(spam_filter) == before


def test_undo_brings_back_what_stood_before(opened):
    first, second = opened(), opened()
    first.learn_many(lessons(8))
    first.learn_many([(mail("ham", 1), "spam"), (OFFER, "ham")])
    assert second.undo().tally == Tally(new=1, corrected=1)
    assert scores(second) == scores_of(lessons(8))
    with pytest.raises(InputError, match="already been undone"):
        first.undo(2)
    assert first.learn(OFFER, "spam") == Tally(new=1)


def test_the_history_lists_runs_and_their_lessons(opened):
    opened().learn_many(lessons(2))
    opened().learn(OFFER, "spam", origin="Entwürfe/100%?'s.eml")
    opened().forget(mail("ham", 0))
    reader = opened()
    runs = [
        (run.id, run.action, run.tally.new, run.forgotten) for run in reader.store.history.runs()
    ]
    assert runs == [(3, "forget", 0, 1), (2, "learn", 1, 0), (1, "train", 4, 0)]
    assert [len(reader.store.history.runs(limit=limit)) for limit in (0, 2, 2**70)] == [0, 2, 3]
    assert [lesson.origin for lesson in reader.store.history.lessons(run=2)] == [
        "Entwürfe/100%?'s.eml"
    ]


def test_a_token_acts_for_its_user_until_revoked(opened):
    first, second = opened(), opened()
    anns, bobs = issue_token(first.store, "ann"), issue_token(first.store, "bob")
    assert user_of_token(opened().store, anns) == "ann"
    assert revoke_tokens(second.store, "ann") == 1
    first.settle()
    assert [user_of_token(first.store, token) for token in (anns, bobs, "guess")] == [
        None,
        "bob",
        None,
    ]


def test_users_are_kept_apart(opened):
    ann, bob = "ann@example.org", "o'bob %s"
    spam_filter = opened()
    spam_filter.learn("alpaca bulletin", "ham", user=ann)
    assert spam_filter.learn("alpaca bulletin", "spam", user=bob) == Tally(new=1)
    with pytest.raises(InputError, match="no run 1"):
        spam_filter.undo(1, user=bob)
    assert spam_filter.forget("alpaca bulletin", user=bob)
    reader = opened()
    assert [labels(reader, user) for user in (ann, bob, "")] == [["ham"], [], []]
    assert [reader.words("alpaca", user=user).words[0].hams for user in (ann, bob)] == [1, 0]


def test_writers_at_once_lose_nothing(opened):
    def teach(spam_filter, start):
        for pair in lessons(6, start):
            spam_filter.learn(*pair)

    first, second = opened(), opened()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(teach, [first, second] * 2, range(0, 24, 6)))
    first.settle()
    assert len(first.store.history.runs()) == 48
    assert scores(first) == scores_of(lessons(24))


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_moves_everything_to_either_kind_of_store(opened, new_store, kind):
    source = opened()
    source.learn_many(lessons(8))
    source.learn(OFFER, "ham", origin="inbox", inferred=True, user="ann")
    source.forget(mail("ham", 0))
    with new_store(kind) as other:
        other().admin.import_(exported(source))
        reader = other()
        assert exported(reader) == exported(source)
        assert scores(reader) == scores(source)


def test_a_bad_export_imports_nothing(opened):
    with Filter.in_memory() as source:
        source.learn_many(lessons(3))
        cut_short = exported(source)[:-1]
    with pytest.raises(InputError, match="cut short"):
        opened().admin.import_(cut_short)
    assert labels(opened()) == []


def test_an_export_that_cannot_be_read_to_its_end_imports_nothing(opened):
    with Filter.in_memory() as source:
        source.learn_many(lessons(20))
        cut_short = gzip.compress("\n".join(exported(source)).encode())[:-50]
    with pytest.raises(EOFError), gzip.open(io.BytesIO(cut_short), "rt") as lines:
        opened().admin.import_(lines)
    assert labels(opened()) == []


USERS = ["", "ann"]
hosts, users, numbers = st.integers(0, 1), st.sampled_from(USERS), st.integers(0, 3)
teachings = st.tuples(numbers, st.sampled_from(["ham", "spam"]), st.booleans())


class AnyHistory(RuleBasedStateMachine):
    """Two hosts take turns, and are held to the documented rules, worked out on plain lists."""

    def __init__(self, store):
        super().__init__()
        self.stack = ExitStack()
        self.open = self.stack.enter_context(store)
        self.hosts = [self.open(), self.open()]
        self.latest = self.hosts[0]
        self.said = {(user, number): [] for user in USERS for number in range(4)}
        """For each message, (run, label, inferred) with the one in force last."""
        self.runs = {user: [] for user in USERS}
        self.have_taught = set()

    def on(self, host):
        self.latest = self.hosts[host]
        return self.latest

    @rule(host=hosts, user=users, taught=st.lists(teachings, min_size=1), quick=st.booleans())
    def learn(self, host, user, taught, quick):
        self.runs[user].append(run := object())
        self.have_taught.add(user)
        for number, label, inferred in taught:
            said = self.said[user, number]
            _, old_label, old_inferred = said[-1] if said else (None, None, True)
            if (old_inferred or not inferred) and (label, inferred) != (old_label, old_inferred):
                said.append((run, label, inferred))
        items = [Lesson(mail("ham", n), label, str(n), inferred) for n, label, inferred in taught]
        self.on(host).learn_many(items, quick=quick, user=user)

    @rule(host=hosts, user=users, number=numbers)
    def forget(self, host, user, number):
        learned = any(label for _, label, _ in self.said[user, number])
        assert self.on(host).forget(mail("ham", number), user=user) == learned
        if user in self.have_taught:
            self.said[user, number] = [(None, None, False)]

    @rule(host=hosts, user=users)
    def undo(self, host, user):
        if self.runs[user]:
            self.on(host).undo(user=user)
            run = self.runs[user].pop()
            for said in self.said.values():
                said[:] = [row for row in said if row[0] is not run]

    def in_force(self):
        return {key: said[-1][1:] for key, said in self.said.items() if said and said[-1][1]}

    @invariant()
    def the_lessons_in_force_are_as_the_rules_say(self):
        assert self.in_force() == {
            (user, int(lesson.origin)): (lesson.label, lesson.inferred)
            for user in USERS
            for lesson in self.latest.store.history.lessons(user=user)
        }

    def teardown(self):
        with self.stack, Filter.in_memory() as clean:
            for (user, number), (label, inferred) in self.in_force().items():
                clean.learn(mail("ham", number), label, inferred=inferred, user=user)
            clean.settle()
            for host in *self.hosts, self.open():
                host.settle()
                assert exported(host) == exported(self.hosts[0])
                assert scores(host) == scores(clean)


@pytest.mark.parametrize("kind", KINDS)
def test_any_history_ends_as_its_lessons_alone_would(new_store, kind):
    few = settings(max_examples=6, stateful_step_count=15)
    run_state_machine_as_test(lambda: AnyHistory(new_store(kind)), settings=few)
