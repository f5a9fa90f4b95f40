import email
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import made_up
from daemon import Daemon
from hamwise.cli.main import main
from hamwise.mail import MAX_MESSAGE_BYTES
from hamwise.stamp import stamp

SPAM, HAM = made_up.mail("spam", 900), made_up.mail("ham", 900)
UNFORGED = b"Subject: \xff\0\r\n\r\n" + b"\x80 lone \r and \n" * 100_000
AWKWARD = b"X-Spam-Flag: YES\r\n" + UNFORGED


def piped(message, *arguments, python=(), **options):
    command = [sys.executable, *python, "-m", "hamwise", *map(str, arguments or ["filter"])]
    return subprocess.run(command, input=message, capture_output=True, timeout=120, **options)


def test_it_adds_the_verdict_and_removes_forged_ones(trained):
    for message, answer, flag in (SPAM, "Yes", ["YES"]), (HAM, "No", None):
        done = piped(b"X-Hamwise: forged\nx-spam-flag: YES\n" + message)
        verdict, headers = trained.classify(message), email.message_from_bytes(done.stdout)
        assert (done.returncode, done.stderr) == (0, b"")
        assert headers.get_all("X-Hamwise") == [
            f"{verdict.label}; probability={verdict.probability:.6f}"
        ]
        assert headers["X-Spam-Status"].startswith(f"{answer}, score=")
        assert headers.get_all("X-Spam-Flag") == flag
        assert done.stdout.endswith(message) and stamp(done.stdout, []) == message


def test_an_untrained_filter_is_unsure_and_changes_no_other_byte():
    done = piped(AWKWARD)
    assert done.returncode == 0 and done.stdout.startswith(b"X-Hamwise: unsure; ")
    assert done.stdout.split(b"\r\n", 2)[2] == UNFORGED


def test_a_trusted_senders_points_stay_under_the_threshold(trained, store):
    (store / "settings.toml").write_text('never_spam = ["deals.example"]')
    headers = email.message_from_bytes(piped(SPAM).stdout)
    assert headers["X-Spam-Status"] == "No, score=4.9 required=5.0"


@pytest.mark.parametrize(
    "arguments",
    [
        ["filter", "--nonsense"],
        ["--nonsense", "filter"],
        ["filter", "--store"],
        ["filter", "extra"],
        ["filter", "--store", "postgresql://[broken"],
    ],
)
def test_bad_options_give_the_message_back(arguments):
    done = piped(AWKWARD, *arguments)
    assert (done.returncode, done.stdout == UNFORGED) == (75, True) and done.stderr


@pytest.mark.parametrize(("name", "said"), [("settings.toml", b"line 1"), ("ledger*3", b"damaged")])
def test_a_broken_store_gives_the_message_back(name, said, trained, store):
    trained.close()
    for leftover in store.glob("ledger*-*"):
        leftover.unlink()
    next(store.glob(name), store / name).write_bytes(b"rubbish " * 1000)
    done = piped(AWKWARD)
    assert (done.returncode, done.stdout == UNFORGED) == (75, True)
    assert said in done.stderr and b"Traceback" not in done.stderr


def test_a_broken_installation_gives_the_message_back(trained, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('half upgraded')")
    done = piped(SPAM, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (75, SPAM) and b"half upgraded" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "hamwise", "filter"]
        done = subprocess.run(command, input=HAM, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 75 and b"No space" in done.stderr


def test_a_message_over_the_limit_passes_unscored_without_forged_headers():
    huge = HAM + b"x" * (MAX_MESSAGE_BYTES + 3_000_000)
    done = piped(b"X-Spam-Flag: YES\n" + huge)
    assert (done.returncode, done.stdout == huge) == (0, True)


def test_with_a_daemon_the_output_is_the_same_and_numpy_is_not_loaded(trained, store):
    alone = piped(SPAM)
    with Daemon(store):
        served = piped(SPAM, python=["-X", "importtime"])
    assert served.stdout == alone.stdout
    assert b"hamwise.stamp" in served.stderr and b"numpy" not in served.stderr


def test_maildrop_files_spam_with_the_documented_rule(trained, needs, tmp_path):
    rules = tmp_path / "mailfilter"
    manual = (Path(__file__).parents[2] / "docs" / "procmail.md").read_text()
    [rule] = re.findall(r"(?s)```\n(SHELL=.*?)```", manual)
    command = f"{sys.executable} -m hamwise --store {trained.store.name}"
    rule = rule.replace("/usr/local/bin/hamwise", command).replace("Junk", f"{tmp_path}/junk")
    rules.write_text(f'{rule}to "{tmp_path}/inbox"\n')
    rules.chmod(0o600)
    for message in SPAM, HAM:
        subprocess.run([needs("maildrop"), rules], input=message, check=True)
    assert SPAM in (tmp_path / "junk").read_bytes()
    (trained.store.folder / "settings.toml").write_text("nonsense = 1")
    subprocess.run([needs("maildrop"), rules], input=b"X-Hamwise: spam\n" + SPAM, check=True)
    inbox = (tmp_path / "inbox").read_bytes()
    assert HAM in inbox and SPAM in inbox and b"X-Hamwise: spam" not in inbox


def without_verdicts(message):
    """Written apart from the product's own way of removing them."""
    end = re.search(rb"(?m)^\r?\n|\Z", message).start()
    field = (
        rb"(?im)^X-(?:Hamwise|Spam(?:-(?:Status|Flag|Level|Score|Bar))?)[ \t]*:.*\n?(?:[ \t].*\n?)*"
    )
    return re.sub(field, b"", message[:end]) + message[end:]


def test_real_mail_comes_back_byte_for_byte(corpora, trained, store, monkeypatch, capfdbinary):
    """One message in 80, or with HAMWISE_EVERY_MESSAGE set, all of them."""
    files = sorted(corpora.glob("*/data/*"))[:: 1 if os.getenv("HAMWISE_EVERY_MESSAGE") else 80]
    files += filter(Path.is_file, corpora.glob("mail-samples/**/*.eml"))
    changed = []
    with Daemon(store):
        for file in files:
            with file.open() as stdin:
                monkeypatch.setattr(sys, "stdin", stdin)
                status = main(["filter"])
            output, raw = capfdbinary.readouterr().out, file.read_bytes()
            if status or b"X-Hamwise: " not in output:
                changed.append((file, status))
            elif without_verdicts(output) != without_verdicts(raw):
                changed.append(file)
    assert files and changed == []
