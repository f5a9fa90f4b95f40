"""Reading the PATHs of a command, and naming what is skipped."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hamwise.cli.terminal import counted, warn
from hamwise.labels import LABELS, Label
from hamwise.sources import STDIN, Found, Skipped, find_messages
from hamwise.sources.folders import Role, role_of
from hamwise.sources.labelling import objection

if TYPE_CHECKING:
    from hamwise.cli.table_lessons import RowLesson


class Inputs:
    def __init__(self, text: bool, training: bool) -> None:
        self._text, self._training = text, training
        self._failures: set[Skipped] = set()

    @property
    def exit_status(self) -> int:
        """1 once something was unreadable or refused."""
        return 1 if self._failures else 0

    def messages(self, paths: Sequence[str], *, again: bool = False) -> Iterator[Found]:
        """With no paths, those on standard input. Read `again`, only new failures are named."""
        if not paths and sys.stdin and sys.stdin.isatty():
            warn("no PATH was given, so reading a message from the keyboard")
        for item in find_messages(paths or [STDIN], text=self._text, training=self._training):
            if isinstance(item, Found):
                yield item
            elif item.failed and item not in self._failures:
                self._failures.add(item)
                warn(f"{item.source}: {item.reason}")
            elif not (item.failed or again):
                warn(f"{item.source}: skipped: {item.reason}")

    def rows(self, args: argparse.Namespace, paths: Sequence[str]) -> "Iterator[RowLesson]":
        """The lessons in tables. A row that cannot be read ends the command."""
        # Detecting encodings takes a library that short commands do without.
        from hamwise.cli.table_lessons import table_lessons

        return table_lessons(args, paths)

    def ham_then_spam(self, args: argparse.Namespace) -> Iterator[tuple[Label, Iterator[Found]]]:
        """The messages of --ham and of --spam, for whichever of those were given."""
        for label, others in zip(LABELS, (args.spam, args.ham), strict=True):
            if paths := getattr(args, label):
                yield label, self.labelled(paths, label, others)

    def labelled(
        self, paths: Sequence[str], label: Label, labelled_otherwise: Sequence[str] = ()
    ) -> Iterator[Found]:
        """The messages that the label is meant for: "this Maildir is ham" excepts its Junk."""
        left_out: Counter[tuple[str, str]] = Counter()
        junk_as_ham: set[str] = set()
        for found in self.messages(paths):
            if reason := objection(found, label):
                left_out[found.folder.path, reason] += 1
                continue
            if label == "ham" and role_of(*found.folder.given) is Role.JUNK:
                junk_as_ham.add(found.folder.path)
            yield found
        for folder in sorted(junk_as_ham):
            warn(f"{folder}: named as junk, but taken as ham because you gave it as ham")
        expected = {os.path.realpath(path) for path in labelled_otherwise} if left_out else ()
        for (folder, reason), number in left_out.items():
            if os.path.realpath(folder) not in expected:
                warn(f"{folder}: {counted(number, 'message')} not taken as {label}: {reason}")
