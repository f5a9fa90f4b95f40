"""hamwise export: the backup."""

import argparse
import sys
from pathlib import Path

from hamwise.cli.options import open_filter
from hamwise.cli.terminal import ProgressBar, counted, printable
from hamwise.errors import InputError
from hamwise.sources import Found, find_messages
from hamwise.store.files import output_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="where to write, or - for standard output")


def run(args: argparse.Namespace) -> int:
    with open_filter(args) as spam_filter, ProgressBar() as progress:
        spam_filter.store.require_lessons()
        # With a mistyped store, this would replace last night's backup with an empty one.
        status = spam_filter.store.history.status(user=args.user)
        if not (status.spams or status.hams or status.forgotten or status.users):
            whose = f" for {args.user!r}" if args.user else ""
            raise InputError(
                f"nothing has been learned in {status.store}{whose}, so there is no export"
            )
        show = progress.share("Exporting")
        if args.file == "-":
            # On a terminal, the lines going by are the progress.
            progress_of_pipe = None if sys.stdout.isatty() else show
            spam_filter.admin.export(sys.stdout.buffer, user=args.user, progress=progress_of_pipe)
            return 0
        assert spam_filter.store.folder
        _check_destination(path := Path(args.file), spam_filter.store.folder)
        with output_file(path) as file:
            lessons = spam_filter.admin.export(file, user=args.user, progress=show)
    print(f"Wrote {counted(lessons, 'lesson')} to {printable(args.file)}. It holds their text.")
    return 0


def _check_destination(path: Path, store_folder: Path) -> None:
    if path.resolve().parent == store_folder.resolve() and path.suffix != ".jsonl":
        raise InputError(f"{path} is inside the store; write the backup somewhere else")
    if path.is_file() and _holds_mail(path):
        raise InputError(
            f"{path} holds mail, which the backup would replace, so it is left alone; "
            "name a new file, such as backup.jsonl"
        )


def _holds_mail(path: Path) -> bool:
    first = next(find_messages([str(path)], training=True), None)
    return isinstance(first, Found)
