"""From a browser's request to a view, and from its answer or its failure to a reply."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cached_property, partial
from importlib.resources import files
from urllib.parse import quote, unquote

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from hamwise.rendering import templates, theme
from hamwise.serve.access import Caller, bearer_token
from hamwise.serve.api import status_and_words
from hamwise.serve.http import FORM_ROOM_BYTES
from hamwise.serve.pages import actions, views
from hamwise.serve.pages.visit import HtmlPage, Redirect, View, Visit
from hamwise.serve.service import Service
from hamwise.verdict import logistic

Endpoint = Callable[[Request], Awaitable[Response]]

_SHOWING: dict[str, View] = {
    "": views.overview,
    "review": views.review,
    "message": views.stored,
    "try": views.blank_form,
    "history": views.runs,
    "lessons": views.lessons,
}
_CHANGING: dict[str, View] = {
    "teach": actions.teach,
    "undo": actions.undo,
    "forget": actions.forget,
    "log": actions.switch_log,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With "no-referrer", browsers would also blank the Origin of the page's own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATIC_TYPES = {
    "pages.css": "text/css",
    "pages.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_MOST_FIELD_BYTES = 10_000_000
_MOST_SIGN_IN_BYTES = 10_000


SIGNED_IN = "/s/{key}"

_COOKIE = "hamwise"


class Site:
    def __init__(
        self, service: Service, holder_of: Callable[[str], Caller | None], secret: str
    ) -> None:
        self._service, self._sign_ins, self._secret = service, SignIn(holder_of), secret.encode()

    def routes(self) -> list[Route]:
        read, write = self._service.read, self._service.write
        endpoints: list[tuple[str, str, Endpoint]] = [
            *(("GET", name, partial(self._visit, view, read)) for name, view in _SHOWING.items()),
            *(("POST", name, partial(self._visit, do, write)) for name, do in _CHANGING.items()),
            ("POST", "try", partial(self._visit, views.tried, read)),
            ("POST", "sign-in", self._sign_in),
            ("POST", "sign-out", self._sign_out),
            *(("GET", name, partial(self._static, name)) for name in _STATIC_TYPES),
        ]
        return [
            Route(f"{prefix}/{name}", partial(self._reply, endpoint), methods=[method])
            for prefix in ("", SIGNED_IN)
            for method, name, endpoint in endpoints
        ]

    @cached_property
    def _templates(self) -> jinja2.Environment:
        environment = templates("hamwise.serve.pages")
        environment.filters |= {"when": _when, "logistic": logistic}
        environment.globals["most_bytes"] = self._service.settings.max_message_bytes
        return environment

    async def _reply(self, endpoint: Endpoint, request: Request) -> Response:
        request.state.visit = None
        try:
            # If the browser leaves, an upload must stay open for the thread that is reading it.
            response = await asyncio.shield(endpoint(request))
        except Exception as error:
            status, words = status_and_words(error, self._service)
            response = self._render(
                HtmlPage("error", {"words": words}, status), request.state.visit
            )
        response.headers.update(_HEADERS)
        return response

    async def _visit(
        self, view: View, off_the_loop: Callable[..., Awaitable[Response]], request: Request
    ) -> Response:
        if not (caller := self._sign_ins.caller(request)):
            return self._sign_in_form(is_refusal=False)
        user = self._service.filter.user_named(caller.acting_for(request.query_params.get("user")))
        given: dict[str, object] = dict(request.query_params)
        visit = Visit(self._service.filter, user, caller.only_user is None, given, self._secret)
        request.state.visit = visit
        most_bytes = self._service.settings.max_message_bytes + FORM_ROOM_BYTES
        async with _posted(request, most_bytes) as fields:
            given.update(fields)
            return await off_the_loop(lambda: self._render(view(visit), visit))

    async def _sign_in(self, request: Request) -> Response:
        async with _posted(request, _MOST_SIGN_IN_BYTES) as fields:
            token = str(fields.get("token", "")).strip()
        return self._sign_ins.sign_in(request, token) or self._sign_in_form(is_refusal=True)

    async def _sign_out(self, request: Request) -> Response:
        return self._sign_ins.sign_out(request)

    def _sign_in_form(self, *, is_refusal: bool) -> Response:
        response = self._render(HtmlPage("sign_in", {"is_refusal": is_refusal}, 401), None)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def _static(self, name: str, _: Request) -> Response:
        text = files("hamwise.serve.pages").joinpath("static", name).read_text("utf-8")
        return Response(
            theme() + text if name == "pages.css" else text, 200, {}, _STATIC_TYPES[name]
        )

    def _render(self, answer: HtmlPage | Redirect, visit: Visit | None) -> Response:
        if isinstance(answer, Redirect):
            if answer.afterwards:
                self._service.write_later(answer.afterwards)
            return RedirectResponse(answer.link, 303)
        template = self._templates.get_template(f"{answer.template}.html")
        return HTMLResponse(template.render(answer.values, visit=visit), answer.status)


@asynccontextmanager
async def _posted(request: Request, most_bytes: int) -> AsyncIterator[Mapping[str, object]]:
    if request.method != "POST":
        yield {}
        return
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "send the form with a Content-Length")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise HTTPException(413, f"this form takes at most {most_bytes:,} bytes")
    async with request.form(max_files=1, max_fields=10, max_part_size=_MOST_FIELD_BYTES) as form:
        yield form


def _when(moment: datetime | float) -> str:
    """In the server's time zone."""
    seconds = moment.timestamp() if isinstance(moment, datetime) else moment
    then, now = datetime.fromtimestamp(seconds), datetime.now()
    if then.date() == now.date():
        return f"today {then:%H:%M}"
    return f"{then.day} {then:%b %H:%M}" if (now - then).days < 180 else f"{then.day} {then:%b %Y}"


class SignIn:
    """Signing in from a browser.

    Browsers send a host's cookies to all of its ports, where other people's servers may listen. So
    the cookie that holds the token is confined to a path that cannot be guessed without the token.
    """

    def __init__(self, holder_of: Callable[[str], Caller | None]) -> None:
        self._holder_of = holder_of

    def caller(self, request: Request) -> Caller | None:
        if bearer := bearer_token(request):
            return self._holder_of(bearer)
        token = unquote(request.cookies.get(_COOKIE, ""))
        is_own_path = request.path_params.get("key") == _key(token)
        return self._holder_of(token) if is_own_path else None

    def sign_in(self, request: Request, token: str) -> Response | None:
        if not self._holder_of(token):
            return None
        path = SIGNED_IN.format(key=_key(token)) + "/"
        response = RedirectResponse(path, 303)
        is_https = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            _COOKIE, quote(token), path=path, secure=is_https, httponly=True, samesite="strict"
        )
        return response

    def sign_out(self, request: Request) -> Response:
        response = RedirectResponse("/", 303)
        key = quote(request.path_params.get("key", ""), safe="")
        response.delete_cookie(_COOKIE, path=SIGNED_IN.format(key=key) + "/")
        return response


def _key(token: str) -> str:
    return hmac.digest(token.encode(errors="replace"), b"path", "sha256")[:12].hex()
