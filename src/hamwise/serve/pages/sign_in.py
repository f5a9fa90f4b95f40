"""Signing in from a browser.

Browsers send a host's cookies to all of its ports, where other people's servers may listen. So
the cookie that holds the token is confined to a path that cannot be guessed without the token.
"""

import hmac
from collections.abc import Callable
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hamwise.serve.access import Caller, bearer_token

SIGNED_IN = "/s/{key}"

_COOKIE = "hamwise"


class SignIn:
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
