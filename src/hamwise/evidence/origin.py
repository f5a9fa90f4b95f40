"""Where a message arrived and whom it is from, in the terms that doubt is measured in."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from hamwise.evidence.disguise import undisguised
from hamwise.evidence.ngrams import code_points
from hamwise.evidence.passages import message_and_fields
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.mail.domains import operator_domain, registered_domain
from hamwise.mail.reading import Reading

NOT_MAIL = "(text)"
"""The recipient of plain text and of forms."""
LATIN = "Latin"
_FORM = "(form)"

_HOP = re.compile(r"\nreceived:([^\n]{0,400}?) by (?!localhost)([\w.-]{1,253})(?![\w.:-])")
_PUBLIC_ADDRESS = re.compile(
    r"(?<![\w.-])(?:(?!(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.)\d{1,3}(?:\.\d{1,3}){3}"
    r"(?![\w.-])|(?<![\da-f]:)2[\da-f]{3}:|ipv6:2)"
)
_RECIPIENT = re.compile(r"\nto:[^@\n]*@([\w.-]+)")
_LIST_ID = re.compile(r"\nlist-id:(?:.*<)?([^>\n]*)")
_LIST_POST = re.compile(r"\nlist-post:.*")
_LATIN_EDGES = np.array([0, 0x0370, 0x1D00, 0x2C00, 0xA720, 0xA800, 0xFB00, 0xFB07], np.uint32)
"""Where each block of Latin letters or of symbols starts and stops."""
_OPENING = 400
_FOREIGN_SHARE = 0.15
"""Of all characters. Such text is often mixed with links and names in Latin letters."""
_COMMON_IN_ENGLISH = """
    the you your and to of for with this that our from are have it be on not can please see attached
    would thanks thank here has if what been they there about which when should could
"""
_ENGLISH = frozenset(_COMMON_IN_ENGLISH.split())
_ENGLISH_SHARE = 0.05
_SCRIPTS = dict.fromkeys(("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH"), "Chinese or Japanese")


class Origin(NamedTuple):
    mailbox: str
    """The domain of the last server that received it, if a header names one."""
    gateway: str
    """That of the server that took it in from the world, which is the last that a milter sees."""
    recipient: str
    """The domain of the first address in To."""
    mailing_list: str
    script: str
    language: str
    """It is "English", or empty for any other and for too few words to tell."""
    address: str
    """The sender's. Empty if there is none, and where a list has put its own in its place."""
    name: str
    authentication: Authentication

    @property
    def domain(self) -> str:
        return registered_domain(self.address.partition("@")[2])


def origin_of(reading: Reading) -> Origin:
    opening = f"{reading.subject} {reading.text[:_OPENING]}"
    written = _script(opening), "English" * is_english(opening)
    if reading.kind != "mail":
        way = _FORM if message_and_fields(reading)[1] else NOT_MAIL
        return Origin(way, way, NOT_MAIL, "", *written, "", "", Authentication.UNCHECKED)
    headers = f"\n{reading.headers.lower()}"
    name, address = display_name(reading), sender_address(reading)
    if listed := _LIST_ID.search(headers):
        posting = _LIST_POST.search(headers)
        if posting and address in posting[0]:
            name = address = ""
    checked = authentication(headers, address.partition("@")[2])
    recipient = registered_domain(to[1]) if (to := _RECIPIENT.search(headers)) else ""
    list_id = listed[1].strip() if listed else ""
    return Origin(*_servers(headers), recipient, list_id, *written, address, name, checked)


def is_english(text: str) -> bool:
    words = text.lower().split()
    return sum(map(_ENGLISH.__contains__, words)) > _ENGLISH_SHARE * len(words)


def sender_address(reading: Reading) -> str:
    """Or else all of From, since local mail may come from a bare name such as `root`."""
    found = addresses_in(reading.sender)
    return found[-1] if found else reading.sender.lower()


def display_name(reading: Reading) -> str:
    name = reading.sender.rpartition("<")[0]
    return undisguised(name).lower().strip("\"' ")


def without_display_name(reading: Reading) -> Reading:
    bare = reading.sender[reading.sender.rfind("<") :]
    return reading._replace(sender=bare, headers=reading.headers.replace(reading.sender, bare))


def _servers(headers: str) -> tuple[str, str]:
    last = ""
    for hop in _HOP.finditer(headers):
        last = last or operator_domain(hop[2])
        if _PUBLIC_ADDRESS.search(hop[1]):
            return last, operator_domain(hop[2])
    return last, last


def _script(text: str) -> str:
    if text.isascii():
        return LATIN
    points = code_points(undisguised(text))
    others = points[_LATIN_EDGES.searchsorted(points, "right") & 1 == 0]
    letters = others[np.strings.isalpha(others.view("U1"))]
    if len(letters) <= _FOREIGN_SHARE * len(points):
        return LATIN
    letters.sort()
    script = unicodedata.name(chr(letters[len(letters) // 2]), "CJK").split()[0].partition("-")[0]
    return _SCRIPTS.get(script, script.title())
