"""The accuracy figures in docs/benchmarks.md, measured through the Filter at its default settings.

    python -m benchmarks.accuracy CORPORA [SECTION...]

CORPORA holds a folder per corpus, each with an `index` of `spam PATH` and `ham PATH` lines.
The sections are newcomers, ranking, verdicts, uneven, calibration, corrections and disguise. The
first needs bogofilter. `benchmarks.peers` measures the other filters.
"""

import random
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks import disguises, situations
from hamwise import Filter
from hamwise.evaluation.corpus import Corpus
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.replay import Outcome, Scoring, replay
from hamwise.evidence import words
from hamwise.labels import OPPOSITE

# Corpus, mode, and lessons learned first (None: half).
RANKING = [
    ("trec06p", "online", 0),
    ("spamassassin", "online", 0),
    ("enron1", "online", 0),
    ("modern", "online", 0),
    ("trec06p", "batch", None),
    ("spamassassin", "batch", None),
    ("spamassassin", "batch", 100),
    ("trec06p", "corrections", 500),
    ("trec06p", "careless", 0),
    ("spamassassin", "careless", 0),
    ("chinese", "batch", None),
    ("sms", "batch", None),
    # Held out: nothing is ever tuned on these two.
    ("enron2", "online", 0),
    ("enron3", "online", 0),
]
VERDICTS = [
    ("trec06p", "online", 0),
    ("spamassassin", "online", 0),
    ("trec06p", "corrections", 500),
    ("spamassassin", "corrections", 500),
    ("trec06p", "careless", 0),
    ("spamassassin", "careless", 0),
    ("trec06p", "batch", None),
    ("spamassassin", "batch", None),
    ("trec06p", "batch", 100),
    ("spamassassin", "batch", 100),
]
MAILBOXES = "spamassassin", "trec06p", "modern", "list-nvdimm"
LARGE = "trec06p", "spamassassin"


@cache
def samples(corpus):
    return list(Corpus(CORPORA / corpus / "index"))


def halves(corpus):
    middle = len(samples(corpus)) // 2
    return samples(corpus)[:middle], samples(corpus)[middle:]


def raw(corpus, sample):
    return (CORPORA / corpus / sample.name).read_bytes()


def only(label, some):
    return [sample for sample in some if sample.label == label]


@cache
def replayed(corpus, mode, train, method="default"):
    first = len(halves(corpus)[0]) if train is None else train
    return list(replay(samples(corpus), mode, first, Scoring(method)))


def trained(lessons):
    spam_filter = Filter.in_memory(upkeep="inline")
    spam_filter.learn_many((sample.message, sample.label) for sample in lessons)
    return spam_filter


def labels(spam_filter, messages):
    return [verdict.label for verdict in spam_filter.classify_many(messages)]


def percent(values):
    values = list(values)
    return 100 * sum(values) / len(values)


def cell(value, digits=1):
    return f"{value:.{digits}f}"


