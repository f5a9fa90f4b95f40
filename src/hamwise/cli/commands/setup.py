"""hamwise setup: print configuration for this installation. It edits nothing."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Callable
from importlib.resources import files

from hamwise.cli import installation
from hamwise.cli.postfix_settings import postfix_settings
from hamwise.cli.terminal import printable, warn
from hamwise.client.address import parse_address
from hamwise.client.quick_filter import QuickFilter
from hamwise.errors import InputError
from hamwise.settings import load_settings
from hamwise.settings.serve import DEFAULT_ADDRESSES
from hamwise.stamp import VERDICT_HEADERS
from hamwise.store.location import locate

_SIEVE_FILTER = "\n".join(
    [
        "# If hamwise fails, delivery goes on with no verdict: one already there may be forged.",
        'if not filter "hamwise-filter" "${env.vnd.dovecot.username}" {',
        *(f'  deleteheader "{name}";' for name in VERDICT_HEADERS),
        "}",
    ]
)
_EXIM_DKIM = r"""
# For never_spam, name each domain whose signature holds. hamwise sees no header that the DATA
# ACL adds, and ${authresults} would repeat text that the sender chose.
acl_smtp_dkim = warn dkim_status = pass\n\
    \Ncondition = ${if eqi{$dkim_cur_signer}{$dkim_domain}}\N\n\
    \Ncondition = ${if !match{$dkim_domain}{[^A-Za-z0-9.-]}}\N\n\
    \Nset acl_m_hamwise_dkim = $acl_m_hamwise_dkim; dkim=pass header.d=$dkim_domain\N\n\
    \Nadd_header = :at_start:Authentication-Results: SERVER$acl_m_hamwise_dkim\N\n\
    accept
"""
_EXIM_UNSIGNED = """
# Our results must stand above any that the sender wrote, also when there are none.
warn    condition = ${if !def:acl_m_hamwise_dkim}
        add_header = :at_start:Authentication-Results: SERVER; none
