"""Real mail programs, configured with the very text that `hamwise setup` prints."""

import email
import os
import re
import smtplib
import subprocess
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest

import made_up
from daemon import Daemon
from daemon import trained as trained_store
from dovecot import Dovecot, version_of
from hamwise import Filter
from hamwise.stamp import VERDICT_HEADERS, stamp
from mail_servers import (
    DOMAIN,
    DOVECOT_WITH_LMTP,
    EXIM,
    EXIM_AS_ON_DEBIAN,
    Exim,
    Postfix,
    delivered,
    files_in,
    need_root,
)
from other_filters import Rspamd, spamassassin

SPAM, HAM = made_up.mail("spam", 900), made_up.mail("ham", 900)
CLAIMS_HAM = b"X-Hamwise: ham\nx-spam-status: No,\n score=-9\nX-Hamwise: ham\nX-Spam-Score: -9\n"
CLAIMS_SPAM = (
    b"X-Spam-Flag: YES\nX-HAMWISE: spam\nX-Spam-Flag : YES\nX-Spam: yes\nX-Spam-Level: **\n"
)
FORWARDED = (
    b"Subject: Fwd\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n"
    b"--b\nX-Spam: part\nContent-Type: message/rfc822\n\nX-Spam-Flag: YES\n%b\n--b--\n" % HAM
)
ANN = f"ann@{DOMAIN}"


@pytest.fixture
def trained(tmp_path):
    """A store whose name would break any configuration that did not quote it."""
    store = tmp_path / """it's a "store"; $HOME `id` 100% \\ #é"""
    # The lessons have none of the headers that a server adds, which makes the model less sure.
    return trained_store(store, "spam_cutoff = 0.7")


@pytest.fixture
def dovecot_with(needs, hamwise):
    @contextmanager
    def start(store, *options, settings=""):
        need_root("Dovecot's LMTP")
        needs("sievec")
        server = Dovecot(needs("dovecot"), settings, DOVECOT_WITH_LMTP)
        script = hamwise("--store", store, "setup", "dovecot", "--config", server.config, *options)
        for _ in "installing", "upgrading":
            done = subprocess.run("sh", input=script.stdout, text=True, capture_output=True)
            assert done.returncode == 0, done.stderr
        with server:
            yield server

    return start


@pytest.fixture
def postfix_with(needs, hamwise):
    @contextmanager
    def start(store, dovecot, settings=""):
        with Postfix(needs("postfix"), dovecot.root / "run" / "lmtp") as postfix:
            there = {**os.environ, "MAIL_CONFIG": str(postfix.main_cf.parent)}
            postfix.main_cf.write_text(postfix.main_cf.read_text() + settings)
            os.utime(postfix.main_cf, (0, 0))
            with postfix.main_cf.open("a") as main_cf:
                main_cf.write(hamwise("--store", store, "setup", "postfix", env=there).stdout)
            postfix.start()
            yield postfix

    return start


def verdicts(message):
    head = message.decode(errors="replace").partition("\n\n")[0]
    names = "Hamwise", "Spam-Status", "Spam(?!-Status)[\\w-]*"
    return [word for name in names for word in re.findall(rf"(?im)^X-{name} *: *([^\s,;]*)", head)]


def lmtp(dovecot, message, user):
    with smtplib.LMTP(str(dovecot.root / "run" / "lmtp"), local_hostname="client") as client:
        client.sendmail("a@far.example", f"{user}@{DOMAIN}", message.replace(b"\n", b"\r\n"))


def move(dovecot, user, source, target):
    with dovecot.client(f"{user}@{DOMAIN}") as client:
        client.select_folder(source)
        client.move(client.search(), target)


