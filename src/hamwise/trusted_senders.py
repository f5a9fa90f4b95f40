"""The senders listed in `never_spam`, and how far a message can be taken to be from one."""

from collections.abc import Iterable

from hamwise.labels import VerdictLabel
from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication, in_ascii
from hamwise.mail.limits import MAX_LABEL


class TrustedSenders:
    def __init__(self, entries: Iterable[str], authserv_id: str | None) -> None:
        self._entries = {_comparable(entry): entry.removeprefix("@") for entry in entries}
        self._authserv_id = (authserv_id or "").lower()

    def overrule(self, reading: Reading, label: VerdictLabel) -> tuple[VerdictLabel, str] | None:
        """The label as the list leaves it, and the reason, if the list applies."""
        if label == "ham" or reading.kind != "mail" or len(reading.sender) > 2 * MAX_LABEL:
            return None
        addresses = addresses_in(reading.sender)
        # With a second address, a person may be shown one while the other was checked.
        if len(set(addresses)) != 1 or len(addresses) != reading.sender.count("@"):
            return None
        if not (entry := self._entry_for(address := addresses[0])):
            return None
        headers = f"\n{reading.headers.lower()}"
        found = authentication(headers, address.partition("@")[2], self._authserv_id)
        if found == Authentication.FAILED or headers.count("\nfrom:") != 1:
            return None
        reason = f"never_spam in the settings lists {entry}"
        is_whole = "more headers than are kept" not in reading.flaws
        if found == Authentication.PASSED and self._authserv_id and is_whole:
            return "ham", reason
        unproven = "your mail server did not vouch for the sender"
        if not self._authserv_id:
            unproven = "without authserv_id there the sender cannot be confirmed"
        return "unsure", f"{reason}, but {unproven}"

    def _entry_for(self, address: str) -> str | None:
        """The listed address, or the listed domain at or above the sender's."""
        labels = address.partition("@")[2].split(".")
        candidates = address, *(".".join(labels[start:]) for start in range(len(labels)))
        return next(filter(None, map(self._entries.get, candidates)), None)


def _comparable(entry: str) -> str:
    mailbox, at, domain = entry.lower().removeprefix("@").rpartition("@")
    return mailbox + at + in_ascii(domain)
