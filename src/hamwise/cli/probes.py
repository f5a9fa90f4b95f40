"""One message through each of the daemon's listeners, sent as a mail server would send it."""

import http.client
import json
import socket
import struct
from collections.abc import Callable

from hamwise.client.address import ShortPath
from hamwise.store.review_log.probe import HEADERS, TEXT

_BODY = f"{TEXT}\r\n".encode()
MESSAGE = "".join(f"{name}: {value}\r\n" for name, value in HEADERS.items()).encode()
MESSAGE += b"\r\n" + _BODY

_PATIENCE_SECONDS = 10
_LONGEST_REPLY = 1 << 16


class WrongAnswerError(Exception):
    """Something listens there, but gave no verdict of hamwise's."""


def label_from(protocol: str, place: str | tuple[str, int]) -> str:
    """The verdict on the test message. Raises OSError or WrongAnswerError."""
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


def _milter(link: socket.socket) -> str:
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


def _spamd(link: socket.socket) -> str:
    link.sendall(b"HEADERS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(MESSAGE), MESSAGE))
    return _until_closed(link).partition(b"X-Hamwise: ")[2].partition(b";")[0].decode()


def _http(link: socket.socket) -> str:
    connection = http.client.HTTPConnection("localhost")
    connection.sock = link
    connection.request("POST", "/v1/classify", MESSAGE, {"Content-Type": "message/rfc822"})
    return str(json.loads(connection.getresponse().read(_LONGEST_REPLY))["label"])


def _until_closed(link: socket.socket) -> bytes:
    with link.makefile("rb") as replies:
        return replies.read(_LONGEST_REPLY)


_PROBES: dict[str, Callable[[socket.socket], str]] = {
    "milter": _milter,
    "spamd": _spamd,
    "http": _http,
}
