"""Outlook's `winmail.dat` (MS-OXTNEF)."""

from struct import unpack_from

from hamwise.mail.attachments import outlook
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.kinds import TNEF
from hamwise.mail.attachments.outlook import BINARY, INTEGER, NARROW, OBJECT, WIDE, Item

_NEW_ATTACHMENT = 0x9002
_PROPERTY_LISTS = (0x9003, 0x9005)
_OF_ATTACHMENT = 2
# The attributes that are older ways to give a property.
_AS_PROPERTY = {
    0x8004: (outlook.SUBJECT, NARROW),
    0x800C: (outlook.BODY, NARROW),
    0x800F: (outlook.CONTENT, BINARY),
    0x8010: (outlook.SHORT_NAME, NARROW),
    0x9007: (outlook.CODE_PAGE, INTEGER),
}
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}
_MULTIPLE = 0x1000
_FIRST_NAMED = 0x8000
_GUID = 16


def fill(message: Item, data: bytes, budget: Budget, depth: int = 0) -> None:
    budget.spend(outlook.STEPS_PER_ITEM)
    at, attachment = len(TNEF) + 2, Item()
    while at + 9 <= len(data):
        budget.spend(2)
        level, attribute, _, size = unpack_from("<BHHI", data, at)
        value = data[at + 9 : at + 9 + size]
        at += 9 + size + 2
        item = attachment if level == _OF_ATTACHMENT else message
        if attribute == _NEW_ATTACHMENT:
            budget.spend(outlook.STEPS_PER_ITEM)
            message.attachments.append(attachment := Item())
        elif attribute in _PROPERTY_LISTS:
            budget.spend(10)
            with budget.attempt():
                _add_properties(item, value, budget, depth)
        elif attribute in _AS_PROPERTY:
            number, kind = _AS_PROPERTY[attribute]
            item.properties.setdefault(number, (kind, value))


def _add_properties(item: Item, data: bytes, budget: Budget, depth: int) -> None:
    at = 4
    for _ in range(_integer(data, 0)):
        budget.spend(2)
        kind, number = unpack_from("<HH", data, at)
        at += 4
        if number >= _FIRST_NAMED:
            has_name = _integer(data, at + _GUID)
            at += _GUID + 8 + (_padded(_integer(data, at + _GUID + 4)) if has_name else 0)
        count, varies = 1, kind & ~_MULTIPLE in (NARROW, WIDE, BINARY, OBJECT)
        if varies or kind & _MULTIPLE:
            count, at = _integer(data, at), at + 4
        for _ in range(count):
            budget.spend(2)
            size = _SIZES.get(kind & ~_MULTIPLE, 4)
            if varies:
                size, at = _integer(data, at), at + 4
            if kind != OBJECT:
                item.properties[number] = kind, data[at : at + size]
            elif data.startswith(TNEF, at + _GUID) and depth < outlook.MAX_NESTING:
                # Each level holds copies of all that is inside it.
                budget.spend(min(size, len(data)) // 32)
                item.message = Item()
                fill(item.message, data[at + _GUID : at + size], budget, depth + 1)
            at += _padded(size)


def _integer(data: bytes, at: int) -> int:
    return int(unpack_from("<I", data, at)[0])


def _padded(size: int) -> int:
    return size + -size % 4
