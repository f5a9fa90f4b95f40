"""hamwise serve: the daemon, in the foreground."""

import argparse
import os

from hamwise.cli import options
from hamwise.cli.installation import add_listener_options
from hamwise.errors import InputError
from hamwise.filter import Filter
from hamwise.settings.serve import DEFAULT_ADDRESSES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "ADDR is host:port, a port on loopback, or a socket's path. Each option overrides "
        "the key of the same name under [serve] in the settings. SIGHUP reloads the settings."
    )
    add_listener_options(parser, "listen for {clients} ({default})")
    parser.add_argument(
        "--workers", type=options.positive, metavar="N", help="processes (one per core)"
    )
    parser.add_argument(
        "--allow-tell",
        action="store_true",
        default=None,
        help="let whoever can reach the spamd listener teach and forget, as any user",
    )
    parser.add_argument(
        "--reject-cutoff",
        type=options.chance,
        metavar="P",
        help="have the mail server reject spam from this probability up (default: only tag)",
    )
    parser.add_argument(
        "--beside",
        action="store_true",
        default=None,
        help="write only X-Hamwise, and leave the X-Spam headers to another filter",
    )


def run(args: argparse.Namespace) -> int:
    if not hasattr(os, "fork"):
        raise InputError("the daemon needs Linux, macOS or a BSD; on Windows, run it under WSL")
    if args.user:
        args.parser.error("the daemon serves every user; each request names its own")
    # Only now, since the daemon's modules cannot be imported on Windows.
    from hamwise.serve.daemon import serve
    from hamwise.serve.log import log_to_stderr

    keys = *DEFAULT_ADDRESSES, "workers", "allow_tell", "reject_cutoff", "beside"
    given = {key: value for key in keys if (value := getattr(args, key)) is not None}
    log_to_stderr()
    with Filter(args.store, upkeep="daemon") as spam_filter:
        serve(spam_filter, given)
    return 0