@pytest.mark.parametrize("version", ["", "mail_version = 3.5.9\n"])
def test_postfix_and_dovecot_file_spam_and_deliver_when_hamwise_is_down(
    trained, dovecot_with, postfix_with, version
):
    with (
        dovecot_with(trained, "--shared") as dovecot,
        Daemon(trained, "--milter", "0") as daemon,
        postfix_with(trained, dovecot, version) as postfix,
    ):
        postfix.send([CLAIMS_HAM + SPAM, CLAIMS_SPAM + HAM], "ann")
        [good], [junk] = delivered(dovecot.maildir("ann"), 2)
        assert verdicts(junk) == ["spam", "Yes", "YES"]
        assert verdicts(good) == ["ham", "No"]
        assert junk.endswith(SPAM) and good.endswith(HAM)

        daemon.process.terminate()
        daemon.process.wait()
        postfix.send([CLAIMS_HAM + CLAIMS_SPAM + FORWARDED], "bob")
        [unjudged], [] = delivered(dovecot.maildir("bob"), 1)
        assert verdicts(unjudged) == []
        assert unjudged.partition(b"\n\n")[2] == FORWARDED.partition(b"\n\n")[2]
        assert "Error" not in (dovecot.root / "log").read_text()


def test_rspamd_scores_our_verdict_in_place_of_its_bayes(
    trained, dovecot_with, postfix_with, needs, hamwise
):
    need_root("Postfix")
    (trained / "settings.toml").write_text("spam_cutoff = 0.7\n[serve]\nbeside = true")
    rules, weights = hamwise("setup", "rspamd").stdout.split("# Part 2")
    local = {"regexp.conf": rules, "statistics_group.conf": f"#{weights}"}

    def seen(user):
        [message], [] = delivered(dovecot.maildir(user), 1)
        return email.message_from_bytes(message)["X-Rspamd-Score"], verdicts(message)

    with (
        Rspamd(needs("rspamd"), local) as rspamd,
        dovecot_with(trained, "--shared") as dovecot,
        Daemon(trained, "--milter", "0") as daemon,
        postfix_with(
            trained, dovecot, f"smtpd_milters = inet:127.0.0.1:{rspamd.port}\n"
        ) as postfix,
    ):
        postfix.send([b"X-Hamwise: ham;\n" + SPAM], "ann")
        postfix.send([b"X-Hamwise: spam;\n" + HAM], "bob")
        daemon.process.terminate()
        daemon.process.wait()
        postfix.send([b"X-Hamwise: ham;\n" + SPAM], "cy")
        assert seen("ann") == ("7.1", ["spam", "Yes"])
        assert seen("bob") == ("-1.0", ["ham"])
        assert seen("cy") == ("2.0", [])


def test_spamassassin_scores_our_verdict_in_place_of_its_bayes(trained, needs, hamwise, tmp_path):
    command = spamassassin(needs("spamassassin"), tmp_path, hamwise("setup", "spamassassin").stdout)
    for message, status in [
        (b"X-Hamwise: ham;\n" + SPAM, "Yes, score=5.5 tests=HAMWISE_SPAM,OTHER"),
        (b"X-Hamwise: spam;\n" + HAM, "No, score=0.1 tests=HAMWISE_HAM,OTHER"),
    ]:
        stamped = hamwise("--store", trained, "filter", "--beside", stdin=message).stdout
        done = subprocess.run(command, input=stamped, text=True, capture_output=True, check=True)
        assert (email.message_from_string(done.stdout)["X-Spam-Status"], done.stderr) == (
            status,
            "",
        )


def test_the_milters_verdict_stands_in_where_sieve_cannot_reach_hamwise(
    trained, dovecot_with, postfix_with, hamwise
):
    with (
        dovecot_with(trained) as dovecot,
        Daemon(trained, "--milter", "0") as daemon,
        postfix_with(trained, dovecot) as postfix,
    ):
        script = hamwise("--store", trained, "setup", "dovecot", "--config", dovecot.config).stdout
        there = {**os.environ, "MAIL_CONFIG": str(postfix.main_cf.parent)}
        subprocess.run("sh", input=script, text=True, env=there, check=True)
        (dovecot.root / "run" / "hamwise-filter").chmod(0)
        postfix.send([CLAIMS_HAM + SPAM, CLAIMS_SPAM + HAM], "ann")
        [good], [junk] = delivered(dovecot.maildir("ann"), 2)
        assert (verdicts(good), verdicts(junk)) == (["ham", "No"], ["spam", "Yes", "YES"])
        assert "Permission denied" in (dovecot.root / "log").read_text()

        daemon.process.terminate()
        daemon.process.wait()
        postfix.send([CLAIMS_SPAM + HAM], "bob")
        [unjudged], [] = delivered(dovecot.maildir("bob"), 1)
        assert verdicts(unjudged) == []


