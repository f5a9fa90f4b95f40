"""What an attachment is. Its first bytes decide, since a sender can declare any type."""

import re
from typing import Literal, cast

Kind = Literal["", "eml", "msg", "tnef", "signed", "pdf", "html", "svg", "calendar"]

CONTAINERS = ("msg", "tnef", "signed")
MARKUP = ("html", "svg", "calendar")
DOCUMENTS = ("pdf", *MARKUP)
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""How a .msg file begins, and so do the documents of Office before 2007."""
TNEF = b"\x78\x9f\x3e\x22"

_BY_TYPE: dict[str, Kind] = {
    "application/ics": "calendar",
    "application/ms-tnef": "tnef",
    "application/pdf": "pdf",
    "application/pkcs7-mime": "signed",
    "application/vnd.ms-outlook": "msg",
    "application/vnd.ms-tnef": "tnef",
    "application/x-pkcs7-mime": "signed",
    "application/xhtml+xml": "html",
    "image/svg+xml": "svg",
    "text/calendar": "calendar",
    "text/x-vcalendar": "calendar",
}
_BY_ENDING: dict[str, Kind] = {
    "eml": "eml",
    "pdf": "pdf",
    "svg": "svg",
    "ics": "calendar",
    "vcs": "calendar",
    "htm": "html",
    "html": "html",
    "shtm": "html",
    "shtml": "html",
    "xht": "html",
    "xhtml": "html",
    "hta": "html",
}
_FIRST_HEADERS = (b"Received: ", b"Return-Path: ", b"Delivered-To: ")
_OFFICE_ENDINGS = ("doc", "dot", "xls", "ppt", "pps")
_SIGNED_DATA = re.escape(bytes.fromhex("06092a864886f70d010702"))
_BINARY = rb"(?s)(?P<msg>%s)|(?P<tnef>%s)|(?P<signed>0.{1,5}%s)|(?P<pdf>\s*%%PDF-)" % (
    COMPOUND_FILE,
    re.escape(TNEF),
    _SIGNED_DATA,
)
_TEXTUAL = (
    rb"(?is)[\s\xef\xbb\xbf\xfe\xff]*+(?:<\?[^>]*+>\s*+|<!--.*?-->\s*+|)*+(?:"
    rb"(?P<calendar>BEGIN:VCALENDAR)|(?P<svg><(?:!doctype\s+|\w+:)?svg\b)|(?P<html><(?:!doctype\s+)?"
    rb"(?:html|head|body|meta|title|script|style|iframe|form|div|table|center|font|img|h1|br|a|p)"
    rb"[\s/>]))"
)


def kind_of_part(beginning: bytes, content_type: str, name: str) -> Kind:
    declared = _BY_ENDING.get(_ending(name)) or _BY_TYPE.get(content_type, "")
    if declared == "pdf" and b"%PDF-" in beginning:
        # A viewer passes over whatever stands before the header.
        return "pdf"
    is_source = content_type != "text/html" and beginning.startswith(_FIRST_HEADERS)
    return kind_of(beginning, name) or declared or ("eml" if is_source else "")


def kind_of(beginning: bytes, name: str) -> Kind:
    # Without its NULs, UTF-16 looks like ASCII.
    found = re.match(_BINARY, beginning) or re.match(_TEXTUAL, beginning.replace(b"\0", b""))
    if found is None or (found.lastgroup == "msg" and _ending(name) in _OFFICE_ENDINGS):
        return ""
    return cast(Kind, found.lastgroup)


def _ending(name: str) -> str:
    # Windows drops the dots and spaces that end a name.
    _, dot, ending = name.rstrip('. "').rpartition(".")
    return ending.lower() if dot else ""
