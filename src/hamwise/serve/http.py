"""HTTP/1.1 as a dialogue: httptools parses each request, and an ASGI application answers it.

ASGI servers offer no public way to put their connections under the limits that all our protocols
share. A request is read whole before the application acts on it, and its reply is sent whole.
Before a large body is read, the application gets a chance to refuse the request by its headers.
"""

import asyncio
import re
from collections import deque
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote

import httptools
from starlette.types import ASGIApp, Message, Receive, Scope

from hamwise.serve.connections import Answer, PeerError, Reply
from hamwise.serve.log import log
from hamwise.settings.serve import ServeSettings

MAX_HEAD_BYTES = 65_536
MAX_HEADERS = 200
MAX_RSPAMD_HEADERS = 1200
"""Each recipient takes one, and mail servers allow a message 1,000 of them."""
FORM_ROOM_BYTES = 10_000
"""How much larger than the largest message a body may be, for the form around it."""

_PARSED_AT_ONCE = 4096
"""The parser finds every request in what it is given, and each takes many times its size."""
_BYTES_PER_QUEUED_REQUEST = 2048
_HANDED_ON_AT_ONCE = 65_536
_STATUS_LINES = {one.value: f"HTTP/1.1 {one.value} {one.phrase}".encode() for one in HTTPStatus}
_LINE_BREAK = re.compile(rb"[\0\r\n]")
_CONTINUE = Reply(b"HTTP/1.1 100 Continue\r\n\r\n")
_BAD_REQUEST = Reply(
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain; charset=utf-8\r\n"
    b"content-length: 30\r\nconnection: close\r\n\r\nInvalid HTTP request received.",
    last=True,
)


class _BodyWanted(BaseException):
    """Not an Exception, so that the application does not answer it as a failure."""


@dataclass(slots=True)
class _Exchange:
    """One request, and what the application has said in reply."""

    url: bytes = b""
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    scope: Scope = field(default_factory=dict)
    """Empty until the headers have ended."""
    body: bytearray = field(default_factory=bytearray)
    expects_continue: bool = False
    """The client is waiting for leave to send the body."""
    was_previewed: bool = False
    is_refused: bool = False
    """It is answered before all of its body has come, and the rest is dropped."""
    is_last: bool = False
    is_read: bool = False
    sent: list[Message] = field(default_factory=list)

    async def receive(self) -> Message:
        if self.is_read:
            return {"type": "http.disconnect"}
        piece = bytes(self.body[:_HANDED_ON_AT_ONCE])
        del self.body[:_HANDED_ON_AT_ONCE]
        self.is_read = not self.body
        if self.body:
            # Parsing a large form must not hold up other clients.
            await asyncio.sleep(0)
        # A body that was cut off must never pass for a whole one.
        has_more = bool(self.body) or self.is_refused
        return {"type": "http.request", "body": piece, "more_body": has_more}

    async def send(self, message: Message) -> None:
        self.sent.append(message)

    async def answer(self, app: ASGIApp, receive: Receive) -> Reply:
        try:
            await app(dict(self.scope), receive, self.send)
        except Exception:
            # Starlette raises an unforeseen error again once it has replied to it.
            log.exception("http: the connection is closed after a failure")
            self.is_last = True
        start, *pieces = self.sent
        # Starlette gives every reply that is not streamed its Content-Length.
        lines = [_STATUS_LINES[start["status"]], *map(b": ".join, start["headers"])]
        if _LINE_BREAK.search(b"".join(lines)):
            raise ValueError("a header of the reply holds a line break")
        # A client that waits for leave to send the body may or may not send it after a refusal.
        self.is_last |= self.expects_continue
        if self.is_last:
            lines.append(b"connection: close")
        body = b"" if self.scope["method"] == "HEAD" else b"".join(one["body"] for one in pieces)
        return Reply(b"\r\n".join([*lines, b"", body]), self.is_last)

    def as_refusal(self, reply: Reply) -> Reply:
        """Closing on a client that is still sending resets it before it can read the reply."""
        return reply._replace(last=self.expects_continue)


async def _want_body() -> Message:
    raise _BodyWanted


