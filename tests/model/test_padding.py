"""Good text around a pitch, and a pitch inside good mail, on invented letters."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamwise import Filter
from letters import ham, letter, words

BULK = "X-Mailer: Blaster\nX-Campaign: winter sale\nPrecedence: bulk\nX-Priority: 1\n"
BULK += "Received: from dial7.pool.example by relay.bulk.example\nX-Batch: big list of buyers\n"
FRIENDLY = "User-Agent: Mutt\nOrganization: a firm\nX-Editor: vim\n"
FOOTER = words("spam", "footer", 2)
PITCH = words("spam", 900, 8)


def paragraphs(start, count):
    return "\n\n".join(words("ham", number, 2) for number in range(start, start + count))


def quoted(text):
    return "".join(f"> {line}\n" for line in text.splitlines())


def sent(body, more, sender="new@elsewhere.example"):
    return letter(body, sender, more=more, subject="hello")


@pytest.fixture(scope="module")
def taught():
    with Filter.in_memory(upkeep="inline") as spam_filter:
        spam_filter.learn_many((ham(n, more=FRIENDLY), "ham") for n in range(250))
        spams = (sent(words("spam", n), BULK, f"bob@deal{n}.example") for n in range(250))
        spam_filter.learn_many((one, "spam") for one in spams)
        yield spam_filter


PADDED = {
    "amid good text": f"{paragraphs(500, 5)}\n\n{PITCH}\n\n{paragraphs(600, 5)}",
    "amid much": f"{paragraphs(500, 30)}\n\n{PITCH}\n\n{paragraphs(600, 30)}",
    "on one line": " ".join(f"{paragraphs(500, 5)} {PITCH} {paragraphs(600, 5)}".split()),
    "after a thread": f"{quoted(paragraphs(500, 10))}\n{PITCH}\n\n{quoted(paragraphs(600, 5))}",
}


@pytest.mark.parametrize("user", ["", "ann"])
@pytest.mark.parametrize("way", PADDED)
def test_good_text_does_not_cancel_a_pitch(taught, way, user):
    assert taught.classify(sent(PADDED[way], BULK), user=user).label == "spam"
    assert taught.classify(sent(paragraphs(500, 10), BULK), user=user).label != "spam"


def test_a_disguised_pitch_is_found_whatever_mail_is_classified_with_it(taught):
    disguised = PITCH.translate(str.maketrans("aeopcyxijsdhlqwk", "аеорсухіјѕԁһӏԛԝк"))
    disguised += "\n\n" + "сһеар ріӏӏѕ " * 10
    padded = sent(f"{paragraphs(500, 5)}\n\n{disguised}\n\n{paragraphs(600, 5)}", BULK)
    russian = sent(f"{paragraphs(700, 10)}\n\nВсего доброго", BULK)
    assert taught.classify(padded).label == "spam"
    assert [*taught.classify_many([padded, russian])] == [*map(taught.classify, [padded, russian])]


def test_the_explanation_shows_the_passage_and_still_adds_up(taught):
    told = taught.explain(sent(PADDED["amid good text"], BULK))
    assert told.for_spam[0].part == "worst passage"
    assert told.for_spam[0].text.split("“")[1][:30] in PITCH
    assert told.baseline + math.fsum(told.parts.values()) == pytest.approx(told.verdict.log_odds)


def test_a_spammy_passage_in_mail_that_is_sent_like_good_mail_changes_nothing(taught):
    assert taught.classify(sent(PADDED["amid good text"], FRIENDLY)).label == "ham"


def test_a_correction_holds_whatever_its_worst_passage():
    message = sent(PADDED["amid good text"], BULK, sender="")
    with Filter.in_memory(upkeep="inline") as spam_filter:
        spam_filter.learn_many((ham(n, more=FRIENDLY), "ham") for n in range(150))
        spam_filter.learn_many((sent(words("spam", n), BULK), "spam") for n in range(200))
        assert spam_filter.classify(message).label != "ham"
        spam_filter.learn(message, "ham")
        assert spam_filter.classify(message).label == "ham"


def test_a_footer_of_a_list_from_which_only_spam_was_taught_is_no_pitch():
    listed = BULK + "List-Id: <talk.lists.example>\nList-Post: <mailto:talk@lists.example>\n"
    with Filter.in_memory(upkeep="inline") as spam_filter:
        spam_filter.learn_many((ham(n, more=FRIENDLY), "ham") for n in range(150))
        spams = (sent(f"{words('spam', n)}\n\n{FOOTER}", listed) for n in range(200))
        spam_filter.learn_many((one, "spam") for one in spams)
        post = sent(f"{paragraphs(500, 6)}\n\n{FOOTER}", listed, "ann@new.example")
        assert spam_filter.classify(post).label != "spam"


@pytest.mark.parametrize(
    "passed_on",
    [
        quoted(PITCH),
        quoted(" ".join(f"{paragraphs(500, 1)} {PITCH} {PITCH}".split())),
        f"---------- Forwarded message ---------\n{PITCH}",
        f"Von: Bob\nGesendet: Montag, 4. Mai 2026 09:30\nAn: Ann\nBetreff: Gewinn\n\n{PITCH}",
    ],
    ids=["quoted", "on one long line", "forwarded", "in German"],
)
def test_a_stranger_who_passes_spam_on_gets_through(taught, passed_on):
    assert taught.classify(sent(PITCH, "")).label == "spam"
    verdict = taught.classify(sent(f"Beware of this.\n\n{passed_on}", ""))
    assert verdict.label == "unsure"
    assert "quoted or forwarded" in verdict.reason
    assert taught.classify(sent(f"Beware of this.\n\n{passed_on}", BULK)).label == "spam"


@settings(max_examples=25)
@given(st.lists(st.sampled_from([PITCH, paragraphs(500, 2), "\n", "\n> ", " ", "x" * 200])))
def test_a_message_scores_the_same_alone_in_a_batch_and_explained(taught, pieces):
    message = sent("".join(pieces), BULK)
    verdict = taught.classify(message)
    assert [*taught.classify_many([ham(1), message])][1] == verdict
    assert taught.explain(message).verdict == verdict