"""
_FORMAIL_REMOVALS = " ".join(f"-I {name}:" for name in VERDICT_HEADERS)
_MOST_FOR_SPAMC = 256 * 2**20
# A mail server starts programs with an empty environment.
_VARIABLES = ("HAMWISE_SETTINGS", "HAMWISE_REPLICAS")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", choices=_RECIPES)
    installation.add_listener_options(parser)
    parser.add_argument(
        "--junk", default="Junk", metavar="NAME", help="dovecot, procmail: the spam folder (Junk)"
    )
    parser.add_argument(
        "--beside",
        action="store_true",
        help="postfix, systemd: hamwise writes only X-Hamwise, for another filter to score",
    )
    whose = parser.add_mutually_exclusive_group()
    whose.add_argument(
        "--per-mailbox",
        action="store_true",
        help="dovecot: give each mailbox its own lessons and verdicts (the default)",
    )
    whose.add_argument(
        "--shared",
        action="store_true",
        help="dovecot: take the mail server's verdict, and let everyone teach the owner's filter",
    )
    parser.add_argument(
        "--config",
        default="/etc/dovecot/dovecot.conf",
        metavar="FILE",
        help="dovecot: its main configuration file (%(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if args.beside and args.program not in ("postfix", "systemd"):
        args.parser.error("--beside is for postfix and systemd")
    values = _RECIPES[args.program](args)
    recipe = (files("hamwise.cli") / "recipes" / f"{args.program}.txt").read_text("utf-8")
    text = re.sub("@([A-Z]+)@", lambda name: values[name[1]], recipe)
    sys.stdout.buffer.write(os.fsencode(text))
    return 0


def _postfix(args: argparse.Namespace) -> dict[str, str]:
    listener, place = _listener(args, "milter")
    beside = args.beside or load_settings(installation.folder_of(args)).serve.beside
    return {
        "LISTENER": listener,
        "BESIDE": " --beside" if beside else "",
        "ORDER": "after hamwise, so that they see its verdict."
        if beside
        else "ahead of hamwise. Take out the filter that it replaces.",
        "SETTINGS": "\n".join(postfix_settings(place, _authserv_id(args), beside=beside)),
    }


def _spamc(args: argparse.Namespace) -> dict[str, str]:
    listener, place = _listener(args, "spamd")
    address = f"-U {place}" if isinstance(place, str) else f"-d {place[0]} -p {place[1]}"
    return {
        "LISTENER": listener,
        "ADDRESS": address,
        "LARGEST": str(_MOST_FOR_SPAMC),
        "REMOVALS": _FORMAIL_REMOVALS,
    }


def _exim(args: argparse.Namespace) -> dict[str, str]:
    listener, place = _listener(args, "spamd")
    address = place if isinstance(place, str) else f"{place[0]} {place[1]}"
    server = _authserv_id(args)
    return {
        "DKIM": _EXIM_DKIM.replace("SERVER", server) if server else "",
        "UNSIGNED": _EXIM_UNSIGNED.replace("SERVER", server) if server else "",
        "LISTENER": listener,
        "ADDRESS": f"<; {address}" if ":" in address else address,
        "USER": _plain(args.user or "nobody", "the user name", ".@+-"),
        "HEADERS": " : ".join(VERDICT_HEADERS),
    }


def _dovecot(args: argparse.Namespace) -> dict[str, str]:
    config = _plain(os.path.abspath(args.config), "the path", "./+-")
    if args.user:
        raise InputError("Dovecot names the user itself; leave out --user")
    return {
        "CONFIG": config,
        "FOLDER": os.path.dirname(config),
        "ACCOUNT": _account(args),
        "HAMWISE": shlex.join(_command(args)),
        "JUNK": _junk(args),
        "INTO": _sieve_test_for_discards("${folder}", _junk(args)),
        "FROM": _sieve_test_for_discards("${source}", _junk(args)),
        "FILTER": "" if args.shared else _SIEVE_FILTER,
        "USER": "" if args.shared else ' --user="$2"',
    }


def _sieve_test_for_discards(folder: str, junk: str) -> str:
    """Whether Dovecot can tell that mail is not put there for being good."""
    uses = "Trash", "Junk", "Drafts", "Sent"
    tests = [rf'specialuse_exists "{folder}" "\\{use}"' for use in uses]
    tests.append(f'string :matches "{folder}" ["{junk}", "{junk}/*", "{junk}.*"]')
    return "anyof (\n  " + ",\n  ".join(tests) + "\n)"


def _procmail(args: argparse.Namespace) -> dict[str, str]:
    from imapclient import imap_utf7

    return {
        "HAMWISE": shlex.join(_command(args)),
        "USER": f" --user={shlex.quote(_one_line(args.user))}" if args.user else "",
        "JUNK": _junk(args),
        "NAMES": "|".join(VERDICT_HEADERS),
        "REMOVALS": _FORMAIL_REMOVALS,
        # As IMAP servers name it in a Maildir; under another name they would not show it.
        "SUBFOLDER": imap_utf7.encode(_junk(args).replace("/", ".")).decode(),
    }


def _systemd(args: argparse.Namespace) -> dict[str, str]:
    named = installation.listeners(args)
    wanted = named or {protocol: DEFAULT_ADDRESSES[protocol] for protocol in ("milter", "spamd")}
    command = [*_command(args), "serve", *["--beside"] * args.beside]
    for protocol, address in wanted.items():
        place = parse_address(address)
        command += f"--{protocol}", place if isinstance(place, str) else address
    return {
        "ACCOUNT": _account(args),
        "COMMAND": " ".join(_for_systemd(word.replace("$", "$$")) for word in command),
        "WRITABLE": _for_systemd(f"-{installation.folder_of(args)}"),
    }


_RECIPES: dict[str, Callable[[argparse.Namespace], dict[str, str]]] = {
    "postfix": _postfix,
    "exim": _exim,
    "dovecot": _dovecot,
    "procmail": _procmail,
    "spamc": _spamc,
    "systemd": _systemd,
    "rspamd": lambda _: {},
    "spamassassin": lambda _: {},
}


def _listener(args: argparse.Namespace, protocol: str) -> tuple[str, str | tuple[str, int]]:
    address = installation.listeners(args).get(protocol, DEFAULT_ADDRESSES[protocol])
    place = installation.destination(address)
    _plain(place if isinstance(place, str) else place[0], "the address", "./:+-")
    with QuickFilter(args.store) as spam_filter:
        # With another store's settings, forged Authentication-Results could be let through.
        if spam_filter.daemon() is None:
            warn(
                f"no daemon is serving {spam_filter.store}, whose settings this follows; "
                "if the daemon has another store, name that with --store and run this again"
            )
    return shlex.quote(_one_line(address)), place


def _authserv_id(args: argparse.Namespace) -> str | None:
    server = load_settings(installation.folder_of(args)).authserv_id
    return server and _plain(server, "authserv_id", ".-")


def _command(args: argparse.Namespace) -> list[str]:
    variables = [
        f"{name}={os.path.abspath(os.path.expanduser(path))}"
        for name in _VARIABLES
        if (path := os.environ.get(name))
    ]
    start = ["/usr/bin/env", *variables] if variables else []
    words = [*start, *installation.program(), "--store", locate(args.store)[0]]
    return [*map(_one_line, words)]


def _account(args: argparse.Namespace) -> str:
    folder = installation.folder_of(args)
    if (account := installation.owner_of(folder)) == "root":
        warn(
            f"this would read strangers' mail as root, since {folder} is root's or not made yet; "
            "give that folder to an account of its own, and run this again"
        )
    return _plain(account, "the account", ".@-")


def _junk(args: argparse.Namespace) -> str:
    return _plain(args.junk, "the folder name", " ./-")


def _for_systemd(word: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", _one_line(word)).replace("%", "%%")
    return escaped if re.fullmatch(r"[\w./:=@+-]+", word) else f'"{escaped}"'


def _one_line(text: str) -> str:
    if printable(text) != text:
        raise InputError(f"{text!r} has a control character, which configuration cannot hold")
    return text


def _plain(text: str, what: str, allowed: str) -> str:
    """For places where the program that reads it has no sure way to quote."""
    if not re.fullmatch(rf"[\w{re.escape(allowed)}]+", text):
        raise InputError(
            f"{what} {text!r} cannot go into this configuration; "
            f"choose one made of letters, digits and {'_' + allowed!r}"
        )
    return text
