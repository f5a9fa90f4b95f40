"""The keys that can be set for the whole site, for a domain's users or for one user."""

import re
from dataclasses import dataclass
from functools import cached_property

from hamwise.errors import InputError
from hamwise.labels import Label
from hamwise.mail.authentication import in_ascii

DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_SENDER = rf"(?:[^\s@<>,;*]*@)?{DOMAIN}"


@dataclass(frozen=True)
class Rules:
    spam_cutoff: float | None = None
    ham_cutoff: float | None = None
    never_spam: tuple[str, ...] = ()
    always_spam: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        spam_cutoff = 1 if self.spam_cutoff is None else self.spam_cutoff
        if not 0 < spam_cutoff <= 1:
            raise InputError(f"spam_cutoff is {spam_cutoff:g}; it must be above 0 and at most 1")
        if self.ham_cutoff is not None and not 0 <= self.ham_cutoff <= spam_cutoff:
            raise InputError(
                f"ham_cutoff is {self.ham_cutoff:g}; it must be from 0 to {spam_cutoff:g}"
            )
        for key in "never_spam", "always_spam":
            for sender in getattr(self, key):
                if not re.fullmatch(_SENDER, sender):
                    raise InputError(
                        f"{key} has {sender!r}, which is neither an address nor a domain; "
                        'write "name@example.org" or "example.org"'
                    )

    def listing(self, address: str) -> tuple[Label, str] | None:
        """What the narrowest entry for this sender calls their mail, and that entry as written."""
        return next(filter(None, map(self._senders.get, [address, *domains_of(address)])), None)

    @cached_property
    def _senders(self) -> dict[str, tuple[Label, str]]:
        # An entry that is on both lists ends up as ham.
        lists: dict[Label, tuple[str, ...]] = {"spam": self.always_spam, "ham": self.never_spam}
        return {
            comparable(entry): (label, entry.removeprefix("@"))
            for label, entries in lists.items()
            for entry in entries
        }


def domains_of(address: str) -> list[str]:
    """Its own domain, then each one above that."""
    labels = address.rpartition("@")[2].split(".") if "@" in address else []
    return [".".join(labels[start:]) for start in range(len(labels))]


def comparable(entry: str) -> str:
    mailbox, at, domain = entry.lower().removeprefix("@").rpartition("@")
    return mailbox + at + in_ascii(domain)
