"""What limits on lessons cost in accuracy.

    python -m benchmarks.limits INDEX LIMIT...

It trains on the first two thirds of a corpus, with no limit and then with each number of lessons
as the limit, and counts the verdicts on the last third.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from hamwise import Filter
from hamwise.evaluation.corpus import Corpus


def main(index: str, *limits: str) -> None:
    samples = [(message, label) for label, _, message in Corpus(Path(index))]
    taught, later = samples[: len(samples) * 2 // 3], samples[len(samples) * 2 // 3 :]
    print(f"{len(taught):,} taught, then {dict(Counter(label for _, label in later))}")
    for limit in "", *limits:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "settings.toml").write_text(limit and f"[limits]\nlessons = {limit}")
            with Filter(folder) as spam_filter:
                started = time.process_time()
                spam_filter.learn_many(taught)
                seconds = time.process_time() - started
                verdicts = spam_filter.classify_many(message for message, _ in later)
                counts = Counter(
                    (label, verdict.label)
                    for (_, label), verdict in zip(later, verdicts, strict=True)
                )
            megabytes = Path(folder, "ledger.sqlite3").stat().st_size / 1e6
        print(
            f"{limit or 'none':>6}: ham lost {counts['ham', 'spam']}, "
            f"ham unsure {counts['ham', 'unsure']}, spam caught {counts['spam', 'spam']}, "
            f"ledger {megabytes:.1f} MB, training {seconds:.1f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
