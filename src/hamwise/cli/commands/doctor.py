"""hamwise doctor: check the store and each listener, and say how to mend what fails."""

import argparse
import http.client
import json
import os
import shlex
import shutil
import socket
import struct
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hamwise.cli import installation
from hamwise.cli.options import open_filter
from hamwise.cli.terminal import ProgressBar, counted, printable
from hamwise.cli.wording import on_this_store, training_command
from hamwise.client.address import ShortPath
from hamwise.client.quick_filter import QuickFilter
from hamwise.errors import HamwiseError
from hamwise.filter import Filter
from hamwise.store.files import room_needed
from hamwise.store.location import locate
from hamwise.store.review_log.probe import HEADERS, TEXT

_BODY = f"{TEXT}\r\n".encode()
TEST_MESSAGE = "".join(f"{name}: {value}\r\n" for name, value in HEADERS.items()).encode()
TEST_MESSAGE += b"\r\n" + _BODY

_PATIENCE_SECONDS = 10
_LONGEST_REPLY = 1 << 16


class WrongAnswerError(Exception):
    """Something listens there, but gave no verdict of hamwise's."""


class Finding(NamedTuple):
    subject: str
    ok: bool
    text: str
    remedy: str = ""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 if any check fails."
    installation.add_listener_options(parser)


def run(args: argparse.Namespace) -> int:
    failures = 0
    for subject, ok, text, remedy in _findings(args):
        print(f"{'ok' if ok else 'FAILED':8}{subject:11}{printable(text)}", flush=True)
        if remedy:
            print(f"{'':8}{'to mend':11}{printable(remedy)}")
        failures += not ok
    return 1 if failures else 0


def _findings(args: argparse.Namespace) -> Iterator[Finding]:
    folder = installation.folder_of(args)
    if hasattr(os, "geteuid") and os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK):
        yield _ownership(folder)
    label = None
    try:
        with open_filter(args) as spam_filter:
            label = spam_filter.classify(TEST_MESSAGE).label
            if spam_filter.saved:
                yield Finding("store", True, f"{spam_filter.store.name} (a model file)")
            else:
                _read_everything(spam_filter)
                yield _store(args, spam_filter, folder)
                yield _training(args, spam_filter)
    except HamwiseError as error:
        yield Finding("store", False, str(error))
    try:
        listeners = installation.listeners(args)
    except HamwiseError:
        # The settings cannot be read, which the store's finding has said.
        return
    if not os.path.isfile(locate(args.store)[0]):
        yield _daemon(args, needed=bool(listeners))
    for protocol, address in listeners.items():
        yield _round_trip(args, protocol, address, label)


def _read_everything(spam_filter: Filter) -> None:
    """A verdict comes from a snapshot, which hides damage until the next refit or forget."""
    spam_filter.store.ledger.sync()
    spam_filter.store.review_log.verdicts("")
    with ProgressBar() as progress, open(os.devnull, "wb") as nowhere:
        spam_filter.admin.export(nowhere, progress=progress.share("Reading the lessons"))


def _store(args: argparse.Namespace, spam_filter: Filter, folder: Path) -> Finding:
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    if not os.access(nearest, os.W_OK):
        return Finding(
            "store",
            False,
            f"{nearest} cannot be written, so nothing can be learned",
            f"run hamwise as {installation.owner_of(nearest)}, or choose another store",
        )
    if (free := shutil.disk_usage(nearest).free) < (needed := room_needed(folder)):
        return Finding(
            "store",
            False,
            f"the disk of {nearest} has {free / 2**20:,.1f} MB free, and learning and forgetting "
            f"need {needed / 2**20:,.1f} MB",
            "free some space",
        )
    spam_filter.store.check_writing()
    if spam_filter.store.ledger.needs_scrub():
        text = "its files may still hold the text of lessons that were forgotten or undone"
        return Finding("store", False, text, on_this_store(args, "hamwise settle"))
    name = spam_filter.store.name
    if name != str(folder):
        return Finding("store", True, f"{name} (this host has its files in {folder})")
    return Finding("store", True, name if nearest == folder else f"{name} (not made yet)")


def _ownership(folder: Path) -> Finding:
    own, account = folder.stat(), installation.owner_of(folder)
    files = []
    for path in folder.rglob("*"):
        # The settings hold no mail, and may well be root's. A daemon's files come and go.
        with suppress(FileNotFoundError):
            if path.suffix != ".toml":
                files.append(path.lstat())
    if strays := sum(file.st_uid != own.st_uid for file in files):
        text = f"the store is {account}'s, but holds {counted(strays, 'file')} of another account"
        return Finding("ownership", False, text, shlex.join(["chown", "-R", account, str(folder)]))
    is_open = own.st_mode & 0o011 and any(file.st_mode & 0o066 for file in files)
    if is_open or own.st_mode & 0o022:
        text = "other accounts can read or change what is in the store"
        return Finding("ownership", False, text, shlex.join(["chmod", "700", str(folder)]))
    if os.geteuid() == 0 != own.st_uid and (trouble := _trouble_as_owner(folder)):
        remedy = f"let {account} read hamwise, its Python, the settings and the folders above them"
        return Finding("ownership", False, f"{account} cannot use its store: {trouble}", remedy)
    return Finding("ownership", True, f"private to {account}")


