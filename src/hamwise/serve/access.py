"""Who may ask what over HTTP: tokens, and the checks that keep other web sites out."""

import hmac
import ipaddress
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hamwise.errors import StoreError
from hamwise.filter import Filter
from hamwise.store.files import explained, locked, replacing
from hamwise.store.tokens import user_of_token
from hamwise.store.users import plain_name, untagged

TOKEN_FILE = "token"
_SHORTEST_TOKEN = 16


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Caller(NamedTuple):
    only_user: str | None
    """None for the operator, who may act for anyone."""

    def acting_for(self, asked: str | None) -> str:
        if self.only_user is None:
            return asked or ""
        holder = plain_name(self.only_user)
        if asked is not None and holder not in (name := plain_name(asked), untagged(name)):
            raise HTTPException(403, "this token acts for one user only; leave out `user`")
        return self.only_user


class Access:
    def __init__(self, spam_filter: Filter, token: str) -> None:
        self._filter, self._token = spam_filter, token.encode()

    def holder_of(self, token: str) -> Caller | None:
        if hmac.compare_digest(token.encode(errors="replace"), self._token):
            return Caller(None)
        user = user_of_token(self._filter.store, token) if token else None
        return None if user is None else Caller(user)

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
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await app(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost")
        if not self._is_ours(host):
            return "this host name is not known here; add it to serve.http_hosts in the settings"
        origin = headers.get("origin")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return "requests from pages of another site are refused"
        return None

    def _is_ours(self, host: str) -> bool:
        name = _host_name(host)
        return name in self._hosts or _is_an_address(name)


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
                        file.write(f"{secrets.token_urlsafe(32)}\n".encode())
        token = path.read_text("utf-8-sig", errors="replace").strip()
    if len(token) < _SHORTEST_TOKEN:
        raise StoreError(f"{path} is too short to be a safe token; delete it to get a new one")
    return token
