"""What stands between a high score and a spam verdict, on invented mail.

Good mail that is at risk is written here in the words of spam. Each test shows the same message
called spam when the reason for doubt is taken away.
"""

import codecs
from string import ascii_lowercase

import pytest

from hamwise import Filter
from letters import ham, letter, spam, words
from made_up import text

CYRILLIC = str.maketrans(ascii_lowercase, "абцдефгшижклмнопярстувщхыз")
ADLAM = str.maketrans(ascii_lowercase, "".join(map(chr, range(0x1E922, 0x1E93C))))
PASSED = "Authentication-Results: mx.home.example; dmarc=pass\n"
FAILED = "Authentication-Results: mx.home.example; dmarc=fail\n"
NOVEL = "".join(f"X-{name}: {name} went by {name}s\n" for name in "abcdefg")
LISTED = "List-Id: <talk.lists.example>\nList-Post: <mailto:talk@lists.example>\n"


def hams(count=150, **headers):
    return [(ham(number, **headers), "ham") for number in range(count)]


def spams(count=200, start=0, **headers):
    return [(spam(number, **headers), "spam") for number in range(start, start + count)]


def trained(*groups):
    spam_filter = Filter.in_memory(upkeep="inline")
    spam_filter.learn_many(pair for group in groups for pair in group)
    return spam_filter


def verdict(message, *groups):
    with trained(*groups) as spam_filter:
        return spam_filter.classify(message)


def is_spared(found, reason):
    return found.label == "unsure" and reason in found.reason


def mixed(number, sender="eve@shop.example", spam_parts=4, **headers):
    """Mostly in the words of spam."""
    body = f"{words('spam', number, spam_parts)} {words('ham', number, 1)[:45]}"
    return letter(body, sender, **headers)


@pytest.fixture(scope="module")
def usual():
    with trained(hams(), spams()) as spam_filter:
        yield spam_filter


def test_a_well_taught_filter_is_sure_both_ways(usual):
    for label, make in ("ham", ham), ("spam", spam), ("spam", mixed):
        assert {v.label for v in usual.classify_many(map(make, range(900, 910)))} == {label}


def test_ham_from_two_senders_shows_little_of_anyone_elses():
    narrow = [(ham(n, f"ann@firm{n % 2}.example"), "ham") for n in range(150)]
    assert is_spared(verdict(mixed(900), narrow, spams()), "from many senders")


def test_reports_from_a_sender_with_no_address_are_from_one_sender():
    reports = [(ham(n, "root (Cron Daemon)"), "ham") for n in range(150)]
    assert is_spared(verdict(mixed(900), reports, spams()), "from many senders")


def shops(repeats):
    numbers = range(500, 500 + 20 * repeats)
    return [(spam(n, f"news@shop{n % 20}.example"), "ham") for n in numbers]


def doubt_of_spam(*groups):
    with trained(*groups) as spam_filter:
        return -spam_filter.explain(spam(900, more=NOVEL), strongest=0).parts.get("doubt", 0)


def test_where_strangers_good_mail_looks_like_spam_more_evidence_is_needed():
    assert doubt_of_spam(hams(), shops(2), spams()) > doubt_of_spam(hams(), spams()) + 0.8


def test_spam_left_among_the_ham_does_not_count_as_a_strangers_good_mail():
    assert doubt_of_spam(hams(), shops(1), spams()) < doubt_of_spam(hams(), spams()) + 0.4


@pytest.mark.parametrize("settled", [False, True])
def test_spam_reports_from_a_new_mailbox_lose_none_of_its_mail_until_ham_is_taught(settled):
    moved = {"by": "mx.elsewhere.example"}
    with trained(hams(), spams()) as spam_filter:
        spam_filter.learn_many(spams(20, 300, **moved), quick=not settled)
        assert is_spared(spam_filter.classify(spam(900, **moved)), "this mailbox")
        assert spam_filter.classify(spam(900, **moved), threshold=0.6).label == "unsure"
        near_copy = spam(300, "other@deal.example", **moved) + b"Call now.\n"
        assert spam_filter.classify(near_copy).label == "spam"

        taught = [(ham(number, **moved), "ham") for number in range(300, 330)]
        spam_filter.learn_many(taught, quick=not settled)
        assert spam_filter.classify(spam(900, **moved)).label == "spam"


