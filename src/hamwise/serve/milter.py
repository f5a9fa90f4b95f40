"""The milter protocol, version 6, as Postfix and Sendmail speak it."""

import re
import struct
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address

from hamwise.serve.connections import Answer, PeerError, Reply
from hamwise.serve.delivery import DEFERRAL, REJECTION, Envelope, decide
from hamwise.serve.service import Service
from hamwise.stamp import VERDICT_HEADERS

_MACROS = (b"i", b"j", b"v", b"tls_version", b"auth_authen", b"rcpt_mailer")
_ONWARD_MAILERS = (b"smtp", b"esmtp")
_WORD = re.compile(rb"[!-~]{1,320}")


MAX_PACKET_BYTES = 2_000_000
"""Sendmail sends up to 1 MB of body at once; Postfix cuts a header at 100 KB by default."""

_PACKETS_PER_STEP = 64
_PREFACE = struct.Struct("!Ic")
"""The size of the rest of a packet, and its command."""
_VERSION = 6
_ADD_AND_CHANGE_HEADERS = 0x01 | 0x10
_OMIT_UNUSED_STEPS = 0x40 | 0x100 | 0x200
_LEADING_SPACE = 0x100000
# The flag with which the mail server agrees not to wait for a reply to each step.
_NO_REPLY = {b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"R": 0x8000, b"L": 0x80, b"B": 0x80000}
_WANTED = _OMIT_UNUSED_STEPS | _LEADING_SPACE | sum(_NO_REPLY.values())

_FORGEABLE = {name.lower().encode(): name for name in VERDICT_HEADERS}
_LONE_CR = re.compile(rb"\r(?!\n)")
_QUEUE_ID = re.compile(rb"\w{1,40}")
_REFUSALS = {"defer": f"451 4.7.1 {DEFERRAL}\0", "reject": f"550 5.7.1 {REJECTION}\0"}


@dataclass(slots=True)
class SmtpSession:
    """What a mail server tells its milter about a session, and the Received header it makes."""

    client: bytes = b""
    address: bytes = b""
    helo: bytes = b""
    macros: dict[bytes, bytes] = field(default_factory=dict)

    def note_client(self, data: bytes) -> None:
        """A name, then a byte for the address family, two for the port, and the address."""
        name, _, rest = data.partition(b"\0")
        if rest.startswith((b"4", b"6")):
            address = self.address = _word(rest[3:]).removeprefix(b"IPv6:")
            name = b"unknown" if name.startswith(b"[") else _word(name)
            self.client = b"%b [%b%b]" % (name, b"IPv6:" * rest.startswith(b"6"), address)

    def note_helo(self, data: bytes) -> None:
        self.helo = _word(data)

    def note_macros(self, data: bytes) -> None:
        texts = data[1:].split(b"\0", 100)
        for name, value in zip(texts[::2], texts[1::2], strict=False):
            if (name := name.strip(b"{}")) in _MACROS:
                self.macros[name] = value[:320]

    def take(self, macro: bytes) -> bytes:
        """A macro that is true of one message only."""
        return self.macros.pop(macro, b"")

    def take_queue_id(self) -> str:
        found = _QUEUE_ID.fullmatch(self.take(b"i"))
        return found[0].decode() if found else ""

    def is_sending_out(self) -> bool:
        """Whether a client on our own network is writing to a recipient elsewhere.

        Neither shows it alone: fetchmail brings mail in, and a gateway passes mail on.
        """
        if self.take(b"rcpt_mailer") in _ONWARD_MAILERS:
            with suppress(ValueError):
                return ip_address(self.address.decode()).is_private
        return False

    def received(self, queue_id: str, recipient: bytes | None) -> bytes:
        """The server hides its own header from a milter, yet every copy that is learned has it."""
        if not self.client:
            return b""
        macros = self.macros
        return b"Received: from %b (%b)\r\n\tby %b (%b) with ESMTP%b id %b%b; %b\r\n" % (
            self.helo or b"unknown",
            self.client,
            _word(macros.get(b"j", b"")),
            _word(macros.get(b"v", b"")),
            b"S" if macros.get(b"tls_version") else b"",
            queue_id.encode(),
            b"\r\n\tfor " + _word(recipient) if recipient else b"",
            _date(int(time.time())),
        )


def _word(text: bytes) -> bytes:
    found = _WORD.match(text)
    return found[0] if found else b""


@lru_cache(maxsize=1)
def _date(now: int) -> bytes:
    return time.strftime("%a, %d %b %Y %H:%M:%S %z (%Z)", time.localtime(now)).encode()


def _packet(command: bytes, data: bytes = b"") -> bytes:
    return (len(data) + 1).to_bytes(4) + command + data


_CONTINUE = Reply(_packet(b"c"))
_ACCEPT = _packet(b"a")


@dataclass(slots=True)
class _Message:
    size: int = 0
    is_whole: bool = True
    headers: bytearray = field(default_factory=bytearray)
    body: bytearray = field(default_factory=bytearray)
    forged: Counter[str] = field(default_factory=Counter)
    envelope: Envelope = field(default_factory=lambda: Envelope("milter"))


