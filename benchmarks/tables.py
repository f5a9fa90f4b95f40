"""Training on a CSV of short texts and classifying it, beside scikit-learn's linear SVM.

python -m benchmarks.tables CORPORA [ROWS]
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_ESTIMATOR = """
import pickle, sys, pandas
rows = pandas.read_csv("rows.csv", keep_default_na=False)
if sys.argv[1] == "train":
    {}
    pickle.dump(model.fit(rows.text, rows.label), open("pickled", "wb"))
else:
    rows.assign(found=pickle.load(open("pickled", "rb")).predict(rows.text)).to_csv(sys.stdout)
"""
_SVM = """from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, {}), LinearSVC())"""
_MODELS = {
    "HamwiseClassifier": "import hamwise.sklearn; model = hamwise.sklearn.HamwiseClassifier()",
    "SVM on words": _SVM.format(""),
    "SVM on characters": _SVM.format("analyzer='char_wb', ngram_range=(2, 5)"),
}


def write_rows(corpus: Path, count: int) -> None:
    """Each row is the first half of one SMS and the second half of another with its label."""
    texts: dict[str, list[list[str]]] = {"ham": [], "spam": []}
    for label, path in map(str.split, (corpus / "index").read_text().splitlines()):
        texts[label].append((corpus / path).read_text(errors="replace").split())
    chance = random.Random(0)
    with open("rows.csv", "w", newline="", encoding="utf-8") as file:
        (writer := csv.writer(file)).writerow(["text", "label"])
        for label in chance.choices([*texts], [*map(len, texts.values())], k=count):
            one, other = chance.choices(texts[label], k=2)
            writer.writerow([" ".join(one[: len(one) // 2] + other[len(other) // 2 :]), label])


def measure(name: str, *arguments: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert not status
    clock, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
    print(f"{name:34}{clock:6.2f} s{cpu:6.2f} s of CPU{used.ru_maxrss / 1024:6.0f} MB")


def main(corpora: str, rows: str = "50000") -> None:
    corpus = Path(corpora, "sms").resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_rows(corpus, int(rows))
        common = "rows.csv", "--store=store", "--text-column=text"
        measure("hamwise, train", "-m", "hamwise", "train", *common, "--label-column=label")
        measure("hamwise, classify", "-m", "hamwise", "classify", *common)
        for name, making in _MODELS.items():
            for step in "train", "classify":
                measure(f"{name}, {step}", "-c", _ESTIMATOR.format(making), step)


if __name__ == "__main__":
    main(*sys.argv[1:])
