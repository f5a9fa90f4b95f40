"""What a calendar shows of an invitation (RFC 5545). Dates and recurrences are never read."""

import binascii
import re

from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.document import Document
from hamwise.mail.charsets import UTF_16_MARKS, decode_declared, decode_text

# In the format's first version, a line that ends in `=` goes on.
_PROPERTY = re.compile(
    rb"\n(SUMMARY|DESCRIPTION|LOCATION|COMMENT|CONTACT|X-ALT-DESC|URL|ATTACH|CONFERENCE)"
    rb'(;(?:[^":\n]++|"[^"\n]*+"|)*+|):((?:.*+(?<==)\n(?![A-Z\d-]++[;:])|)*+.*+)',
    re.IGNORECASE,
)
_LINKS = (b"URL", b"ATTACH", b"CONFERENCE")
_TAG = re.compile(r"<(?:html|body|a|b|br|p|div|span|font|table|ul|h\d)[\s/>]", re.IGNORECASE)
_ESCAPES = {"\\n": "\n", "\\N": "\n", "\\,": ",", "\\;": ";"}


def fill(found: Document, data: bytes, charset: str, budget: Budget) -> None:
    if data.startswith(UTF_16_MARKS):
        data, charset = decode_text(data).encode(), "utf-8"
    data = data.replace(b"\r", b"" if b"\n" in data else b"\n")
    # As bytes, because a line may be folded inside a character.
    unfolded = data.replace(b"\n ", b"").replace(b"\n\t", b"")
    seen = set()
    for match in _PROPERTY.finditer(b"\n" + unfolded):
        budget.spend(2)
        name, parameters, value = match[1].upper(), match[2].upper(), match[3]
        if value in seen or b"BASE64" in parameters:
            continue
        seen.add(value)
        budget.spend(10 if value.isascii() else 100)
        if b"QUOTED-PRINTABLE" in parameters:
            value = binascii.a2b_qp(value)
        text = _unescaped(decode_declared(value, charset, set()))
        if name in _LINKS:
            found.links.append(text)
        elif _TAG.search(text):
            found.html.append(text)
        else:
            found.text.append(text + "\n")


def _unescaped(text: str) -> str:
    text = text.replace("\\\\", "\0")
    for escape, meaning in _ESCAPES.items():
        text = text.replace(escape, meaning)
    return text.replace("\0", "\\")