@pytest.mark.parametrize(
    "protocols, mode, warns",
    [
        ("imap", "--per-mailbox", True),
        ("imap", "--shared", False),
        ("lmtp", "--per-mailbox", False),
    ],
)
def test_the_dovecot_script_warns_a_site_without_lmtp(needs, hamwise, protocols, mode, warns):
    needs("sievec")
    with Dovecot(needs("dovecot"), f"{DOVECOT_WITH_LMTP}protocols = {protocols} imap") as server:
        script = hamwise("setup", "dovecot", "--config", server.config, mode).stdout
        done = subprocess.run("sh", input=script, text=True, capture_output=True, check=True)
    assert ("dovecot-lda" in done.stderr) == warns


def test_postfix_stamps_neither_local_nor_outgoing_mail(trained, dovecot_with, postfix_with):
    with (
        dovecot_with(trained, "--shared") as dovecot,
        Daemon(trained, "--milter", "0"),
        postfix_with(trained, dovecot, "non_smtpd_milters = $smtpd_milters\n") as postfix,
    ):
        postfix.submit(SPAM, "ann")
        postfix.send([SPAM], "ann", "friend@far.example")
        inbox, [] = delivered(dovecot.maildir("ann"), 2)
    assert [*map(verdicts, inbox)] == [[], []]


def test_with_one_shared_filter_moving_mail_teaches_the_owner(trained, dovecot_with):
    with dovecot_with(trained, "--shared") as dovecot, Filter(trained) as spam_filter:
        lmtp(dovecot, HAM, "ann")
        move(dovecot, "ann", "INBOX", "Junk")
        assert spam_filter.store.history.label_of(HAM) == "spam"
        move(dovecot, "ann", "Junk", "INBOX")
        assert spam_filter.store.history.label_of(HAM) == "ham"
        assert "Error" not in (dovecot.root / "log").read_text()


def test_deleting_spam_teaches_nothing_in_any_language(trained, dovecot_with):
    flagged = "namespace inbox {\n mailbox Oubliette {\n special_use = \\Trash\n }\n}"
    bins = "Papierkorb", "Corbeille", "Bin", "КОРЗИНА", "Old.Éléments supprimés", "Oubliette"
    with (
        dovecot_with(trained, settings=flagged) as dovecot,
        Daemon(trained),
        Filter(trained) as spam_filter,
        dovecot.client(ANN) as client,
    ):
        lmtp(dovecot, SPAM, "ann")
        client.select_folder("Junk")
        for folder in *bins, "Junk.2026", "-Binders":
            assert spam_filter.store.history.label_of(SPAM, user=ANN) is None
            client.create_folder(folder)
            client.copy([1], folder)
        assert spam_filter.store.history.label_of(SPAM, user=ANN) == "ham"
        assert "Error" not in (dovecot.root / "log").read_text()


def test_a_rescue_by_upload_teaches_but_other_uploads_do_not(trained, dovecot_with):
    with (
        dovecot_with(trained) as dovecot,
        Daemon(trained),
        Filter(trained) as spam_filter,
        dovecot.client(ANN) as client,
    ):
        lmtp(dovecot, HAM, "ann")
        lmtp(dovecot, SPAM, "ann")
        [good], [junk] = delivered(dovecot.maildir("ann"), 2)
        client.create_folder("Papierkorb")
        for message, folder, label in [
            (junk, "Trash", None),
            (junk, "Papierkorb", None),
            (SPAM, "INBOX", None),
            (junk, "INBOX", "ham"),
            (good, "INBOX", None),
            (good, "Junk", "spam"),
            (good, "INBOX", "ham"),
        ]:
            client.append(folder, message)
            assert spam_filter.store.history.label_of(message, user=ANN) == label
        assert spam_filter.store.history.label_of(SPAM) is None
        assert "Error" not in (dovecot.root / "log").read_text()


