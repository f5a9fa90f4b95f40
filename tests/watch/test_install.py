"""Setting an account up once, and taking that away again."""

import json
import os
import plistlib
import pty
import re
import subprocess
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pytest

from desktop import furnish, start_service, stop_service
from dovecot import PASSWORD
from hamwise import HamwiseError
from hamwise.watch.imap.login import parse_address
from hamwise.watch.service.managers import Launchd, Systemd, TaskScheduler
from servers import contents_of, eventually
from watched import Person, new

AWKWARD = """/a b/"c"/'d'/$HOME/&<e>;\\f/é"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name, value in furnish(home := tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    yield home
    stop_service(home)


@pytest.fixture
def person(server, trained):
    with Person(server) as person:
        yield person


def in_a_terminal(*arguments, prompt, answer):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "hamwise", *map(str, arguments)]
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(command, start_new_session=True, **ends) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while data := os.read(ours, 4096):
                if prompt.encode() not in shown and prompt.encode() in shown + data:
                    os.write(ours, f"{answer}\n".encode())
                shown += data
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_from_install_to_uninstall(person, home, hamwise, store):
    def account():
        [found] = json.loads(hamwise("status", "--json").stdout)["accounts"]
        return found

    old = person.gets(new("spam"))
    shown = in_a_terminal(
        "watch", *person.arguments, "--install", prompt="Password for", answer=PASSWORD
    )
    assert "would have moved 1" in shown and "new spam goes to Junk" in shown
    assert account()["watched"] and account()["last_reached"]
    files = contents_of(home) | contents_of(store)
    assert [path.name for path in files if PASSWORD.encode() in files[path]] == ["keyring.json"]

    stop_service(home)
    eventually(lambda: not account()["watched"])
    start_service(home)
    spam = person.gets(new("spam"))
    eventually(lambda: person.finds(spam) == ["Junk"])
    eventually(lambda: hamwise("moved", "--json").stdout)
    [listed] = map(json.loads, hamwise("moved", "--json").stdout.splitlines())
    assert listed["subject"].encode() in spam and listed["probability"] > 0.5
    assert "Signs of spam" in hamwise("explain", listed["id"][:12]).stdout
    assert "put back 1" in hamwise("watch", "--restore", listed["id"][:12]).stdout

    assert "removed keywords: 2" in hamwise("watch", "--uninstall").stdout
    for message in old, spam:
        assert (person.finds(message), person.flags_of(message, "INBOX")) == (["INBOX"], set())
    assert not account()["watched"] and (home / "keyring.json").read_text() == "{}"
    assert not [*home.rglob("*.service"), *store.glob("*.json")]
    assert (home / "service.log").read_text() == ""


def test_without_a_keyring_it_says_what_to_do_and_a_command_stays_private(
    person, home, hamwise, monkeypatch
):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    install = "watch", *person.arguments, "--install"
    assert "--password-command 'pass" in hamwise(*install, status=1).stderr
    assert "was refused" in hamwise(*install, "--password-command", "echo no", status=1).stderr
    assert not list(home.rglob("*.service"))
    hamwise(*install, "--password-command", f"echo {PASSWORD}")
    assert not any(PASSWORD.encode() in data for data in contents_of(home).values())


def test_an_address_at_a_large_provider_is_enough(home, hamwise):
    assert parse_address("Ann+x@GMail.com")[1:] == ("Ann+x@GMail.com", "imap.gmail.com", 993)
    # Each of these stops for want of a password, before any connection.
    for address, advice in [
        ("ann@gmail.com", "needs an app password"),
        ("ann@hotmail.com", "--token-command"),
        ("ann@home.example", "imaps://ann@home.example@SERVER"),
    ]:
        assert advice in hamwise("watch", address, "--install", status=1).stderr


def test_systemd_accepts_the_unit(home, needs, tmp_path):
    Systemd().install("hamwise-x", ["/bin/true", AWKWARD + "%h"])
    [unit] = home.rglob("*.service")
    settings = {"XDG_RUNTIME_DIR": str(tmp_path), "PATH": os.environ["PATH"], "HOME": str(home)}
    verify = [needs("systemd-analyze"), "verify", "--user", "--man=no", unit]
    done = subprocess.run(verify, capture_output=True, text=True, env=settings)
    assert done.returncode == 0 and "hamwise" not in done.stderr, done.stderr
    settings["SYSTEMD_LOG_LEVEL"] = "debug"
    dump = subprocess.run(verify, capture_output=True, text=True, env=settings).stdout
    [line] = re.findall("Command Line: (.*)", dump)
    assert re.sub(r"\\(.)", r"\1", line) == f'/bin/true "{AWKWARD}%h"'
    with pytest.raises(HamwiseError, match="plainer"):
        Systemd().check(["/bin/true", "a\nExecStartPre=/bin/false"])


def test_the_launchd_agent_is_a_property_list_that_keeps_it_running(home):
    Launchd().install("hamwise-x", command := ["/bin/true", AWKWARD])
    agent = plistlib.loads((path := home / "Library/LaunchAgents/hamwise-x.plist").read_bytes())
    assert (agent["Label"], agent["ProgramArguments"]) == ("hamwise-x", command)
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    Launchd().remove("hamwise-x")
    assert re.findall(r"launchctl (\w+)", (home / "calls").read_text()) == ["bootstrap", "bootout"]
    assert not path.exists()


def test_the_windows_task_is_xml_with_its_arguments_quoted(home):
    TaskScheduler().install("hamwise-x", [r"C:\My Tools\python.exe", "-m", r"C:\A & B\<x>.json"])
    task = ElementTree.parse(home / "task.xml").getroot()
    assert task.tag == "{http://schemas.microsoft.com/windows/2004/02/mit/task}Task"
    assert task.findtext(".//{*}Command") == r'"C:\My Tools\pythonw.exe"'
    assert task.findtext(".//{*}Arguments") == r'-m "C:\A & B\<x>.json"'
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    # The schema makes this id a key, and the context a reference to it.
    assert task.find(".//{*}Principal").attrib["id"] == task.find("{*}Actions").attrib["Context"]
    assert task.findtext(".//{*}LogonTrigger/{*}UserId")