def _trouble_as_owner(folder: Path) -> str:
    """Root can read everything, so its own success shows little."""
    command = [*installation.program(), "--store", str(folder), "status"]
    own = folder.stat()
    try:
        done = subprocess.run(
            command,
            user=own.st_uid,
            group=own.st_gid,
            extra_groups=[],
            cwd="/",
            capture_output=True,
            errors="replace",
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    return (done.stderr.strip().rpartition("\n")[2] or "it failed") if done.returncode else ""


def _training(args: argparse.Namespace, spam_filter: Filter) -> Finding:
    status = spam_filter.store.history.status(user=args.user)
    text = f"{status.hams:,} ham, {status.spams:,} spam"
    if status.waiting:
        text += f"; {counted(status.waiting, 'lesson')} of an unfinished run not in force"
        return Finding("training", False, text, on_this_store(args, "hamwise settle"))
    if status.hams and status.spams:
        return Finding("training", True, text)
    lacking = status.lacking(starter=spam_filter.settings.starter)
    # Only a model that cannot judge gives exactly even odds.
    if spam_filter.classify(TEST_MESSAGE, user=args.user).log_odds:
        if not lacking:
            return Finding("training", True, f"{text}; enough for mail, but not for plain text")
        return Finding("training", True, f"{text}, and what other users have taught")
    remedy = training_command(args, lacking or ["spam"])
    return Finding("training", False, f"{text}; every verdict is unsure", remedy)


def _daemon(args: argparse.Namespace, *, needed: bool) -> Finding:
    with QuickFilter(args.store) as spam_filter:
        daemon = spam_filter.daemon()
    if daemon is None:
        if not needed:
            return Finding("daemon", True, "not running, and no listener is named")
        remedy = "start `hamwise serve`; `hamwise setup systemd` prints a unit for it"
        return Finding("daemon", False, "none is serving this store", remedy)
    if not daemon.matches:
        which = f"process {daemon.pid}" if daemon.pid else "it"
        text = f"{which} has other settings, or runs another installation"
        remedy = "systemctl reload hamwise; or, after an upgrade, systemctl restart hamwise"
        return Finding("daemon", False, text, remedy)
    return Finding("daemon", True, f"process {daemon.pid}")


def _round_trip(
    args: argparse.Namespace, protocol: str, address: str, expected: str | None
) -> Finding:
    try:
        label = _label_from(protocol, installation.destination(address))
    except PermissionError:
        remedy = "let this account enter the socket's folder, or add it to serve.socket_group"
        return Finding(protocol, False, f"{address}: permission denied", remedy)
    except (ConnectionRefusedError, FileNotFoundError):
        remedy = on_this_store(args, shlex.join(["hamwise", "serve", f"--{protocol}", address]))
        return Finding(protocol, False, f"nothing listens on {address}", remedy)
    except (OSError, WrongAnswerError) as error:
        cause = f" ({error})" if str(error) else ""
        remedy = "read the daemon's log; if another program has this address, choose another"
        return Finding(protocol, False, f"{address} gave no verdict{cause}", remedy)
    if expected not in (None, label):
        text = f"{address} calls a test message {label}, and this store calls it {expected}"
        return Finding(protocol, False, text, "give the daemon and the doctor the same --store")
    return Finding(protocol, True, f"{address} classified a test message")


def _label_from(protocol: str, place: str | tuple[str, int]) -> str:
    """Send the test message as a mail server would. Raises OSError or WrongAnswerError."""
    with _connect(place) as link:
        try:
            label = _PROBES[protocol](link)
        except (ValueError, LookupError, TypeError, http.client.HTTPException) as error:
            raise WrongAnswerError from error
    if label not in ("spam", "ham", "unsure"):
        raise WrongAnswerError
    return label


def _connect(place: str | tuple[str, int]) -> socket.socket:
    if isinstance(place, tuple):
        return socket.create_connection(place, _PATIENCE_SECONDS)
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(_PATIENCE_SECONDS)
    try:
        with ShortPath(place) as path:
            link.connect(path)
    except OSError:
        link.close()
        raise
    return link


def _probe_milter(link: socket.socket) -> str:
    # Offering no protocol options obliges the filter to answer every step.
    steps = [
        b"O" + struct.pack("!III", 6, 0x1FF, 0),
        b"M<>\0",
        *(f"L{name}\0{value}\0".encode() for name, value in HEADERS.items()),
        b"N",
        b"B" + _BODY,
        b"E",
        b"Q",
    ]
    link.sendall(b"".join(len(step).to_bytes(4) + step for step in steps))
    reply = _until_closed(link)
    if b"y550 " in reply:
        return "spam"
    return reply.partition(b"X-Hamwise\0")[2].partition(b";")[0].decode()


def _probe_spamd(link: socket.socket) -> str:
    link.sendall(
        b"HEADERS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(TEST_MESSAGE), TEST_MESSAGE)
    )
    return _until_closed(link).partition(b"X-Hamwise: ")[2].partition(b";")[0].decode()


def _probe_http(link: socket.socket) -> str:
    return str(_post(link, "/v1/classify")["label"])


def _probe_rspamd(link: socket.socket) -> str:
    return str(_post(link, "/checkv2")["milter"]["add_headers"]["X-Hamwise"]).partition(";")[0]


def _post(link: socket.socket, route: str) -> Any:
    connection = http.client.HTTPConnection("localhost")
    connection.sock = link
    connection.request("POST", route, TEST_MESSAGE, {"Content-Type": "message/rfc822"})
    return json.loads(connection.getresponse().read(_LONGEST_REPLY))


def _until_closed(link: socket.socket) -> bytes:
    with link.makefile("rb") as replies:
        return replies.read(_LONGEST_REPLY)


_PROBES: dict[str, Callable[[socket.socket], str]] = {
    "milter": _probe_milter,
    "spamd": _probe_spamd,
    "rspamd": _probe_rspamd,
    "http": _probe_http,
}
