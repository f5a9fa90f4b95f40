"""Stand-ins for a person's keyring and service manager, which keep everything in $HOME.

Run as a program under the name of a manager's tool, it logs the call. As systemctl, it also
starts and stops the unit's command, with next to no environment.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from keyring.backend import KeyringBackend

TESTS = str(Path(__file__).parent)


class FileKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        return self._read().get(f"{service} {username}")

    def set_password(self, service, username, password):
        self._write(self._read() | {f"{service} {username}": password})

    def delete_password(self, service, username):
        self._write({k: v for k, v in self._read().items() if k != f"{service} {username}"})

    def _read(self):
        path = Path.home() / "keyring.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def _write(self, entries):
        (Path.home() / "keyring.json").write_text(json.dumps(entries))


def furnish(home):
    """Returns the environment of a person who lives there."""
    (tools := home / "bin").mkdir(parents=True)
    for name in "systemctl", "launchctl", "schtasks":
        run = shlex.join([sys.executable, __file__, name])
        (tools / name).write_text(f'#!/bin/sh\nexec {run} "$@"\n')
        (tools / name).chmod(0o755)
    return {
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "PATH": f"{tools}:{os.environ['PATH']}",
        "PYTHONPATH": TESTS,
        "PYTHON_KEYRING_BACKEND": "desktop.FileKeyring",
    }


def stop_service(home):
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int((home / "pid").read_text())
        (home / "pid").unlink()
        os.kill(pid, signal.SIGTERM)


def start_service(home):
    [unit] = home.glob(".config/systemd/user/*.service")
    line = unit.read_text().partition("ExecStart=")[2].splitlines()[0]
    program, *arguments = shlex.split(line.replace("%%", "%"))
    with open(home / "service.log", "ab") as log:
        process = subprocess.Popen(
            [program.removeprefix(":"), *arguments],
            cwd=home,
            env={"HOME": str(home), "PYTHONPATH": TESTS},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (home / "pid").write_text(str(process.pid))


if __name__ == "__main__":
    words = sys.argv[1:]
    with open(Path.home() / "calls", "a") as calls:
        print(*words, file=calls)
    if "restart" in words or "--now" in words:
        stop_service(Path.home())
    if "restart" in words:
        start_service(Path.home())
    if "/XML" in words:
        shutil.copy(words[-1], Path.home() / "task.xml")
