"""Categories in the commands, the daemon and Sieve."""

import email.policy
import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

from daemon import MILTER_OFFER, Daemon, milter_message, rspamd_request, spamd_request
from hamwise import Filter, Lesson
from hamwise.stamp import stamp, verdict_headers
from made_up import TOPICS, mail, mail_on, write_folder

FORGED = b"X-Hamwise-Category: Forged\n"


def test_train_learn_classify_and_explain(hamwise, tmp_path):
    options = []
    for topic in TOPICS:
        folder = write_folder(tmp_path / topic, [mail_on(topic, n) for n in range(6)])
        options += "--category", topic, folder
    hamwise("train", *options)
    message = mail_on("Travel", 90)
    assert hamwise("classify", stdin=message).stdout.split("\t")[3] == "Travel"
    assert "Category: Travel" in hamwise("explain", stdin=message).stdout
    hamwise("learn", "ham", "--category", "Receipts", stdin=message)
    assert json.loads(hamwise("classify", "--json", stdin=message).stdout)["category"] == "Receipts"


def test_a_mailbox_gives_its_own_folders_as_categories(hamwise, tmp_path):
    folders = {".Work.Trips": "Travel", ".Fam&AO0-lia": "Família", ".Archive": "Receipts"}
    contents = {name: [mail_on(topic, n) for n in range(3)] for name, topic in folders.items()}
    contents |= {"": [mail("ham", 1)], ".Junk": [mail("spam", 1)]}
    for name, messages in contents.items():
        (cur := tmp_path / "Maildir" / name / "cur").mkdir(parents=True)
        for number, message in enumerate(messages):
            (cur / f"{number}:2,S").write_bytes(message)
    assert "(category Work/Trips)" in hamwise("train", tmp_path / "Maildir", "--categories").stdout
    status = json.loads(hamwise("status", "--json").stdout)
    assert (status["hams"], status["categories"]) == (10, {"Família": 3, "Work/Trips": 3})


def teach(store, names, user=""):
    with Filter(store) as spam_filter:
        lessons = [
            Lesson(mail_on(topic, n), "ham", category=name)
            for topic, name in zip(TOPICS, names, strict=True)
            for n in range(6)
        ]
        spam_filter.learn_many(lessons, user=user)


def test_sieve_files_by_the_header_as_the_manual_says(hamwise, needs, store, examples, tmp_path):
    names = "Receipts", "Travel", "Família e amigos de longa data"
    teach(store, names)
    manual = (examples.parent / "docs" / "categories.md").read_text()
    rule = manual.split("```sieve\n")[1].split("```")[0]
    rule += f'if header :is "X-Hamwise-Category" "{names[2]}" {{ fileinto "Family"; }}'
    for topic, folder in zip(TOPICS, ["Receipts", "INBOX", "Family"], strict=True):
        stamped = hamwise("filter", stdin=FORGED + mail_on(topic, 90)).stdout
        assert "Forged" not in stamped
        assert f"store message in folder: {folder}\n" in sieve(needs, rule, stamped)


def sieve(needs, rule, message):
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        for file, text in (
            ("rule.sieve", rule),
            ("message", message),
            ("conf", "mail_location = maildir:~/mail\n"),
        ):
            (folder / file).write_text(text)
        command = [needs("sieve-test"), "-c", "conf", "rule.sieve", "message"]
        # It refuses to run as root.
        nobody = {"user": "nobody", "group": "nogroup"} if os.getuid() == 0 else {}
        options = {"cwd": folder, "env": {"HOME": name, "USER": "nobody"}, **nobody}
        done = subprocess.run(command, capture_output=True, text=True, **options)
    return done.stdout + done.stderr


@given(st.text(st.characters(categories="LNPS"), min_size=1, max_size=100) | st.just("=?a?q?b?="))
def test_any_name_comes_back_out_of_its_header(name):
    stamped = stamp(b"Subject: x\n\n", verdict_headers("ham", 0, 0, name))
    assert stamped.isascii() and max(map(len, stamped.splitlines())) < 998
    parsed = email.message_from_bytes(stamped, policy=email.policy.default)
    assert parsed["X-Hamwise-Category"] == name


def test_every_protocol_tells_the_category(store):
    for user in "", "me@home.example":
        teach(store, ["Receipts", "<i>Travel", "Home"], user)
    message = FORGED + mail_on("Travel", 90)
    listeners = [
        word for name in ("http", "spamd", "milter", "rspamd") for word in (f"--{name}", 0)
    ]
    with Daemon(store, *listeners) as daemon, daemon.http_client(daemon.token) as client:
        stamped = daemon.exchange("spamd", spamd_request("PROCESS", message))
        assert b"X-Hamwise-Category: <i>Travel\n" in stamped and b"Forged" not in stamped
        edits = daemon.exchange("milter", MILTER_OFFER + milter_message(message))
        assert b"X-Hamwise-Category\0\0" in edits and b"<i>Travel\0" in edits
        assert b'"<i>Travel"' in daemon.exchange("rspamd", rspamd_request(message))
        assert client.post("v1/classify", content=message).json()["category"] == "<i>Travel"
        with daemon.http_client() as stranger:
            assert stranger.post("v1/classify", content=message).json()["categories"] == {}
        client.post("v1/learn/ham", params={"category": "Home"}, content=message)
        assert client.post("v1/explain", content=message).json()["category"] == "Home"


def test_other_peoples_mail_does_not_show_the_owners_categories(store):
    teach(store, ["Receipts", "Divorce", "Home"])
    message = mail_on("Travel", 90)
    with Daemon(store, "--milter", 0, "--spamd", 0) as daemon:
        assert b"Divorce" in daemon.exchange("spamd", spamd_request("PROCESS", message))
        for verb in "PROCESS", "REPORT":
            reply = daemon.exchange("spamd", spamd_request(verb, message, "User: nobody"))
            assert b"probability=" in reply and b"Divorce" not in reply
        for recipients in [b"<ann@example.org>"], [b"<ann@example.org>", b"<bob@example.org>"]:
            edits = daemon.exchange("milter", MILTER_OFFER + milter_message(message, recipients))
            assert b"X-Hamwise\0" in edits and b"Divorce" not in edits


def test_a_recipient_past_the_limit_is_not_shown_the_first_one_s_categories(store):
    teach(store, ["Receipts", "Divorce", "Home"], "ann@example.org")
    anns = [b"<ann+%d@example.org>" % number for number in range(101)]
    with Daemon(store, "--milter", 0) as daemon:
        for recipients, is_shown in (anns[:2], True), ([*anns, b"<bob@example.org>"], False):
            request = MILTER_OFFER + milter_message(mail_on("Travel", 90), recipients)
            assert (b"Divorce" in daemon.exchange("milter", request)) == is_shown
