"""Exact counts of the lessons from each sender, name and mailbox.

The witnesses' table will not do for these: its slots are shared, so it takes some strangers for
acquaintances.
"""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from hamwise.evidence.origin import Origin
from hamwise.mail.authentication import Authentication

_HAMS_FOR_A_NAME = 2


def key_of(text: str) -> int:
    """Snapshots hold these in place of the text."""
    return xxh3_64_intdigest(text.encode(errors="replace"))


class Reputation:
    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._keys = arrays["census keys"] if arrays else np.zeros(0, np.uint64)
        self._counts = arrays["census counts"] if arrays else np.zeros((0, 2), np.int32)
        # `bisect` on a view finds one key sooner than NumPy can be called.
        self._sorted = self._keys.data.cast("B").cast("Q") if len(self._keys) else ()
        self._changed: dict[int, list[int]] = {}

    def count(self, origin: Origin, is_spam: bool, step: int = 1) -> None:
        """Count a lesson in (step 1) or out again (step -1)."""
        for server in {origin.mailbox, origin.gateway}:
            self._add(f"server {server}", is_spam, step)
        if origin.address:
            self._add(f"address {origin.address}", is_spam, step)
            self._add(f"checked {origin.authentication} {origin.address}", is_spam, step)
        if origin.address and not is_spam:
            self._add(_domain(origin), False, step)
            self._add(_stranger_key(origin), False, step)
            if origin.name:
                self._add(f"name {origin.name}", False, step)

    def knows_servers(self, origin: Origin) -> bool:
        return any(self._get(f"server {origin.mailbox}")) or any(
            self._get(f"server {origin.gateway}")
        )

    def from_address(self, address: str) -> list[int]:
        """How many hams, and how many spams."""
        return self._get(f"address {address}")

    def record_of(self, origin: Origin) -> tuple[int, int]:
        """The sender's hams and spams. Forgeries of their address are not held against them."""
        hams, spams = self.from_address(origin.address)
        if origin.authentication != Authentication.FAILED:
            spams -= self._get(f"checked {Authentication.FAILED} {origin.address}")[1]
        return hams, spams

    def may_be_imitated(self, origin: Origin) -> bool:
        """Whether spam that reads like this message could be a copy of it, not the other way."""
        hams, spams = self.record_of(origin)
        return not spams and (hams > 0 or origin.authentication == Authentication.PASSED)

    def is_stranger(self, origin: Origin) -> bool:
        """Whether no ham has come from the sender's domain to where this arrives."""
        return not self._get(_stranger_key(origin))[0]

    def hams_under(self, key: int) -> int:
        return self._under(key)[0]

    def is_good_sender(self, origin: Origin) -> bool:
        """Whether the sender has a good record, and is authenticated no worse than in it."""
        hams, spams = self.record_of(origin)
        # One spam among two hams may be a slip. Two among eight may be, and three among eighteen.
        if not hams or hams < 2 * spams**2:
            return False
        has_failed = origin.authentication == Authentication.FAILED
        return any(
            self._get(f"checked {then} {origin.address}")[0]
            for then in Authentication
            if then <= origin.authentication
            or (then == Authentication.UNCHECKED and not has_failed)
        )

    def knows_name(self, name: str) -> bool:
        return self._get(f"name {name}")[0] >= _HAMS_FOR_A_NAME

    def arrays(self) -> dict[str, NDArray[Any]]:
        keys, counts = self._keys, self._counts
        if self._changed:
            keys = np.concatenate([np.array(list(self._changed), np.uint64), keys])
            keys, firsts = np.unique(keys, return_index=True)
            counts = np.concatenate([np.array([*self._changed.values()], np.int32), counts])[firsts]
        return {"census keys": keys, "census counts": counts}

    def _get(self, what: str) -> list[int]:
        return self._under(key_of(what))

    def _under(self, key: int) -> list[int]:
        if counts := self._changed.get(key):
            return counts
        at = bisect_left(self._sorted, key)
        is_known = at < len(self._sorted) and self._sorted[at] == key
        return self._counts[at].tolist() if is_known else [0, 0]

    def _add(self, what: str, is_spam: bool, step: int) -> None:
        counts = self._changed[key_of(what)] = self._get(what)
        # Another copy of a corrected message may have been the one counted.
        counts[is_spam] = max(0, counts[is_spam] + step)


def domain_key(origin: Origin) -> int:
    return key_of(_domain(origin))


def _domain(origin: Origin) -> str:
    return f"domain {origin.domain}"


def _stranger_key(origin: Origin) -> str:
    written_in = origin.script + origin.language
    return f"source {origin.gateway} {origin.mailing_list} {written_in} {origin.domain}"
