"""Mail from someone that the user writes to is at most unsure."""

import re
from dataclasses import replace

from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.store.ledger.correspondents import was_reported, writes_to
from hamwise.store.ledger.database import Database
from hamwise.verdict import Verdict

_LIST_POST = re.compile(r"\nlist-post:(.*)")


def spared(ledger: Database, user: str, reading: Reading, verdict: Verdict) -> Verdict:
    if verdict.label != "spam" or reading.kind != "mail":
        return verdict
    addresses = addresses_in(reading.sender)
    if not addresses or not writes_to(ledger, user, address := addresses[-1]):
        return verdict
    headers = f"\n{reading.headers.lower()}"
    if (
        authentication(headers, address.partition("@")[2]) == Authentication.FAILED
        # A list may put its own address on whatever anyone sends to it.
        or any(address in addresses_in(value) for value in _LIST_POST.findall(headers))
        or was_reported(ledger, user, reading)
    ):
        return verdict
    return replace(
        verdict, label="unsure", reason="it looks like spam, but you have written to its sender"
    )
