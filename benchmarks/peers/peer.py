"""What every peer has: a store, a score for each message, and processes that end with it."""

import os
import pwd
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from benchmarks.corpora import Message

Command = Sequence[str | Path]


def run(command: Command, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> str:
    done = subprocess.run(command, input=stdin, capture_output=True)
    if done.returncode not in ok:
        raise RuntimeError(f"{command[0]} exited {done.returncode}: {done.stderr!r}")
    return done.stdout.decode("latin-1")


class Peer:
    """One filter with its own empty store. Override `train`, `train_all` or both."""

    ham_below = spam_from = 0.5  # cut-offs; scores between them are unsure

    def __init__(self, home: Path, cleanup: ExitStack) -> None:
        self.home, self.cleanup = home, cleanup
        self.store = home / "store"
        self.store.mkdir()
        self.notes: Counter[str] = Counter()  # messages declined, by reason
        self.start()

    def start(self) -> None:
        """Write any configuration and start any long-lived process."""

    def score(self, message: Message) -> float:
        raise NotImplementedError

    def train(self, message: Message) -> None:
        self.train_all([message])

    def score_all(self, messages: Sequence[Message]) -> list[float]:
        return [self.score(message) for message in messages]

    def train_all(self, messages: Sequence[Message]) -> None:
        for message in messages:
            self.train(message)

    def verdict(self, score: float) -> Literal["ham", "spam", "unsure"]:
        if score >= self.spam_from:
            return "spam"
        return "ham" if score < self.ham_below else "unsure"

    def spawn(self, command: Command, **options: Any) -> subprocess.Popen[Any]:
        process = self.cleanup.enter_context(subprocess.Popen(command, **options))
        self.cleanup.callback(process.terminate)
        return process

    def daemon(self, command: Command, listens_on: Path) -> None:
        """Start a daemon, never as root, and wait for its socket."""
        account: dict[str, Any] = {}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            account = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in [self.home, *self.home.rglob("*")]:
                os.chown(path, user.pw_uid, user.pw_gid)
        log = self.home / "daemon.log"
        with log.open("ab") as out:
            process = self.spawn(command, stdout=out, stderr=out, cwd=self.home, **account)
        deadline = time.monotonic() + 120
        while not listens_on.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)


class Scripted(Peer):
    """A filter driven by a script that answers each `ACTION PATH` line with a line."""

    def launch(self, command: Command) -> None:
        pipe = subprocess.PIPE
        self.script = self.spawn(command, stdin=pipe, stdout=pipe, text=True, cwd=self.store)

    def ask(self, action: str, path: Path) -> str:
        assert self.script.stdin and self.script.stdout
        print(action, path, file=self.script.stdin, flush=True)
        if reply := self.script.stdout.readline():
            return str(reply).strip()
        raise RuntimeError(f"the filter died on {path}")

    def number(self, message: Message, neutral: float) -> float:
        reply = self.ask("score", message.path)
        if reply == "none":
            self.notes["no score"] += 1
        return neutral if reply == "none" else float(reply)

    def train(self, message: Message) -> None:
        if self.ask(message.label, message.path) == "none":
            self.notes["not learned"] += 1
