"""Ways to change a message that should not change its verdict."""

import email
import html
import random
import re
from collections.abc import Callable
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

from hamwise.mail import read

_CYRILLIC = str.maketrans("aeopcx", "аеорсх")
_MARKUP_OR_WORD = re.compile(r"<[^>]*>|&\w+;|https?://\S+|([A-Za-z]{4,})")
_MIME_HEADERS = "content-type", "content-transfer-encoding", "mime-version"


def zero_width(raw: bytes, _ham: str) -> bytes:
    return _with_words(raw, "\u200b".join)


def look_alikes(raw: bytes, _ham: str) -> bytes:
    return _with_words(raw, lambda word: word[0] + word[1:].translate(_CYRILLIC))


def html_comments(raw: bytes, _ham: str) -> bytes:
    split = _each_word(_as_html(raw), lambda word: f"{word[:2]}<!-- x -->{word[2:]}")
    return _with_body(raw, MIMEText(split, "html", "utf-8"))


def hidden_ham(raw: bytes, ham: str) -> bytes:
    hidden = f'<div style="display:none">{html.escape(ham)}</div>'
    return _with_body(raw, MIMEText(hidden + _as_html(raw), "html", "utf-8"))


def innocent_alternative(raw: bytes, ham: str) -> bytes:
    parts = [MIMEText(ham, "plain", "utf-8"), MIMEText(_as_html(raw), "html", "utf-8")]
    return _with_body(raw, MIMEMultipart("alternative", "=_part", parts))


DISGUISES = zero_width, look_alikes, html_comments, hidden_ham, innocent_alternative


def padded(raw: bytes, padding: str) -> bytes:
    subtype, text = _shown(raw)
    return _with_body(raw, MIMEText(f"{text}\n\n{padding}\n", subtype, "utf-8"))


def amid_good_text(raw: bytes, before: str, after: str) -> bytes:
    return _with_text(raw, f"{before}\n\n{read(raw).text}\n\n{after}\n")


def after_a_quoted_thread(raw: bytes, before: str, after: str) -> bytes:
    return _with_text(raw, f"{_quoted(before)}\n{_quoted(after)}\n{read(raw).text}\n")


PADDINGS = amid_good_text, after_a_quoted_thread


def warning(ham: bytes, spam: bytes) -> bytes:
    """The sender of the ham passes the spam on."""
    return _with_text(ham, f"Look out for this one, it is a scam.\n\n{_quoted(read(spam).text)}")


def near_copy(raw: bytes, chance: random.Random) -> bytes:
    """With another sender's name, greeting, numbers and link paths."""
    subtype, text = _shown(raw)
    name = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))
    text = re.sub(r"(https?://[^/\s\"'>]+/)[^\s\"'>]*", rf"\1{name[::-1]}", text)
    text = re.sub(r"<[^>]*>|(\d+)", lambda n: str(chance.randrange(999)) if n[1] else n[0], text)
    copy = _with_body(raw, MIMEText(f"Dear {name.title()},\n{text}", subtype, "utf-8"))
    copy = re.sub(rb"(?im)^from:[^<\n]*<", f"From: {name.title()} <".encode(), copy, count=1)
    new_id = f"Message-ID: <{chance.getrandbits(48)}@".encode()
    return re.sub(rb"(?im)^message-id:[^@\n]*@", new_id, copy, count=1)


def before_delivery(raw: bytes, hops: int) -> bytes:
    """As a milter sees it: without what the last hops added."""
    head, gap, body = raw.partition(b"\n\n")
    field = rb"(?im)^(?:%s):.*\n(?:[ \t].*\n)*"
    head = re.sub(field % b"return-path|delivered-to", b"", head + b"\n")
    return re.sub(field % b"received", b"", head, count=hops) + gap[1:] + body


def _shown(raw: bytes) -> tuple[str, str]:
    """The subtype and source of the part that a reader is shown."""
    parts = [p for p in email.message_from_bytes(raw).walk() if p.get_content_maintype() == "text"]
    for part in parts:
        if part.get_content_subtype() == "html":
            source = part.get_payload(decode=True)
            try:
                return "html", source.decode(part.get_content_charset("latin-1"), "replace")
            except (LookupError, ValueError):
                return "html", source.decode("latin-1")
    return "plain", read(raw).text


def _quoted(text: str) -> str:
    return "".join(f"> {line}\n" for line in text.splitlines())


def _with_text(raw: bytes, text: str) -> bytes:
    return _with_body(raw, MIMEText(text, "plain", "utf-8"))


def _as_html(raw: bytes) -> str:
    subtype, text = _shown(raw)
    if subtype == "html":
        return text
    return f"<html><body>{html.escape(text, False).replace(chr(10), '<br>')}</body></html>"


def _each_word(text: str, change: Callable[[str], str]) -> str:
    return _MARKUP_OR_WORD.sub(lambda found: change(found[1]) if found[1] else found[0], text)


def _with_words(raw: bytes, change: Callable[[str], str]) -> bytes:
    subtype, text = _shown(raw)
    return _with_body(raw, MIMEText(_each_word(text, change), subtype, "utf-8"))


def _with_body(raw: bytes, body: Message) -> bytes:
    fields = re.split(rb"\n(?![ \t])", re.split(rb"\n\r?\n", raw, maxsplit=1)[0])
    kept = [
        f for f in fields if f.partition(b":")[0].decode("latin-1").lower() not in _MIME_HEADERS
    ]
    return b"\n".join([*kept, body.as_bytes()])
