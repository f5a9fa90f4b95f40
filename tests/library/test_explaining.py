"""What a person is told about a verdict."""

import math
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise import Filter
from hamwise.explaining import similar
from hamwise.mail import identify
from hamwise.percentages import chance
from hamwise.store.ledger.correspondents import digest_of
from hamwise.store.ledger.records import Correspondent
from letters import ham, letter, spam, words
from servers import PATIENCE_SECONDS

PITCH = "Miracle Vacuums"
ANN = "ann@firm.example"


def taught_filter():
    spam_filter = Filter.in_memory(upkeep="inline")
    pitches = (
        letter(f"{PITCH}!\nhttp://cheap.example/{n}\n{words('spam', n)}", f"bob@deal{n}.example")
        for n in range(40)
    )
    hams = (ham(n, ANN if n < 3 else None) for n in range(40))
    spam_filter.learn_many([*((one, "spam") for one in pitches), *((one, "ham") for one in hams)])
    return spam_filter


@pytest.fixture(scope="module")
def taught():
    with taught_filter() as spam_filter:
        yield spam_filter


@pytest.fixture
def changing():
    with taught_filter() as spam_filter:
        yield spam_filter


def test_it_names_whole_words_and_links(taught):
    told = taught.explain(letter(f"{PITCH}!\nhttp://cheap.example/new", "x@far.example"))
    named = [str(one) for one in told.factors if one.contribution > 0]
    assert f"“{PITCH}”" in named and "a link to cheap.example" in named
    assert "nothing yet about the sender, x@far.example" in told.sentences[0]
    assert PITCH in told.sentences[1]


def test_the_count_of_a_senders_mail_is_exact(changing):
    changing.learn(ham(0, ANN), "spam")
    said = changing.explain(ham(900, ANN)).sentences[0]
    assert f"2 good messages and 1 spam message from {ANN}" in said


@given(st.text(max_size=60), st.text(max_size=200), st.sampled_from(["mail", "text", "form"]))
def test_the_factors_add_up_to_the_witnesses(taught, subject, body, kind):
    mail = letter(body, ANN, subject=subject.replace("\n", " "))
    message = {"mail": mail, "text": body, "form": {"name": subject, "message": body}}[kind]
    told = taught.explain(message, strongest=100_000)
    assert told.verdict == taught.classify(message)
    assert 2 <= len(told.sentences) <= 3
    if kind != "mail":
        clues = [one for one in told.for_spam + told.for_ham if one.part not in NO_WITNESS]
        assert total(told.factors) == pytest.approx(total(clues), abs=1e-6)


NO_WITNESS = "doubt", "near copy"


def total(found):
    return math.fsum(one.contribution for one in found)


@pytest.mark.parametrize("refit", [False, True])
def test_a_partial_likeness_leads_to_the_bad_lesson(changing, refit):
    shared = words("ham", 500, 2)
    bad = letter(f"{shared} {words('ham', 501)}", "cy@club.example", subject="Club news")
    changing.learn(bad, "spam")
    if refit:
        changing.settle()
    probe = letter(f"{words('ham', 502)} {shared}", "di@other.example")

    def found():
        return [one for one in changing.explain(probe).similar if one.id == identify(bad)]

    [lesson] = found()
    assert (lesson.label, lesson.sender, lesson.subject) == ("spam", "cy@club.example", "Club news")
    assert 0.1 < lesson.likeness < 0.6
    changing.learn(bad, "ham")
    assert [one.label for one in found()] == ["ham"]
    changing.forget(bad)
    assert not found()


def test_others_lessons_are_shown_only_when_asked_for(changing):
    secret = ham(700, "lover@secret.example")
    changing.learn(secret, "ham", user="ann")
    changing.learn(spam(701), "spam", user="ben")
    changing.settle()
    for user in "ben", "newcomer", "":
        told = changing.explain(secret, user=user)
        assert {one.user for one in told.similar} <= {user}
        assert not user or "nothing yet about the sender" in told.sentences[0]
    assert changing.explain(secret, user="ann").similar[0].id == identify(secret)
    told = changing.explain(secret, user="ben", show_shared=True)
    assert told.verdict == changing.classify(secret, user="ben")
    assert told.similar[0].user == "ann" and told.for_ham and "shared model" not in told.parts
    assert told.baseline + math.fsum(told.parts.values()) == pytest.approx(told.verdict.log_odds)