class HttpDialogue:
    """httptools calls the `on_` methods as it parses."""

    def __init__(
        self, app: ASGIApp, settings: ServeSettings, most_headers: int = MAX_HEADERS
    ) -> None:
        self._most_headers = most_headers
        self._app, self._most_body_bytes = app, settings.max_message_bytes + FORM_ROOM_BYTES
        self._parser = httptools.HttpRequestParser(self)
        self._arriving = _Exchange()
        self._ready: deque[_Exchange] = deque()
        self._ending: Reply | None = None
        """What closes the connection, once the requests that are ready have been answered."""
        self._request_bytes = 0
        self._bytes_outside_body = 0

    @property
    def held_bytes(self) -> int:
        return self._request_bytes + len(self._ready) * _BYTES_PER_QUEUED_REQUEST

    def cut(self) -> None:
        # The parser and this object refer to each other, so both would wait for the collector.
        del self._parser

    def take(self, buffer: bytearray, *, ended: bool) -> Reply | Answer | None:
        while buffer and not (self._ready or self._ending):
            buffer[:_PARSED_AT_ONCE] = self._parse(buffer[:_PARSED_AT_ONCE])
        if self._ready:
            return self._answer(self._ready.popleft())
        if self._ending:
            return self._ending
        arriving = self._arriving
        is_awaited = arriving.expects_continue or len(arriving.body) > _HANDED_ON_AT_ONCE
        if is_awaited and not (arriving.was_previewed or arriving.is_refused):
            return self._preview(arriving)
        return None

    async def _preview(self, exchange: _Exchange) -> Reply:
        """The application's answer if it needs no body for it, as when a token is wrong."""
        exchange.was_previewed = True
        try:
            reply = await exchange.answer(self._app, _want_body)
        except _BodyWanted:
            is_waiting, exchange.expects_continue = exchange.expects_continue, False
            return _CONTINUE if is_waiting else Reply(b"")
        exchange.is_refused = True
        exchange.body.clear()
        self._request_bytes = _PARSED_AT_ONCE
        return exchange.as_refusal(reply)

    async def _answer(self, exchange: _Exchange) -> Reply:
        reply = await exchange.answer(self._app, exchange.receive)
        exchange.body.clear()
        if not self._ready:
            self._request_bytes = _PARSED_AT_ONCE if self._arriving.url else 0
        return exchange.as_refusal(reply) if exchange is self._arriving else reply

    def _parse(self, piece: bytearray) -> bytes:
        """Gives what is still to be parsed in its place."""
        if not self._arriving.is_refused:
            self._request_bytes += len(piece)
        self._bytes_outside_body += len(piece)
        try:
            self._parser.feed_data(piece)
        except httptools.HttpParserUpgrade as upgrade:
            return self._without_upgrade() + piece[upgrade.args[0] :]
        except httptools.HttpParserError:
            self._ending = self._ending or _BAD_REQUEST
        if (
            self._bytes_outside_body > MAX_HEAD_BYTES
            or len(self._arriving.headers) > self._most_headers
        ):
            raise PeerError
        return b""

    def _without_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 with every request, and the parser then skips the body."""
        asked, self._arriving = self._arriving, _Exchange()
        self._parser = httptools.HttpRequestParser(self)
        if (method := asked.scope["method"]) == "CONNECT":
            raise PeerError
        headers = [b": ".join(header) for header in asked.headers if header[0] != b"upgrade"]
        line = b"%b %b HTTP/%b" % (method.encode(), asked.url, asked.scope["http_version"].encode())
        return b"\r\n".join([line, *headers, b"", b""])

    def on_url(self, url: bytes) -> None:
        self._arriving.url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        # A trailer, which follows the body, must not pass for a header.
        if not self._arriving.scope:
            self._arriving.headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        arriving, parser = self._arriving, self._parser
        if len(arriving.headers) > self._most_headers:
            # This stops the parser, and `_parse` then finds the same fault.
            raise PeerError
        url, version = httptools.parse_url(arriving.url), parser.get_http_version()
        arriving.scope = {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": version,
            "method": parser.get_method().decode("ascii"),
            "path": unquote(url.path.decode("ascii")),
            "query_string": url.query or b"",
            "headers": arriving.headers,
        }
        headers = dict(arriving.headers)
        arriving.expects_continue = headers.get(b"expect", b"").lower() == b"100-continue"
        arriving.is_last = version == "1.0" or not parser.should_keep_alive()
        self._bytes_outside_body = 0
        if not parser.should_upgrade():
            self._check_size(int(headers.get(b"content-length", 0)))

    def on_body(self, piece: bytes) -> None:
        self._bytes_outside_body = 0
        if not self._arriving.is_refused:
            self._arriving.body += piece
            self._check_size(len(self._arriving.body))

    def on_message_complete(self) -> None:
        if self._parser.should_upgrade():
            return
        if self._arriving.is_refused:
            self._request_bytes = 0
            self._ending = Reply(b"", last=True) if self._arriving.is_last else None
        else:
            self._arriving.expects_continue = False
            self._ready.append(self._arriving)
        self._arriving, self._bytes_outside_body = _Exchange(), 0

    def _check_size(self, size: int) -> None:
        """The application refuses a request that is too large at once, and the rest is dropped."""
        if size > self._most_body_bytes:
            self._arriving.is_refused = True
            self._ready.append(self._arriving)
