"""hamwise evaluate: how the filter would have done on this mail. The store is not opened."""

import argparse
import json
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from hamwise.cli import options
from hamwise.cli.bulk import Unread, spread_each
from hamwise.cli.inputs import Inputs
from hamwise.cli.terminal import ProgressBar, counted, printable
from hamwise.cli.wording import warn_of_contradiction
from hamwise.errors import InputError
from hamwise.evaluation.advice import Advice, advise, strictest_advice
from hamwise.evaluation.figures import Figures, measurable, summarise
from hamwise.evaluation.own_mail import OwnMail, PackedSample, replay_own
from hamwise.evaluation.replay import Outcome, Scoring
from hamwise.evaluation.report import render_report
from hamwise.evaluation.suspects import find_suspects
from hamwise.filter.learning import packed
from hamwise.filter.policy import check_settings
from hamwise.labels import LABELS, Label
from hamwise.percentages import percent
from hamwise.settings import Settings
from hamwise.store.files import output_file

_STRICTEST_LIMIT, _LOOSEST_LIMIT = 1e-6, 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="a CSV or JSON Lines file")
    options.add_labels(parser)
    parser.add_argument(
        "--report", type=_report_path, metavar="FILE.html", help="also write a page with plots"
    )
    parser.add_argument(
        "--max-ham-loss",
        type=_limit,
        metavar="P",
        help="find the cut-off that loses at most this share of good mail, such as 0.1%%",
    )
    options.add_text(parser)
    options.add_json(parser)
    options.add_method(parser)
    options.add_jobs(parser)
    options.add_table(parser, labelled=True)


def _report_path(text: str) -> Path:
    path = Path(text)
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(
            f"{text!r} exists and is not an .html file, so it is left alone; choose another name"
        )
    return path


def _limit(text: str) -> float:
    limit = options.chance(text)
    if not _STRICTEST_LIMIT <= limit <= _LOOSEST_LIMIT:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not from {percent(_STRICTEST_LIMIT)} to {percent(_LOOSEST_LIMIT)}; "
            "for one in a thousand, write 0.1% or 0.001"
        )
    return limit


def run(args: argparse.Namespace) -> int:
    if not options.names_a_table(args) and (args.tables or not (args.ham and args.spam)):
        args.parser.error(
            "give --ham PATH and --spam PATH, or a TABLE with --text-column and --label-column"
        )
    check_settings(args.method, args.threshold, args.prior)
    if args.method == "textbook" and (args.report or args.max_ham_loss):
        args.parser.error(
            "--report and --max-ham-loss are for the default method; "
            "the report shows the textbook method beside it"
        )
    inputs = Inputs(text=args.text, training=True)
    with ProgressBar() as progress:
        mail = _gather(args, inputs, progress)
        # Opened first, so that a bad path shows before the long wait.
        with output_file(args.report) if args.report else nullcontext() as report:
            scoring = Scoring(args.method, args.threshold, args.prior)
            outcomes = _replay(mail, scoring, args.jobs, progress)
            limit = args.max_ham_loss
            advice = advise(outcomes, limit) if limit else strictest_advice(outcomes)
            if report:
                textbook = _replay(mail, Scoring("textbook"), args.jobs, progress)
                suspects = find_suspects(mail.samples, args.jobs, progress.share("Checking labels"))
                cutoffs = Settings().cutoffs(args.threshold)
                page = render_report(mail, outcomes, textbook, cutoffs, advice, suspects)
                report.write(page.encode())
    figures = summarise(outcomes, len(mail.samples) - len(outcomes))
    if args.json:
        asked_for = {"advice": asdict(advice)} if args.max_ham_loss else {}
        print(json.dumps(asdict(figures) | asked_for))
        return inputs.exit_status
    _print_figures(figures, mail.repeats)
    if args.max_ham_loss:
        print(f"\nTo lose at most {percent(advice.limit)} of good mail: {_in_words(advice)}")
    if args.report:
        print(f"\nThe report is in {printable(str(args.report))}")
    return inputs.exit_status


def _gather(args: argparse.Namespace, inputs: Inputs, progress: ProgressBar) -> OwnMail:
    given: Iterator[tuple[tuple[Label, str], Unread]] = (
        ((label, found.source), found.message)
        for label, messages in inputs.ham_then_spam(args)
        for found in messages
    )
    if args.text_column:
        given = ((facts[:2], message) for facts, message in inputs.rows(args, args.tables))
    read = spread_each(packed, given, args.jobs)
    samples = (PackedSample.of(*tag, message) for tag, message in read)
    mail = OwnMail.of(progress.count("Reading", samples))
    for name in mail.contradictions:
        warn_of_contradiction(name)
    for label in LABELS:
        if not any(sample.label == label for sample in mail.samples):
            raise InputError(f"no {label} was found; measuring needs some of each kind")
    return mail


def _replay(mail: OwnMail, scoring: Scoring, jobs: int, progress: ProgressBar) -> list[Outcome]:
    outcomes, show = [], progress.share(f"Replaying by the {scoring.method} method")
    for outcome in replay_own(mail.samples, scoring, jobs):
        outcomes.append(outcome)
        show(len(outcomes) / len(mail.samples))
    return measurable(outcomes)


def _print_figures(figures: Figures, repeats: int) -> None:
    if not figures.hams:
        print(
            f"Nothing could be measured: these {figures.too_early:,} messages are too few, or the "
            "ham and the spam are from different times. Give it ham and spam from the same months."
        )
        return
    print(
        f"Measured {figures.hams:,} ham and {figures.spams:,} spam in date order, "
        "classifying each before learning it.\n"
    )
    called_ham = figures.spam_missed - figures.spam_unsure
    for title, rate, remark in (
        ("Good mail lost", figures.lost, "ham called spam"),
        ("Spam missed", figures.missed, f"{called_ham:,} of them called ham"),
        ("Unsure", figures.unsure, f"{figures.ham_unsure:,} ham, {figures.spam_unsure:,} spam"),
    ):
        print(f"{title:15}{rate.share:8.2%}  {rate.part:,} of {rate.total:,} ({remark})")
    print(f"{'1-AUC':15}{figures.one_minus_auc:8.3%}  ham/spam pairs ranked the wrong way round")
    print(f"\nOnly learned: {figures.too_early:,} that came with too little of the other kind.")
    if figures.is_lopsided:
        print("To measure more of the mail, give it ham and spam from the same months.")
    if repeats:
        print(f"Left out: {counted(repeats, 'repeat')} of a message already given.")


def _in_words(advice: Advice) -> str:
    if not advice.has_enough_mail:
        return f"there is too little mail to tell. It must measure {advice.hams_needed:,} ham."
    if advice.spam_cutoff is None:
        return "no cut-off does it. Some of the ham looks like certain spam; --report lists it."
    return (
        f"put this at the top of the store's settings.toml.\n\n    {advice.setting}\n\n"
        f"It would have lost {advice.ham_lost:,} ham and missed {advice.spam_missed:,} spam."
    )
