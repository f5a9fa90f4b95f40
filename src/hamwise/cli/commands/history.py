"""hamwise history: the runs, or the lessons in them."""

import argparse
import json
from dataclasses import asdict
from itertools import islice

from hamwise.cli import options
from hamwise.cli.terminal import printable, warn
from hamwise.cli.wording import local_time, run_summary
from hamwise.store.ledger.records import LessonSummary, Run

_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "number", nargs="?", type=options.positive, metavar="RUN", help="list this run's lessons"
    )
    parser.add_argument("--lessons", action="store_true", help="list the lessons of every run")
    parser.add_argument("--all", action="store_true", help=f"go on past the newest {_SHOWN}")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    limit = None if args.all or args.json else _SHOWN
    with options.open_filter(args) as spam_filter:
        if args.lessons or args.number:
            heading = f"{'id':12}  {'run':>4}  {'learned':16}  {'label':15}  subject and origin"
            lessons = spam_filter.store.history.lessons(run=args.number, user=args.user)
            lines = map(_lesson_json if args.json else _lesson_line, lessons)
        else:
            heading = f"{'run':>4}  {'time':16}  what"
            runs = spam_filter.store.history.runs(limit=limit and limit + 1, user=args.user)
            lines = map(_run_json if args.json else _run_line, runs)
        shown = 0
        for shown, line in enumerate(islice(lines, limit), 1):
            print(f"{heading}\n{line}" if shown == 1 and not args.json else line)
        if next(lines, None):
            warn(f"these are the newest {limit}; --all lists the rest")
        elif not shown and not args.json:
            none_left = f"Run {args.number} has no lessons in force; `hamwise history` lists runs."
            print(none_left if args.number else "Nothing to list.")
    return 0


def _run_line(run: Run) -> str:
    return f"{run.id:4}  {local_time(run.time)}  {run_summary(run)}{' (undone)' * run.undone}"


def _run_json(run: Run) -> str:
    record = {"run": run.id, "time": run.time.isoformat(), "action": run.action}
    return json.dumps(record | asdict(run.tally) | {"undone": run.undone})


def _lesson_line(lesson: LessonSummary) -> str:
    label = lesson.label + " (inferred)" * lesson.inferred
    title = printable(lesson.reading.subject or " ".join(lesson.reading.text[:200].split()))[:60]
    origin = f"  [{printable(lesson.origin)}]" if lesson.origin else ""
    title = f"({printable(lesson.category)}) {title}" if lesson.category else title
    return (
        f"{lesson.id[:12]}  {lesson.run:4}  {local_time(lesson.time)}  {label:15}  {title}{origin}"
    )


def _lesson_json(lesson: LessonSummary) -> str:
    return json.dumps(
        {
            "id": lesson.id,
            "run": lesson.run,
            "time": lesson.time.isoformat(),
            "label": lesson.label,
            "category": lesson.category,
            "inferred": lesson.inferred,
            "origin": lesson.origin,
            "from": lesson.reading.sender,
            "subject": lesson.reading.subject,
        }
    )
