"""Mail from someone that the user writes to is at most unsure."""

import re
from typing import TYPE_CHECKING

from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication, addresses_in, authentication
from hamwise.store.ledger.correspondents import Correspondence

if TYPE_CHECKING:
    from hamwise.fitted.model_file import SavedModel

    Known = Correspondence | SavedModel

_LIST_POST = re.compile(r"\nlist-post:(.*)")


def from_correspondents(known: "Known", readings: list[Reading]) -> list[bool]:
    addresses = [addresses_in(one.sender)[-1:] if one.kind == "mail" else [] for one in readings]
    asked = {address for found in addresses for address in found}
    written_to = known.written_to(asked) if asked else asked
    return [
        bool(found) and found[0] in written_to and _is_believed(known, reading, found[0])
        for reading, found in zip(readings, addresses, strict=True)
    ]


def _is_believed(known: "Known", reading: Reading, address: str) -> bool:
    headers = f"\n{reading.headers.lower()}"
    return not (
        authentication(headers, address.partition("@")[2]) == Authentication.FAILED
        # A list may put its own address on whatever anyone sends to it.
        or any(address in addresses_in(value) for value in _LIST_POST.findall(headers))
        or known.was_reported(reading)
    )
