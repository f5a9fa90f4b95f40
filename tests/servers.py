"""What every server started by a test needs: a port, a folder, and patience."""

import socket
import tempfile
import time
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
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def open_folder():
    """Not pytest's folder, which the servers' own users cannot enter."""
    root = Path(tempfile.mkdtemp(prefix="mail"))
    root.chmod(0o755)
    return root
