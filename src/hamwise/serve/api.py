"""The web application: the JSON API, the health checks, the metrics and replies to failures."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from hamwise.client.operations import verdict_at_once
from hamwise.errors import InputError, MessageTooLargeError, StoreError
from hamwise.filter.policy import public_reason
from hamwise.mail import decode_text
from hamwise.serve.access import Access, SameSiteOnly
from hamwise.serve.health import HealthCheck
from hamwise.serve.service import Service, Submitted
from hamwise.verdict import Verdict, without_categories

MAX_JSON_BYTES = 2_000_000
_MOST_CLUES = 1000


class Api:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access
        self._check = HealthCheck(service)

    def routes(self) -> list[Route]:
        return [
            Route("/v1/classify", self.classify, methods=["POST"]),
            Route("/v1/explain", self.explain, methods=["POST"]),
            Route("/v1/learn/{label}", self.learn, methods=["POST"]),
            Route("/v1/forget", self.forget, methods=["POST"]),
            Route("/v1/status", self.status),
            Route("/healthz", self.health),
            Route("/readyz", self.readiness),
            Route("/metrics", self.metrics),
        ]

    async def classify(self, request: Request) -> Response:
        _allow_only(request, "user", "threshold")
        # A stranger gets the shared model's verdict, and leaves nothing in the review log.
        is_known = "authorization" in request.headers or bool(request.query_params.get("user"))
        user, seen_by = (self._access.user(request), "http") if is_known else ("", None)
        message, threshold = await self._message(request), _number(request, "threshold")
        verdict = await self._service.classify(message, "http", user, threshold, seen_by=seen_by)
        if not is_known:
            verdict = without_categories(verdict)
            cutoffs = self._service.filter.settings.cutoffs(threshold)
            verdict = replace(verdict, reason=public_reason(verdict, cutoffs))
        return JSONResponse(_verdict_fields(verdict))

    async def explain(self, request: Request) -> Response:
        caller = self._access.caller(request)
        user = caller.acting_for(request.query_params.get("user"))
        _allow_only(request, "user", "threshold", "top", "show_shared")
        if (shared := request.query_params.get("show_shared", "false")) not in ("true", "false"):
            raise InputError("show_shared must be true or false")
        if shared == "true" and caller.only_user is not None:
            raise HTTPException(403, "show_shared needs the operator's token")
        top = _number(request, "top")
        if top is not None and top not in range(_MOST_CLUES + 1):
            raise InputError(f"top must be a whole number from 0 to {_MOST_CLUES}")
        told = await self._service.read(
            self._service.filter.explain,
            await self._message(request),
            strongest=10 if top is None else int(top),
            threshold=_number(request, "threshold"),
            user=user,
            show_shared=shared == "true",
        )
        details = asdict(told)
        return JSONResponse(details.pop("verdict") | details)

    async def learn(self, request: Request) -> Response:
        user = self._access.user(request)
        _allow_only(request, "user", "category")
        message, label = await self._message(request), request.path_params["label"]
        category = request.query_params.get("category")
        standing = partial(verdict_at_once, self._service.filter, message, user)
        before = await self._service.read(standing)
        outcome = await self._service.learn(message, label, user, "http", category)
        verdicts = {"before": before, "after": await self._service.read(standing)}
        fields = {when: one and _verdict_fields(one) for when, one in verdicts.items()}
        return JSONResponse({"outcome": outcome} | fields)

    async def forget(self, request: Request) -> Response:
        user = self._access.user(request)
        _allow_only(request, "user")
        forgotten = await self._service.forget(await self._message(request), user)
        return JSONResponse({"forgotten": forgotten})

    async def status(self, request: Request) -> Response:
        caller = self._access.caller(request)
        user = caller.acting_for(request.query_params.get("user"))
        _allow_only(request, "user")
        status = await self._service.read(self._service.filter.store.history.status, user=user)
        when = status.last_learned and status.last_learned.isoformat()
        store = status.store if caller.only_user is None else None
        return JSONResponse(status._asdict() | {"last_learned": when, "store": store})

    async def health(self, request: Request) -> Response:
        self._service.filter.classify("")
        return JSONResponse({"status": "ok"})

    async def readiness(self, request: Request) -> Response:
        health = await self._check.health()
        fields = {"ready": not health.problems, "problems": health.problems, **health._asdict()}
        return JSONResponse(fields, 503 if health.problems else 200)

    async def metrics(self, request: Request) -> Response:
        health = await self._check.health()
        text = self._service.metrics.text({"ready": not health.problems, **health._asdict()})
        return PlainTextResponse(text, media_type="text/plain; version=0.0.4")

    async def _message(self, request: Request) -> Submitted:
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "send the message without Content-Encoding")
        if kind == "multipart/form-data":
            raise HTTPException(415, "send the message itself as the body, not as an upload")
        body = await read_body(request, self._service)
        if not body:
            raise InputError("the body is empty; send the message in it")
        if kind == "application/json":
            return _from_json(body)
        return (
            await self._service.run_by_size(body, decode_text, body)
            if kind == "text/plain"
            else body
        )


async def read_body(request: Request, service: Service) -> bytes:
    service.check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async for piece in request.stream():
        body += piece
        service.check_size(len(body))
    return bytes(body)


def _from_json(body: bytes) -> Submitted:
    if len(body) > MAX_JSON_BYTES:
        raise HTTPException(413, f"JSON is limited to {MAX_JSON_BYTES:,} bytes; send text/plain")
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError("the body is not valid JSON") from error
    match given:
        case {"text": str(text), **others} if not others:
            return text
        case {"fields": dict(fields), **others} if not others:
            return fields
    raise InputError('the JSON must be {"text": "..."} or {"fields": {"name": "...", ...}}')


def _verdict_fields(verdict: Verdict) -> dict[str, object]:
    # `asdict` copies deeply, which costs a tenth of a verdict's time.
    return {name: getattr(verdict, name) for name in verdict.__match_args__}


def _allow_only(request: Request, *known: str) -> None:
    """A misspelt `user` would otherwise teach the wrong person's filter."""
    if request.scope["query_string"]:
        for name in request.query_params:
            if name not in known:
                raise InputError(f"unknown parameter {name!r:.40}; known: {', '.join(known)}")


