"""Who may ask what over HTTP: tokens, and the checks that keep other web sites out."""

import hmac
import ipaddress
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hamwise.errors import StoreError
from hamwise.filter import Filter
from hamwise.serve.pages.refusal import refusal_page, wants_a_page
from hamwise.store.files import explained, locked, replacing
from hamwise.store.tokens import new_token, user_of_token
from hamwise.store.users import plain_name

TOKEN_FILE = "token"
_SHORTEST_TOKEN = 16


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Caller(NamedTuple):
    only_user: str | None
    """None for the operator, who may act for anyone."""
    user_named: Callable[[str], str] = plain_name
    """Only the store knows whether `ann+shop@` is Ann or somebody else."""

    def acting_for(self, asked: str | None) -> str:
        if self.only_user is None:
            return asked or ""
        if asked is not None and plain_name(self.user_named(asked)) != plain_name(self.only_user):
            raise HTTPException(403, "this token acts for one user only; leave out `user`")
        return self.only_user


class Access:
    def __init__(self, spam_filter: Filter, token: str) -> None:
        self._filter, self._token = spam_filter, token.encode()

    def holder_of(self, token: str) -> Caller | None:
        if hmac.compare_digest(token.encode(errors="replace"), self._token):
            return Caller(None)
        user = user_of_token(self._filter.store, token) if token else None
        return None if user is None else Caller(user, self._filter.user_named)

    def caller(self, request: Request) -> Caller:
        if caller := self.holder_of(bearer_token(request)):
            return caller
        raise HTTPException(
            401,
            f"this needs `Authorization: Bearer TOKEN`, with the store's `{TOKEN_FILE}` file "
            "or a token from `hamwise token`",
            {"WWW-Authenticate": "Bearer"},
        )

    def user(self, request: Request) -> str:
        """Whom an authenticated request acts for."""
        return self.caller(request).acting_for(request.query_params.get("user"))


class SameSiteOnly:
    """Refuse what a page on another site makes a browser send.

    Such a page shows in `Origin`; or, if it has pointed its own name at this machine, in `Host`.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {"localhost", *(_host_name(host) for host in hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if self._is_ours(host) and origin is not None:
            if (opened_at := origin.partition("://")[2]).lower() == host.lower():
                return None
            # A proxy may have rewritten Host. No page can make a browser say this falsely.
            if headers.get("sec-fetch-site") != "same-origin":
                return _refused(headers, "requests from pages of another site are refused", "")
            host = opened_at
        if self._is_ours(host):
            return None
        words = "this host name is not known here; add it to serve.http_hosts in the settings"
        return _refused(headers, words, _host_name(host))

    def _is_ours(self, host: str) -> bool:
        name = _host_name(host)
        return name in self._hosts or _is_an_address(name)


def _refused(headers: Headers, words: str, unknown_name: str) -> Response:
    if wants_a_page(headers):
        return refusal_page(unknown_name)
    return JSONResponse({"error": words}, 403)


@lru_cache(maxsize=8)
def _is_an_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


@lru_cache(maxsize=8)
def _host_name(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""


def operator_token(folder: Path) -> str:
    """The token that may do anything, made on first use."""
    path = folder / TOKEN_FILE
    with explained(path):
        if not path.exists():
            with locked(folder, "create"):
                if not path.exists():
                    with replacing(path, in_store=True) as file:
                        file.write(f"{new_token()}\n".encode())
        token = path.read_text("utf-8-sig", errors="replace").strip()
    if len(token) < _SHORTEST_TOKEN:
        raise StoreError(f"{path} is too short to be a safe token; delete it to get a new one")
    return token
