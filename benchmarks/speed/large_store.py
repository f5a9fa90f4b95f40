"""A store of many lessons: adding one more, and the commands that a person waits for."""

import json
import os
import pty
import subprocess
import time
from contextlib import suppress
from itertools import filterfalse, islice, pairwise

from benchmarks.speed.bench import HAMWISE, Lessons, require, run, run_bogofilter
from benchmarks.speed.mail import written
from benchmarks.speed.one_message import medians, runner, serving, spamc
from benchmarks.speed.table import Race, Wait

_NEW_LESSONS = 40
"""Twice this stays below the number that calls for a new snapshot in the background."""
_SMALL_STORE = 1000
_EVALUATED = 5000
_MISTAKES = 12


def lesson(bench):
    bench.require_mail()
    require("spamc", "bogofilter")
    new = written(bench.later, 2 * _NEW_LESSONS, bench.mail_folder / "new")
    for lessons in Lessons(bench, "few", _SMALL_STORE), bench.many_lessons:
        store, wordlist = lessons.store, lessons.wordlist
        os.sync()

        def bogofilter(stdin, wordlist=wordlist):
            return run_bogofilter(wordlist, "-s", stdin=stdin)

        with serving(bench, store) as daemon:
            for title, ours, messages in (
                ("`spamc -L`", spamc(daemon, "-L", "spam"), new[::2]),
                ("`learn`", runner(HAMWISE, "learn", "spam", "--store", store), new[1::2]),
            ):
                took, theirs = medians(messages, ours, bogofilter)
                title += f", daemon running, {len(lessons.messages):,} stored"
                yield Race(title, "ms", took, "`bogofilter -s`", theirs)


def commands(bench):
    lessons, backup = bench.many_lessons, bench.scratch / "backup.jsonl"
    store, text = ("--store", lessons.store), lessons.text_option
    unseen = *text, bench.later[0].path
    yield _waited(f"`status`, {len(lessons.messages):,} lessons stored", "status", *store)
    yield _waited("`explain`", "explain", *unseen, *store)
    yield _waited("`word`, the first time", "word", "free", *store)
    yield _waited("`word`, from then on", "word", "free", *store)
    yield _waited("`export`", "export", backup, *store)
    yield _waited("`import` into a new store", "import", backup, "--store", bench.scratch / "copy")
    yield from _taking_back(bench, store, text)
    count = min(_EVALUATED, len(bench.earlier))
    own_mail = Lessons(bench, "evaluated", count).arguments
    yield _waited(f"`evaluate` {count:,} messages (it opens no store)", "evaluate", *own_mail)


def _taking_back(bench, store, text):
    """Good mail is taught as spam. Once that is taken back, it must be ham again."""

    def is_ham(path):
        _, printed = run(HAMWISE, "classify", "--json", *text, path, *store, statuses=(0, 1, 2))
        return json.loads(printed)["label"] == "ham"

    def taken_back(title, path, *arguments):
        assert not is_ham(path), "the lesson changed no verdict"
        os.sync()
        wait = _waited(title, *arguments, *store)
        assert is_ham(path), f"{title} left the verdict as it was"
        # Or the refit in the background would slow the next row.
        run(HAMWISE, "settle", *store)
        return wait

    hams = [one.path for one in bench.later if one.label == "ham"]
    last, *others = islice(filter(is_ham, hams[:: len(hams) // _MISTAKES // 2 + 1]), _MISTAKES)
    run(HAMWISE, "learn", "spam", *text, *others, *store)
    run(HAMWISE, "settle", *store)
    # After a refit of so many lessons, some of these are outvoted.
    fitted = next(filterfalse(is_ham, others))
    yield taken_back("`forget` one message", fitted, "forget", *text, fitted)
    run(HAMWISE, "learn", "spam", *text, last, *store)
    yield taken_back("`undo` one lesson", last, "undo")


def _waited(title, *arguments):
    screen, terminal = pty.openpty()
    moments = [time.perf_counter()]
    environment = {**os.environ, "TERM": "xterm"}
    command = [HAMWISE, *arguments]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        # Reading fails once the command has ended.
        with suppress(OSError), open(screen, "rb", buffering=0) as shown:
            while shown.read(1 << 16):
                moments.append(time.perf_counter())
    moments.append(time.perf_counter())
    assert process.returncode == 0, f"{command} failed"
    return Wait(title, moments[-1] - moments[0], max(b - a for a, b in pairwise(moments)))
