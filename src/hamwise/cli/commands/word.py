"""hamwise word: the textbook formula, step by step."""

import argparse
import json
import re
from dataclasses import asdict

from hamwise.cli import options
from hamwise.cli.terminal import ProgressBar
from hamwise.cli.word_table import word_table
from hamwise.errors import InputError
from hamwise.filter.policy import check_settings, textbook_label
from hamwise.model.textbook import Textbook, WordReport

_COUNTS = re.compile(r"(?:(.+)=)?(\d{1,15})/(\d{1,15}), ?(\d{1,15})/(\d{1,15})")
_MEANT_AS_COUNTS = re.compile(r"=[\d.]|\d/\d.*\d/\d")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="+",
        metavar="WORD",
        help="a word to look up in the store, or one with its counts in spam and in ham, "
        "as in rolex=250/2000,5/1000",
    )
    options.add_json(parser)
    options.add_threshold(parser)
    options.add_prior(parser)


def run(args: argparse.Namespace) -> int:
    check_settings("textbook", args.threshold, args.prior)
    has_counts = _MEANT_AS_COUNTS.search(" ".join(args.words))
    report = _from_counts(args.words, args.prior) if has_counts else _from_store(args)
    if not report.words:
        raise InputError(f"there is no word in {' '.join(args.words)!r}")
    if report.probability is None:
        label, reason = "unsure", _why_undefined(report)
    else:
        label, reason = textbook_label(report.probability, args.threshold)
    if args.json:
        print(json.dumps(asdict(report) | {"label": label, "reason": reason}))
        return 0
    print(*word_table(report, args.prior), f"Verdict: {label} ({reason})", sep="\n")
    return 0


def _from_store(args: argparse.Namespace) -> WordReport:
    with options.open_filter(args) as spam_filter, ProgressBar() as progress:
        return spam_filter.words(
            args.words, prior=args.prior, user=args.user, progress=progress.share("Counting words")
        )


def _from_counts(given: list[str], prior: float) -> WordReport:
    book = Textbook()
    for number, text in enumerate(given, 1):
        if not (found := _COUNTS.fullmatch(text)):
            raise InputError(
                f"{text!r} is not a word with its counts: for 250 of 2000 spams and 5 of 1000 "
                "hams, write rolex=250/2000,5/1000"
            )
        word = found[1] or f"word {number}"
        in_spam, spams, in_ham, hams = map(int, found.groups()[1:])
        if not (spams >= max(1, in_spam) and hams >= max(1, in_ham)):
            raise InputError(f"in {text!r}, each total must be above 0 and no less than its count")
        if word in book.in_spam:
            raise InputError(f"{word!r} is given twice; a word counts once in a message")
        if book.spams and (spams, hams) != (book.spams, book.hams):
            raise InputError(
                f"{text!r} has other totals than {given[0]!r}; "
                "count every word in the same spams and hams"
            )
        book.spams, book.hams, book.in_spam[word], book.in_ham[word] = spams, hams, in_spam, in_ham
    return book.figures(book.in_spam, prior)


def _why_undefined(report: WordReport) -> str:
    if not (report.spams and report.hams):
        return "0/0 is undefined: it needs to learn some ham and some spam"
    if unseen := [row.word for row in report.words if row.r is None]:
        return f"0/0 is undefined: no lesson has {', '.join(map(repr, unseen))}"
    return "0/0 is undefined: one word is in no spam and another in no ham"
