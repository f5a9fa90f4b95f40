"""For contributors: replay a corpus and write `label score verdict path`, tab-separated."""

import argparse
import sys
from pathlib import Path
from typing import get_args

from hamwise.errors import HamwiseError
from hamwise.evaluation.corpus import Corpus
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.replay import Mode, Scoring, replay
from hamwise.filter import Method
from hamwise.store.files import output_file


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hamwise.evaluation", description=__doc__)
    parser.add_argument("index", type=Path, help="`spam PATH` or `ham PATH` on each line")
    parser.add_argument("--mode", choices=get_args(Mode), default="online")
    parser.add_argument("--method", choices=get_args(Method), default="default")
    parser.add_argument("--train", type=int, help="batch, corrections: learned first (half)")
    parser.add_argument("--limit", type=int, help="use only the first N messages")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    if min(args.train or 0, args.limit or 0) < 0:
        parser.error("--train and --limit cannot be negative")

    corpus = Corpus(args.index, args.limit)
    train = 0
    if args.mode in ("batch", "corrections"):
        train = len(corpus) // 2 if args.train is None else args.train
    with output_file(args.out) as out:
        outcomes = list(replay(corpus, args.mode, train, Scoring(args.method)))
        for label, name, verdict, _ in outcomes:
            out.write(f"{label}\t{verdict.log_odds}\t{verdict.label}\t{name}\n".encode())
    if len({outcome.label for outcome in outcomes}) == 2:
        figures = summarise(outcomes)
        print(
            f"1-AUC {figures.one_minus_auc:.4%}, ham lost {figures.lost.share:.2%}, "
            f"spam missed {figures.missed.share:.2%}",
            file=sys.stderr,
        )


if __name__ == "__main__":
    try:
        main()
    except (HamwiseError, OSError) as error:
        sys.exit(f"hamwise: {error}")
