import pytest

from hamwise import Filter
from made_up import lessons

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
SAMPLE = f"This is the GTUBE, the\n\tGeneric\n\tTest\n\n{'word ' * 70}\n\n{GTUBE}\n\n{'word ' * 13}"
MIXED = "Content-Type: multipart/mixed; boundary=b\n"


def message(body, headers="Subject: test\n"):
    return f"From: ann@home.example\n{headers}\n{body}\n".encode()


@pytest.mark.parametrize(
    "test",
    [
        GTUBE,
        {"comment": GTUBE},
        message(GTUBE).replace(b"\n", b"\r\n"),
        message(f"This is a test mailing {GTUBE}"),
        message("This is a test mailing", f"Subject: {GTUBE}\n"),
        message(f"{GTUBE}\n\n-- \n{'signature ' * 40}"),
        message(f"<p>{GTUBE}</p>", "Content-Type: text/html\n"),
        message(SAMPLE),
        message(f"Subject: Test spam mail (GTUBE)\nPrecedence: junk\n\n{SAMPLE}"),
    ],
)
def test_it_is_certain_spam_to_an_untrained_store_by_every_method(test):
    with Filter() as spam_filter:
        verdict = spam_filter.classify(test, threshold=1)
        assert (verdict.label, verdict.probability) == ("spam", 1)
        assert spam_filter.classify(test, method="textbook", user="ann") == verdict
        told = spam_filter.explain(test)
        assert (told.verdict, told.baseline) == (verdict, verdict.log_odds)


@pytest.mark.parametrize(
    "talk",
    [
        message(f"Hello Bob, to test the filter send this line:\n\n{GTUBE}\n\nAnn"),
        message(f"{GTUBE}\n\nWhat is this line? I found it in the log today."),
        message(f"> {GTUBE}\n\nThat works."),
        message(GTUBE, "In-Reply-To: <1@work.example>\n"),
        message(GTUBE, "List-Id: <users.lists.example>\n"),
        message(SAMPLE, "Subject: Fwd: Test spam mail\n"),
        message(f"Is this the right one?\n\n{SAMPLE}"),
        message("Why?", f"Subject: {GTUBE} gets through\n"),
        message(f"See you.\n-- \n{GTUBE}"),
        message(
            f"--b\n\nThe manual.\n--b\nContent-Disposition: attachment; filename=a.txt\n\n"
            f"{SAMPLE}\n--b--",
            MIXED,
        ),
    ],
)
def test_mail_that_talks_of_it_is_judged_like_any_other(talk):
    with Filter() as spam_filter:
        assert spam_filter.classify(talk).label == "unsure"


def test_neither_a_list_nor_a_lesson_spoils_the_test(store):
    with Filter() as spam_filter:
        spam_filter.learn_many([*lessons(20), (message(GTUBE), "ham")])
    (store / "settings.toml").write_text('never_spam = ["home.example"]')
    with Filter() as spam_filter:
        assert spam_filter.classify(message(GTUBE)).label == "spam"
