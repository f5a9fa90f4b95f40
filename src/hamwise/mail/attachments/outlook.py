"""A message as Outlook holds it, and the same message in MIME."""

import codecs
import re
from base64 import encodebytes
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from hamwise.mail import limits
from hamwise.mail.attachments import rtf
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.charsets import decode_text
from hamwise.mail.reading import one_line, storable

# The numbers of types and properties are those of MS-OXPROPS.
NARROW, WIDE, BINARY, OBJECT, INTEGER = 0x1E, 0x1F, 0x102, 0x0D, 0x03
SUBJECT, BODY, CONTENT, SHORT_NAME, CODE_PAGE = 0x0037, 0x1000, 0x3701, 0x3704, 0x3FFD
_HEADERS, _RTF, _HTML, _HTML_CODE_PAGE, _MESSAGE_ID = 0x007D, 0x1009, 0x1013, 0x3FDE, 0x1035
_LONG_NAME, _MIME_TYPE, _DISPLAY_NAME, _RECIPIENT_TYPE = 0x3707, 0x370E, 0x3001, 0x0C15
_TIMES = (0x0039, 0x0E06, 0x3007)
_SENDER_NAMES = (0x0042, 0x0C1A)
_SENDER_ADDRESSES = (0x5D02, 0x5D01, 0x0065, 0x0C1F)
_RECIPIENT_ADDRESSES = (0x39FE, 0x3003)
TEXTS = frozenset(
    (
        *(SUBJECT, BODY, CONTENT, SHORT_NAME, _HEADERS, _RTF, _HTML, _MESSAGE_ID, _LONG_NAME),
        *(_MIME_TYPE, _DISPLAY_NAME, *_SENDER_NAMES, *_SENDER_ADDRESSES, *_RECIPIENT_ADDRESSES),
    )
)
"""The properties of varying length that are used."""
MAX_NESTING = 8
STEPS_PER_ITEM = 150
"""What it can cost to write one as MIME."""

_FIELD = re.compile(r"(?im)^(?!content-|mime-version)[!-9;-~]++:.*+(?:\n[ \t].*+)*")
_CODECS = {20127: "ascii", 20866: "koi8-r", 50220: "iso2022_jp", 51932: "euc-jp", 54936: "gb18030"}


class Item:
    """A message, a recipient or an attachment."""

    def __init__(self) -> None:
        self.properties: dict[int, tuple[int, bytes]] = {}
        """By number, the type and the value."""
        self.recipients: list[Item] = []
        self.attachments: list[Item] = []
        self.message: Item | None = None

    def value(self, number: int) -> bytes:
        return self.properties.get(number, (0, b""))[1]

    def integer(self, number: int, size: int = 4) -> int:
        return int.from_bytes(self.value(number)[:size], "little")

    def text(self, number: int, code_page: int, size: int = 2**20) -> str:
        kind, value = self.properties.get(number, (WIDE, b""))
        value = limits.both_ends(value, size, b"")
        if kind == WIDE:
            return storable(value.decode("utf-16-le", "replace"))
        with suppress(LookupError, UnicodeError):
            return storable(codecs.decode(value, _codec(code_page)))
        return storable(decode_text(value))

    def line(self, numbers: tuple[int, ...], code_page: int, holding: str = "") -> str:
        """The first of these properties that is given, as a header can hold it."""
        lines = (
            one_line(self.text(number, code_page, limits.MAX_FIELD_BYTES)) for number in numbers
        )
        return next((line for line in lines if line and holding in line), "")


def _codec(code_page: int) -> str:
    if 28591 <= code_page <= 28606:
        return f"iso8859-{code_page - 28590}"
    # Python remembers every name that it fails to find, so a sender must not choose among many.
    return _CODECS.get(code_page) or (f"cp{code_page}" if 0 < code_page < 1260 else "utf-8")


