"""Carrying out one bogofilter command line."""

import os
import sys
from collections.abc import Iterator
from itertools import chain, islice

from hamwise.cli.bogofilter.inputs import BATCH, BogofilterInputs, Named
from hamwise.cli.bogofilter.options import HELP, USUAL_HEADER, Options, may_pass_through
from hamwise.cli.commands.filter import give_back, report
from hamwise.client.quick_filter import QuickFilter
from hamwise.errors import MessageTooLargeError
from hamwise.stamp import stamp

# A mail program may start this for every message, so it imports only what the call needs.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import BinaryIO

    from hamwise.labels import Label

# The release whose command line this follows. KMail looks for it in the output of -V.
_VERSION = "1.2.5"
_STATUSES = {"spam": 0, "ham": 1, "unsure": 2}
_UNSCORED = "unsure", 0.5


def run(arguments: list[str]) -> int | None:
    """The exit status, or None if some input could not be read."""
    options = None
    try:
        options = Options(arguments)
        with _output(options) as output:
            if options.has("hVQ"):
                output.write(os.fsencode(_information(options)))
                return 0
            return _work(options, output)
    except Exception:
        if not (options and (options.input_file or options.has("bBhVQ"))):
            if may_pass_through(arguments):
                give_back(verdict_header=options.header_name if options else USUAL_HEADER)
            _use_up_stdin()
        raise


def _use_up_stdin() -> None:
    """Evolution takes a write that fails for a crash."""
    while not sys.stdin.isatty() and sys.stdin.buffer.read(1 << 20):
        pass


def _output(options: Options) -> "AbstractContextManager[BinaryIO]":
    if not options.output_file:
        return open(os.dup(1), "wb")
    from pathlib import Path

    from hamwise.store.files import output_file

    return output_file(Path(options.output_file))


def _information(options: Options) -> str:
    if options.has("h"):
        return HELP
    if options.has("V"):
        from importlib.metadata import version

        return f"bogofilter version {_VERSION} (hamwise {version('hamwise')})\n"
    with QuickFilter(options.store) as spam_filter:
        usual = spam_filter.local.settings.cutoffs(user=options.user)
        ham_cutoff = usual.ham_below if options.ham_cutoff is None else options.ham_cutoff
        return (
            f"bogofilter-dir = {spam_filter.store}\n"
            f"ham_cutoff = {ham_cutoff:.6f}\n"
            f"spam_cutoff = {options.spam_cutoff or usual.spam_from:.6f}\n"
            f"spam-header-name = {options.header_name}\n"
        )


def _work(options: Options, output: "BinaryIO") -> int | None:
    inputs, status = BogofilterInputs(options), 0
    with QuickFilter(options.store) as spam_filter:
        if options.has("snSN") and not options.has("p"):
            _teach(spam_filter, options, chain.from_iterable(inputs.batches()))
        else:
            for batch in inputs.batches():
                try:
                    if options.has("snSN"):
                        _teach(spam_filter, options, iter(batch))
                    verdicts = _classify(spam_filter, options, batch)
                except Exception as error:
                    if not options.has("p"):
                        raise
                    # The caller may take the output for the mail without a look at the status.
                    for _, message in batch:
                        output.write(stamp(message or b"", [], replacing=(options.header_name,)))
                    inputs.failed = True
                    report(error)
                    continue
                for named, (label, probability) in zip(batch, verdicts, strict=True):
                    output.write(_answer(options, named, label, probability))
                    status = _STATUSES[label]
                output.flush()
    if inputs.failed:
        if options.output_file:
            raise OSError(f"{options.output_file} was left as it was")
        return None
    return 0 if options.has("esnSN") else status


def _teach(spam_filter: QuickFilter, options: Options, inputs: Iterator[Named]) -> None:
    """-Ns and -Sn only set the label: Sylpheed and Claws Mail send them for any message."""
    label: Label = "spam" if options.has("s") or not options.has("nN") else "ham"
    user = options.user
    found = ((name, message) for name, message in inputs if message and not message.isspace())
    if not options.has("sn"):
        local = spam_filter.local
        learned = (
            message
            for _, message in found
            if local.store.history.label_of(message, user=user) == label
        )
        local.admin.forget_many(learned, user=user, wait=False)
    elif len(first := list(islice(found, BATCH))) == 1:
        [(name, message)] = first
        spam_filter.learn(message, label, user=user, origin=name)
    elif first:
        from hamwise.lesson import Lesson

        lessons = (Lesson(message, label, name) for name, message in chain(first, found))
        spam_filter.local.learn_many(lessons, quick=len(first) < BATCH, user=user)


def _classify(
    spam_filter: QuickFilter, options: Options, batch: list[Named]
) -> list[tuple[str, float]]:
    messages = [message for _, message in batch if message is not None]
    threshold, user = options.spam_cutoff, options.user
    try:
        if len(messages) == len(batch) > 1:
            local = spam_filter.local
            spam_from = local.settings.cutoffs(threshold, user).spam_from
            return [
                _with_ham_cutoff(options, verdict.label, verdict.probability, spam_from)
                for verdict in local.classify_many(messages, threshold=threshold, user=user)
            ]
        if len(messages) == len(batch):
            seen_by = "filter" if options.has("p") else None
            score = spam_filter.classify(
                messages[0], threshold=threshold, user=user, seen_by=seen_by
            )
            return [_with_ham_cutoff(options, score.label, score.probability, score.spam_from)]
    except MessageTooLargeError:
        pass
    if len(batch) == 1:
        return [_UNSCORED]
    return [verdict for named in batch for verdict in _classify(spam_filter, options, [named])]


def _with_ham_cutoff(
    options: Options, label: str, probability: float, spam_from: float
) -> tuple[str, float]:
    """From the spam cut-off up, the label stands: it may be a trusted sender's."""
    if options.ham_cutoff is None or probability >= spam_from:
        return label, probability
    # To bogofilter a ham cut-off of 0 means that nothing is unsure.
    return "ham" if probability <= (options.ham_cutoff or 1) else "unsure", probability


def _answer(options: Options, named: Named, label: str, probability: float) -> bytes:
    name, message = named
    # Only a caller that waits for a line per name gets one for a file that could not be read.
    if message is None and not options.has("b"):
        return b""
    tag = options.tags[label]
    value = f"{tag}, tests=bogofilter, spamicity={probability:.6f}, version={_VERSION}"
    if options.has("p"):
        header = options.header_name, value
        return b"" if message is None else stamp(message, [header], replacing=(), last=True)
    if options.has("T") > 1:
        line = f"{probability:.16f}"
    elif options.has("T"):
        line = f"{label[0].upper()} {f'{probability:.6f}'.rstrip('0').rstrip('.')}"
    elif options.has("t"):
        line = f"{tag[0]} {probability:.6f}"
    elif options.has("v"):
        line = f"{options.header_name}: {value}"
    else:
        return b""
    if name and sys.stdout.isatty():
        from hamwise.cli.terminal import printable

        name = printable(name)
    return os.fsencode(f"{name} {line}\n" if name else f"{line}\n")