class MilterDialogue:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._agreed = 0
        self._message = _Message()
        self._session = SmtpSession()

    @property
    def held_bytes(self) -> int:
        return min(self._message.size, self._service.settings.max_message_bytes)

    def cut(self) -> None:
        envelope = self._message.envelope
        if self._message.size and not envelope.is_outgoing:
            queue_id = envelope.queue_id or self._session.take_queue_id()
            self._service.unscored("milter", queue_id, "", "none")

    def take(self, buffer: bytearray, *, ended: bool) -> Reply | Answer | None:
        for _ in range(_PACKETS_PER_STEP):
            if len(buffer) < _PREFACE.size:
                return None
            size, command = _PREFACE.unpack_from(buffer)
            if not 0 < size <= MAX_PACKET_BYTES:
                raise PeerError
            if len(buffer) < (end := 4 + size):
                return None
            data = bytes(buffer[_PREFACE.size : end])
            del buffer[:end]
            if step := self._step(command, data):
                return step
        return Reply(b"")

    def _step(self, command: bytes, data: bytes) -> Reply | Answer | None:
        message = self._message
        match command:
            case b"L":
                self._add_header(data)
            case b"B":
                self._keep(message.body, data)
            case b"M":
                self._message = _Message(size=1)
                self._message.envelope.is_outgoing = bool(self._session.take(b"auth_authen"))
            case b"R":
                message.envelope.is_outgoing |= self._session.is_sending_out()
                message.envelope.add_recipient(data.partition(b"\0")[0])
            case b"E":
                self._keep(message.body, data)
                message.envelope.queue_id = self._session.take_queue_id()
                return self._finish(message)
            case b"C":
                self._session.note_client(data)
            case b"H":
                self._session.note_helo(data)
            case b"D":
                self._session.note_macros(data)
                return None
            case b"A" | b"K":
                self._message = _Message()
                self._session.take(b"auth_authen")
                if command == b"K":
                    self._session = SmtpSession()
                return None
            case b"O":
                return self._negotiate(data)
            case b"Q":
                self._message = _Message()
                return Reply(b"", last=True)
            case _ if command not in b"TNU":
                raise PeerError
        return None if self._agreed & _NO_REPLY.get(command, 0) else _CONTINUE

    def _negotiate(self, data: bytes) -> Reply:
        if len(data) < 12:
            raise PeerError
        version, actions, offered = struct.unpack_from("!III", data)
        # Without both, a forged verdict would stay in the mail.
        if ~actions & _ADD_AND_CHANGE_HEADERS:
            raise PeerError
        self._agreed = offered & _WANTED
        terms = struct.pack("!III", min(version, _VERSION), _ADD_AND_CHANGE_HEADERS, self._agreed)
        return Reply(_packet(b"O", terms))

    def _add_header(self, data: bytes) -> None:
        name, _, value = data.removesuffix(b"\0").partition(b"\0")
        if forged := _FORGEABLE.get(name.rstrip().lower()):
            self._message.forged[forged] += 1
        # The mail server sees one header where our reader would see a CR start another.
        value = _LONE_CR.sub(b" ", value)
        colon = b":" if self._agreed & _LEADING_SPACE else b": "
        self._keep(self._message.headers, b"%b%b%b\r\n" % (name, colon, value))

    def _keep(self, kept: bytearray, piece: bytes) -> None:
        message = self._message
        message.size += len(piece)
        # A reload may raise the limit after a piece was dropped.
        message.is_whole &= message.size <= self._service.settings.max_message_bytes
        if message.is_whole and not message.envelope.is_outgoing:
            kept += piece

    async def _finish(self, message: _Message) -> Reply:
        service, envelope = self._service, message.envelope
        ours = service.verdict_names
        forged = {name: copies for name, copies in message.forged.items() if name in ours}
        raw = self._as_delivered(message) if message.is_whole else service.too_large()
        action, verdict, user = await decide(service, envelope, raw, sum(forged.values()))
        self._message = _Message()
        if refusal := _REFUSALS.get(action):
            return Reply(_packet(b"y", refusal.encode()))
        if envelope.is_outgoing:
            return Reply(_ACCEPT)
        return Reply(self._edits(forged, service.headers(verdict, user)) + _ACCEPT)

    def _as_delivered(self, message: _Message) -> bytes:
        envelope = message.envelope
        recipient = envelope.recipients[0] if len(envelope.recipients) == 1 else None
        received = self._session.received(envelope.queue_id, recipient)
        raw = b"".join([received, message.headers, b"\r\n", message.body])
        message.body.clear()
        return raw

    def _edits(self, forged: dict[str, int], headers: list[tuple[str, str]]) -> bytes:
        # The mail server renumbers a header's copies after each deletion, so the last goes first.
        deletions = [
            _packet(b"m", number.to_bytes(4) + name.encode() + b"\0\0")
            for name, copies in forged.items()
            for number in range(copies, 0, -1)
        ]
        space = " " if self._agreed & _LEADING_SPACE else ""
        insertions = [
            _packet(b"i", bytes(4) + f"{name}\0{space}{value}\0".encode())
            for name, value in reversed(headers)
        ]
        return b"".join(deletions + insertions)
