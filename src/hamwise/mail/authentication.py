"""Who a message says it is from, and what mail servers found when they checked (RFC 8601)."""

import re
from contextlib import suppress
from enum import IntEnum

from hamwise.mail.domains import registered_domain

_RESULTS = re.compile(r"\nauthentication-results:(.*)")
# A sender chooses parts of these, and could make them read as a result.
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.|\([^()]*\))*\)')
_RESULT = re.compile(r"(?:^|;) ?(dmarc|dkim|spf) ?= ?(\w+)([^;]*)")
_VOUCHED_FOR = {
    "dmarc": re.compile(r" header\.from=(\S*)"),
    "dkim": re.compile(r" header\.d=(\S*)| header\.i=(\S*)(?!.* header\.d=)"),
    "spf": re.compile(r" smtp\.mailfrom=(\S*)"),
}
_ADDRESS = re.compile(r"""([^\s<>()\[\],;:"@]{1,64})@([\w.-]{1,253})""")
_LONGEST_SENDER = 500


class Authentication(IntEnum):
    FAILED = 0
    UNPROVEN = 1
    """The sender was checked, with no result either way."""
    PASSED = 2
    UNCHECKED = 3


def addresses_in(sender: str) -> list[str]:
    """In lower case. The display name is decoded and can hold anything, so the last is the one."""
    found = _ADDRESS.findall(sender[-_LONGEST_SENDER:].lower())
    return [f"{mailbox}@{in_ascii(domain)}" for mailbox, domain in found]


def in_ascii(domain: str) -> str:
    if not domain.isascii():
        with suppress(UnicodeError):
            return domain.encode("idna").decode()
    return domain


def authentication(headers: str, domain: str, authserv_id: str = "") -> Authentication:
    """Of the sender's domain, given a line end and then the headers in lower case.

    A pass counts only in the topmost header, or the topmost with that `authserv_id`. One further
    down may be the sender's own, so it can only offset a failure of SPF or DKIM. A failure counts
    in any header, since forging one harms nobody but the forger.
    """
    values = [_QUOTED_OR_COMMENT.sub(" ", value) for value in _RESULTS.findall(headers)]
    if not values:
        return Authentication.UNCHECKED
    ours = [one for one in values if authserv_id in ("", re.split("[ ;]", one.strip())[0])]
    outcomes = {result[:2] for value in values for result in _RESULT.findall(value)}
    if ("dmarc", "fail") in outcomes:
        return Authentication.FAILED
    vouch = [
        not re.search('["()]', value)
        and any(_vouches(domain, *one) for one in _RESULT.findall(value))
        for value in ours
    ]
    if any(vouch):
        return Authentication.PASSED if vouch[0] else Authentication.UNPROVEN
    failed = any(outcome in ("fail", "softfail") for _, outcome in outcomes)
    return Authentication.FAILED if failed else Authentication.UNPROVEN


def _vouches(domain: str, method: str, outcome: str, properties: str) -> bool:
    if outcome != "pass":
        return False
    if not (named := _VOUCHED_FOR[method].search(properties)):
        return method == "dmarc"
    theirs = in_ascii(named[named.lastindex or 0].rpartition("@")[2])
    # RFC 7489 §3.1: aligned, here meaning that one domain is the other or lies under it.
    is_nested = f".{domain}".endswith(f".{theirs}") or theirs.endswith(f".{domain}")
    return is_nested and registered_domain(domain) == registered_domain(theirs)
