"""What travels over the private socket: frames, each a list of plain values.

Importing `json` would take as long as the rest of a one-message command.
"""

import os

from hamwise.store.location import settings_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SOCKET_NAME = "daemon.sock"
SIZE_BYTES = 4


def pack(values: "Iterable[object]") -> bytes:
    pieces: list[bytes] = []
    for value in values:
        data = value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
        pieces += type(value).__name__[0].encode(), len(data).to_bytes(SIZE_BYTES), data
    return b"".join([sum(map(len, pieces)).to_bytes(SIZE_BYTES), *pieces])


def unpack(frame: bytes) -> "list[Any]":
    """The values in a frame without its leading size. Raises ValueError or KeyError on others."""
    values, end = [], 0
    while end < len(frame):
        kind, start = chr(frame[end]), end + 1 + SIZE_BYTES
        end = start + int.from_bytes(frame[end + 1 : start])
        values.append(_READERS[kind](frame[start:end]))
    return values


_READERS: "dict[str, Any]" = {
    "b": bytes,
    "s": lambda data: data.decode(errors="surrogatepass"),
    "f": float,
    "i": int,
    "N": lambda _: None,
}


def fingerprint(folder: str) -> bytes:
    """Equal in two processes only if they run one installation with the same settings.

    Installing writes this file afresh, and its time costs far less to read than a version.
    """
    settings = b""
    if path := settings_path(folder):
        with open(path, "rb") as file:
            settings = file.read()
    code = os.stat(__file__)
    return b"%d %d %b" % (code.st_ino, code.st_mtime_ns, settings)
