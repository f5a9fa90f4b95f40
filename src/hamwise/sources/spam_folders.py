"""Telling a folder of spam by its mail, for when its name says nothing and no spam is known.

Good mail comes from senders who write again, or is part of an exchange. Spam comes from strangers.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from hamwise.mail import Headers
from hamwise.mail.domains import registered_domain
from hamwise.sources.folders import Role, is_archive, is_named_ham
from hamwise.sources.keywords import Keyword

_DAYS_TO_BE_KNOWN = 3
_FEWEST_STRANGERS = 20
# In public corpora, strangers send up to a third of the ham and well over half of the spam.
_STRANGERS_SHARE = 0.5
_LEAD_OVER_THE_REST = 0.25

_ADDRESS = re.compile(r"[^\s<>\"@,]{1,64}@([\w.-]{1,255})")
_HEADER_BYTES = 1 << 16
_VOUCHED_FOR = 0


class Sender(NamedTuple):
    address: int
    """A hash. For mail that you sent, it is of the address that you wrote to."""
    occasion: int
    """A hash of the day. Spam comes in bursts, so it is days that count and not messages."""

    def given(self, keywords: Keyword) -> "Sender":
        """Mail that was answered is from no stranger."""
        return Sender(_VOUCHED_FOR, 0) if Keyword.ANSWERED in keywords else self


def sender_of(message: bytes, headers: Headers, role: Role) -> Sender:
    if role is Role.SENT:
        first = _ADDRESS.search((headers.get("To") or "").lower())
        return Sender(_hashed(first[0]) if first else _VOUCHED_FOR, 0)
    addresses = list(_ADDRESS.finditer((headers.get("From") or "").lower()))
    is_reply = headers.get("In-Reply-To")
    if is_reply or (addresses and _is_subscribed(message, headers, addresses[-1][1])):
        return Sender(_VOUCHED_FOR, 0)
    day = (headers.get("Date") or "").partition(":")[0][:-2]
    return Sender(_hashed(addresses[-1][0] if addresses else ""), _hashed(day))


def folders_like_spam(mail: Iterable[tuple[str, Role, Sender]]) -> set[str]:
    """Of the folders with no role, those whose mail is from strangers when the rest is not."""
    occasions: dict[int, tuple[int, ...]] = defaultdict(tuple)
    senders: dict[tuple[str, Role], Counter[int]] = defaultdict(Counter)
    known = {_VOUCHED_FOR}
    for folder, role, (address, occasion) in mail:
        if role is Role.SENT:
            known.add(address)
        elif role in (Role.INBOX, Role.OTHER):
            senders[folder, role][address] += 1
            occasions[address] = (*{*occasions[address], occasion},)[:_DAYS_TO_BE_KNOWN]
    strangers = {address for address, days in occasions.items() if len(days) < _DAYS_TO_BE_KNOWN}
    strangers -= known
    suspects, rest, rest_from_strangers = {}, 0, 0
    for (folder, role), counts in senders.items():
        theirs = [number for address, number in counts.items() if address in strangers]
        share = sum(theirs) / counts.total()
        if len(theirs) >= _FEWEST_STRANGERS and share > _STRANGERS_SHARE and _is_open(folder, role):
            suspects[folder] = share
        else:
            rest, rest_from_strangers = rest + counts.total(), rest_from_strangers + sum(theirs)
    usual = rest_from_strangers / max(1, rest)
    return {folder for folder, share in suspects.items() if share > usual + _LEAD_OVER_THE_REST}


def _is_open(folder: str, role: Role) -> bool:
    """Whether its name leaves open what it holds. An mbox's may have a suffix."""
    names = re.split(r"[/\\.]", folder)
    return role is Role.OTHER and not (is_archive(*names) or any(map(is_named_ham, names[-2:])))


def _is_subscribed(message: bytes, headers: Headers, domain: str) -> bool:
    """As a newsletter is: signed by the sender's own domain, and with a way to stop it."""
    if "List-Unsubscribe" not in headers:
        return False
    own = registered_domain(domain)
    signers = re.findall(rb"[;\s]d=([\w.-]+)", message[:_HEADER_BYTES])
    return any(registered_domain(signer.decode().lower()) == own for signer in signers)


def _hashed(text: str) -> int:
    """Small enough for SQLite."""
    return xxh3_64_intdigest(text.encode(errors="replace")) >> 1
