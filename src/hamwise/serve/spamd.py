"""SpamAssassin's spamd protocol, as spamc and Exim's `spam =` speak it."""

import os
import pwd
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from hamwise.client.address import parse_address
from hamwise.errors import InputError
from hamwise.labels import Label
from hamwise.serve.connections import Answer, Reply
from hamwise.serve.service import Service
from hamwise.settings.serve import ServeSettings
from hamwise.stamp import SPAM_POINTS, stamp, verdict_headers
from hamwise.store.users import checked_user
from hamwise.verdict import Explanation, Verdict, without_categories

MAX_HEAD_BYTES = 8192

_VERBS = "CHECK SYMBOLS REPORT REPORT_IFSPAM PROCESS HEADERS PING SKIP TELL".split()  # noqa: SIM905
_FIRST_LINE = re.compile(rf"({'|'.join(_VERBS)}) SPAMC/(\d{{1,3}})\.(\d{{1,3}})")
_END_OF_HEAD = re.compile(rb"\n\r?\n")


_OK = "SPAMD/1.1 0 EX_OK\r\n"
_NAMING_WITNESSES = ("SYMBOLS", "REPORT", "REPORT_IFSPAM")
_NOT_CLASSIFYING = ("PING", "SKIP", "TELL")
_EXIM_ENVELOPE = re.compile(rb"From .*\n(?:X-Envelope-(?:From|To):.*\n(?:[ \t].*\n)*){0,2}")
# spamc appends what follows the first of these to a HEADERS reply, so that must end just there.
_END_OF_HEADERS = re.compile(rb"\r\n\r\n|\n\n")
_ABOVE_RECEIVED = re.compile(rb"(?:.+\n){0,200}?(?=Received:)")
_MOST_STARS = 50
_FOR_EVERYONE = "nobody"
"""The user that Exim names for mail to anyone. It gets the owner's verdict."""


class SpamdError(Exception):
    """A request that gets one line in reply: a code from sysexits.h and why."""

    def __init__(self, reason: str, code: int = os.EX_PROTOCOL) -> None:
        super().__init__(f"SPAMD/1.0 {code} {reason}\r\n")


