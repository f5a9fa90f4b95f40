"""Mail from someone that the user writes to is at most unsure."""

import re
from typing import TYPE_CHECKING

from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.store.ledger.correspondents import Correspondence

if TYPE_CHECKING:
    from hamwise.fitted.model_file import SavedModel

_LIST_POST = re.compile(r"\nlist-post:(.*)")


def is_from_correspondent(known: "Correspondence | SavedModel", reading: Reading) -> bool:
    addresses = addresses_in(reading.sender) if reading.kind == "mail" else []
    if not addresses or not known.writes_to(address := addresses[-1]):
        return False
    headers = f"\n{reading.headers.lower()}"
    return not (
        authentication(headers, address.partition("@")[2]) == Authentication.FAILED
        # A list may put its own address on whatever anyone sends to it.
        or any(address in addresses_in(value) for value in _LIST_POST.findall(headers))
        or known.was_reported(reading)
    )
