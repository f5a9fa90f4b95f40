"""Time hamwise beside other filters in one run, and print the ratios as Markdown tables.

    python -m benchmarks.speed CORPUS/index [--rows classify train] [--scale 10]

Run it from the top of the checkout, on Linux. Its stores are on disk, under $TMPDIR.
"""

import argparse
import compileall
import os
import platform
import re
import tempfile
from pathlib import Path

import hamwise
from benchmarks.speed import bulk, daemon, large_store, library, one_message, table
from benchmarks.speed.bench import Bench, LeftOut
from benchmarks.speed.mail import quickest_place

ROWS = {
    "train": bulk.train,
    "classify": bulk.classify,
    "daemon": daemon.daemon,
    "library": library.library,
    "one-message": one_message.without_daemon,
    "one-message-daemon": one_message.with_daemon,
    "lesson": large_store.lesson,
    "commands": large_store.commands,
}


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.description = __doc__.splitlines()[0]
    add = parser.add_argument
    add("index", type=Path, help="`spam PATH` or `ham PATH` on each line; .txt is plain text")
    add("--rows", nargs="+", choices=ROWS, default=ROWS, help="what to time (everything)")
    add("--messages", type=int, default=20_000, help="the most to train on, and classify (20000)")
    add("--scale", type=int, default=1, help="that many times the messages, all distinct (1)")
    add("--turns", type=int, default=3, help="runs of train and classify, for the median (3)")
    add("--stored", type=int, default=100_000, help="lessons in the large store (100000)")
    return parser.parse_args()


def describe(bench, index):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{index.absolute().parent.name}: {bench.size:,} messages learned and as many classified. "
        f"{len(os.sched_getaffinity(0))} cores of {processor[1] if processor else 'unknown make'}, "
        f"Python {platform.python_version()}.\n"
    )


def main():
    args = parse()
    # As an installer would, so that no start-up includes compiling.
    compileall.compile_dir(Path(hamwise.__file__).parent, quiet=1)
    notes = []
    with (
        tempfile.TemporaryDirectory(dir=quickest_place()) as mail_folder,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        bench = Bench(args, Path(mail_folder), Path(scratch))
        describe(bench, args.index)

        def rows():
            for name in (name for name in ROWS if name in args.rows):
                try:
                    yield from ROWS[name](bench)
                except LeftOut as reason:
                    notes.append(f"Left out of `{name}`: {reason}.")

        table.show(rows())
    print("", *notes, sep="\n")


main()
