"""When a message says that it was sent.

`email.utils` is slow to import, and knows fewer of the forms that real mail has.
"""

import re
from datetime import date

from hamwise.mail.reading import Reading

_FIELD = re.compile(r"\n[Dd][Aa][Tt][Ee]: (.{0,100})")
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?))?"
_ZONE = r" ?(?P<half>[ap]m)? ?(?:gmt(?=[+-]))?(?P<zone>[+-]\d\d:?\d\d|[a-z]{3})?"
# RFC 5322, then C's asctime, then ISO 8601.
_FORMS = (
    r"(?a)(?P<day>\d\d?)[ -](?P<month>[a-z]{3})[a-z]*[ ,-]+(?P<year>\d{2,4}),? " + _CLOCK + _ZONE,
    r"(?a)(?P<month>[a-z]{3}) (?P<day>\d\d?) " + _CLOCK + _ZONE + r" ?(?P<year>\d{4})",
    r"(?a)(?P<year>\d{4})[/-](?P<month>\d\d?)[/-](?P<day>\d\d?)[ t]" + _CLOCK + _ZONE,
)
_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_ZONE_HOURS = {
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
_EPOCH = date(1970, 1, 1).toordinal()


def sent_at(reading: Reading) -> int | None:
    """The Date header as Unix time, or None if there is none that can be understood."""
    if reading.kind == "mail" and (field := _FIELD.search("\n" + reading.headers)):
        for form in _FORMS:
            if found := re.search(form, field[1].lower()):
                return _unix_time(found)
    return None


def _unix_time(found: re.Match[str]) -> int | None:
    year, hour, minute = int(found["year"]), int(found["hour"]), int(found["minute"])
    if year < 1000:
        # RFC 5322 §4.3.
        year += 2000 if year < 50 else 1900
    if half := found["half"]:
        hour = hour % 12 + 12 * (half == "pm")
    try:
        day = date(year, _MONTHS.get(found["month"]) or int(found["month"]), int(found["day"]))
    except ValueError:
        return None
    minutes = ((day.toordinal() - _EPOCH) * 24 + hour) * 60 + minute - _offset(found["zone"] or "")
    return minutes * 60 + int(found["second"] or 0)


def _offset(zone: str) -> int:
    """In minutes east of Greenwich."""
    if zone.startswith(("+", "-")):
        return int(zone[:3]) * 60 + int(zone[0] + zone[-2:])
    return _ZONE_HOURS.get(zone, 0) * 60
