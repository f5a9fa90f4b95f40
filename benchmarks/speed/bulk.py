"""Training and classifying folders of mail, beside bogofilter. Start-up is included."""

import shutil
import statistics

from benchmarks.speed.bench import HAMWISE, Cost, names, require, run, run_bogofilter
from benchmarks.speed.mail import warm
from benchmarks.speed.table import Race

_PEER = "`bogofilter -b`"


def _in_turns(bench, *runners):
    """The median cost of each. They take turns, so that a busy moment slows them alike."""
    turns = [[one() for one in runners] for _ in range(bench.turns)]
    for costs in zip(*turns, strict=True):
        yield Cost(*map(statistics.median, zip(*costs, strict=True)))


def train(bench):
    require("bogofilter")
    lessons, size = bench.lessons, bench.size
    warm(lessons.messages)

    def afresh(train_into, name):
        shutil.rmtree(lessons.folder / name, ignore_errors=True)
        return train_into(lessons.folder / name)

    theirs, ours = _in_turns(
        bench,
        lambda: afresh(lessons.train_bogofilter, "wordlist"),
        lambda: afresh(lessons.train, "store"),
    )
    yield Race("`train`, durable", "a second", size / ours.clock, _PEER, size / theirs.clock)


def classify(bench):
    lessons, size = bench.lessons, bench.size
    store, wordlist, paths = lessons.store, lessons.wordlist, names(bench.traffic)
    warm(bench.traffic)

    def cost_of(result):
        cost, printed = result
        assert printed.count(b"\n") >= 0.99 * size, "many messages got no verdict"
        return cost

    command = HAMWISE, "classify", "--store", store, bench.mail_folder / "traffic"
    stand_in = HAMWISE.with_name("hamwise-bogofilter"), "-d", store, "-b", "-TT"
    theirs, alone, spread, standing_in = _in_turns(
        bench,
        lambda: cost_of(run_bogofilter(wordlist, "-b", "-TT", stdin=paths)),
        lambda: cost_of(run(*command, *lessons.text_option, "--jobs", "1", statuses=(0, 1))),
        lambda: cost_of(run(*command, *lessons.text_option, statuses=(0, 1))),
        lambda: cost_of(run(*stand_in, stdin=paths, statuses=(0, 1, 2))),
    )
    per_cpu = "per CPU second"
    yield Race("`classify --jobs 1`", per_cpu, size / alone.cpu, _PEER, size / theirs.cpu)
    yield Race("`classify`", per_cpu, size / spread.cpu, _PEER, size / theirs.cpu)
    yield Race("`classify`", "a second", size / spread.clock, _PEER, size / theirs.clock)
    yield Race("`hamwise-bogofilter -b`", per_cpu, size / standing_in.cpu, _PEER, size / theirs.cpu)
