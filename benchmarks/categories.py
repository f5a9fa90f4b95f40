"""How often the likeliest category is wrong, beside scikit-learn's SVM, and how honest it is."""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corpora import listed_in
from hamwise import Filter, Lesson
from hamwise.mail import header, read

Samples = list[tuple[str, str]]
Task = tuple[Samples, Samples]

_CLASSES, _LESSONS, _TESTS, _LEAST = 20, 50, 40, 30
_SMALLEST_BAND = 100
_FOOTER = re.compile(r"\n(?:-- ?\n|_{20,}|-{20,})")


def thai_sms(corpora: Path) -> Task:
    folder = corpora / "thai-sms"
    lines = map(str.split, (folder / "index").read_text().splitlines())
    samples = [((folder / name).read_text("utf-8"), label) for label, name in lines]
    return samples[: len(samples) // 2], samples[len(samples) // 2 :]


def by_header(corpora: Path, name: str) -> Task:
    """Good mail's text with no headers or footer, sorted by the address in one header."""
    samples = []
    for corpus in "spamassassin", "trec06p":
        for message in listed_in(corpora / corpus / "index"):
            if message.label == "ham":
                raw = message.read()
                if address := re.search(r"([\w.+-]+)@", header(raw, name) or ""):
                    samples.append((_FOOTER.split(read(raw).text)[0][:15_000], address[1].lower()))
    return _largest_classes(samples)


def docstrings() -> Task:
    """Those of scikit-learn and SciPy, sorted by subpackage."""
    import scipy
    import sklearn

    def found() -> Iterator[tuple[str, str]]:
        for root in Path(sklearn.__path__[0]), Path(scipy.__path__[0]):
            for path in sorted(root.glob("*/*.py")):
                for text in re.findall(r'(?s)"""(.*?)"""', path.read_text("utf-8")):
                    if len(text) > 200:
                        yield re.sub(r"(?m)^ +", "", text), f"{root.name}.{path.parent.name}"

    return _largest_classes([*found()])


def _largest_classes(samples: Samples) -> Task:
    classes = defaultdict(list)
    for sample in dict(samples).items():
        classes[sample[1]].append(sample)
    lessons, tests, chance = [], [], random.Random(2)
    for members in sorted(classes.values(), key=len, reverse=True)[:_CLASSES]:
        if len(members) >= _LEAST:
            chance.shuffle(members)
            taught = min(_LESSONS, len(members) * 2 // 3)
            lessons += members[:taught]
            tests += members[taught : taught + _TESTS]
    return lessons, tests


def measure(lessons: Samples, tests: Samples) -> tuple[float, float]:
    """The share wrong, and the worst gap between a band's chances and how often they came true."""
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(Lesson(text, "ham", category=name) for text, name in lessons)
        found = [one.categories for one in spam_filter.classify_many(text for text, _ in tests)]
    chances = np.array([[*one.values()] for one in found])
    hits = np.array([[n == name for n in one] for one, (_, name) in zip(found, tests, strict=True)])
    gaps = []
    for said, true in (chances, hits), (chances[:, 0], hits[:, 0]):
        for band in range(10):
            if (inside := np.minimum(said * 10 // 1, 9) == band).sum() >= _SMALLEST_BAND:
                gaps.append(abs(said[inside].mean() - true[inside].mean()))
    return 1 - hits[:, 0].mean(), max(gaps)


def svm_wrong(lessons: Samples, tests: Samples, **terms: object) -> float:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True, **terms), LinearSVC())
    return 1 - float(svm.fit(*zip(*lessons, strict=True)).score(*zip(*tests, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.categories", description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    print("| Task | Classes | Lessons | hamwise | SVM, letters | SVM, words | Worst band |")
    for name, task in {
        "thai-sms": thai_sms(corpora),
        "Mailing lists": by_header(corpora, "Sender"),
        "Authors": by_header(corpora, "From"),
        "Docstrings": docstrings(),
    }.items():
        wrong, gap = measure(*task)
        letters = svm_wrong(*task, analyzer="char_wb", ngram_range=(2, 5))
        size = f"{len({label for _, label in task[0]})} | {len(task[0]):,}"
        errors = f"{wrong:.1%} | {letters:.1%} | {svm_wrong(*task):.1%}"
        print(f"| {name} | {size} | {errors} | {100 * gap:.1f} points |", flush=True)


if __name__ == "__main__":
    main()