def test_a_milter_and_a_delivered_copy_are_in_the_same_mailbox():
    def delivered(pairs):
        inside = b"Received: from mx.home.example ([10.0.0.1]) by store.inside\n"
        return [(inside + message, label) for message, label in pairs]

    at_the_milter = spam(900).replace(b"To: robin@home.example", b"To: undisclosed:;")
    assert verdict(at_the_milter, delivered(hams()), delivered(spams())).label == "spam"


def test_where_no_lesson_came_by_the_server_the_recipient_names_the_mailbox(usual):
    ours = spam(900, by="mx.unheard-of.example")
    assert usual.classify(ours).label == "spam"
    assert is_spared(usual.classify(ours.replace(b"robin@home.", b"you@away.")), "this mailbox")


def test_ham_from_a_list_says_nothing_of_mail_that_comes_straight():
    with trained(hams(more=LISTED), spams()) as spam_filter:
        assert is_spared(spam_filter.classify(spam(900)), "straight to this mailbox")
        assert spam_filter.classify(spam(900, more=LISTED)).label == "spam"


def test_text_that_was_taught_only_as_spam_is_spam_only_as_a_near_copy():
    with trained(hams(), spams(), [(words("spam", n), "spam") for n in range(300, 330)]) as taught:
        assert is_spared(taught.classify(words("spam", 900)), "plain text")
        assert taught.classify(f"{words('spam', 300)} now").label == "spam"


@pytest.mark.parametrize(("name", "script"), [("Cyrillic", CYRILLIC), ("Adlam", ADLAM)])
def test_a_script_that_only_spam_has_used_does_not_condemn_a_message(name, script):
    bulk = "X-Mailer: Blaster 9 turbo edition\nX-Campaign: wave seven of the big push\n"

    by_hand = "User-Agent: Plain Mail 3 for desks\nContent-Language: set by the writer\n"

    def foreign(number, sender, more):
        return letter(words("spam", number).translate(script), sender, more=more)

    taught = [(foreign(n, f"bob@deal{n}.example", bulk), "spam") for n in range(300, 360)]
    with trained(hams(more=by_hand), spams(), taught) as spam_filter:
        good = foreign(900, "ann@firm900.example", by_hand)
        assert is_spared(spam_filter.classify(good), name)
        assert spam_filter.classify(foreign(900, "bob@deal900.example", bulk)).label == "spam"


def test_english_is_not_spam_to_someone_whose_ham_is_all_in_another_language():
    def in_code(number):
        body = codecs.encode(words("ham", number), "rot13")
        return letter(body, f"ann@firm{number}.example"), "ham"

    assert is_spared(verdict(spam(900), map(in_code, range(150)), spams()), "in English")


def test_spam_reported_from_a_form_does_not_condemn_the_forms_other_users():
    def form(number):
        return {"email": f"x{number}@post.example", "message": words("spam", number)}

    texts = [(words(label, n), label) for n in range(60) for label in ("ham", "spam")]
    assert verdict(form(900), texts).label == "spam"
    assert is_spared(verdict(form(900), texts, [(form(300), "spam")]), "as a form")


def test_headers_that_no_lesson_had_raise_the_bar(usual):
    plain, novel = (
        usual.explain(spam(900, more=more)).parts.get("doubt", 0) for more in ("", NOVEL)
    )
    assert novel < plain - 2


def test_a_short_note_needs_more_evidence_than_a_long_one(usual):
    def doubt(body):
        return -usual.explain(letter(body, "bob@deal900.example")).parts.get("doubt", 0)

    assert doubt(text("spam", 900)) > doubt(words("spam", 900)) + 1


def test_a_run_of_spam_lessons_raises_the_bar_until_the_refit():
    with trained(hams(600), spams(500)) as spam_filter:
        spam_filter.learn_many(spams(200, 1000), quick=True)
        before = spam_filter.explain(spam(900)).parts["doubt"]
        spam_filter.settle()
        assert before < spam_filter.explain(spam(900)).parts.get("doubt", 0) - 1


def test_one_spam_lesson_does_not_condemn_good_mail_of_the_same_form(usual):
    form = " ".join(words("spam", 800).split()[-40:] * 2)

    def notice(note):
        return letter(f"Notice. {form} {note}", "service@pay.example")

    scam = "The prize is yours, so claim the casino bonus of a million and call us on 555 0101"
    with trained(hams(), spams(), [(notice(scam), "spam")]) as spam_filter:
        spam_filter.learn(notice(scam), "spam")
        genuine = notice("Here is the bill for the frame that you ordered from us in December.")
        assert is_spared(spam_filter.classify(genuine), "one lesson")
        assert spam_filter.classify(notice(scam.replace("0101", "7755"))).label == "spam"