def test_a_rescue_by_way_of_another_folder_corrects_the_lesson(trained, dovecot_with):
    flagged = "namespace inbox {\n mailbox Oubliette {\n special_use = \\Trash\n }\n}"
    with (
        dovecot_with(trained, settings=flagged) as dovecot,
        Daemon(trained),
        Filter(trained) as spam_filter,
        dovecot.client(ANN) as client,
    ):
        lmtp(dovecot, HAM, "ann")
        for folder in "Oubliette", "Papierkorb", "Spam", "Junk.2026", "Work":
            client.create_folder(folder)
        for way, label in [
            (["INBOX", "Trash", "INBOX"], None),
            (["INBOX", "Junk", "Trash", "INBOX"], "ham"),
            (["INBOX", "Junk", "Oubliette", "INBOX"], "ham"),
            (["INBOX", "Junk", "Junk.2026", "INBOX"], "ham"),
            (["INBOX", "Junk", "Spam", "Papierkorb"], "spam"),
            (["Papierkorb", "Work"], "ham"),
        ]:
            for source, target in pairwise(way):
                move(dovecot, "ann", source, target)
            assert spam_filter.store.history.label_of(HAM, user=ANN) == label, way
        client.select_folder("Work")
        client.copy(client.search(), "Junk")
        move(dovecot, "ann", "Work", "INBOX")
        assert spam_filter.store.history.label_of(HAM, user=ANN) == "spam"
        assert "Error" not in (dovecot.root / "log").read_text()


def test_dovecot_does_not_teach_hamwise_its_own_verdicts(trained, dovecot_with):
    with (
        dovecot_with(trained) as dovecot,
        Daemon(trained),
        Filter(trained) as spam_filter,
        dovecot.client(ANN) as client,
    ):
        stamped = b"X-Hamwise: spam; probability=0.99\n" + SPAM
        for folder, label in ("Junk", None), ("INBOX", "ham"), ("Junk", "spam"):
            client.append(folder, stamped)
            assert spam_filter.store.history.label_of(SPAM, user=ANN) == label

        bob = f"bob@{DOMAIN}"
        lmtp(dovecot, HAM, "bob")
        with dovecot.client(bob) as watcher:
            for keywords, source, target, label in [
                (["HamwiseMoved"], "INBOX", "Junk", None),
                (["HamwiseRestored"], "Junk", "INBOX", None),
                ([], "INBOX", "Junk", "spam"),
                ([], "Junk", "INBOX", "ham"),
            ]:
                watcher.select_folder(source)
                watcher.add_flags(watcher.search(), keywords)
                watcher.move(watcher.search(), target)
                assert spam_filter.store.history.label_of(HAM, user=bob) == label
            watcher.select_folder("INBOX")
            assert watcher.search("KEYWORD HamwiseMoved KEYWORD HamwiseRestored")
        assert "Error" not in (dovecot.root / "log").read_text()


def test_users_keep_the_sieve_extensions_that_they_had(trained, dovecot_with):
    settings = {
        "2.3": """plugin {
          sieve = {root}/mail/own.sieve
          sieve_extensions = +editheader +special-use +vnd.dovecot.environment
        }""",
        "2.4": """sieve_script own {
          path = {root}/mail/own.sieve
        }
        sieve_extensions {
          editheader = yes
          special-use = yes
          vnd.dovecot.environment = yes
        }""",
    }
    with dovecot_with(trained, settings=settings) as dovecot:
        (dovecot.root / "mail" / "own.sieve").write_text(
            'require ["editheader", "fileinto", "special-use", "vnd.dovecot.environment"];\n'
            'fileinto :specialuse "\\\\Junk" "Elsewhere";'
        )
        lmtp(dovecot, HAM, "ann")
        assert [*map(len, delivered(dovecot.maildir("ann"), 1))] == [0, 1]


