"""What the rows share: mail on disk, stores trained on it, the peers, and timing a command."""

import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import listed_in
from benchmarks.peers import fresh
from benchmarks.speed.mail import written

HAMWISE = Path(sys.executable).with_name("hamwise")
_BOGOFILTER_VERDICTS = 0, 1, 2


class LeftOut(Exception):
    """Why the rest of a group of rows cannot be timed here."""


class Cost(NamedTuple):
    clock: float
    cpu: float


def run(*command, stdin=b"", statuses=(0,)):
    """What it cost, workers included, and what it printed."""
    cpu, started = _cpu_of_children(), time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True)
    cost = Cost(time.perf_counter() - started, _cpu_of_children() - cpu)
    if done.returncode not in statuses:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr[-1000:]}")
    return cost, done.stdout


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def require(*programs):
    for program in programs:
        if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
            raise LeftOut(f"{program} is not installed")


def names(messages):
    return b"".join(bytes(message.path) + b"\n" for message in messages)


def run_bogofilter(wordlist, *options, stdin):
    """With its built-in defaults."""
    require("bogofilter")
    command = "bogofilter", "-C", "-d", wordlist, *options
    return run(*command, stdin=stdin, statuses=_BOGOFILTER_VERDICTS)


class Lessons:
    """Mail to learn, and each filter's store of it, trained on first use."""

    def __init__(self, bench, name, count):
        folder = bench.mail_folder / name
        self.messages = written(bench.earlier, count, folder)
        self.text_option = ["--text"] if bench.is_text else []
        self.arguments = ["--ham", folder / "ham", "--spam", folder / "spam", *self.text_option]
        self.folder = bench.scratch / name
        self.folder.mkdir()

    def train(self, store):
        # One unreadable message ends with 1, and the rest are still learned.
        return run(HAMWISE, "train", "--store", store, *self.arguments, statuses=(0, 1))[0]

    def train_bogofilter(self, wordlist):
        wordlist.mkdir()
        costs = []
        for label, option in ("ham", "-n"), ("spam", "-s"):
            chosen = names(one for one in self.messages if one.label == label)
            costs.append(run_bogofilter(wordlist, "-b", option, stdin=chosen)[0])
        return Cost(*map(sum, zip(*costs, strict=True)))

    @property
    def store(self):
        if not (self.folder / "store").exists():
            self.train(self.folder / "store")
        return self.folder / "store"

    @property
    def wordlist(self):
        require("bogofilter")
        if not (self.folder / "wordlist").exists():
            self.train_bogofilter(self.folder / "wordlist")
        return self.folder / "wordlist"


class Bench:
    """The first half of the corpus is for learning and the second for classifying."""

    def __init__(self, args, mail_folder, scratch):
        corpus = listed_in(args.index)
        self.earlier, self.later = corpus[: len(corpus) // 2], corpus[len(corpus) // 2 :]
        self.size = min(args.messages, len(corpus)) * args.scale
        self.is_text, self.turns = corpus[0].is_text, args.turns
        self.mail_folder, self.scratch = mail_folder, scratch
        self._stored = args.stored

    @cached_property
    def lessons(self):
        return Lessons(self, "lessons", self.size)

    @cached_property
    def many_lessons(self):
        return Lessons(self, "many", self._stored)

    @cached_property
    def traffic(self):
        return written(self.later, self.size, self.mail_folder / "traffic")

    def require_mail(self):
        if self.is_text:
            raise LeftOut("these rows are for mail, and the corpus is plain text")

    @contextmanager
    def peer(self, kind, lessons):
        """A new one, taught about that many of the lessons."""
        with fresh(kind) as peer:
            messages = self.lessons.messages
            peer.train_all(messages[:: max(1, len(messages) // lessons)])
            yield peer
