"""rspamd's HTTP protocol, as rspamc, OpenSMTPD, Haraka and maddy speak it."""

import re
from contextlib import suppress

import zstandard
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from hamwise.errors import InputError
from hamwise.serve.access import TOKEN_FILE, Access
from hamwise.serve.api import failure_handlers, read_body
from hamwise.serve.delivery import (
    DEFERRAL,
    MAX_FORGED_HEADERS,
    REJECTION,
    Decision,
    Envelope,
    decide,
)
from hamwise.serve.service import Inflater, Service
from hamwise.stamp import SPAM_POINTS, header_spellings

_ACTIONS = {"accept": "no action", "tag": "add header", "reject": "reject", "defer": "soft reject"}
_SMTP_MESSAGES = {"reject": REJECTION, "defer": DEFERRAL}
_QUEUE_ID = re.compile(r"[\w.-]{1,60}", re.ASCII)
_EVERY_COPY = 0


class RspamdApi:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access

    def app(self) -> Starlette:
        routes = [
            Route("/checkv2", self.check, methods=["POST"]),
            Route("/learnspam", self.learn, methods=["POST"]),
            Route("/learnham", self.learn, methods=["POST"]),
            Route("/ping", self.ping),
        ]
        return Starlette(routes=routes, exception_handlers=failure_handlers(self._service))

    async def ping(self, request: Request) -> Response:
        return PlainTextResponse("pong\r\n")

    async def check(self, request: Request) -> Response:
        # Only a browser sends this, on behalf of some page.
        if "origin" in request.headers:
            raise HTTPException(403, "requests from web pages are refused")
        service, envelope, names = self._service, _envelope(request), self._service.verdict_names
        try:
            async with service.inflated(await self._body(request), _inflater(request)) as message:
                service.check_size(len(message))
                forged = await service.run_by_size(
                    message, header_spellings, message, names, MAX_FORGED_HEADERS + 1
                )
                decision = await decide(service, envelope, message, len(forged))
        except InputError as error:
            forged, decision = [], await decide(service, envelope, error, 0)
        # OpenSMTPD removes a header only if it is spelt just as it is in the message.
        removals = [] if envelope.is_outgoing else [*names, *forged]
        return JSONResponse(self._reply(decision, removals))

    async def learn(self, request: Request) -> Response:
        service = self._service
        if not (caller := self._access.holder_of(request.headers.get("password", ""))):
            raise HTTPException(
                403,
                f"the password must be the store's `{TOKEN_FILE}` file "
                "or a token from `hamwise token`",
            )
        named = request.headers.get("deliver-to")
        user = caller.acting_for(named and named.encode("latin-1").decode(errors="surrogateescape"))
        is_spam = request.url.path.endswith("spam")
        async with service.inflated(await self._body(request), _inflater(request)) as message:
            service.check_size(len(message))
            outcome = await service.learn(message, "spam" if is_spam else "ham", user, "rspamd")
        if outcome == "known":
            return JSONResponse({"error": "this message has been learned already"}, 208)
        return JSONResponse({"success": True})

    async def _body(self, request: Request) -> bytes:
        """The headers `File`, `Path` and `Shm`, which name a file to read, are not honoured."""
        if not (body := await read_body(request, self._service)):
            raise InputError("the body is empty; send the message in it")
        return body

    def _reply(self, decision: Decision, removals: list[str]) -> dict[str, object]:
        service, (action, verdict, user) = self._service, decision
        points = service.points(verdict, user) if verdict else 0.0
        symbols = {}
        if verdict:
            name, chance = f"HAMWISE_{verdict.label.upper()}", f"{verdict.probability:.6f}"
            symbols[name] = {"name": name, "score": points, "metric_score": 1, "options": [chance]}
        headers = dict(service.headers(verdict, user))
        # Clients write the score in headers of their own.
        headers.pop("X-Spam-Status", None)
        # `add header` would have the client write those, and pre-empt the other filter.
        told = "accept" if action == "tag" and service.settings.beside else action
        return {
            "is_skipped": verdict is None,
            "score": points,
            "required_score": SPAM_POINTS,
            "action": _ACTIONS[told],
            "symbols": symbols,
            "messages": {"smtp_message": words} if (words := _SMTP_MESSAGES.get(action)) else {},
            "milter": {
                "add_headers": headers,
                "remove_headers": dict.fromkeys(removals, _EVERY_COPY),
            },
        }


def _envelope(request: Request) -> Envelope:
    headers = request.headers
    queue_id = _QUEUE_ID.fullmatch(headers.get("queue-id", ""))
    # `User` names a sender who has logged in.
    envelope = Envelope("rspamd", queue_id[0] if queue_id else "", [], bool(headers.get("user")))
    recipients = headers.getlist("rcpt")
    if len(recipients) <= 1:
        recipients = headers.getlist("deliver-to") or recipients
    for recipient in recipients:
        envelope.add_recipient(recipient.encode("latin-1"))
    return envelope


def _inflater(request: Request) -> Inflater | None:
    ways = {request.headers.get(name, "").lower() for name in ("compression", "content-encoding")}
    if ways - {"", "identity", "zstd"}:
        raise InputError("only zstd compression is understood")
    return _inflate if "zstd" in ways else None


def _inflate(data: bytes, limit: int) -> bytes:
    with suppress(zstandard.ZstdError):
        unpacker = zstandard.ZstdDecompressor()
        with unpacker.stream_reader(data, read_across_frames=True) as reader:
            message = reader.read(limit + 1)
        # The reader takes a stream that is cut short for one that has ended.
        if len(message) > limit or len(message) >= max(1, zstandard.frame_content_size(data)):
            return message
    raise InputError("the message is not a whole zstd stream")
