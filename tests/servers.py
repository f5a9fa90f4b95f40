"""What every server started by a test needs: a port, a folder, and patience."""

import atexit
import socket
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

PATIENCE_SECONDS = 120
"""Only a test that fails waits this long."""


def eventually(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def free_ports(count):
    """No other test and no client takes one before its server starts, or while that is down."""
    return list(islice(filter(_is_free, _OUR_PORTS), count))


def _our_ports():
    """A block below the ports that the system hands out. Its first UDP port marks it as taken."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    atexit.register(claim.close)
    for first in range(20_000, 32_000, _BLOCK):
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            yield from cycle(range(first, first + _BLOCK))
    raise RuntimeError("every block of ports is taken")


_BLOCK, _OUR_PORTS = 100, _our_ports()


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def contents_of(folder):
    """Of every file. A process at work may delete one meanwhile, as SQLite does its journal."""
    found = {}
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                found[path] = path.read_bytes()
    return found


def open_folder():
    """Not pytest's folder, which the servers' own users cannot enter."""
    root = Path(tempfile.mkdtemp(prefix="mail"))
    root.chmod(0o755)
    return root
