"""A process for each message, as a delivery agent starts them."""

import statistics
import sys
from itertools import cycle, islice

from benchmarks import load
from benchmarks.peers.filters import SpamAssassin
from benchmarks.speed.bench import HAMWISE, require, run, run_bogofilter
from benchmarks.speed.table import Race

_PEER_LESSONS = 300


def medians(messages, *runners):
    """In milliseconds. They take turns, so that a busy moment slows them alike."""
    times = [[one(stdin=message.read())[0].clock for one in runners] for message in messages]
    return [1000 * statistics.median(column) for column in zip(*times, strict=True)]


def runner(*command):
    return lambda stdin: run(*command, stdin=stdin)


def spamc(daemon, *options):
    """With -x, a failure is not passed off as good mail."""
    return runner("spamc", "-x", "-s", "99999999", "-U", daemon.listeners["spamd"], *options)


def serving(bench, store):
    return load.Daemon(store, "--spamd", bench.scratch / "spamd.sock", "--allow-tell")


def _sample(bench, count):
    return islice(cycle(bench.traffic[:: max(1, bench.size // count)]), count)


def without_daemon(bench):
    bench.require_mail()
    ours, title = runner(HAMWISE, "filter", "--store", bench.lessons.store), "`filter`, no daemon"
    wordlist = bench.lessons.wordlist
    took, theirs = medians(
        _sample(bench, 15), ours, lambda stdin: run_bogofilter(wordlist, "-p", stdin=stdin)
    )
    yield Race(title, "ms", took, "`bogofilter -p`", theirs)
    require("spamassassin", "spamd")
    with bench.peer(SpamAssassin, _PEER_LESSONS) as peer:
        peer.serve()
        took, theirs = medians(_sample(bench, 15), ours, runner(*peer.commands()["spamassassin"]))
    yield Race(title, "ms", took, "`spamassassin`", theirs)


def with_daemon(bench):
    bench.require_mail()
    store = bench.lessons.store
    with serving(bench, store) as daemon:
        ours, bare = runner(HAMWISE, "filter", "--store", store), runner(sys.executable, "-c", "")
        took, python = medians(_sample(bench, 50), ours, bare)
        yield Race("`filter`, daemon running", "ms", took, "starting Python alone", python)
        require("spamc", "spamassassin", "spamd")
        with bench.peer(SpamAssassin, _PEER_LESSONS) as peer:
            peer.serve()
            commands = spamc(daemon, "-y"), runner(*peer.commands()["spamc"])
            took, theirs = medians(_sample(bench, 50), *commands)
    yield Race("`spamc`", "ms", took, "`spamc` to spamd", theirs)
