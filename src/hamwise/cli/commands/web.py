"""hamwise web: the review page alone, on loopback."""

import argparse
import signal
import threading
import webbrowser
from contextlib import suppress

from hamwise.cli.options import open_filter
from hamwise.cli.terminal import printable
from hamwise.filter import Filter
from hamwise.store.review_log import KEPT_DAYS
from hamwise.store.users import checked_user


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-open", action="store_true", help="print the link; start no browser")
    parser.add_argument(
        "--log",
        choices=["on", "off"],
        help="only start keeping recent verdicts for review, or stop and erase them",
    )


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: write a number up to 65535")
    return int(text)


def run(args: argparse.Namespace) -> int:
    if args.log and args.user:
        args.parser.error("--log is for the whole store, so it takes no --user")
    with open_filter(args) as spam_filter:
        if args.log == "on":
            _start_log(spam_filter)
        elif args.log == "off":
            spam_filter.store.review_log.turn_off()
            store = printable(spam_filter.store.name)
            print(f"Verdicts are no longer kept in {store}; all are erased.")
        else:
            _serve(spam_filter, args)
    return 0


def _start_log(spam_filter: Filter) -> None:
    spam_filter.store.review_log.turn_on()
    print(
        f"Verdicts on new mail are now kept for review, with its text, for {KEPT_DAYS} days. "
        "`hamwise web --log off` stops that."
    )


def _serve(spam_filter: Filter, args: argparse.Namespace) -> None:
    # `--log` has no need of a web server, which is slow to import.
    from hamwise.serve.listeners import listening
    from hamwise.serve.log import log_to_stderr
    from hamwise.serve.pages.standalone import StandaloneSite

    log_to_stderr()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), listening(str(args.port), mode=0o600) as listener:
        site = StandaloneSite(spam_filter, checked_user(args.user), listener.socket)
        log = spam_filter.store.review_log
        # A look at one user's page is no reason to start keeping everyone's mail.
        if not (log.is_on or log.was_turned_off or args.user):
            _start_log(spam_filter)
        with site.link_in_file() as file:
            print(f"The review page is at {site.link}")
            print("That link signs in. Ctrl-C stops.", flush=True)
            if not args.no_open:
                # A text browser keeps `open` from returning.
                threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
            site.serve()
