"""Outlook's .msg files (MS-OXMSG), and the compound files that hold them (MS-CFB)."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from struct import iter_unpack, unpack_from
from typing import NamedTuple

from hamwise.mail.attachments import outlook
from hamwise.mail.attachments.budget import UNREAD, Budget
from hamwise.mail.attachments.outlook import Item

_PROPERTY = re.compile(r"__substg1\.0_([0-9a-f]{4})([0-9a-f]{4})")
_FIXED_PROPERTIES = "__properties_version1.0"
_FIXED_TYPES = (outlook.INTEGER, 0x40)
_LAST_SECTOR = 0xFFFFFFFA
_SMALL_SECTOR = 64
_SMALL_STREAM = 4096
_ENTRY = 128


class _Entry(NamedTuple):
    name: str
    left: int
    right: int
    child: int
    start: int
    size: int


class _CompoundFile:
    """A file system in a file. Its chains of sectors can loop, so each link costs a step."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._data, self._budget = data, budget
        self._size = {9: 512, 12: 4096}[data[30]]
        directory, _, _, small_table, _, more = unpack_from("<6I", data, 48)
        self._table = [*unpack_from("<109I", data, 76)]
        while more < _LAST_SECTOR and len(self._table) * self._size**2 < 4 * len(data):
            *sectors, more = unpack_from(f"<{self._size // 4}I", data, (more + 1) * self._size)
            self._table += sectors
        self._directory = [*self._chain(directory, self._next)]
        self._small_table = [*self._chain(small_table, self._next)]
        self.root = self._entry(0)
        self._small_sectors = [*self._chain(self.root.start, self._next)]
        self._seen = {0}

    def children(self, folder: _Entry) -> list[_Entry]:
        found, waiting = [], [folder.child]
        while waiting:
            if (number := waiting.pop()) < _LAST_SECTOR and number not in self._seen:
                self._seen.add(number)
                found.append(entry := self._entry(number))
                waiting += entry.left, entry.right
        return sorted(found)

    def content(self, stream: _Entry) -> bytes:
        size = min(stream.size, self._budget.room())
        if size < stream.size:
            self._budget.flaws.add(UNREAD)
        if stream.size < _SMALL_STREAM:
            step, chain = _SMALL_SECTOR, self._chain(stream.start, self._next_small)
            places = (self._place(self._small_sectors, sector * step) for sector in chain)
        else:
            step = self._size
            places = ((sector + 1) * step for sector in self._chain(stream.start, self._next))
        pieces = [self._data[at : at + step] for at in islice(places, -(-size // step))]
        return self._budget.taken(b"".join(pieces)[:size])

    def _entry(self, number: int) -> _Entry:
        self._budget.spend(8)
        at = self._place(self._directory, number * _ENTRY)
        name, *fields = unpack_from("<64s4x3I36x2I", self._data, at)
        return _Entry(name.decode("utf-16-le", "replace").partition("\0")[0].lower(), *fields)

    def _chain(self, sector: int, following: Callable[[int], int]) -> Iterator[int]:
        while sector < _LAST_SECTOR:
            self._budget.spend(2)
            yield sector
            sector = following(sector)

    def _next(self, sector: int) -> int:
        return int(unpack_from("<I", self._data, self._place(self._table, 4 * sector))[0])

    def _next_small(self, sector: int) -> int:
        return int(unpack_from("<I", self._data, self._place(self._small_table, 4 * sector))[0])

    def _place(self, sectors: list[int], offset: int) -> int:
        return (sectors[offset // self._size] + 1) * self._size + offset % self._size


def fill(message: Item, data: bytes, budget: Budget) -> None:
    file = _CompoundFile(data, budget)
    _fill(message, file, file.root, budget, 0)


def _fill(item: Item, file: _CompoundFile, folder: _Entry, budget: Budget, depth: int) -> None:
    budget.spend(outlook.STEPS_PER_ITEM)
    inner: list[tuple[Item, _Entry]] = []
    for entry in file.children(folder):
        if entry.name == _FIXED_PROPERTIES:
            # Its header has a length of its own in each kind of folder, and the rows have 16 bytes.
            rows = file.content(entry)
            budget.spend(len(rows) // 32)
            for kind, number, value in iter_unpack("<HH4x8s", rows[len(rows) % 16 :]):
                if kind in _FIXED_TYPES and number not in outlook.TEXTS:
                    item.properties[number] = kind, value
        elif entry.name.startswith(("__attach", "__recip")):
            inner.append((Item(), entry))
        elif found := _PROPERTY.fullmatch(entry.name):
            number, kind = int(found[1], 16), int(found[2], 16)
            if kind == outlook.OBJECT:
                inner.append((Item(), entry))
            elif number in outlook.TEXTS:
                item.properties[number] = kind, file.content(entry)
    # After the item's own properties, so that nothing attached can use up their budget.
    for child, entry in inner if depth < 2 * outlook.MAX_NESTING else ():
        budget.spend(10)
        with budget.attempt():
            _fill(child, file, entry, budget, depth + 1)
        if not (child.properties or child.message):
            continue
        if entry.name.startswith("__attach"):
            item.attachments.append(child)
        elif entry.name.startswith("__recip"):
            item.recipients.append(child)
        else:
            item.message = child
