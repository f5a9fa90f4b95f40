"""Which part of a host's name somebody registered, by the Public Suffix List.

The list comes with the `publicsuffixlist` package, whose own loader takes 30 times as long.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path

import publicsuffixlist

from hamwise.mail.limits import remembered

_LONGEST_RULE = 8
"""In labels."""


@remembered(most=8192, longest=253)
def registered_domain(host: str) -> str:
    """example.co.uk or ann.github.io, with nothing under it. The host is in lower case."""
    return _under_suffix(host, _rules(with_private=True))


@remembered(most=1024, longest=253)
def operator_domain(host: str) -> str:
    """As a registry sold it, so that the many machines of one hosting firm count as one."""
    return _under_suffix(host, _rules(with_private=False))


@cache
def _rules(with_private: bool) -> frozenset[bytes]:
    """Comments stay among them, since no host looks like one."""
    listed = Path(publicsuffixlist.PSLFILE).read_bytes()
    if not with_private:
        listed = listed.partition(b"===BEGIN PRIVATE DOMAINS===")[0]
    return frozenset(listed.splitlines())


def _under_suffix(host: str, rules: frozenset[bytes]) -> str:
    labels = host.rstrip(".").rsplit(".", _LONGEST_RULE + 1)
    size, parent = 1, _as_listed(labels[-1])
    for count, label in enumerate(labels[-2::-1], 2):
        suffix = _as_listed(label) + b"." + parent
        if b"!" + suffix in rules:
            size = count - 1
            break
        if suffix in rules or b"*." + parent in rules:
            size = count
        parent = suffix
    return ".".join(labels[-size - 1 :])


def _as_listed(label: str) -> bytes:
    if label.startswith("xn--") and len(label) < 64:
        with suppress(UnicodeError):
            label = label[4:].encode().decode("punycode")
    return label.encode(errors="replace")