def row(*cells):
    print("|", " | ".join("" if one is None else str(one) for one in cells), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def run_name(corpus, mode, train):
    return f"{corpus}, {mode}{f' after {train}' if train else ''}"


def verdict_cells(outcomes):
    figures = summarise(outcomes)
    return (
        cell(100 * figures.lost.share, 2),
        cell(100 * figures.ham_unsure / figures.hams),
        cell(100 * figures.missed.share, 2),
    )


def newcomers():
    mail = {name: situations.corpus(CORPORA / name) for name in (*MAILBOXES, "sms")}
    ours, theirs = defaultdict(list), defaultdict(list)
    for name in MAILBOXES:
        elsewhere = mail["trec06p" if name == "spamassassin" else "spamassassin"]
        cases = situations.situations(mail[name], elsewhere, mail["sms"], mail["modern"])
        for situation, case in cases.items():
            ours[situation].append(situations.result(*case))
            theirs[situation].append(situations.result(*case, situations.by_bogofilter))

    def lost_and_caught(results):
        lost = f"{sum(one.lost for one in results):,} of {sum(one.hams for one in results):,}"
        caught = [one.caught for one in results if one.caught is not None]
        return lost, cell(mean(caught), 0) if caught else ""

    table(
        "Situation", "Ham unsure", "Ham lost", "Spam caught", "bogofilter lost", "bogofilter caught"
    )
    for situation, results in ours.items():
        unsure = cell(mean(one.ham_unsure for one in results), 0)
        row(situation, unsure, *lost_and_caught(results), *lost_and_caught(theirs[situation]))


def ranking():
    table("Run", "hamwise", "Textbook")
    for run in RANKING:
        ours, textbook = (
            100 * summarise(outcomes).one_minus_auc
            for outcomes in (replayed(*run), replayed(*run, "textbook"))
        )
        row(run_name(*run), cell(ours, 4), cell(textbook, 3))


def verdicts():
    table("Run", "Ham lost", "Ham unsure", "Spam missed")
    for run in VERDICTS:
        row(run_name(*run), *verdict_cells(replayed(*run)))


def uneven():
    def frozen(name, spam_filter, later):
        found = spam_filter.classify_many(sample.message for sample in later)
        outcomes = [Outcome(s.label, s.name, v) for s, v in zip(later, found, strict=True)]
        row(name, *verdict_cells(outcomes))

    table("Training", "Ham lost", "Ham unsure", "Spam missed")
    for corpus in LARGE:
        first, later = halves(corpus)
        for label, other in OPPOSITE.items():
            many = only(label, first)
            with trained(many + only(other, first)[: len(many) // 50]) as spam_filter:
                frozen(f"{corpus}, 50 times more {label}", spam_filter, later)
            with trained(first) as spam_filter:
                run = only(label, later)[:300]
                for sample in run:
                    spam_filter.learn(sample.message, label)
                taught = {sample.name for sample in run}
                rest = [sample for sample in later if sample.name not in taught]
                frozen(f"{corpus}, then 300 {label}s in a row", spam_filter, rest)
        with trained(samples(corpus)) as spam_filter:
            frozen(f"all of {corpus}, shown modern", spam_filter, samples("modern"))


def calibration():
    table("Online", "Band", "Messages", "Mean probability", "Share of spam")
    edges = [0.0, 0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1.0]
    for corpus in LARGE:
        bands = defaultdict(list)
        for one in replayed(corpus, "online", 0):
            bands[sum(one.verdict.probability >= edge for edge in edges[1:-1])].append(one)
        for band, held in sorted(bands.items()):
            if len(held) >= 200:
                said = percent(one.verdict.probability for one in held)
                share = cell(percent(one.label == "spam" for one in held))
                row(corpus, f"{edges[band]} to {edges[band + 1]}", len(held), cell(said), share)


def corrections():
    """Of messages given the wrong label, and of rightly labelled ones that the user disowns."""
    table("Corrected", "Cases", "Own label", "Near copy", "Own, refitted", "Near copy, refitted")
    chance = random.Random(1)
    for corpus in LARGE:
        first, later = halves(corpus)
        for name, wanted in ("mistakes", lambda label: label), ("changes of mind", OPPOSITE.get):
            with trained(first[:1000] if name == "mistakes" else first) as spam_filter:
                cases, at_once = [], []
                for sample in chance.sample(later, len(later)):
                    label = wanted(sample.label)
                    if spam_filter.classify(sample.message).label == OPPOSITE[label]:
                        spam_filter.learn(sample.message, label)
                        copy = disguises.near_copy(raw(corpus, sample), chance)
                        cases.append((sample.message, copy, label))
                        at_once.append(sticks(spam_filter, *cases[-1]))
                    if len(cases) == 40:
                        break
                spam_filter.settle()
                refitted = [sticks(spam_filter, *case) for case in cases]
            cells = [
                cell(percent(case[which] for case in results), 0)
                for results in (at_once, refitted)
                for which in (0, 1)
            ]
            row(f"{corpus}, {name}", len(cases), *cells)


def sticks(spam_filter, message, copy, label):
    own, near = labels(spam_filter, [message, copy])
    return own == label, near != OPPOSITE[label]


def disguise():
    table("Change", *LARGE)
    columns = [dict(changed(corpus)) for corpus in LARGE]
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def changed(corpus):
    chance = random.Random(1)
    first, later = halves(corpus)
    texts = [sample.message.reading.text for sample in only("ham", first)]
    counts = Counter(word for text in texts for word in sorted(set(words(text))) if word.isalpha())
    padding = " ".join(word for word, _ in counts.most_common(200))
    mail = [raw(corpus, sample) for sample in chance.sample(later, 3000)]
    spams = [raw(corpus, sample) for sample in chance.sample(only("spam", later), 900)]
    with trained(first) as spam_filter:
        caught = [spam for spam in spams if spam_filter.classify(spam).label == "spam"]
        for change in disguises.DISGUISES:
            after = labels(
                spam_filter, (change(one, chance.choice(texts)[:2000]) for one in caught)
            )
            name = f"{change.__name__.replace('_', ' ')}: still caught"
            yield name, cell(percent(label == "spam" for label in after))
        after = labels(spam_filter, (disguises.padded(spam, padding) for spam in caught))
        yield "200 ham words: called ham", cell(percent(x == "ham" for x in after))
        yield "200 ham words: still caught", cell(percent(x == "spam" for x in after))
        unseen = only("ham", later)
        long = [text[:1800] for one in unseen if len(text := one.message.reading.text) > 1800]
        for pad in disguises.PADDINGS:
            after = labels(spam_filter, (pad(one, *chance.sample(long, 2)) for one in caught))
            name = pad.__name__.replace("_", " ")
            yield f"{name}: called ham", cell(percent(x == "ham" for x in after))
            yield f"{name}: still caught", cell(percent(x == "spam" for x in after))
        warnings = (disguises.warning(raw(corpus, chance.choice(unseen)), one) for one in caught)
        after = labels(spam_filter, warnings)
        yield "quoted in good mail: called spam", cell(percent(x == "spam" for x in after))
        delivered = labels(spam_filter, mail)
        for hops in 1, 2:
            after = labels(spam_filter, (disguises.before_delivery(one, hops) for one in mail))
            same = percent(a == b for a, b in zip(delivered, after, strict=True))
            yield f"without the top {hops} Received: same verdict", cell(same)


if __name__ == "__main__":
    sections = {
        section.__name__: section
        for section in (newcomers, ranking, verdicts, uneven, calibration, corrections, disguise)
    }
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(sections):
        sys.exit(__doc__)
    CORPORA = Path(sys.argv[1])
    for chosen in sys.argv[2:] or sections:
        sections[chosen]()
