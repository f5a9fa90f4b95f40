"""hamwise word: the textbook formula, step by step."""

import argparse
import json
from dataclasses import asdict

from hamwise.cli import options
from hamwise.cli.terminal import ProgressBar, printable
from hamwise.errors import InputError
from hamwise.filter.policy import check_settings, textbook_label
from hamwise.model.textbook import WordReport


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    options.add_json(parser)
    options.add_threshold(parser)
    options.add_prior(parser)


def run(args: argparse.Namespace) -> int:
    check_settings("textbook", args.threshold, args.prior)
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        report = spam_filter.words(
            args.words, prior=args.prior, user=args.user, progress=progress.share("Counting words")
        )
    if not report.words:
        raise InputError(f"there is no word in {' '.join(args.words)!r}")
    if report.probability is None:
        label, reason = "unsure", _why_undefined(report)
    else:
        label, reason = textbook_label(report.probability, args.threshold)
    if args.json:
        print(json.dumps(asdict(report) | {"label": label, "reason": reason}))
        return 0
    print(f"Of {report.spams:,} spams and {report.hams:,} hams:\n")
    width = max(4, *(len(printable(row.word)) for row in report.words))
    print(f"{'word':{width}}", *(f"{name:>10}" for name in ("in spam", "in ham", "p", "q", "r")))
    for row in report.words:
        cells = f"{row.spams:,}", f"{row.hams:,}", _share(row.p), _share(row.q), _ratio(row.r)
        print(f"{printable(row.word):{width}}", *(f"{cell:>10}" for cell in cells))
    prior = "" if args.prior == 0.5 else f" with P(spam) = {args.prior:g}"
    print(f"\nCombined r{prior}: {_ratio(report.probability)}")
    print(f"Verdict: {label} ({reason})")
    return 0


def _share(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.4g}"


def _ratio(ratio: float | None) -> str:
    return "undefined" if ratio is None else f"{ratio:.3f}"


def _why_undefined(report: WordReport) -> str:
    if not (report.spams and report.hams):
        return "0/0 is undefined: it needs to learn some ham and some spam"
    if unseen := [row.word for row in report.words if row.r is None]:
        return f"0/0 is undefined: no lesson has {', '.join(map(repr, unseen))}"
    return "0/0 is undefined: one word is in no spam and another in no ham"
