"""Where a listener is. It imports next to nothing, since the quickest commands need it."""

import os

from hamwise.errors import InputError

_LONGEST_SOCKET_PATH = 100


def parse_address(text: str) -> str | tuple[str, int]:
    """A socket's path, or a host and port. A port alone is on loopback."""
    if "/" in text:
        return os.path.abspath(os.path.expanduser(text))
    host, _, port = text.rpartition(":")
    is_port = port.isascii() and port.isdecimal() and len(port) <= 5 and int(port) <= 65535
    if not is_port or host in ("unix", "local") or host.startswith("inet"):
        raise InputError(
            f"{text!r} is not an address; write host:port, a port, or a socket's path with a /"
        )
    return host.removeprefix("[").removesuffix("]") or "127.0.0.1", int(port)


class ShortPath:
    """A name for a socket's path that fits in a socket address, however deep its folder is."""

    def __init__(self, path: str) -> None:
        self._path, self._folder = path, -1

    def __enter__(self) -> str:
        if len(os.fsencode(self._path)) <= _LONGEST_SOCKET_PATH or not hasattr(os, "O_PATH"):
            return self._path
        folder, name = os.path.split(self._path)
        self._folder = os.open(folder, os.O_PATH)
        return f"/proc/self/fd/{self._folder}/{name}"

    def __exit__(self, *_: object) -> None:
        if self._folder >= 0:
            os.close(self._folder)
