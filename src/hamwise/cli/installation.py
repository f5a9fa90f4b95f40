"""What `serve`, `setup` and `doctor` need to know about this installation and its daemon."""

import argparse
import os
import sys
import sysconfig
from getpass import getuser
from pathlib import Path

from hamwise.client.address import parse_address
from hamwise.client.quick_filter import QuickFilter
from hamwise.settings import load_settings
from hamwise.settings.serve import DEFAULT_ADDRESSES
from hamwise.store.location import locate

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_CLIENTS = {
    "milter": "Postfix and Sendmail",
    "spamd": "spamc and Exim",
    "rspamd": "rspamc, OpenSMTPD, Haraka and maddy",
    "http": "the review page, the JSON API and /metrics",
}
_AS_FOR_SERVE = "as for `hamwise serve` (default: the running daemon's, else the settings')"


def add_listener_options(parser: argparse.ArgumentParser, wording: str = _AS_FOR_SERVE) -> None:
    for protocol, default in DEFAULT_ADDRESSES.items():
        parser.add_argument(
            f"--{protocol}",
            nargs="?",
            const=default,
            metavar="ADDR",
            help=wording.format(clients=_CLIENTS[protocol], default=default),
        )


def listeners(args: argparse.Namespace) -> dict[str, str]:
    """The address of each listener that the options, a running daemon or the settings name."""
    with QuickFilter(args.store) as spam_filter:
        daemon = spam_filter.daemon()
    running = daemon.listeners if daemon else {}
    settings = load_settings(folder_of(args)).serve
    return {
        protocol: address
        for protocol in DEFAULT_ADDRESSES
        if (
            address := getattr(args, protocol)
            or running.get(protocol)
            or getattr(settings, protocol)
        )
    }


def destination(address: str) -> str | tuple[str, int]:
    """Where a client on this machine reaches a listener."""
    place = parse_address(address)
    return place if isinstance(place, str) else (_LOOPBACK.get(place[0], place[0]), place[1])


def folder_of(args: argparse.Namespace) -> Path:
    return Path(locate(args.store)[1])


def owner_of(path: Path) -> str:
    """The account that a store belongs to, or will once this one has trained it."""
    try:
        return path.owner()
    except KeyError:
        return str(path.stat().st_uid)
    except (FileNotFoundError, NotImplementedError):
        return getuser()


def program() -> list[str]:
    """The words that start this installation from any folder and with any PATH."""
    script = os.path.join(sysconfig.get_path("scripts"), "hamwise")
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "hamwise"]
