"""Raw mail as it was saved, and the questions that can be asked of it without reading it all."""

import io
import re
from typing import NamedTuple

from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.kinds import COMPOUND_FILE
from hamwise.mail.charsets import CR, UTF_16_MARKS, decode_text
from hamwise.mail.headers import STRAY_FIELD, USUAL_FIELD, decode_value, field, split_head
from hamwise.mail.limits import MAX_DECODED_BYTES
from hamwise.mail.mime import walk

_BEFORE_HEADERS = re.compile(
    rb"(?:\xef\xbb\xbf)?\n{0,99}(?:>?From (?! *:).{0,999}\n){0,9}(?:\xef\xbb\xbf)?"
)
_LONE_CR = re.compile(rb"\r[^\r\n]")
_BLANK_CRLF_LINE = re.compile(rb"\n\r\n")
_SURE_STARTS = (b"\nSubject:", b"\nReceived: from ")
_STEP = 2**20
_PAST_LEADING_BLANKS = 300
_MAX_LEADING_STRAYS = 3


class Mail(NamedTuple):
    data: bytes
    """With LF line ends."""
    head: bytes
    body_start: int
    flaws: set[str]


def open_mail(data: bytes) -> Mail | None:
    """None if there is no header block."""
    if data.startswith(UTF_16_MARKS):
        data = decode_text(data[: 2 * MAX_DECODED_BYTES]).encode()
    if CR in data:
        data = _with_lf(data)
    before = _BEFORE_HEADERS.match(data)
    flaws: set[str] = set()
    head, body_start = split_head(data, before.end() if before else 0, len(data), flaws)
    return Mail(data, head, body_start, flaws) if _is_head_of_mail(head, flaws) else None


def is_mail(data: bytes) -> bool:
    """Whether the bytes begin with a header block, or are a .msg file."""
    return open_mail(_without_body(data)) is not None


class Headers:
    """A message's header block, found once. It has even the headers that a Reading leaves out."""

    def __init__(self, data: bytes) -> None:
        mail = open_mail(_without_body(data))
        self._head = mail.head if mail else b""
        self._lowered = self._head.lower()

    def __contains__(self, name: str) -> bool:
        return b"\n%s:" % name.lower().encode() in self._lowered

    def get(self, name: str) -> str | None:
        """The first of that name, decoded and unfolded."""
        if name not in self:
            return None
        return decode_value(field(self._head, self._lowered, name.lower().encode()), "", set())


def header(data: bytes, name: str) -> str | None:
    """For one header. `Headers` is quicker for several."""
    return Headers(data).get(name)


def attached_messages(data: bytes) -> list[bytes]:
    """The messages attached to this one, without those attached to them in turn."""
    if (mail := open_mail(from_outlook(data) or data)) is None:
        return []
    parts = walk(mail.data, mail.head, mail.body_start, set(), Budget(set()), open_messages=False)
    attached = (
        part.content(len(data), set())
        for part in parts
        if part.is_message or part.kind in ("eml", "msg")
    )
    return [*filter(is_mail, attached)]


def from_outlook(data: bytes) -> bytes | None:
    """The message in a .msg file as MIME, or None if the bytes are not one."""
    if not data.startswith(COMPOUND_FILE):
        return None
    # Imported late, because few messages need it.
    from hamwise.mail.attachments.opening import unpacked

    return unpacked("msg", data, Budget(set())) or None


def _without_body(data: bytes) -> bytes:
    """Enough to find the head in. Changing the line ends of a body costs more than all else."""
    data = from_outlook(data) or data
    blank = _BLANK_CRLF_LINE.search(data, _PAST_LEADING_BLANKS) if CR in data else None
    return data[: blank.end()] if blank else data


def _is_head_of_mail(head: bytes, flaws: set[str]) -> bool:
    first = USUAL_FIELD.search(head)
    if first is None or not flaws:
        return first is not None
    # A note may well begin "To: Ann" and run on, so a broken block needs more to show.
    if head.startswith(STRAY_FIELD) and head.count(STRAY_FIELD) > _MAX_LEADING_STRAYS:
        return False
    return head.startswith(_SURE_STARTS) or USUAL_FIELD.search(head, first.end()) is not None


def _with_lf(data: bytes) -> bytes:
    if len(data) > 2 * _STEP:
        # In steps, so that a large message is in memory twice and not four times.
        whole, at = io.BytesIO(), 0
        while at < len(data):
            stop = data.find(b"\n", at + _STEP - 2, at + 2 * _STEP) + 1 or at + _STEP
            whole.write(_with_lf(data[at:stop]))
            at = stop
        return whole.getvalue()
    if not _LONE_CR.search(data):
        # `replace` takes eight times as long over nothing but line ends.
        return data.translate(None, b"\r")
    # Twice, because a file converted to CRLF twice has CR CR LF.
    once = data.replace(b"\r\n", b"\n").decode("latin-1")
    return io.IncrementalNewlineDecoder(None, True).decode(once, True).encode("latin-1")
