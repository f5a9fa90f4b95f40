"""Seeing through the report that SpamAssassin wraps around spam.

A sender can imitate the wrapper, so it is taken off only if it shows the reader nothing of its own.
"""

import re

from hamwise.mail.body import read_mail
from hamwise.mail.charsets import decode_declared
from hamwise.mail.headers import header_text
from hamwise.mail.mime import walk
from hamwise.mail.raw import Mail, open_mail
from hamwise.mail.transfer import is_encoded

_MAX_WRAPPED_BYTES = 2**25
_MAX_REPORT_BYTES = 16_000
_MAX_PROSE = 2_000
_PREVIEWED_BYTES = 2**18
# The host's name, the address to ask, and a word cut short at the end of the preview.
_MAX_STRANGE_WORDS = 3

# The vocabulary of the stock report, in its versions since 3.0.
_STOCK_WORDS = """
    spam detection software running on the system has identified this incoming email as possible
    original message been attached to so you can view it if isn t or label block similar future
    have any questions see administrator of that for details content preview analysis points
    required pts rule name description was not completely plain text and may be unsafe open with
    some clients in particular contain a virus confirm your address receive wish safer save file
    an editor contact_address postmaster
"""
_RULE = (
    r"(?m)^ {0,2}-?\d{1,4}(?:\.\d)? [A-Z_][A-Za-z0-9_]+(?: .{0,120})?(?:\n {20,}\S.{0,200}){0,9}$"
)
# Rules link to the block lists that they consult.
_RULE_SITES = (
    r"(?:^|\.)(?:apache\.org|spamassassin\.org|spamhaus\.(?:org|com|net)|spamcop\.net|dnswl\.org"
    r"|openspf\.(?:org|net)|validity\.com|senderscore\.org|uribl\.com|surbl\.org|sorbs\.net"
    r"|sf\.net|rhyolite\.com|dcc-servers\.net|readthedocs\.io|abuseat\.org|mail-abuse\.com)$"
)


def unwrapped(mail: Mail) -> Mail:
    start = mail.body_start
    if mail.head.find(b"multipart/mixed") < 0 or len(mail.data) > _MAX_WRAPPED_BYTES:
        return mail
    if mail.data.find(b"x-spam-type=original", start, start + _MAX_REPORT_BYTES) < 0:
        return mail
    flaws: set[str] = set()
    parts = walk(mail.data, mail.head, start, flaws, None, open_messages=False)
    if len(parts) != 2 or flaws or b"x-spam-type" not in parts[1].parameters:
        return mail
    report, attached = parts
    if report.type != "text/plain" or report.end - report.start > _MAX_REPORT_BYTES:
        return mail
    original = open_mail(mail.data[attached.start : attached.end])
    if original is None or is_encoded(attached.encoding):
        return mail
    text = decode_declared(report.content(_MAX_REPORT_BYTES, flaws), report.charset, flaws)
    if not _adds_nothing(mail, text, original):
        return mail
    # No server has seen these headers as headers, so none of them may pass for a server's.
    head = re.sub(rb"(?i)\n(?=authentication-results)", b"\nOriginal-", original.head)
    return original._replace(head=head)


def _adds_nothing(wrapper: Mail, report: str, original: Mail) -> bool:
    # The answer decides the identity, so it must not depend on which attachments can be read.
    preview = original._replace(data=original.data[:_PREVIEWED_BYTES])
    inner = read_mail(preview, open_files=False)
    _, sender, subject = header_text(wrapper.head, "", set())
    seen = inner.sender, inner.subject, inner.text, inner.hidden, inner.alternative, inner.links
    known = "\n".join(seen).lower()
    prose = re.sub(_RULE, "", report)
    prose = re.sub(
        r'on the system\s+"[\w.-]{1,80}"|see\s+[\w.+-]+@[\w.-]+\s+for', "", prose, count=2
    )
    words = set(re.findall(r"[^\W\d]+", f"{sender} {subject} {prose}".lower()))
    strange = [word for word in words - set(_STOCK_WORDS.split()) if word not in known]
    sites = re.findall(r"(?:https?://|www\.)([\w.-]{0,200}\w)", report.lower())
    return (
        report.lstrip().startswith("Spam detection software")
        and len(prose) <= _MAX_PROSE
        and len(strange) <= _MAX_STRANGE_WORDS
        and sum(map(len, strange)) <= 10 * _MAX_STRANGE_WORDS
        and all(site in known or re.search(_RULE_SITES, site) for site in sites)
    )
