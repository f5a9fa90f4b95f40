"""Running a command whenever a person is logged in: by systemd, launchd or the Task Scheduler."""

import getpass
import os
import plistlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Protocol

from hamwise.errors import InputError

_RESTART_SECONDS = 60


class Manager(Protocol):
    def check(self, command: Sequence[str]) -> None:
        """InputError unless it could run the command."""

    def install(self, name: str, command: Sequence[str]) -> str:
        """Start it now and at each login, in place of any of that name. Returns what was made."""

    def remove(self, name: str) -> None:
        """Stop it for good, if it is there."""


def manager() -> Manager:
    others: dict[str, Manager] = {"darwin": Launchd(), "win32": TaskScheduler()}
    return others.get(sys.platform, Systemd())


def _run(*command: str, may_fail: bool = False) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
        failure = done.returncode and (done.stderr.strip() or f"status {done.returncode}")
    except OSError as error:
        failure = str(error.strerror)
    if failure and not may_fail:
        raise InputError(
            f"`{' '.join(command)}` failed ({failure}). Without a service manager, run "
            "`hamwise watch ACCOUNT` yourself, or with --once from cron."
        )


def _refuse(command: Sequence[str], also: str = "") -> None:
    for word in command:
        if not word.isprintable() or set(also) & set(word):
            raise InputError(f"a service cannot be given the path {word!r}; choose a plainer one")


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    # launchd refuses a definition that others can write.
    path.chmod(0o644)


class Systemd:
    def check(self, command: Sequence[str]) -> None:
        _refuse(command[:1], "\"'\\")
        _refuse(command)
        _run("systemctl", "--user", "show-environment")

    def install(self, name: str, command: Sequence[str]) -> str:
        # systemd.service(5): the colon turns off the expansion of variables.
        words = (f":{command[0]}", *command[1:])
        quoted = (re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") for word in words)
        line = " ".join(f'"{word}"' for word in quoted)
        unit = (
            "[Unit]\nDescription=hamwise spam filter\n\n"
            f"[Service]\nExecStart={line}\nRestart=on-failure\nRestartSec={_RESTART_SECONDS}\n\n"
            "[Install]\nWantedBy=default.target\n"
        )
        _write(path := self._path(name), unit.encode())
        for action in ["daemon-reload"], ["enable", path.name], ["restart", path.name]:
            _run("systemctl", "--user", *action)
        return f"the systemd user unit {path.name}"

    def remove(self, name: str) -> None:
        if (path := self._path(name)).exists():
            _run("systemctl", "--user", "disable", "--now", path.name)
            path.unlink()
            _run("systemctl", "--user", "daemon-reload")

    def _path(self, name: str) -> Path:
        base = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return base / "systemd" / "user" / f"{name}.service"


class Launchd:
    def check(self, command: Sequence[str]) -> None:
        _refuse(command)
        _run("launchctl", "print", self._domain())

    def install(self, name: str, command: Sequence[str]) -> str:
        self.remove(name)
        agent = {
            "Label": name,
            "ProgramArguments": list(command),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": _RESTART_SECONDS,
        }
        _write(path := self._path(name), plistlib.dumps(agent))
        _run("launchctl", "bootstrap", self._domain(), str(path))
        return f"the launchd agent {name}"

    def remove(self, name: str) -> None:
        if (path := self._path(name)).exists():
            _run("launchctl", "bootout", self._domain(), str(path), may_fail=True)
            path.unlink()

    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    def _path(self, name: str) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"


# The second trigger starts it again if it has ended. Left to its defaults, a task would stop
# on battery power and after three days.
_TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT5M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{user}</UserId><LogonType>InteractiveToken</LogonType>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


class TaskScheduler:
    def check(self, command: Sequence[str]) -> None:
        # It expands %NAME%, and has no way to quote that.
        _refuse(command, "%")

    def install(self, name: str, command: Sequence[str]) -> str:
        self.remove(name)
        # python.exe would keep a window open.
        program = re.sub(r"python\.exe$", "pythonw.exe", command[0], flags=re.IGNORECASE)
        user = "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()]))
        task = _TASK.format(
            user=escape(user),
            program=escape(subprocess.list2cmdline([program])),
            arguments=escape(subprocess.list2cmdline(command[1:])),
        )
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "task.xml")).write_text(task, "utf-16")
            _run("schtasks", "/Create", "/F", "/TN", name, "/XML", str(path))
        _run("schtasks", "/Run", "/TN", name)
        return f"the scheduled task {name}"

    def remove(self, name: str) -> None:
        _run("schtasks", "/End", "/TN", name, may_fail=True)
        _run("schtasks", "/Delete", "/F", "/TN", name, may_fail=True)
