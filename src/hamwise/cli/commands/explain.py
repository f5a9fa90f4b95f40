"""hamwise explain: why a message gets its verdict."""

import argparse
import shlex
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from os.path import lexists
from pathlib import Path
from typing import Any

from hamwise.cli import options
from hamwise.cli.commands.classify import json_line, row_of
from hamwise.cli.inputs import Inputs
from hamwise.cli.terminal import printable
from hamwise.cli.wording import on_this_store
from hamwise.client.quick_filter import QuickFilter
from hamwise.errors import InputError
from hamwise.mail import PreparedMessage
from hamwise.percentages import chance, percent
from hamwise.sources import STDIN
from hamwise.store.location import locate
from hamwise.verdict import Explanation

_WIDEST_CLUE, _WIDEST_LINE = 48, 100
_SHOWN_OF_AN_ID = 12
_LONGEST_BAR = 10
_MOST_CATEGORIES = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An id from `hamwise moved` may stand in place of a PATH."
    options.add_messages(parser)
    options.add_text(parser)
    options.add_json(parser)
    options.add_method(parser)
    parser.add_argument(
        "--top", type=options.positive, default=8, metavar="N", help="clues to show each way (8)"
    )
    parser.add_argument("--details", action="store_true", help="add the exact sums")
    parser.add_argument(
        "--show-shared",
        action="store_true",
        help="with named users: also draw on other people's lessons",
    )


def run(args: argparse.Namespace) -> int:
    inputs = Inputs(text=args.text, training=False)
    if (args.method, args.prior) != ("default", 0.5):
        _by_the_textbook(args, inputs)
        return inputs.exit_status
    with QuickFilter(args.store) as spam_filter:
        for number, (source, message) in enumerate(_messages(args, inputs)):
            # A daemon is sent whole messages, and only a reading is kept of moved mail.
            asked = spam_filter if isinstance(message, bytes | str) else spam_filter.local
            told = asked.explain(
                message,
                strongest=args.top,
                threshold=args.threshold,
                user=args.user,
                show_shared=args.show_shared,
            )
            if args.json:
                details = asdict(told)
                del details["verdict"]
                print(json_line(row_of(told.verdict), source, **details))
            else:
                lines = [
                    *_in_words(told, source),
                    *_similar(told, args),
                    *(_sums(told) if args.details else ()),
                ]
                print("\n" * bool(number) + "\n".join(lines))
    return inputs.exit_status


def _by_the_textbook(args: argparse.Namespace, inputs: Inputs) -> None:
    # NumPy would slow down an explanation that the daemon gives.
    from hamwise.cli.word_table import word_table

    asked = {"prior": args.prior, "user": args.user}
    with options.open_filter(args) as spam_filter:
        for number, (source, message) in enumerate(_messages(args, inputs)):
            verdict = spam_filter.classify(
                message, method=args.method, threshold=args.threshold, **asked
            )
            report = spam_filter.working(message, **asked)
            if args.json:
                counts = {"spams": report.spams, "hams": report.hams}
                words = [*map(asdict, report.words)]
                print(json_line(row_of(verdict), source, **counts, words=words))
                continue
            print("\n" * bool(number) + f"{printable(source)}: {verdict.label} ({verdict.reason})")
            if report.spams and report.hams:
                print(*word_table(report, args.prior) if report.words else (), sep="\n")
                print("Words that are in no lesson are left out, and a count of 0 is taken as 0.5.")


def _messages(args: argparse.Namespace, inputs: Inputs) -> Iterator[tuple[str, Any]]:
    """Mail in files, and then the moved mail whose ids are given in place of paths."""
    by_id = _moved(args, [word for word in args.paths if word != STDIN and not lexists(word)])
    if (paths := [word for word in args.paths if word not in by_id]) or not by_id:
        yield from ((found.source, found.message) for found in inputs.messages(paths))
    yield from by_id.items()


def _moved(args: argparse.Namespace, words: list[str]) -> dict[str, PreparedMessage]:
    if not words:
        return {}
    # SQLite and zstd would slow down an explanation that the daemon gives.
    from hamwise.store.watch_records import moved, with_id

    messages, found = moved(Path(locate(args.store)[1]), args.user), {}
    for word in words:
        if one := with_id(messages, word):
            if not (reading := one.reading):
                raise InputError(f"no text is kept of {word}; save the message and give its file")
            found[word] = PreparedMessage(one.identity, reading)
    return found


def _in_words(told: Explanation, source: str) -> Iterator[str]:
    verdict, width = told.verdict, _width()
    likely = f", chance of spam {chance(verdict.probability)}" if told.parts else ""
    yield f"{printable(source)}: {verdict.label}{likely}\n"
    for sentence in told.sentences:
        yield textwrap.fill(
            printable(sentence), width, break_long_words=False, break_on_hyphens=False
        )
    if verdict.categories:
        yield f"\nCategory: {printable(verdict.category or 'none')}"
        for name, share in [*verdict.categories.items()][:_MOST_CATEGORIES]:
            yield f"  {percent(share):>{_LONGEST_BAR}}  {printable(name)}"
    strongest = max((abs(factor.contribution) for factor in told.factors), default=0)
    for kind, sign in ("spam", 1), ("good mail", -1):
        bars = (
            ("#" * round(_LONGEST_BAR * sign * factor.contribution / strongest), factor)
            for factor in told.factors
        )
        if rows := [f"  {bar:>{_LONGEST_BAR}}  {printable(str(one))}" for bar, one in bars if bar]:
            yield from (f"\nSigns of {kind}", *rows)


def _similar(told: Explanation, args: argparse.Namespace) -> Iterator[str]:
    if not told.similar:
        return
    yield "\nThe taught messages most like it"
    for one in told.similar:
        by = f" by {one.user or 'the owner'}" if args.show_shared else ""
        yield printable(
            f"  {percent(round(one.likeness, 2)):>4} alike, taught as {one.label}{by}, "
            f"dated {one.date}, id {one.id[:_SHOWN_OF_AN_ID]}"
        )
        for line in filter(None, (one.sender, one.subject)):
            yield f"       {printable(line)}"[: _width()]
    whose = f" --user {shlex.quote(args.user)}" if args.user else ""
    command = on_this_store(args, f"hamwise forget --id ID{whose}")
    yield printable(f"If one was taught wrongly, erase it with: {command}")


def _width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST_LINE)


def _sums(told: Explanation) -> Iterator[str]:
    if not told.parts:
        return
    verdict = told.verdict
    total = f"  {verdict.log_odds:+8.2f}  score"
    yield "\nWhat each part said (log odds; + is towards spam)"
    for part, said in sorted(told.parts.items(), key=lambda item: -abs(item[1])):
        yield f"  {said:+8.2f}  {part}"
    yield f"  {told.baseline:+8.2f}  starting point"
    yield total
    shown = [printable(clue.text)[:_WIDEST_CLUE] for clue in told.for_spam + told.for_ham]
    width = max(map(len, shown), default=0)
    texts = iter(shown)
    for side, clues in ("spam", told.for_spam), ("ham", told.for_ham):
        if clues:
            yield f"\nStrongest clues for {side}"
        for clue in clues:
            yield f"  {clue.contribution:+8.2f}  {next(texts):{width}}  {clue.part}"
    yield f"\n  {told.remainder:+8.2f}  remainder: all other clues and the starting point"
    yield total
