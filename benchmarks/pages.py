"""How long each page takes on a store of 100,000 lessons whose review log is full.

python -m benchmarks.pages INDEX STORE    # STORE is built on the first run, and kept
"""

import argparse
import os
import random
import statistics
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from hamwise import Filter
from hamwise.evaluation.corpus import Corpus
from hamwise.labels import LABELS
from hamwise.lesson import Lesson
from hamwise.mail import PreparedMessage, read
from hamwise.store.review_log import MOST_PER_USER

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import made_up
from daemon import Daemon

LESSONS = 100_000
SINGLE_LESSONS = 300
DISTINCT_MESSAGES = 4_000
REPEATS = 15


def endless_mail(index):
    """The corpus over and over, each copy a message of its own."""
    for label, _, message in cycle(Corpus(index, DISTINCT_MESSAGES)):
        yield PreparedMessage(os.urandom(16).hex(), message.reading), label


def endless_lessons():
    """Short made-up mail, each with a subject and an origin of its own."""
    chance = random.Random(1)
    made = [
        (read(made_up.mail(label, chance.randrange(10_000))), label)
        for _ in range(DISTINCT_MESSAGES // 2)
        for label in LABELS
    ]
    for number, (reading, label) in enumerate(cycle(made)):
        own = reading._replace(
            sender=f"Some Person {number % 977} <{reading.sender}>",
            subject=f"{reading.subject} about order number {number}",
        )
        origin = f"/home/me/mail/{label}.mbox:{number}"
        yield Lesson(PreparedMessage(os.urandom(16).hex(), own), label, origin)


def build(spam_filter, mail):
    if not spam_filter.store.history.runs(limit=1):
        lessons = endless_lessons()
        spam_filter.learn_many(islice(lessons, LESSONS - SINGLE_LESSONS))
        for lesson in islice(lessons, SINGLE_LESSONS):
            spam_filter.learn(lesson.message, lesson.label)
    spam_filter.store.review_log.turn_on()
    for message, _ in islice(mail, MOST_PER_USER):
        spam_filter.classify(message, seen_by="milter")
    spam_filter.store.review_log.flush()


def requests(spam_filter):
    """A name, and the requests to time under it."""
    seen = spam_filter.store.review_log.verdicts("")
    notes = spam_filter.store.review_log.notes("", [one.id for one in seen])
    longest = max(notes, key=lambda note: len(note.reading.text))
    pages = {
        "Overview": "",
        "Review": "review",
        "Review, last page": "review?page=999",
        "Review, searched": "review?q=e&order=newest",
        "Message": f"message?id={seen[0].id}",
        "Message, the longest": f"message?id={longest.seen.id}",
        "History": "history",
        "History, with the training run": "history?before=2",
        "Lessons": "lessons",
        "Lessons of the training run": "lessons?run=1",
        "Lessons, by date": "lessons?order=newest",
        "Lessons, nothing found": "lessons?q=nowhere-to-be-found",
        "Lessons, most found, by date": "lessons?q=e&order=oldest",
        "Lessons, page 100 of those": "lessons?q=e&order=oldest&page=99",
        "Users": "users",
    }
    for name, page in pages.items():
        yield name, [("GET", page, None)] * REPEATS
    yield "Try, the longest", [("POST", "tried", {"text": longest.reading.text})] * REPEATS
    taught = ({"id": one.id, "label": "spam", "back": "review"} for one in seen[:REPEATS])
    yield "Teach, then Review", [("POST", "teach", fields) for fields in taught]
    [latest] = spam_filter.store.history.runs(limit=1)
    yield "Undo, then History", [("POST", "undo", {"run": latest.id})]
    yield "Forget, then Review", [("POST", "forget", {"id": seen[0].id, "back": "review"})]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("store", type=Path)
    args = parser.parse_args()
    with Filter(args.store) as spam_filter:
        build(spam_filter, endless_mail(args.index))
        with Daemon(args.store, "--http", "0") as daemon:
            client = daemon.http_client(daemon.token, follow_redirects=True)
            print(f"{'milliseconds':30}{'first':>8}{'median':>8}")
            for name, batch in requests(spam_filter):
                taken = []
                for method, page, fields in batch:
                    started = time.perf_counter()
                    client.request(method, page, data=fields).raise_for_status()
                    taken.append(1000 * (time.perf_counter() - started))
                print(f"{name:30}{taken[0]:8.0f}{statistics.median(taken):8.0f}", flush=True)


if __name__ == "__main__":
    main()
