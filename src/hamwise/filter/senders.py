"""The senders that the settings list, and how far a message can be taken to be from one."""

import re
from collections.abc import Sequence

from hamwise.labels import VerdictLabel
from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.mail.limits import MAX_LABEL
from hamwise.settings.rules import Rules


class SenderLists:
    """The `never_spam` and `always_spam` that apply to one user. The narrowest rules come first."""

    def __init__(self, rules: Sequence[Rules], authserv_id: str | None) -> None:
        self._rules = [one for one in rules if one.never_spam or one.always_spam]
        self._authserv_id = (authserv_id or "").lower()

    @property
    def can_condemn(self) -> bool:
        return any(rules.always_spam for rules in self._rules)

    def overrule(self, reading: Reading, label: VerdictLabel) -> tuple[VerdictLabel, str] | None:
        """The label as the lists leave it, and the reason, if they apply."""
        if not self._rules or not (address := _sole_sender(reading)):
            return None
        listing = next(filter(None, (rules.listing(address) for rules in self._rules)), None)
        if listing is None or listing[0] == label:
            return None
        listed_as, entry = listing
        if listed_as == "ham":
            return self._trusted(reading, address, entry)
        if not _is_the_mailbox(address, reading.sender):
            return None
        return "spam", f"always_spam in the settings lists the sender, as {entry}"

    def _trusted(
        self, reading: Reading, address: str, entry: str
    ) -> tuple[VerdictLabel, str] | None:
        headers = f"\n{reading.headers.lower()}"
        found = authentication(headers, address.partition("@")[2], self._authserv_id)
        if found == Authentication.FAILED:
            return None
        reason = f"never_spam in the settings lists {entry}"
        is_whole = "more headers than are kept" not in reading.flaws
        if found == Authentication.PASSED and self._authserv_id and is_whole:
            return "ham", reason
        unproven = "your mail server did not vouch for the sender"
        if not self._authserv_id:
            unproven = "without authserv_id there the sender cannot be confirmed"
        return "unsure", f"{reason}, but {unproven}"


def _sole_sender(reading: Reading) -> str | None:
    if reading.kind != "mail" or len(reading.sender) > 2 * MAX_LABEL:
        return None
    addresses = addresses_in(reading.sender)
    # With a second address, a person may be shown one while the other was checked.
    if len(set(addresses)) != 1 or len(addresses) != reading.sender.count("@"):
        return None
    return addresses[0] if f"\n{reading.headers.lower()}".count("\nfrom:") == 1 else None


def _is_the_mailbox(address: str, sender: str) -> bool:
    """Not so in a bounce from `"ann@example.org" <MAILER-DAEMON>`, where it is only a name."""
    mailbox = re.fullmatch(r"(?:.*<([^<>]*)>|([^<>\s\"(]+))\s*(?:\([^()<>]*\))?", sender)
    return bool(mailbox and address in addresses_in(mailbox[1] or mailbox[2] or ""))
