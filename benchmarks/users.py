"""Three people on one store: accuracy against one model each and one for all, and a saboteur."""

import argparse
import random
import resource
import tempfile
import time
from itertools import cycle, zip_longest
from pathlib import Path

from hamwise import Filter
from hamwise.evaluation.corpus import Corpus, read_index
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.replay import Outcome, Sample
from hamwise.filter.learning import row_for, teach_all
from hamwise.lesson import Lesson
from hamwise.store.ledger.head import mark_refit, mark_refit_if_grown
from hamwise.store.ledger.sqlite import FileDatabase
from hamwise.store.ledger.teaching import RunWriter

CROWD, LESSONS_EACH = 1000, 1000
MISLABELLED = 500


def interleaved(mail: dict[str, list[Sample]]) -> list[tuple[str, Sample]]:
    turns = zip_longest(*([(user, one) for one in samples] for user, samples in mail.items()))
    return [pair for turn in turns for pair in turn if pair]


def online(spam_filter: Filter, stream: list[tuple[str, Sample]], *, named: bool) -> dict:
    """Each user's 1-AUC, with every message judged and then learned."""
    outcomes: dict[str, list[Outcome]] = {}
    for user, (label, name, message) in stream:
        verdict = spam_filter.classify(message, user=user * named)
        outcomes.setdefault(user, []).append(Outcome(label, name, verdict))
        spam_filter.learn(message, label, user=user * named)
    return {user: summarise(theirs).one_minus_auc for user, theirs in outcomes.items()}


def accuracy(mail: dict[str, list[Sample]]) -> None:
    def scratch() -> Filter:
        return Filter.in_memory(upkeep="inline")

    stream = interleaved(mail)
    pooled, named = online(scratch(), stream, named=False), online(scratch(), stream, named=True)
    print("1-AUC %      own model  one pooled  as named users")
    for user, samples in mail.items():
        own = online(scratch(), interleaved({user: samples}), named=False)[user]
        print(f"{user:12} {100 * own:9.4f} {100 * pooled[user]:11.4f} {100 * named[user]:15.4f}")


def sabotage(mail: dict[str, list[Sample]]) -> None:
    """Each user teaches a third of their mail and is judged on another; the last is mislabelled."""

    def report(title: str) -> None:
        cells = []
        for newcomer in False, True:
            outcomes = [
                Outcome(one.label, one.name, verdict)
                for user, samples in mail.items()
                for one, verdict in zip(
                    samples[1::3],
                    spam_filter.classify_many(
                        (one.message for one in samples[1::3]), user="new" if newcomer else user
                    ),
                    strict=True,
                )
            ]
            figures = summarise(outcomes)
            cells += [figures.lost.share, figures.missed.share]
        print(f"{title:34}", *(f"{100 * cell:9.2f}" for cell in cells))

    spare = interleaved({user: samples[2::3] for user, samples in mail.items()})
    wrong = [(one.message, "spam") for _, one in spare if one.label == "ham"][:MISLABELLED]
    print("\nHam lost and spam missed, %: for those users, then for a new one")
    with Filter.in_memory(upkeep="inline") as spam_filter:
        for user, samples in mail.items():
            spam_filter.learn_many(((one.message, one.label) for one in samples[::3]), user=user)
        report("before")
        for message, label in wrong:
            spam_filter.learn(message, label, user="saboteur")
        report(f"{len(wrong)} hams taught as spam")
        spam_filter.settle()
        report("and after a refit")


def fill(store: Path, background: list[Sample], users: int) -> None:
    """Straight into the ledger, so that no model is made until it is asked for."""
    chance, database = random.Random(1), FileDatabase(store)
    for user in map("user{}".format, range(users)):
        lessons = (
            Lesson(one.message._replace(identity=chance.randbytes(16).hex()), one.label)
            for one in chance.sample(background, LESSONS_EACH)
        )
        teaching = RunWriter(database, "train", user, quick=False)
        teach_all(teaching, (row_for(lesson, user) for lesson in lessons))
        with database.write() as session:
            mark_refit_if_grown(session, user)
    with database.write() as session:
        mark_refit(session, [])
    database.close()


def crowd(store: Path, mail: dict[str, list[Sample]], index: Path) -> None:
    """The same people among a thousand others, whose lessons are drawn from another corpus."""
    fill(store, list(Corpus(index)), CROWD)
    probes = [(index.parent / name).read_bytes() for _, name in read_index(index)[::37]]

    def timed(users: list[str], batch: int) -> float:
        started = time.process_time()
        for start, user in zip(range(0, len(probes), batch), cycle(users)):
            list(spam_filter.classify_many(probes[start : start + batch], user=user))
        return 1e6 * (time.process_time() - started) / len(probes)

    with Filter(store, upkeep="inline") as spam_filter:
        started = time.process_time()
        spam_filter.classify(probes[0], user="user0")
        print(f"first verdict after {time.process_time() - started:.0f} s of CPU")
        for busy, batch in (30, 1), (30, 32), (150, 1):
            users = [f"user{number}" for number in range(busy)]
            timed(users, batch)
            alone, named = timed([""], batch), timed(users, batch)
            print(
                f"{busy} busy users, {batch} at a time: {named:.0f} µs a message, "
                f"{named / alone:.2f} times the owner's"
            )
        found = online(spam_filter, interleaved(mail), named=True)
        print("1-AUC %:", *(f"{user} {100 * area:.4f}" for user, area in found.items()))
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("indexes", nargs="+", type=Path, help="a corpus index for each user")
    parser.add_argument("--crowd", type=Path, metavar="INDEX", help="put them among 1,000 users")
    args = parser.parse_args()
    everyone = {index.parent.name: list(Corpus(index)) for index in args.indexes}
    if args.crowd:
        with tempfile.TemporaryDirectory() as scratch:
            crowd(Path(scratch, "store"), everyone, args.crowd)
    else:
        sabotage(everyone)
        accuracy(everyone)
