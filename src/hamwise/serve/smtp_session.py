"""What a mail server tells its milter about a session, and the Received header it amounts to."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address

_MACROS = (b"i", b"j", b"v", b"tls_version", b"auth_authen", b"rcpt_mailer")
_ONWARD_MAILERS = (b"smtp", b"esmtp")
_WORD = re.compile(rb"[!-~]{1,320}")


@dataclass(slots=True)
class SmtpSession:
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
