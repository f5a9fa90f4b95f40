"""People that the user writes to, as `train MAILBOX` finds them."""

import io

import pytest

from hamwise import Filter
from made_up import from_regulars, mail
from mail_on_disk import make_maildirs, write_tree

SENT = [
    'To: "Doe, Pat" <Pat@Shop.example>, me@home.example\nCc: kim@bücher.example',
    "To: " + ",\n ".join(f"guest{n}@party.example" for n in range(60)),
    "To: talk@lists.example",
    "To: robot@spam.example\nAuto-Submitted: auto-replied",
    "To: leave@spam.example\nSubject: Unsubscribe",
    "To: baited@spam.example\nIn-Reply-To: <bait@spam.example>",
]


def spam_from(sender, more=""):
    return f"{more}From: {sender}\n".encode() + mail("spam", 900).partition(b"\n")[2]


@pytest.fixture(scope="module")
def backup(tmp_path_factory, hamwise):
    folder = tmp_path_factory.mktemp("sent")
    top = make_maildirs(folder / "Maildir", ".", ".Junk", ".Sent")
    files = {f"cur/{n}:2,S": message for n, message in enumerate(from_regulars(30))}
    files |= {f".Junk/cur/{n}:2,S": mail("spam", n) for n in range(30)}
    files[".Junk/cur/bait:2,S"] = b"Message-ID: <bait@spam.example>\n" + mail("spam", 50)
    for n, headers in enumerate(SENT):
        files[f".Sent/cur/{n}:2,S"] = f"From: me@home.example\n{headers}\n\nHello {n}\n".encode()
    write_tree(top, files)
    assert "spam: 63\n" in hamwise("train", top, "--store", folder / "store").stdout
    assert "63 people you write to" in hamwise("history", "--store", folder / "store").stdout
    return hamwise("export", "-", "--store", folder / "store").stdout.splitlines()


@pytest.fixture
def spam_filter(backup):
    with Filter.in_memory(upkeep="inline") as made:
        made.admin.import_(backup)
        yield made


def label(spam_filter, message, user=""):
    verdict = spam_filter.classify(message, threshold=1e-9, user=user)
    assert spam_filter.explain(message, threshold=1e-9, user=user).verdict.label == verdict.label
    return "spared" if "you have written to its sender" in verdict.reason else verdict.label


def test_only_those_who_got_a_letter_are_spared(spam_filter):
    spared = ["Pat <pat@shop.example>", "kim@xn--bcher-kva.example", "guest0@party.example"]
    others = ["me@home.example", "sam@shop.example", '"pat@shop.example" <x@spam.example>']
    others += [f"{name}@spam.example" for name in ("robot", "leave", "baited")]
    assert {label(spam_filter, spam_from(sender)) for sender in spared} == {"spared"}
    assert {label(spam_filter, spam_from(sender)) for sender in others} == {"spam"}


def test_a_forgery_and_a_post_under_a_lists_name_are_not(spam_filter):
    forged = spam_from("pat@shop.example", "Authentication-Results: mx; dmarc=fail\n")
    posted = spam_from("talk@lists.example", "List-Post: <mailto:talk@lists.example>\n")
    assert [label(spam_filter, each) for each in (forged, posted)] == ["spam", "spam"]


def test_a_message_taught_as_spam_is_spam_and_its_sender_is_still_spared(spam_filter):
    spam_filter.learn(message := spam_from("pat@shop.example"), "spam")
    assert label(spam_filter, b"Received: by mx\n" + message) == "spam"
    assert label(spam_filter, message + b"and more") == "spared"


def test_they_are_one_users_and_go_with_the_run_or_the_user(spam_filter, backup):
    message = spam_from("pat@shop.example")
    assert label(spam_filter, message, "ann") == "spam"
    spam_filter.admin.import_(backup, user="ann")
    assert label(spam_filter, message, "ann") == "spared"
    spam_filter.admin.export(file := io.BytesIO())
    assert b"party.example" not in file.getvalue()
    spam_filter.admin.forget_user("ann")
    spam_filter.admin.import_(file.getvalue().decode().splitlines())
    assert spam_filter.store.history.correspondents(user="ann") == 0
    spam_filter.undo(1)
    assert spam_filter.store.history.correspondents() == 0
