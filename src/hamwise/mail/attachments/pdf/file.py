"""The objects of a PDF file.

They are found by searching and not through the file's index, which is wrong in a damaged file and
in one whose middle was left out for its size.
"""

import re
from bisect import bisect
from typing import Any

from hamwise.mail.attachments.budget import UNREAD, Budget
from hamwise.mail.attachments.pdf.packing import unpacked
from hamwise.mail.attachments.pdf.syntax import Keyword, Reference, values


def _name(name: bytes) -> bytes:
    """A pattern for it, since any letter of a name can be written as its code."""
    return b"/" + b"".join(b"(?:%c|#(?i:%x))" % (letter, letter) for letter in name)


_OBJECT = re.compile(rb"obj(?<!endobj)")
_LABEL = re.compile(rb"(?<!\d)(\d{1,9})[\0\s]+\d{1,5}[\0\s]*\Z")
_OBJECT_STREAM = re.compile(_name(b"ObjStm"))
_ROOT = re.compile(_name(b"Root") + rb"\s{0,9}(\d{1,9})\s{1,9}\d{1,5}\s{1,9}R")
_LINE_END = re.compile(rb" {0,9}\r?\n?")
_MAX_STREAM_BYTES = 2**20
_STREAM_START = "where the stream starts"


class PdfFile:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self._data, self._budget = data, budget
        self._places: dict[int, tuple[bytes, int]] = {}
        self._objects: dict[int, Any] = {}
        self._starts: list[int] = []
        budget.spend(len(data) // 128)
        with budget.attempt():
            self._find_objects()
        with budget.attempt():
            self._find_packed_objects()

    def catalog(self) -> dict[str, Any]:
        for number in reversed(_ROOT.findall(self._data)):
            self._budget.spend(2)
            if "Pages" in (found := self.dictionary(Reference(int(number)))):
                return found
        objects = (self.dictionary(Reference(number)) for number in self._places)
        return next((found for found in objects if "Pages" in found), {})

    def resolved(self, value: Any) -> Any:
        self._budget.spend(1)
        if not isinstance(value, Reference):
            return value
        if value.number not in self._objects:
            self._objects[value.number] = self._parsed(*self._places.get(value.number, (b"", 0)))
        return self._objects[value.number]

    def dictionary(self, value: Any) -> dict[str, Any]:
        found = self.resolved(value)
        return found if isinstance(found, dict) else {}

    def array(self, value: Any) -> list[Any]:
        """Where PDF allows an array, it often allows one value to stand alone."""
        found = self.resolved(value)
        return found if isinstance(found, list) else [] if found is None else [value]

    def stream(self, value: Any) -> bytes:
        """Nothing if it is encrypted, or packed in a way that is meant for pictures."""
        stream, budget = self.dictionary(value), self._budget
        if not isinstance(start := stream.get(_STREAM_START), Keyword):
            return b""
        at = _LINE_END.match(self._data, start.end).end()  # type: ignore[union-attr]
        size = min(budget.room(), _MAX_STREAM_BYTES) + 1
        end = self._data.find(b"endstream", at, at + size)
        data = self._data[at : end if end >= 0 else at + size]
        budget.spend(5 + len(data) // 128)
        for packing in map(self.resolved, self.array(stream.get("Filter"))):
            data = unpacked(data, packing, size, budget)
            budget.spend(5 + len(data) // 128)
        if len(data) >= size:
            budget.flaws.add(UNREAD)
        return budget.taken(data[: size - 1])

    def _parsed(self, data: bytes, at: int) -> Any:
        found = values(data, at, self._budget)
        value = next(found, None)
        if isinstance(value, dict) and "Length" in value:
            value[_STREAM_START] = next(found, None)
        return value

    def _find_objects(self) -> None:
        for found in _OBJECT.finditer(self._data):
            self._budget.spend(3)
            if label := _LABEL.search(self._data, max(found.start() - 24, 0), found.start()):
                self._places[int(label[1])] = self._data, found.end()
                self._starts.append(found.end())

    def _find_packed_objects(self) -> None:
        for found in _OBJECT_STREAM.finditer(self._data):
            self._budget.spend(5)
            start = self._starts[bisect(self._starts, found.start()) - 1]
            stream = self.dictionary(self._parsed(self._data, start))
            if not (data := self.stream(stream)):
                continue
            first = int(self.resolved(stream["First"]))
            self._budget.spend(len(index := data[:first]) // 6)
            numbers = [*map(int, index.split())]
            for number, offset in zip(numbers[::2], numbers[1::2], strict=False):
                # A file is revised by adding to it, so the later of two objects holds.
                holder, at = self._places.get(number, (b"", 0))
                if holder is not self._data or at < start:
                    self._places[number] = data, first + offset
                    self._objects.pop(number, None)
