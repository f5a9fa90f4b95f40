"""Pick the subcommand, run it, and turn failures into a message and an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from hamwise.cli.terminal import warn, warn_of
from hamwise.errors import HamwiseError

# Name: (module, summary). Only the chosen module is imported, to keep start-up short.
COMMANDS = {
    "train": ("train", "learn from mailboxes, folders and messages"),
    "learn": ("learn", "learn one message quickly, from a key binding or a hook"),
    "classify": ("classify", "say whether messages are spam"),
    "explain": ("explain", "say why a message gets its verdict"),
    "forget": ("forget", "erase lessons and their text"),
    "history": ("history", "list what was taught and when"),
    "undo": ("undo", "take back a training run"),
    "status": ("status", "show where the store is and what it has learned"),
    "settle": ("settle", "refit the model now"),
    "export": ("export", "write every lesson to a backup file"),
    "import": ("import_", "learn the lessons in a backup file"),
    "save": ("save", "write the model, without its lessons, to one small file"),
    "evaluate": ("evaluate", "measure the filter on your own mail"),
    "filter": ("filter", "add verdict headers to a message, from procmail or Sieve"),
    "rescue": ("rescue", "learn as ham a message that left Junk, from Dovecot"),
    "serve": ("serve", "answer Postfix, Exim, spamc and HTTP"),
    "watch": ("watch", "filter an IMAP account or a Maildir, and learn from it"),
    "moved": ("moved", "list the mail that the watcher moved to Junk"),
    "web": ("web", "open the review page"),
    "setup": ("setup", "print configuration for a mail server"),
    "doctor": ("doctor", "check the store and each listener"),
    "users": ("users", "list the named users, with their lessons and tokens"),
    "token": ("token", "issue or revoke a token that acts for one user"),
    "word": ("word", "work the textbook formula for some words"),
    "bayes": ("bayes", "apply Bayes' theorem to any hypotheses"),
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def run_command(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parse(arguments)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (HamwiseError, OSError) as error:
        warn_of(error)
        return 1
    except KeyboardInterrupt:
        warn("interrupted; it is safe to run the command again")
        return _INTERRUPTED
    return status


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items())
    top = argparse.ArgumentParser(
        prog="hamwise",
        usage="hamwise [--store DIR] COMMAND ...",
        description="A spam filter that learns from your own mail and says why.",
        epilog=f"commands:\n{listing}\n\n`hamwise COMMAND --help` describes each.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_common_options(top)
    top.add_argument("--version", action="store_true", help="show the version and exit")
    top.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = top.parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print("hamwise", version("hamwise"))
        top.exit()
    if not args.words:
        top.exit(2, top.format_help())
    name, *rest = args.words
    if name not in COMMANDS:
        top.error(f"no command {name!r}; choose from {', '.join(COMMANDS)}")
    module_name, summary = COMMANDS[name]
    module = import_module(f"hamwise.cli.commands.{module_name}")
    parser = argparse.ArgumentParser(prog=f"hamwise {name}", description=summary)
    module.configure(parser)
    _add_common_options(parser)
    return parser.parse_intermixed_args(
        rest, argparse.Namespace(store=args.store, user=args.user, run=module.run, parser=parser)
    )


def _add_common_options(parser: argparse.ArgumentParser) -> None:
    """`main` recognises the same two for `hamwise filter`, without argparse."""
    parser.add_argument(
        "--store",
        metavar="DIR",
        help="a store or a model file (default: $HAMWISE_STORE, else your data folder)",
    )
    parser.add_argument("--user", metavar="NAME", default="", help="whose lessons and verdicts")
