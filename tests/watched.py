"""An account under watch, and the person who uses it through a mail program of their own."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta

from dovecot import PASSWORD
from hamwise import Filter
from hamwise.mail import identify
from hamwise.settings.watch import WatchedAccount
from hamwise.watch import Report, watch
from imap_relay import Relay
from made_up import lessons, mail

DAY = 86_400
_numbers = itertools.count(1000)


def trained_to_move(store, tmp_path_factory):
    """Make it a store that knows enough to move mail. The training is done once."""
    model = tmp_path_factory.getbasetemp() / "trained-for-watch"
    if not model.exists():
        with Filter(model, upkeep="inline") as spam_filter:
            # Ham must be known both as `Person.gets` delivers it and as it is written to disk.
            delivered = [(with_received(message), label) for message, label in lessons(100, 100)]
            spam_filter.learn_many(lessons(100) + delivered)
        # These tests are of the rules, and should not turn on how sure the model is.
        (model / "settings.toml").write_text("spam_cutoff = 0.5\nham_cutoff = 0.5")
    return shutil.copytree(model, store)


def new(label, headers=""):
    """A message never seen before."""
    return headers.encode() + mail(label, next(_numbers))


def with_received(message):
    return b"Received: by mx.example.test id %d\n%s" % (next(_numbers), message)


def taught(user=""):
    """Each lesson beyond the trained store's: {identity: (label, inferred)}."""
    with Filter() as spam_filter:
        return {
            lesson.id: (lesson.label, lesson.inferred)
            for lesson in spam_filter.store.history.lessons(user=user)
            if lesson.origin
        }


def explicit(message, label):
    return {identify(message): (label, False)}


def inferred(label, *messages):
    return {identify(message): (label, True) for message in messages}


@contextmanager
def running(*arguments, log):
    """The real command, in the background."""
    with open(log, "ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "hamwise", "watch", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # A shell starts background jobs with Ctrl-C ignored, which a child would inherit.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            env={**os.environ, "HAMWISE_IMAP_PASSWORD": PASSWORD},
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


class Heard(Report):
    def __init__(self):
        self.text = ""

    def say(self, line):
        self.text += line + "\n"

    warn = say


def run_once(account, days_later=0, **options):
    """One pass through the library. Returns what it said."""
    heard = Heard()
    with Filter(upkeep="inline") as spam_filter:
        watch(
            spam_filter,
            account,
            **{"mode": "once", "password": PASSWORD, **options},
            report=heard,
            clock=lambda: time.time() + days_later * DAY,
        )
    return heard.text


class Person:
    """Reads and files mail over IMAP, whether hamwise watches by IMAP or on disk."""

    def __init__(self, server, by="imap"):
        self.server, self.name = server, f"person{next(_numbers)}"
        self.client = server.client(self.name)
        for folder in "Archive", "Sent":
            self.client.create_folder(folder)
        self.maildir = server.maildir(self.name)
        self.url = f"imaps://{self.name}@localhost:{server.tls_port}"
        if by == "imap":
            self.account = WatchedAccount(self.url, ca_file=str(server.certificate))
            self.arguments = [self.url, "--ca-file", server.certificate]
        else:
            self.account, self.arguments = WatchedAccount(str(self.maildir)), [self.maildir]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self.client.shutdown()

    def watch(self, days_later=0, **options):
        return run_once(self.account, days_later, **options)

    def gets(self, message, folder="INBOX", flags=(), seconds_later=0):
        arrived = datetime.now() + timedelta(seconds=seconds_later)
        self.client.append(folder, with_received(message), flags, arrived)
        return message

    def moves(self, message, source, target, how="move"):
        uid = self._uid(message, source)
        if how == "move":
            self.client.move([uid], target)
            return
        if how == "upload":
            data = self.client.fetch([uid], ["BODY.PEEK[]"])[uid][b"BODY[]"]
            self.client.append(target, b"X-TUID: uploaded\r\n" + data)
        else:
            self.client.copy([uid], target)
        self.client.delete_messages([uid])
        if how != "copy and only flag":
            self.client.uid_expunge([uid])

    def copies(self, message, source, target):
        self.client.copy([self._uid(message, source)], target)

    def flags(self, message, folder, *flags):
        self.client.add_flags([self._uid(message, folder)], flags)

    def erases(self, message, folder):
        uid = self._uid(message, folder)
        self.client.delete_messages([uid])
        self.client.uid_expunge([uid])

    def flags_of(self, message, folder):
        uid = self._uid(message, folder)
        return {flag.decode() for flag in self.client.get_flags([uid])[uid]} - {r"\Recent"}

    def finds(self, message):
        """The folder of each copy, deleted or not."""
        names = [
            name for flags, _, name in self.client.list_folders() if rb"\Noselect" not in flags
        ]
        found = Counter({name: len(self._uids(message, name)) for name in names})
        return sorted(found.elements())

    def _uid(self, message, folder):
        return self._uids(message, folder)[0]

    def _uids(self, message, folder):
        self.client.select_folder(folder)
        stored = self.client.fetch(self.client.search(), ["BODY.PEEK[]"])
        return [
            uid
            for uid, facts in stored.items()
            if (facts.get(b"BODY[]") or b"").replace(b"\r\n", b"\n").endswith(message)
        ]


@contextmanager
def relayed(person, **options):
    """From now on hamwise reaches the person's account through a relay."""
    with Relay(person.server, **options) as relay:
        person.arguments[0] = f"imaps://{person.name}@localhost:{relay.port}"
        person.account = replace(person.account, account=person.arguments[0])
        yield relay


@contextmanager
def in_background(person):
    """The watcher in a thread of its own. Yields what it says."""
    stop, heard = threading.Event(), Heard()
    with Filter(upkeep="inline") as spam_filter, ThreadPoolExecutor(1) as pool:
        options = {"password": PASSWORD, "report": heard, "stop": stop}
        done = pool.submit(watch, spam_filter, person.account, **options)
        try:
            yield heard
        finally:
            stop.set()
            done.result()
