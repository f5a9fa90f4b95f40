"""Clues that no single word holds. What each one is worth is learned, like any other."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from math import isqrt

from hamwise.evidence.clue_types import BODY, CONSISTENCY, LINKS, ClueType, literally
from hamwise.mail.domains import registered_domain
from hamwise.mail.reading import IGNORABLE

_LONGEST_ADDRESS = 300
_DOMAIN = re.compile(r"@([\w.-]+)")
_NAME = re.compile(r"[^\W\d]{3,}")
_PREVIEW = 150
_FILLER = rf"[\s\u2800{IGNORABLE}]+"
_SOME_HIDDEN = ClueType(LINKS, "hidden", "hidden text longer than a preview line")
_MOSTLY_HIDDEN = ClueType(LINKS, "mostly hidden", "more text hidden than shown")
_NO_ADDRESS = ClueType(CONSISTENCY, "no address", "the sender has no address")


def _no_or_yes(key: str, thing: str, place: str) -> tuple[ClueType, ClueType]:
    return (
        ClueType(CONSISTENCY, f"no {key}", f"the {thing} is not in {place}"),
        ClueType(CONSISTENCY, key, f"the {thing} is in {place}"),
    )


_DOMAIN_IN = [
    _no_or_yes(f"domain {number}", "sender's domain", place)
    for number, place in enumerate(
        (
            *("the Message-ID", "Reply-To", "To", "the DKIM signature"),
            *("the route", "the first hop", "the links", "the text"),
        )
    )
]
_NAME_IN_ADDRESS = _no_or_yes("name 0", "sender's name", "the address")
_NAME_IN_TEXT = _no_or_yes("name 1", "sender's name", "the text")
_RECIPIENT_IN_TEXT = _no_or_yes("recipient 0", "recipient's mailbox", "the text")
_RECIPIENT_IN_ID = _no_or_yes("recipient 1", "recipient's domain", "the Message-ID")


def sizes(characters: int, links: int) -> tuple[ClueType, ...]:
    """Length twice, finely and roughly, so that its neighbours teach about a rare one."""
    return (
        _size("text", "characters of text", (characters * characters).bit_length(), 1),
        _size("text", "characters of text", 2 * characters.bit_length(), 2),
        _size("links", "links", 2 * links.bit_length(), 2),
    )


@cache
def _size(key: str, things: str, top: int, width: int) -> ClueType:
    """A band from √2^(top - width) up to √2^top."""
    band = f"{isqrt(2 ** (top - width) - 1) + 1} to {isqrt(2**top - 1)}" if top else "no"
    return ClueType(BODY, f"{key} {top} {top and width}", f"{band} {things}")


@lru_cache(maxsize=256)
def flaw(description: str) -> ClueType:
    """The ledger stores the description with each lesson, so it is the flaw's key as well."""
    return ClueType(LINKS, description, literally(description))


def hiding(hidden: str, shown: str) -> list[ClueType]:
    """A title or a preview line is left out, with the blanks that newsletters put after it."""
    size = len(re.sub(_FILLER, "", hidden))
    if size <= _PREVIEW:
        return []
    return [_SOME_HIDDEN, _MOSTLY_HIDDEN] if size > len(shown) else [_SOME_HIDDEN]


def consistency(
    sender: str, headers: Mapping[str, str], route: Sequence[str], links: str, body: str
) -> list[ClueType]:
    """Whether the rest of the message bears out who it says it is from. All in lower case."""
    name, mailbox, domain = _address(sender)
    if not domain:
        return [_NO_ADDRESS]
    message_id, to = headers.get("message-id", ""), headers.get("to", "")
    places = (
        *(message_id, headers.get("reply-to", ""), to, headers.get("dkim-signature", "")),
        *(" ".join(route), route[-1] if route else "", links, body),
    )
    found = [fact[domain in text] for fact, text in zip(_DOMAIN_IN, places, strict=True) if text]
    if names := _NAME.findall(name)[:3]:
        found.append(_NAME_IN_ADDRESS[any(map(mailbox.__contains__, names))])
        found.append(_NAME_IN_TEXT[any(map(body.__contains__, names))])
    _, mailbox, domain = _address(to)
    if domain:
        found += _RECIPIENT_IN_TEXT[mailbox in body], _RECIPIENT_IN_ID[domain in message_id]
    return found


def _address(header: str) -> tuple[str, str, str]:
    """The name, the mailbox and the registered domain."""
    host = _DOMAIN.search(header, 0, _LONGEST_ADDRESS)
    if not host:
        return "", "", ""
    name, _, mailbox = header[: host.start()].replace("<", " ").rpartition(" ")
    return name, mailbox, registered_domain(host[1])