class TestSenders:
    SHOP = "Corner Shop <news@corner.example>"

    def record(self, count=4, sender=SHOP, **headers):
        return [(ham(number, sender, **headers), "ham") for number in range(500, 500 + count)]

    def test_a_sender_of_only_good_mail_is_not_junked_for_content(self):
        found = verdict(spam(900, self.SHOP), hams(), spams(), self.record(1))
        assert is_spared(found, "this sender")

    @pytest.mark.parametrize(
        ("then", "now", "label"),
        [
            (PASSED, PASSED, "unsure"),
            (PASSED, "", "unsure"),
            (PASSED, FAILED, "spam"),
            (PASSED, PASSED.replace("pass", "none"), "spam"),
            ("", FAILED, "spam"),
            ("", PASSED.replace("pass", "none"), "unsure"),
            (FAILED, FAILED, "unsure"),
        ],
    )
    def test_unless_their_authentication_has_changed_for_the_worse(self, then, now, label):
        probe = spam(900, self.SHOP, more=now)
        assert verdict(probe, hams(), spams(), self.record(1, more=then)).label == label

    def test_reporting_an_imitation_does_not_condemn_the_sender_it_imitates(self):
        genuine = spam(900, self.SHOP)
        copycat = [(spam(900, "news@c0rner.example"), "spam")]
        forged = spams(3, 600, sender=self.SHOP, more=FAILED)
        assert is_spared(verdict(genuine, hams(), spams(), self.record(), copycat), "this sender")
        assert is_spared(verdict(genuine, hams(), spams(), self.record(), forged), "this sender")

    def test_a_list_that_sends_under_its_own_address_is_no_such_sender(self):
        record = self.record(2, "Ann via Talk <talk@lists.example>", more=LISTED)
        probe = spam(900, "Bob via Talk <talk@lists.example>", more=LISTED)
        assert verdict(probe, hams(), spams(), record).label == "spam"

    @pytest.mark.parametrize(("reports", "label"), [(1, "unsure"), (3, "spam")])
    def test_one_slip_does_not_spoil_a_record_but_more_reports_do(self, reports, label):
        reported = spams(reports, 600, sender=self.SHOP)
        assert (
            verdict(spam(900, self.SHOP), hams(), spams(), self.record(), reported).label == label
        )

    def test_a_correction_takes_the_message_off_the_record_at_once(self):
        [(message, _)] = record = [(spam(500, self.SHOP), "ham")]
        with trained(hams(), spams(), record) as spam_filter:
            spam_filter.learn(message, "spam")
            labels = [spam_filter.classify(one).label for one in (message, spam(900, self.SHOP))]
        assert labels == ["spam", "spam"]

    def test_a_known_name_on_an_unknown_address_counts_against_it(self):
        with trained(hams(), spams(), self.record(20)) as spam_filter:
            borrowed, unnamed, own = (
                spam_filter.explain(ham(900, sender))
                for sender in ("Corner Shop <x@far.example>", "<x@far.example>", self.SHOP)
            )
            doubted = spam_filter.explain(spam(900, "Corner Shop <x@far.example>")).parts
        assert borrowed.parts["borrowed name"] > 0 and "borrowed name" not in own.parts
        extra = borrowed.verdict.log_odds - unnamed.verdict.log_odds
        assert extra == pytest.approx(borrowed.parts["borrowed name"])
        assert borrowed.verdict.label == "ham"
        assert doubted["doubt"] <= -doubted["borrowed name"]


def test_when_it_is_unsure_for_lack_of_lessons_it_says_what_to_teach():
    found = verdict(letter("Thursday works.", "x@far.example"), hams(3), spams(3))
    assert is_spared(found, "only 3 ham and 3 spam, so teach")


def test_among_real_notices_of_the_same_form_one_lesson_catches_the_scams_next_copy():
    def notice(note):
        return letter(f"{words('ham', 800)} {note}", "service@pay.example")

    real = [(notice(f"For the {thing}."), "ham") for thing in ("books", "frame", "bike", "cake")]
    scam = "Your account was charged for {}, so call us now if you did not authorize that payment."
    with trained(hams(), spams(), real) as spam_filter:
        spam_filter.learn(notice(scam.format("bitcoin")), "spam")
        told = spam_filter.explain(notice(scam.format("a gift card")[:55] + " today."))
        assert told.verdict.label == "spam" and told.parts["near copy"] > 0
        assert spam_filter.classify(notice("For the lamp.")).label != "spam"