def _number(request: Request, name: str) -> float | None:
    text = request.query_params.get(name)
    try:
        return None if text is None else float(text)
    except ValueError as error:
        raise InputError(f"{name} must be a number") from error


def build_app(
    service: Service, access: Access, hosts: Iterable[str], pages: list[Route]
) -> Starlette:
    return Starlette(
        routes=Api(service, access).routes() + pages,
        middleware=[Middleware(SameSiteOnly, hosts)],
        exception_handlers=failure_handlers(service),
    )


def failure_handlers(
    service: Service,
) -> dict[Any, Callable[[Request, Exception], Awaitable[Response]]]:
    async def reply_to_failure(request: Request, error: Exception) -> Response:
        status, words = status_and_words(error, service)
        headers = error.headers if isinstance(error, HTTPException) else None
        return JSONResponse({"error": words}, status, headers)

    failures = HTTPException, InputError, StoreError, ClientDisconnect, Exception
    return dict.fromkeys(failures, reply_to_failure)


def status_and_words(error: Exception, service: Service) -> tuple[int, str]:
    """An HTTP status and words safe to show to anyone. What is not the caller's fault is logged."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, InputError):
        status = 413 if isinstance(error, MessageTooLargeError) else 400
        return status, str(error).encode(errors="replace").decode()
    if isinstance(error, ClientDisconnect):
        return 400, "the request was cut short"
    service.failed("http: a request failed", error)
    if isinstance(error, StoreError) and service.filter.saved:
        return 409, "this server has a read-only model file; the server's log says more"
    if isinstance(error, StoreError):
        return 503, "the store cannot be used just now; the server's log says why"
    return 500, "something failed inside hamwise; the server's log says where"
