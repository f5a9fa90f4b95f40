"""Real mail programs, configured with the very text that `hamwise setup` prints."""

import email
import os
import re
import smtplib
import subprocess
from contextlib import contextmanager

import pytest

import made_up
from daemon import Daemon
from daemon import trained as trained_store
from dovecot import Dovecot
from hamwise import Filter
from hamwise.stamp import stamp
from mail_servers import (
    DOMAIN,
    DOVECOT_WITH_LMTP,
    EXIM,
    Exim,
    Postfix,
    delivered,
    files_in,
    need_root,
)

SPAM, HAM = made_up.mail("spam", 900), made_up.mail("ham", 900)
CLAIMS_HAM = b"X-Hamwise: ham\nx-spam-status: No,\n score=-9\nX-Hamwise: ham\n"
CLAIMS_SPAM = b"X-Spam-Flag: YES\nX-HAMWISE: spam\nX-Spam-Flag: YES\n"


@pytest.fixture
def trained(tmp_path):
    """A store whose name would break any configuration that did not quote it."""
    store = tmp_path / """it's a "store"; $HOME `id` 100% \\ #é"""
    # The lessons have none of the headers that a server adds, which makes the model less sure.
    return trained_store(store, "spam_cutoff = 0.7")


@pytest.fixture
def dovecot_with(needs, hamwise):
    @contextmanager
    def start(store, *options):
        need_root("Dovecot's LMTP")
        needs("sievec")
        server = Dovecot(needs("dovecot"), DOVECOT_WITH_LMTP)
        script = hamwise("--store", store, "setup", "dovecot", "--config", server.config, *options)
        done = subprocess.run("sh", input=script.stdout, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        with server:
            yield server

    return start


@pytest.fixture
def postfix_with(needs, hamwise):
    @contextmanager
    def start(store, dovecot):
        with Postfix(needs("postfix"), dovecot.root / "run" / "lmtp") as postfix:
            there = {**os.environ, "MAIL_CONFIG": str(postfix.main_cf.parent)}
            with postfix.main_cf.open("a") as main_cf:
                main_cf.write(hamwise("--store", store, "setup", "postfix", env=there).stdout)
            postfix.start()
            yield postfix

    return start


def verdicts(message):
    headers = email.message_from_bytes(message)
    found = [headers.get_all(name, []) for name in ("X-Hamwise", "X-Spam-Status", "X-Spam-Flag")]
    return [value.split()[0].strip(",;") for values in found for value in values]


def lmtp(dovecot, message, user):
    with smtplib.LMTP(str(dovecot.root / "run" / "lmtp"), local_hostname="client") as client:
        client.sendmail("a@far.example", f"{user}@{DOMAIN}", message.replace(b"\n", b"\r\n"))


def move(dovecot, user, source, target):
    with dovecot.client(f"{user}@{DOMAIN}") as client:
        client.select_folder(source)
        client.move(client.search(), target)


def test_postfix_and_dovecot_file_spam_and_deliver_when_hamwise_is_down(
    trained, dovecot_with, postfix_with
):
    with (
        dovecot_with(trained) as dovecot,
        Daemon(trained, "--milter", "0") as daemon,
        postfix_with(trained, dovecot) as postfix,
    ):
        postfix.send([CLAIMS_HAM + SPAM, CLAIMS_SPAM + HAM], "ann")
        [good], [junk] = delivered(dovecot.maildir("ann"), 2)
        assert verdicts(junk) == ["spam", "Yes", "YES"]
        assert verdicts(good) == ["ham", "No"]
        assert junk.endswith(SPAM) and good.endswith(HAM)

        daemon.process.terminate()
        daemon.process.wait()
        postfix.send([SPAM], "bob")
        [unjudged], [] = delivered(dovecot.maildir("bob"), 1)
        assert unjudged.endswith(SPAM) and verdicts(unjudged) == []
        assert "Error" not in (dovecot.root / "log").read_text()


def test_moving_mail_teaches_but_deleting_spam_does_not(trained, dovecot_with):
    with dovecot_with(trained) as dovecot, Filter(trained) as spam_filter:
        lmtp(dovecot, HAM, "ann")
        move(dovecot, "ann", "INBOX", "Junk")
        assert spam_filter.label_of(HAM) == "spam"
        move(dovecot, "ann", "Junk", "INBOX")
        assert spam_filter.label_of(HAM) == "ham"
        move(dovecot, "ann", "INBOX", "Junk")
        move(dovecot, "ann", "Junk", "Trash")
        assert spam_filter.label_of(HAM) == "spam"
        assert "Error" not in (dovecot.root / "log").read_text()


def test_sieve_gives_each_mailbox_its_own_verdict_and_keeps_mail_on_failure(trained, dovecot_with):
    with dovecot_with(trained, "--per-mailbox") as dovecot, Filter(trained) as spam_filter:
        lmtp(dovecot, CLAIMS_HAM + SPAM, "ann")
        [], [junk] = delivered(dovecot.maildir("ann"), 1)
        assert verdicts(junk) == ["spam", "Yes", "YES"] and junk.endswith(SPAM)

        move(dovecot, "ann", "Junk", "INBOX")
        assert spam_filter.label_of(SPAM, user=f"ann@{DOMAIN}") == "ham"
        assert spam_filter.label_of(SPAM) is None
        lmtp(dovecot, SPAM, "ann")
        lmtp(dovecot, made_up.mail("spam", 901), "bob")
        assert [*map(len, delivered(dovecot.maildir("ann"), 2))] == [2, 0]
        assert [*map(len, delivered(dovecot.maildir("bob"), 1))] == [0, 1]
        assert "Error" not in (dovecot.root / "log").read_text()

        (trained / "settings.toml").write_text("nonsense = 1")
        lmtp(dovecot, SPAM, "cat")
        # Dovecot drops the delivery if a program that fails at once leaves its input unread.
        wrapper = dovecot.root / "hamwise" / "filter"
        wrapper.write_text(wrapper.read_text().replace("KILL 8 ", "KILL 8 /uninstalled "))
        for _ in range(20):
            lmtp(dovecot, SPAM, "cat")
        inbox, [] = delivered(dovecot.maildir("cat"), 21)
        assert "/uninstalled" in (dovecot.root / "log").read_text()
        assert all(kept.endswith(SPAM) and not verdicts(kept) for kept in inbox)


def test_the_dovecot_script_replaces_no_setting_unasked(needs, hamwise):
    needs("sievec")
    with Dovecot(needs("dovecot"), "plugin {\n sieve_before = /rules\n}") as server:
        script = hamwise("setup", "dovecot", "--config", server.config).stdout
        done = subprocess.run("sh", input=script, text=True, capture_output=True)
        assert done.returncode == 1 and "sieve_before = /rules" in done.stderr
        assert not (server.root / "conf.d").exists()


def test_exim_tags_spam_and_delivers_when_hamwise_is_down(trained, needs, hamwise):
    with Daemon(trained, "--spamd", "0") as daemon:
        main, acl = hamwise("--store", trained, "setup", "exim").stdout.split("# Part 2")
        with Exim(needs(EXIM), main, f"#{acl}") as exim:
            junk, good = exim.deliver(CLAIMS_HAM + SPAM), exim.deliver(CLAIMS_SPAM + HAM)
            daemon.process.terminate()
            daemon.process.wait()
            unjudged = exim.deliver(CLAIMS_HAM + SPAM)
    assert verdicts(junk) == ["spam", "Yes", "YES"] and junk.endswith(SPAM)
    assert verdicts(good) == ["ham", "No"] and good.endswith(HAM)
    assert verdicts(unjudged) == [] and unjudged.endswith(SPAM)
    assert re.fullmatch(r"spam; probability=[\d.]+", email.message_from_bytes(junk)["X-Hamwise"])


@pytest.fixture
def procmail(trained, needs, hamwise, tmp_path):
    rules = tmp_path / "procmailrc"
    recipe = hamwise("--store", trained, "setup", "procmail", "--junk", "Indésirables").stdout

    def deliver(message, inbox):
        rules.write_text(f"MAILDIR={tmp_path}\nDEFAULT={tmp_path}/{inbox}\n{recipe}")
        subprocess.run([needs("procmail"), "-m", rules], input=message, check=True)

    return deliver


def test_procmail_files_spam_and_delivers_when_hamwise_fails(procmail, trained, tmp_path):
    def filed(folder):
        return [file.read_bytes() for file in files_in(tmp_path / "Maildir" / folder)]

    procmail(CLAIMS_SPAM + HAM, "Maildir/")
    procmail(CLAIMS_HAM + SPAM, "Maildir/")
    [good], [junk] = filed(""), filed(".Ind&AOk-sirables")
    assert verdicts(junk) == ["spam", "Yes", "YES"] and SPAM in junk
    assert verdicts(good) == ["ham", "No"] and HAM in good

    (trained / "settings.toml").write_text("nonsense = 1")
    procmail(SPAM, "Maildir/")
    assert SPAM in b"".join(filed(""))


def test_procmail_files_spam_into_an_mbox_where_the_inbox_is_one(procmail, tmp_path):
    procmail(SPAM, "mbox")
    assert SPAM in (tmp_path / "Indésirables").read_bytes()


def test_the_milter_judges_as_it_would_the_delivered_copy(
    corpora, store, dovecot_with, postfix_with
):
    """Lessons come from mailboxes, whose copies have headers that no milter sees."""
    corpus = corpora / "spamassassin"
    lines = (corpus / "index").read_text().splitlines()
    lines = lines if os.getenv("HAMWISE_EVERY_MESSAGE") else lines[::14]
    mail = [(label, (corpus / name).read_bytes()) for label, name in map(str.split, lines)]
    mail = [(label, m.partition(b"\n")[2] if m[:5] == b"From " else m) for label, m in mail]
    taught, tried = mail[::2], mail[1::2]
    with (
        dovecot_with(store) as dovecot,
        Daemon(store, "--milter", "0"),
        postfix_with(store, dovecot) as postfix,
        Filter(store) as spam_filter,
    ):
        lessons = []
        for kind in "ham", "spam":
            postfix.send(sent := [message for label, message in taught if label == kind], kind)
            lessons += [(copy, kind) for copy in delivered(dovecot.maildir(kind), len(sent))[0]]
        spam_filter.learn_many(lessons)
        postfix.send([message for _, message in tried], "ann")
        inbox, junk = delivered(dovecot.maildir("ann"), len(tried))
        again = spam_filter.classify_many(stamp(copy, []) for copy in inbox + junk)
        same = sum(v.label == verdicts(c)[0] for c, v in zip(inbox + junk, again, strict=True))
    print(f"{same} of {len(tried)} alike; {len(junk)} in Junk")
    assert len(junk) > len(tried) / 10
    assert same >= 0.99 * len(tried)