class SpamdRequest(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By lower-case name."""
    length: int | None

    @property
    def user(self) -> str:
        named = self.headers.get("user", "")
        return "" if named in _names_of_the_owner() else named

    def listed(self, header: str) -> set[str]:
        return set(self.headers.get(header, "").lower().replace(",", " ").split())


def _take_head(buffer: bytearray, *, ended: bool) -> SpamdRequest | None:
    """Remove everything before the message from the buffer, or return None until it is whole."""
    first_end = buffer.find(b"\n", 0, MAX_HEAD_BYTES)
    blank = _END_OF_HEAD.search(buffer, 0, MAX_HEAD_BYTES)
    if not blank and len(buffer) >= MAX_HEAD_BYTES:
        raise SpamdError(f"the request's headers are over {MAX_HEAD_BYTES} bytes")
    if first_end >= 0:
        first = _FIRST_LINE.fullmatch(buffer[:first_end].decode("latin-1").rstrip())
        if not first:
            raise SpamdError("the first line must be a verb and SPAMC/1.x")
        verb, version = first[1], (int(first[2]), int(first[3]))
        # Scripts that check for life often send these with no empty line after.
        if verb in ("PING", "SKIP"):
            return SpamdRequest(verb, version, {}, 0)
        if blank:
            headers = _headers(buffer[first_end + 1 : blank.start()])
            del buffer[: blank.end()]
            return SpamdRequest(verb, version, headers, _length(headers.get("content-length")))
    if ended and buffer:
        raise SpamdError("the request ended before its headers did")
    return None


def _headers(block: bytearray) -> dict[str, str]:
    # With bad bytes replaced, two names in Latin-1 could become one user.
    headers, text = {}, block.decode(errors="surrogateescape")
    for line in text.split("\n") if text else ():
        name, colon, value = line.partition(":")
        if not colon:
            raise SpamdError("a header has no colon")
        headers[name.lower()] = value.strip()
    try:
        checked_user(headers.get("user", ""))
    except InputError as error:
        raise SpamdError("User is too long, or is not printable UTF-8") from error
    if headers.get("compress", "zlib").lower() != "zlib":
        raise SpamdError("Compress must be zlib")
    return headers


def _length(text: str | None) -> int | None:
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 16):
        raise SpamdError("Content-length is not a number")
    return None if text is None else int(text)


class SpamdDialogue:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._request: SpamdRequest | None = None
        self._body = bytearray()
        self._size = 0
        self._awaits_verdict = True

    @property
    def held_bytes(self) -> int:
        return len(self._body) + bool(self._request)

    def cut(self) -> None:
        if self._request and self._request.verb not in _NOT_CLASSIFYING and self._awaits_verdict:
            self._service.unscored("spamd", "", self._request.user, "none")

    def take(self, buffer: bytearray, *, ended: bool) -> Reply | Answer | None:
        try:
            request = self._request = self._request or _take_head(buffer, ended=ended)
            if request is None or not self._take_body(request.length, buffer, ended=ended):
                return None
        except SpamdError as refusal:
            return Reply(str(refusal).encode(), last=True)
        if request.verb in ("PING", "SKIP"):
            return Reply(b"SPAMD/1.5 0 PONG\r\n" if request.verb == "PING" else b"", last=True)
        body, self._body = bytes(self._body), bytearray()
        return self._answer(request, body)

    def _take_body(self, length: int | None, buffer: bytearray, *, ended: bool) -> bool:
        """Past the limit the rest is read and dropped, for a client listens only after sending."""
        size = len(buffer) if length is None else min(len(buffer), length - self._size)
        room = self._service.settings.max_message_bytes + 1 - len(self._body)
        self._body += buffer[: min(size, room)]
        self._size += size
        buffer.clear()
        if ended and length is not None and self._size < length:
            raise SpamdError("the message is shorter than Content-length")
        return ended or self._size == length

    async def _answer(self, request: SpamdRequest, body: bytes) -> Reply:
        respond = self._tell if request.verb == "TELL" else self._classify
        inflate = _inflate if "compress" in request.headers else None
        try:
            async with self._service.inflated(body, inflate) as message:
                return Reply(await respond(request, message, request.user), last=True)
        except SpamdError as refusal:
            return Reply(str(refusal).encode(), last=True)

    async def _classify(self, request: SpamdRequest, raw: bytes, user: str) -> bytes:
        service, verb = self._service, request.verb
        verdict = told = None
        envelope = _EXIM_ENVELOPE.match(raw)
        message = raw[envelope.end() :] if envelope else raw
        if envelope and request.version < (1, 3):
            message = _as_exim_vouches(message, service.filter.settings.authserv_id)
        seen_by = "spamd" if not user or _may_speak_for_users(service.settings) else None
        try:
            service.check_size(len(raw))
            if verb in _NAMING_WITNESSES:
                told = await service.witnesses(message, "spamd", user, seen_by=seen_by)
                verdict = told.verdict
            else:
                verdict = await service.classify(message, "spamd", user, seen_by=seen_by)
        except Exception as error:
            service.let_through("spamd", error, "", user)
        if verdict and request.headers.get("user") == _FOR_EVERYONE:
            verdict = without_categories(verdict)
            told = told and replace(told, verdict=verdict)
        self._awaits_verdict = False
        if verb == "HEADERS" and (
            blank := await service.run_by_size(raw, _END_OF_HEADERS.search, raw)
        ):
            raw = raw[: blank.end()]
        if verb in ("PROCESS", "HEADERS") and len(raw) > service.settings.max_message_bytes:
            raise SpamdError("the message is over the size limit", os.EX_DATAERR)
        is_spam = verdict is not None and verdict.label == "spam"
        points = service.points(verdict, user) if verdict else 0.0
        word = ("No", "Yes")[is_spam] if verb == "REPORT_IFSPAM" else is_spam
        head = f"Spam: {word} ; {points:.1f} / {SPAM_POINTS:.1f}\r\n\r\n"
        if verb == "CHECK" or (verb == "REPORT_IFSPAM" and not is_spam):
            body = b""
        elif verb in _NAMING_WITNESSES:
            body = (_symbols(told) if verb == "SYMBOLS" else _report(told, points)).encode()
        else:
            body = await service.run_by_size(raw, self._stamped, raw, verdict, user, points)
        # Exim, which speaks 1.2, matches the reply by position and allows no other header.
        if verb != "CHECK" and (request.version >= (1, 3) or verb not in _NAMING_WITNESSES):
            head = f"Content-length: {len(body)}\r\n{head}"
        return (_OK + head).encode() + body

    def _stamped(self, raw: bytes, verdict: Verdict | None, user: str, points: float) -> bytes:
        headers, names = self._service.headers(verdict, user), self._service.verdict_names
        if verdict and "X-Spam-Level" in names:
            headers.append(("X-Spam-Level", "*" * min(int(points), _MOST_STARS)))
        return stamp(raw, headers, replacing=names)

    async def _tell(self, request: SpamdRequest, message: bytes, user: str) -> bytes:
        service = self._service
        if not service.settings.allow_tell:
            raise SpamdError("TELL is off; start hamwise serve with --allow-tell", os.EX_NOPERM)
        setting, removing = request.listed("set"), request.listed("remove")
        label = request.headers.get("message-class", "").lower()
        if setting & removing or not setting | removing:
            raise SpamdError("TELL must set or remove a target, not both")
        if setting and label not in ("spam", "ham"):
            raise SpamdError("Message-class must be spam or ham")
        if not message:
            raise SpamdError("the message is empty", os.EX_DATAERR)
        # There is no remote database to report to, so only `local` is ever confirmed.
        done = ""
        try:
            service.check_size(len(message))
            if "local" in removing and await service.forget(message, user):
                done = "DidRemove: local\r\n"
            if "local" in setting:
                kind: Label = "spam" if label == "spam" else "ham"
                if await service.learn(message, kind, user, "spamd") != "known":
                    done = "DidSet: local\r\n"
        except Exception as error:
            service.failed("spamd: a lesson was not stored", error)
            raise SpamdError("the lesson was not stored; see the log", os.EX_IOERR) from error
        return f"{_OK}{done}\r\n".encode()


def _may_speak_for_users(settings: ServeSettings) -> bool:
    """Any client can claim any name, so it takes the operator's word that all are trusted."""
    if settings.allow_tell:
        return True
    is_a_path = isinstance(parse_address(settings.spamd or "0"), str)
    return is_a_path and bool(settings.socket_group)


def _as_exim_vouches(message: bytes, authserv_id: str | None) -> bytes:
    """With empty results above the sender's headers, since only the topmost are believed.

    What Exim adds for itself stands above its own Received header, and the sender's below.
    """
    if not authserv_id:
        return message
    above = _ABOVE_RECEIVED.match(message)
    place = above.end() if above else 0
    empty = f"Authentication-Results: {authserv_id}; none\n".encode()
    return b"".join((message[:place], empty, memoryview(message)[place:]))


@cache
def _names_of_the_owner() -> set[str]:
    """spamc sends its login name and Exim `nobody` when no user is meant."""
    names = {_FOR_EVERYONE, "root"}
    with suppress(KeyError):
        names.add(pwd.getpwuid(os.geteuid()).pw_name)
    return names


def _inflate(data: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    with suppress(zlib.error):
        message = inflater.decompress(data, limit + 1)
        if inflater.eof or len(message) > limit:
            return message
    raise SpamdError("the message is not a whole zlib stream")


def _symbol(witness: str, said: float) -> str:
    return re.sub("[^A-Z0-9]+", "_", f"HAMWISE {witness} {'SPAM' if said > 0 else 'HAM'}".upper())


def _strongest_first(told: Explanation) -> list[tuple[str, float]]:
    heard = [(witness, said) for witness, said in told.parts.items() if round(said, 1)]
    return sorted(heard, key=lambda part: -abs(part[1]))


def _symbols(told: Explanation | None) -> str:
    if told is None:
        return "HAMWISE_UNSCORED"
    witnesses = [_symbol(*part) for part in _strongest_first(told)]
    return ",".join([f"HAMWISE_{told.verdict.label.upper()}", *witnesses])


def _report(told: Explanation | None, points: float) -> str:
    """The first line is the value of X-Hamwise. Exim's configuration copies it and any category."""
    if told is None:
        return "unscored\n"
    verdict = told.verdict
    headers = dict(verdict_headers(verdict.label, verdict.probability, points, verdict.category))
    lines = [
        headers["X-Hamwise"],
        *([f"category: {headers['X-Hamwise-Category']}"] if verdict.category else []),
        *(f"{said:5.1f} {_symbol(witness, said)}" for witness, said in _strongest_first(told)),
    ]
    return "\n".join(lines) + "\n"
