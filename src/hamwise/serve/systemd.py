"""Telling systemd that the daemon listens, so that it starts the mail server only then."""

import os
import socket

from hamwise.serve.log import log


def announce_ready() -> None:
    """As sd_notify(3) does. Nothing happens unless systemd has asked."""
    if not (address := os.environ.pop("NOTIFY_SOCKET", "")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(b"READY=1", f"\0{address[1:]}" if address.startswith("@") else address)
    except OSError as error:
        log.warning("systemd was not told that the daemon is ready: %s", error)