def test_sieve_gives_each_mailbox_its_own_verdict_and_keeps_mail_on_failure(trained, dovecot_with):
    with dovecot_with(trained) as dovecot, Filter(trained) as spam_filter:
        lmtp(dovecot, CLAIMS_HAM + SPAM, "ann")
        [], [junk] = delivered(dovecot.maildir("ann"), 1)
        assert verdicts(junk) == ["spam", "Yes", "YES"] and junk.endswith(SPAM)

        move(dovecot, "ann", "Junk", "INBOX")
        assert spam_filter.store.history.label_of(SPAM, user=f"ann@{DOMAIN}") == "ham"
        assert spam_filter.store.history.label_of(SPAM) is None
        lmtp(dovecot, SPAM, "ann")
        lmtp(dovecot, made_up.mail("spam", 901), "bob")
        assert [*map(len, delivered(dovecot.maildir("ann"), 2))] == [2, 0]
        assert [*map(len, delivered(dovecot.maildir("bob"), 1))] == [0, 1]
        assert "Error" not in (dovecot.root / "log").read_text()

        (trained / "settings.toml").write_text("nonsense = 1")
        lmtp(dovecot, CLAIMS_SPAM + SPAM, "cat")
        # Dovecot drops the delivery if a program that fails at once leaves its input unread.
        wrapper = dovecot.root / "hamwise" / "filter"
        wrapper.write_text(wrapper.read_text().replace("KILL 110 ", "KILL 110 /uninstalled "))
        for _ in range(20):
            lmtp(dovecot, CLAIMS_HAM + SPAM, "cat")
        inbox, [] = delivered(dovecot.maildir("cat"), 21)
        assert "/uninstalled" in (dovecot.root / "log").read_text()
        assert all(kept.endswith(SPAM) and not verdicts(kept) for kept in inbox)


@pytest.mark.parametrize(
    "name, in_2_3, in_2_4",
    [
        ("socket_dir", "sieve_pipe_socket_dir = pipes", "sieve_pipe_socket_dir = pipes"),
        (
            "vnd.dovecot.pipe",
            "sieve_extensions = +vnd.dovecot.pipe",
            "sieve_extensions {\n vnd.dovecot.pipe = yes\n}",
        ),
        ("sieve_before", "sieve_before = /rules", None),
        ("imapsieve_mailbox2_name", "imapsieve_mailbox2_name = Ham", None),
    ],
)
def test_the_dovecot_script_replaces_no_setting_unasked(needs, hamwise, name, in_2_3, in_2_4):
    needs("sievec")
    settings = {"2.3": f"plugin {{\n {in_2_3}\n}}", "2.4": in_2_4}
    if not settings[version_of(needs("dovecot"))]:
        pytest.skip("Dovecot 2.4 has no such setting")
    with Dovecot(needs("dovecot"), settings) as server:
        script = hamwise("setup", "dovecot", "--config", server.config).stdout
        done = subprocess.run("sh", input=script, text=True, capture_output=True)
        assert done.returncode == 1 and name in done.stderr
        assert not (server.root / "conf.d").exists()


def test_exim_tags_spam_and_delivers_when_hamwise_is_down(trained, needs, hamwise):
    with Daemon(trained, "--spamd", "0") as daemon:
        main, acl = hamwise("--store", trained, "setup", "exim").stdout.split("# Part 2")
        with Exim(needs(EXIM), main + EXIM_AS_ON_DEBIAN, f"#{acl}") as exim:
            outgoing, local = exim.deliver(SPAM, "far.example"), exim.deliver(SPAM)
            assert (verdicts(outgoing), verdicts(local)[0]) == ([], "spam")
        with Exim(needs(EXIM), main, f"#{acl}") as exim:
            junk, good = exim.deliver(CLAIMS_HAM + SPAM), exim.deliver(CLAIMS_SPAM + HAM)
            daemon.process.terminate()
            daemon.process.wait()
            unjudged = exim.deliver(CLAIMS_HAM + SPAM)
    assert verdicts(junk) == ["spam", "Yes", "YES"] and junk.endswith(SPAM)
    assert verdicts(good) == ["ham", "No"] and good.endswith(HAM)
    assert verdicts(unjudged) == [] and unjudged.endswith(SPAM)
    assert re.fullmatch(r"spam; probability=[\d.]+", email.message_from_bytes(junk)["X-Hamwise"])


def test_exim_writes_the_category_and_drops_a_forged_one(trained, needs, hamwise):
    with Filter(trained) as spam_filter:
        spam_filter.learn(HAM, "ham", category="Bills ${run}")
    forged = b"X-Hamwise-Category: Forged\n"
    with Daemon(trained, "--spamd", "0"):
        recipe = hamwise("--store", trained, "setup", "exim", "--user", "root").stdout
        main, acl = recipe.split("# Part 2")
        with Exim(needs(EXIM), main, f"#{acl}") as exim:
            delivered = [exim.deliver(forged + message) for message in (HAM, SPAM)]
    found = [email.message_from_bytes(one).get_all("X-Hamwise-Category") for one in delivered]
    assert found == [["Bills ${run}"], None]