def test_an_unsure_verdict_says_what_to_teach(taught):
    assert "teach hamwise some good mail" in Filter.in_memory().explain(ham(1)).sentences[0]
    told = taught.explain(
        letter(words("spam", 900), "x@far.example", by="mx.new.example"), threshold=1
    )
    assert told.verdict.label == "unsure" and re.search("unsure.*teach", told.sentences[-1])


def test_a_few_lessons_are_counted_and_it_still_says_what_to_teach(taught):
    mixed = (
        taught.explain(letter(f"{words('spam', 900, n)} {words('ham', 900)}", "x@far.example"))
        for n in range(12)
    )
    said = next(one for one in mixed if "between" in one.verdict.reason).sentences[-1]
    assert "only 40 good messages and 40 spam messages; teach it this message as" in said


def test_the_strongest_sign_is_named_first(taught):
    for message in ham(900), spam(900), letter(PITCH, "bob@deal1.example"), words("ham", 900):
        told = taught.explain(message)
        named = [str(one) for one in told.factors if str(one) in told.sentences[1]]
        assert re.search(f"(because of|include) {re.escape(named[0])}", told.sentences[1])


@pytest.mark.parametrize(("user", "who"), [("", "you have"), ("ann", "this user has")])
def test_it_says_once_that_the_sender_has_been_written_to(changing, user, who):
    written_to = [Correspondent(digest_of("pal@far.example"))]
    changing.learn_many([], correspondents=written_to, user=user)

    def said(message):
        return " ".join(changing.explain(message, user=user, show_shared=True).sentences)

    assert f"; {who} written to that address" in said(ham(900, "pal@far.example"))
    assert "written to" not in said(ham(900, "stranger@far.example"))
    spared = said(spam(900, "pal@far.example"))
    assert f"unsure: it looks like spam, but {who} written to its sender" in spared
    assert spared.count("written to") == 1


def test_a_near_copy_is_called_one_and_its_lesson_is_listed(changing):
    def notice(note):
        return letter(f"{words('ham', 800)} {note}", "service@pay.example")

    things = "books", "frame", "bike", "cake"
    changing.learn_many([(notice(f"For the {thing}."), "ham") for thing in things])
    scam = "Your account was charged for {}, so call us now if you did not authorize that payment."
    changing.learn(lesson := notice(scam.format("bitcoin")), "spam")
    told = changing.explain(notice(scam.format("a gift card")[:55] + " today."))
    assert told.verdict.label == "spam"
    assert told.sentences[1] == "It is nearly the same as a message that was taught as spam."
    assert (identify(lesson), "spam") in [(one.id, one.label) for one in told.similar]


def test_a_user_is_told_which_way_the_shared_lessons_point_and_no_more(taught):
    told = taught.explain(spam(900), user="newcomer")
    assert told.sentences[1].startswith("It looks like spam, mostly by the lessons that all users")
    assert not (told.factors or told.similar or told.for_spam)


def test_verdicts_do_not_wait_while_the_lessons_are_read(taught, monkeypatch):
    read_lessons, verdicts = similar.standing_for, []

    def slowly(*arguments, **options):
        verdicts.append(pool.submit(taught.classify, ham(900)).result(PATIENCE_SECONDS))
        return read_lessons(*arguments, **options)

    monkeypatch.setattr(similar, "standing_for", slowly)
    with ThreadPoolExecutor(1) as pool:
        assert taught.explain(spam(900)).similar
    assert [one.label for one in verdicts] == ["ham"]


def test_the_totals_come_alone(taught):
    told = taught.explain(spam(900), strongest=0)
    assert told.parts and not (told.sentences or told.factors or told.similar)


@given(st.floats(0, 1))
def test_a_chance_is_never_certain_nor_across_a_cutoff(probability):
    shown = float(re.search(r"[\d.]+", chance(probability))[0])
    assert 0 < shown < 100
    for cutoff in 10, 98:
        assert (shown >= cutoff) == (round(probability, 14) >= cutoff / 100)
