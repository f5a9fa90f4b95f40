"""Mail from someone that the user writes to is at most unsure."""

import re

from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.store.ledger.correspondents import was_reported, writes_to
from hamwise.store.ledger.database import Database

_LIST_POST = re.compile(r"\nlist-post:(.*)")


def is_from_correspondent(ledger: Database, user: str, reading: Reading) -> bool:
    addresses = addresses_in(reading.sender) if reading.kind == "mail" else []
    if not addresses or not writes_to(ledger, user, address := addresses[-1]):
        return False
    headers = f"\n{reading.headers.lower()}"
    return not (
        authentication(headers, address.partition("@")[2]) == Authentication.FAILED
        # A list may put its own address on whatever anyone sends to it.
        or any(address in addresses_in(value) for value in _LIST_POST.findall(headers))
        or was_reported(ledger, user, reading)
    )