TRUSTING = 'spam_cutoff = 0.7\nnever_spam = ["deals.example"]\nauthserv_id = "mx.example.test"'
PASSES = b"; dkim=pass header.d=deals.example; dmarc=pass header.from=deals.example\n"


def results(message):
    return email.message_from_bytes(message).get_all("Authentication-Results", [])


def test_under_exim_a_sender_cannot_vouch_for_itself(trained, needs, hamwise):
    (trained / "settings.toml").write_text(TRUSTING)
    ours = b"Authentication-Results: mx.example.test" + PASSES
    with Daemon(trained, "--spamd", "0"), Filter(trained) as spam_filter:
        main, acl = hamwise("--store", trained, "setup", "exim").stdout.split("# Part 2")
        # This runs the DKIM ACL with no signature to look up.
        with Exim(needs(EXIM), f"{main}dkim_verify_signers = deals.example", f"#{acl}") as exim:
            forged = exim.deliver(ours + SPAM)
        vouching = f"acl_smtp_mail = accept add_header = :at_start:{ours.decode()}"
        with Exim(needs(EXIM), main + vouching, f"#{acl}") as exim:
            assert verdicts(exim.deliver(SPAM))[0] == "ham"
        assert results(forged)[0] == "mx.example.test; none"
        assert verdicts(forged)[0] == spam_filter.classify(forged).label == "unsure"


def test_under_postfix_a_sender_cannot_vouch_for_itself(trained, dovecot_with, postfix_with):
    (trained / "settings.toml").write_text(TRUSTING)
    names = (
        b"MX.example.test",
        b"\n (a; comment) mx.example.test",
        b'"mx.example.test"',
        b"=?utf-8?q?mx=2Eexample.test?=",
        b"other.example",
    )
    forged = b"".join(b"Authentication-Results : " + name + PASSES for name in names)
    with (
        dovecot_with(trained) as dovecot,
        Daemon(trained, "--milter", "0"),
        postfix_with(trained, dovecot) as postfix,
    ):
        postfix.send([forged + SPAM], "ann")
        [message], [] = delivered(dovecot.maildir("ann"), 1)
    assert results(message) == [f"other.example{PASSES.decode().rstrip()}"]
    assert verdicts(message)[0] == "unsure"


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
    procmail(CLAIMS_HAM + CLAIMS_SPAM + SPAM, "Maildir/")
    [unjudged] = set(filed("")) - {good}
    assert unjudged.startswith(SPAM)


def test_spamc_sends_large_mail_and_the_documented_rule_covers_an_absent_daemon(
    trained, needs, hamwise, tmp_path
):
    manual = (Path(__file__).parents[2] / "docs" / "procmail.md").read_text()
    [rule] = re.findall(r"(?s)```\n(:0 fhw\n.*?)```", manual)
    assert re.findall(r"-I (\S+):", rule) == [*VERDICT_HEADERS]
    printed = re.findall(r"(?m)^#   (.*)", hamwise("setup", "spamc").stdout)
    assert " ".join(printed).split() == rule.replace("\\", "").split()
    rule = rule.replace("| spamc", f"| {needs('spamc')} -F spamc.conf --connect-retries=1")
    (tmp_path / "rules").write_text(f"SHELL=/bin/sh\nMAILDIR={tmp_path}\nDEFAULT=in/\n{rule}")

    def deliver():
        message = CLAIMS_HAM + SPAM + b"\n" * 600_000
        subprocess.run([needs("procmail"), "-m", tmp_path / "rules"], input=message, check=True)
        [file] = files_in(tmp_path / "in")
        found = verdicts(file.read_bytes())
        file.unlink()
        return found

    with Daemon(trained, "--spamd", "0"):
        (tmp_path / "spamc.conf").write_text(hamwise("--store", trained, "setup", "spamc").stdout)
        assert deliver()[:3] == ["spam", "Yes", "YES"]
    assert deliver() == []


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
        dovecot_with(store, "--shared") as dovecot,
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