def as_mime(message: Item, budget: Budget, depth: int = 0) -> bytes:
    code_page = message.integer(CODE_PAGE) or message.integer(_HTML_CODE_PAGE)
    parts = _body(message, code_page, budget, depth)
    parts += [_attachment(one, code_page, budget, depth) for one in message.attachments]
    return _head(message, code_page).encode() + _multipart(b"mixed", parts, depth)


def _head(message: Item, code_page: int) -> str:
    received = _FIELD.findall(message.text(_HEADERS, code_page, limits.MAX_HEADER_BYTES // 4))
    given = {field.partition(":")[0].lower() for field in received}
    made = {
        "From": _mailbox(message, _SENDER_NAMES, _SENDER_ADDRESSES, code_page),
        "To": _recipients(message, 1, code_page),
        "Cc": _recipients(message, 2, code_page),
        "Subject": message.line((SUBJECT,), code_page),
        "Date": _date(message),
        "Message-ID": message.line((_MESSAGE_ID,), code_page),
    }
    lacking = [
        f"{name}: {text}" for name, text in made.items() if text and name.lower() not in given
    ]
    return "\n".join([*received, *lacking, "MIME-Version: 1.0\n"])


def _recipients(message: Item, kind: int, code_page: int) -> str:
    return ", ".join(
        _mailbox(one, (_DISPLAY_NAME,), _RECIPIENT_ADDRESSES, code_page)
        for one in message.recipients
        if one.integer(_RECIPIENT_TYPE, 1) == kind
    )


def _mailbox(item: Item, names: tuple[int, ...], addresses: tuple[int, ...], code_page: int) -> str:
    # Within one Exchange server, an address may be a path in its directory instead.
    name, address = item.line(names, code_page), item.line(addresses, code_page, "@")
    return " ".join(filter(None, [name and _in_quotes(name), address and f"<{address}>"]))


def _in_quotes(text: str) -> str:
    return '"' + text.replace("\\", "").replace('"', "") + '"'


def _date(message: Item) -> str:
    for number in _TIMES:
        if ticks := message.integer(number, 8):
            with suppress(OverflowError):
                since = timedelta(seconds=ticks // 10**7)
                return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + since)
    return ""


def _body(message: Item, code_page: int, budget: Budget, depth: int) -> list[bytes]:
    html = message.text(_HTML, message.integer(_HTML_CODE_PAGE))
    if not html and (compressed := message.value(_RTF)):
        html = storable(rtf.as_html(compressed, budget))
    versions = [
        _leaf(f"text/{subtype}; charset=utf-8", text.encode())
        for subtype, text in [("plain", message.text(BODY, code_page)), ("html", html)]
        if text
    ]
    return [_multipart(b"alternative", versions, depth)] if len(versions) > 1 else versions


def _attachment(attachment: Item, code_page: int, budget: Budget, depth: int) -> bytes:
    if attachment.message:
        return b"Content-Type: message/rfc822\n\n" + as_mime(attachment.message, budget, depth + 1)
    content, declared = attachment.value(CONTENT), attachment.line((_MIME_TYPE,), code_page).lower()
    if declared == "multipart/signed":
        # Outlook keeps a signed message whole, since any change would break the signature.
        return content.replace(b"\r\n", b"\n")
    if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", declared) or declared.startswith("multipart/"):
        declared = "application/octet-stream"
    name = attachment.line((_LONG_NAME, SHORT_NAME, _DISPLAY_NAME), code_page)
    return _leaf(f"{declared}; name={_in_quotes(name)}", content)


def _leaf(content_type: str, content: bytes) -> bytes:
    head = f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n"
    return head.encode() + encodebytes(content)


def _multipart(subtype: bytes, parts: list[bytes], depth: int) -> bytes:
    if len(parts) < 2 and not (parts and b"; name=" in parts[0].partition(b"\n")[0]):
        return parts[0] if parts else b"Content-Type: text/plain\n\n"
    boundary = b"=_%s_%d_" % (subtype, depth)
    pieces = [b'Content-Type: multipart/%s; boundary="%s"\n' % (subtype, boundary), *parts]
    return (b"\n--%s\n" % boundary).join(pieces) + b"\n--%s--\n" % boundary
