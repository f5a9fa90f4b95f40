"""Listening sockets, opened once and shared by every worker."""

import errno
import os
import shutil
import socket
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from hamwise.client.address import ShortPath, parse_address
from hamwise.errors import InputError

BACKLOG = 1024

_REMEDIES = {
    errno.EADDRINUSE: "stop the program that listens there, or choose another address",
    errno.EACCES: "choose a port from 1024 up, or a folder that this account can write to",
    errno.ENOENT: "create its folder first",
}


class Listener(NamedTuple):
    socket: socket.socket
    address: str
    """With the real port, where any free one was asked for."""


@contextmanager
def listening(address: str, *, mode: int, group: str | None = None) -> Iterator[Listener]:
    """`mode` and `group` are for a Unix socket."""
    place = parse_address(address)
    with ExitStack() as cleanup:
        try:
            if isinstance(place, str):
                listener = cleanup.enter_context(_on_path(place, mode, group))
            else:
                listener = _on_port(*place)
                cleanup.enter_context(listener.socket)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno in _REMEDIES else error.strerror
            remedy = _REMEDIES.get(error.errno or 0, "choose another address")
            raise InputError(f"cannot listen on {address}: {cause or error}; {remedy}") from error
        yield listener


def _on_port(host: str, port: int) -> Listener:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    server = socket.create_server((host, port), family=family, backlog=BACKLOG)
    host, port = server.getsockname()[:2]
    return Listener(server, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")


@contextmanager
def _on_path(path: str, mode: int, group: str | None) -> Iterator[Listener]:
    _check_vacant(path)
    # Made under another name, it appears with its final mode and takes a stale one's place in
    # one step; and a worker's event loop, which removes a socket's file on closing, cannot.
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(4).hex()}")
    with socket.socket(socket.AF_UNIX) as server:
        with ShortPath(partial) as short:
            server.bind(short)
        try:
            os.chmod(partial, mode)
            if group:
                _give_to_group(partial, group)
            server.listen(BACKLOG)
            os.replace(partial, path)
        except BaseException:
            os.unlink(partial)
            raise
        ours = os.lstat(path)
        try:
            yield Listener(server, path)
        finally:
            with suppress(OSError):
                if os.path.samestat(os.lstat(path), ours):
                    os.unlink(path)


def _check_vacant(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise InputError(f"cannot listen on {path}: it is not a socket; choose another path")
    with socket.socket(socket.AF_UNIX) as probe, ShortPath(path) as short:
        probe.setblocking(False)
        with suppress(ConnectionRefusedError):
            probe.connect(short)
            raise OSError(errno.EADDRINUSE, "in use")


def _give_to_group(path: str, group: str) -> None:
    try:
        shutil.chown(path, group=group)
    except (LookupError, PermissionError) as error:
        raise InputError(
            f"serve.socket_group is {group!r}, which is not a group of this account; "
            "add the account to it, or name another"
        ) from error
