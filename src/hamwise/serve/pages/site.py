"""From a browser's request to a view, and from its answer or its failure to a reply."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cached_property, partial
from importlib.resources import files

import jinja2
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from hamwise.mail import sent_at
from hamwise.rendering import templates, theme
from hamwise.serve.access import Caller
from hamwise.serve.api import status_and_words
from hamwise.serve.http import FORM_ROOM_BYTES
from hamwise.serve.pages import actions, lists, message
from hamwise.serve.pages.overview import overview
from hamwise.serve.pages.refusal import wants_a_page
from hamwise.serve.pages.sessions import SIGNED_IN, Sessions, has_cookie, home_of
from hamwise.serve.pages.visit import HtmlPage, Redirect, View, Visit, place
from hamwise.serve.service import Service

Endpoint = Callable[[Request], Awaitable[Response]]

_SHOWING: dict[str, View] = {
    "": overview,
    "review": lists.review,
    "message": message.stored,
    "try": message.blank_form,
    "tried": message.blank_form,
    "history": lists.runs,
    "lessons": lists.lessons,
    "users": lists.users,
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
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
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


class Site:
    def __init__(
        self, service: Service, holder_of: Callable[[str], Caller | None], secret: str
    ) -> None:
        assert service.filter.store.folder
        self._service, self._secret = service, secret.encode()
        self._sessions = Sessions(service.filter.store.folder, holder_of)

    def routes(self) -> list[Route]:
        read, write = self._service.read, self._service.write
        endpoints: list[tuple[str, str, Endpoint]] = [
            *(("GET", name, partial(self._visit, view, read)) for name, view in _SHOWING.items()),
            *(("POST", name, partial(self._visit, do, write)) for name, do in _CHANGING.items()),
            ("POST", "tried", partial(self._visit, message.tried, read)),
            ("GET", "sign-in", self._sign_in_reopened),
            ("POST", "sign-in", self._sign_in),
            ("POST", "sign-out", self._sign_out),
        ]
        return [
            *(
                Route(f"{prefix}/{name}", partial(self._reply, endpoint), methods=[method])
                for prefix in ("", SIGNED_IN)
                for method, name, endpoint in endpoints
            ),
            *(
                Route(f"/{name}", partial(self._reply, partial(self._static, name)))
                for name in _STATIC_TYPES
            ),
            _AnyOtherPage(
                "/{rest:path}", partial(self._reply, self._unknown), methods=["GET", "POST"]
            ),
        ]

    @cached_property
    def _templates(self) -> jinja2.Environment:
        environment = templates("hamwise.serve.pages")
        environment.filters |= {"when": _when, "sent_at": sent_at}
        environment.globals["place_of"] = place
        environment.globals["most_bytes"] = self._service.settings.max_message_bytes
        return environment

    async def _reply(self, endpoint: Endpoint, request: Request) -> Response:
        request.state.visit = None
        try:
            # If the browser leaves, an upload must stay open for the thread that is reading it.
            response = await asyncio.shield(endpoint(request))
        except Exception as error:
            status, words = status_and_words(error, self._service)
            page = HtmlPage("error", {"words": words, "home": home_of(request)}, status)
            response = self._render(page, request.state.visit)
        response.headers.update(_HEADERS)
        return response

    async def _visit(
        self, view: View, off_the_loop: Callable[..., Awaitable[Response]], request: Request
    ) -> Response:
        if not (caller := self._sessions.caller(request)):
            return self._sign_in_form(request, "")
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
        return self._sessions.sign_in(request, token) or self._sign_in_form(request, "refused")

    async def _sign_in_reopened(self, request: Request) -> Response:
        if self._sessions.caller(request):
            return RedirectResponse(home_of(request), 303)
        return self._sign_in_form(request, "out" if "out" in request.query_params else "")

    async def _sign_out(self, request: Request) -> Response:
        return self._sessions.sign_out(request)

    async def _unknown(self, request: Request) -> Response:
        path, home = request.scope["path"], home_of(request)
        if path == home.rstrip("/"):
            return RedirectResponse(home, 303)
        if path.removeprefix(home) in (*_CHANGING, "sign-out"):
            raise HTTPException(405, "that address belongs to a button, so opening it did nothing")
        raise HTTPException(404, "there is no page at this address")

    def _sign_in_form(self, request: Request, news: str) -> Response:
        news = news or ("ended" if has_cookie(request) else "")
        response = self._render(HtmlPage("sign_in", {"news": news}, 401), None)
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


class _AnyOtherPage(Route):
    """For browsers only: a program that asks for a wrong address gets the API's answer."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if wants_a_page(Headers(scope=scope)) and not scope["path"].startswith("/v1/"):
            return super().matches(scope)
        return Match.NONE, {}
