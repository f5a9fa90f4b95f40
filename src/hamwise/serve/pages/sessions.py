"""Signing in from a browser, and out again.

A session is the token in two halves, of which neither says anything alone: random bytes in the
cookie, and the token masked by them in a file of the store. Every worker sees the file, signing out
deletes it, and a token that is revoked takes its sessions with it.

Browsers send a host's cookies to all of its ports, where other people's servers may listen. So
the cookie is confined to a path that cannot be guessed without the token.
"""

import hmac
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256, shake_256
from pathlib import Path

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hamwise.serve.access import Caller, bearer_token
from hamwise.store.files import create_subfolder, explained, replacing

SIGNED_IN = "/s/{key}"

_COOKIE = "hamwise"
_LONGEST_SECONDS = 30 * 86_400
_MOST_PER_TOKEN = 100


class Sessions:
    def __init__(self, store_folder: Path, holder_of: Callable[[str], Caller | None]) -> None:
        self._folder, self._holder_of = store_folder / "sessions", holder_of

    def caller(self, request: Request) -> Caller | None:
        if bearer := bearer_token(request):
            return self._holder_of(bearer)
        if file := self._file_of(request):
            with explained(file), suppress(FileNotFoundError):
                if file.stat().st_mtime > time.time() - _LONGEST_SECONDS:
                    token = _masked(file.read_bytes(), request.cookies[_COOKIE])
                    return self._holder_of(token.decode(errors="replace"))
        return None

    def sign_in(self, request: Request, token: str) -> Response | None:
        if not self._holder_of(token):
            return None
        self._end(request)
        key, secret = _key(token), secrets.token_urlsafe(32)
        with explained(self._folder):
            create_subfolder(self._folder)
            self._drop_old(key)
            with replacing(self._file(key, secret), in_store=True, durable=False) as file:
                file.write(_masked(token.encode(), secret))
        path = SIGNED_IN.format(key=key) + "/"
        response = RedirectResponse(path, 303)
        is_https = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            _COOKIE, secret, path=path, secure=is_https, httponly=True, samesite="strict"
        )
        return response

    def sign_out(self, request: Request) -> Response:
        self._end(request)
        response = RedirectResponse(home_of(request) + "sign-in?out=1", 303)
        response.delete_cookie(_COOKIE, path=home_of(request))
        return response

    def _end(self, request: Request) -> None:
        if file := self._file_of(request):
            with explained(file):
                file.unlink(missing_ok=True)

    def _file_of(self, request: Request) -> Path | None:
        key, secret = _key_in_path(request), request.cookies.get(_COOKIE)
        return self._file(key, secret) if key and secret else None

    def _file(self, key: str, secret: str) -> Path:
        return self._folder / f"{key}-{sha256(secret.encode(errors='replace')).hexdigest()}"

    def _drop_old(self, key: str) -> None:
        # Another worker may be doing the same.
        with suppress(FileNotFoundError):
            begun = {file: file.stat().st_mtime for file in self._folder.iterdir()}
            own = sorted(
                (file for file in begun if file.name.startswith(key)), key=begun.__getitem__
            )
            expired = [file for file in begun if begun[file] < time.time() - _LONGEST_SECONDS]
            for file in expired + own[: 1 - _MOST_PER_TOKEN]:
                file.unlink(missing_ok=True)


def has_cookie(request: Request) -> bool:
    return _COOKIE in request.cookies


def home_of(request: Request) -> str:
    """The address of the overview, for whoever made this request."""
    key = _key_in_path(request)
    return SIGNED_IN.format(key=key) + "/" if key else "/"


def _key_in_path(request: Request) -> str:
    found = re.match(SIGNED_IN.format(key=r"([0-9a-f]{24})(?:/|\Z)"), request.scope["path"])
    return found[1] if found else ""


def _key(token: str) -> str:
    return hmac.digest(token.encode(errors="replace"), b"path", "sha256")[:12].hex()


def _masked(data: bytes, secret: str) -> bytes:
    """Doing this twice gives the data back."""
    mask = shake_256(secret.encode(errors="replace")).digest(len(data))
    return bytes(one ^ other for one, other in zip(data, mask, strict=True))
