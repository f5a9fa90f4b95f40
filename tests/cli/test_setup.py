import os
import re
import shlex
import subprocess

import pytest

from daemon import Daemon

PROGRAMS = ["postfix", "exim", "dovecot", "procmail", "spamc", "systemd"]


@pytest.fixture
def main_cf(needs, tmp_path, monkeypatch):
    needs("postconf")
    monkeypatch.setenv("MAIL_CONFIG", str(tmp_path))

    def write(text):
        (tmp_path / "main.cf").write_text(f"myhostname = mx.example.test\n{text}\n")
        # Postfix waits for a file that was changed in the last second to settle.
        os.utime(tmp_path / "main.cf", (0, 0))

    return write


@pytest.mark.parametrize("program", PROGRAMS)
def test_it_edits_nothing(program, hamwise, tmp_path):
    assert "hamwise" in hamwise("setup", program, cwd=tmp_path).stdout
    assert list(tmp_path.iterdir()) == []


def test_postfix_keeps_its_other_milters_and_gets_hamwise_once(hamwise, main_cf):
    main_cf("smtpd_milters = inet:localhost:8891 { unix:dmarc, default_action=tempfail }")
    line = hamwise("setup", "postfix", "--milter", "[::]:9").stdout.splitlines()[-1]
    assert line == (
        "smtpd_milters = inet:localhost:8891, { unix:dmarc, default_action=tempfail }, "
        "{ inet:[::1]:9, default_action=accept }"
    )
    main_cf(line)
    assert hamwise("setup", "postfix", "--milter", "[::]:9").stdout.splitlines()[-1] == line


def test_postfix_keeps_its_own_checks_and_applies_ours_to_nothing_else(hamwise, main_cf):
    def settings():
        printed = hamwise("setup", "postfix").stdout
        return dict(re.findall(r"(?m)^(\w+) = ?(.*)", printed)), printed

    own = "regexp:{ {/^Subject: a, b$$/ WARN} }"
    before = f"header_checks = {own}\nsmtpd_milters = unix:dkim\n"
    main_cf(before + "non_smtpd_milters = $smtpd_milters, unix:local")
    first, printed = settings()
    assert first["header_checks"].endswith(f"IGNORE }} }}, {own}")
    assert first["mime_header_checks"] == first["nested_header_checks"] == own
    assert first["non_smtpd_milters"] == "unix:dkim, unix:local"
    main_cf(printed)
    assert settings()[0] == {name: first[name] for name in ("header_checks", "smtpd_milters")}


def test_a_socket_in_the_postfix_queue_is_named_from_there(hamwise, main_cf):
    main_cf("queue_directory = /queue")
    printed = hamwise("setup", "postfix", "--milter", "/queue/hamwise/milter").stdout
    assert "{ unix:hamwise/milter, " in printed


def test_addresses_come_from_the_daemon_then_the_settings(hamwise, store):
    store.mkdir()
    (store / "settings.toml").write_text('[serve]\nspamd = "/run/hamwise/spamd"')
    assert "\nspamd_address = /run/hamwise/spamd\n" in hamwise("setup", "exim").stdout
    assert " serve --spamd /run/hamwise/spamd\n" in hamwise("setup", "systemd").stdout
    with Daemon(store, "--spamd", "0") as daemon:
        assert f"= 127.0.0.1 {daemon.port('spamd')}\n" in hamwise("setup", "exim").stdout


@pytest.mark.parametrize("program", ["postfix", "exim", "spamc"])
def test_it_says_so_if_the_store_may_not_be_the_daemons(program, hamwise, store):
    assert f"no daemon is serving {store}" in hamwise("setup", program).stderr
    with Daemon(store):
        assert hamwise("setup", program).stderr == ""


def test_systemd_accepts_the_unit_and_reads_an_odd_path_as_text(hamwise, needs, tmp_path):
    odd = tmp_path / 'my "mail" 100%h $HOME \\ ;'
    unit = tmp_path / "hamwise.service"
    unit.write_text(hamwise("--store", odd, "setup", "systemd").stdout)
    verify = [needs("systemd-analyze"), "verify", "--man=no", unit]
    checked = subprocess.run(verify, capture_output=True, text=True)
    remarks = [line for line in checked.stderr.splitlines() if "Special user" not in line]
    assert checked.returncode == 0 and not any("hamwise" in line for line in remarks)
    debug = {**os.environ, "SYSTEMD_LOG_LEVEL": "debug"}
    parsed = subprocess.run(verify, capture_output=True, text=True, env=debug).stdout
    [line] = (line for line in parsed.splitlines() if "Command Line:" in line and "serve" in line)
    # It shows the command as a shell would take it, before $$ becomes $.
    assert str(odd) in shlex.split(line.replace("\\$\\$", "$"))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("program", ["systemd", "dovecot"])
def test_it_says_so_if_mail_would_be_read_as_root(program, hamwise, store):
    assert "as root" in hamwise("setup", program).stderr
    store.mkdir()
    os.chown(store, 65534, 65534)
    assert hamwise("setup", program).stderr == ""


def test_the_settings_file_goes_along_and_a_password_does_not(hamwise, monkeypatch, tmp_path):
    monkeypatch.setenv("HAMWISE_SETTINGS", str(tmp_path / "mine.toml"))
    url = "postgresql://filter:secret@db.example.test/mail"
    printed = hamwise("--store", url, "--user", "o'neil", "setup", "procmail").stdout
    [command] = (shlex.split(line) for line in printed.splitlines() if "| /" in line)
    assert f"HAMWISE_SETTINGS={tmp_path}/mine.toml" in command and command[-1] == "--user=o'neil"
    assert "db.example.test" in printed and "secret" not in printed


@pytest.mark.parametrize(
    "arguments",
    [
        ["procmail", "--store", "two\nlines"],
        ["systemd", "--store", "two\nlines"],
        ["dovecot", "--junk", 'Junk"; discard; #'],
        ["dovecot", "--config", "/a folder/dovecot.conf"],
        ["postfix", "--milter", "/run/a,b"],
        ["exim", "--user", "${run{id}}"],
    ],
)
def test_what_cannot_be_quoted_is_refused(arguments, hamwise):
    done = hamwise("setup", *arguments, status=1)
    assert done.stdout == "" and "configuration" in done.stderr
