"""What travels over the private socket: frames, each a size and then a list of plain values.

`marshal` is built in, whereas importing `json` would take as long as the rest of a one-message
command. It is not meant for a stranger's bytes, and only the store's owner can open the socket.
"""

import marshal
import os

from hamwise.store.location import settings_path

SOCKET_NAME = "daemon.sock"
SIZE_BYTES = 4
BAD_FRAME = EOFError, TypeError, ValueError
"""What `unpack` raises on bytes that `pack` did not make."""

_MARSHAL_VERSION = 4

unpack = marshal.loads
"""The values in a frame without its leading size."""


def pack(values: list[object]) -> bytes:
    """Values must be of built-in types: one of NumPy's numbers would arrive as bytes."""
    data = marshal.dumps(values, _MARSHAL_VERSION)
    return len(data).to_bytes(SIZE_BYTES) + data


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
