"""The objects of a PDF file.

The file's index says which object holds, as it does for a viewer. What it does not find is searched
for, since the index is wrong in a damaged file and in one whose middle was left out for its size.
"""

import re
from bisect import bisect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from hamwise.mail.attachments.budget import UNREAD, Budget
from hamwise.mail.attachments.pdf.packing import unpacked, unpredicted
from hamwise.mail.attachments.pdf.syntax import Keyword, Reference, values

if TYPE_CHECKING:
    from hamwise.mail.attachments.pdf.encryption import Encryption


def _name(name: bytes) -> bytes:
    """A pattern for it, since any letter of a name can be written as its code."""
    return b"/" + b"".join(b"(?:%c|#(?i:%x))" % (letter, letter) for letter in name)


_OBJECT = re.compile(rb"obj(?<!endobj)")
_LABEL = re.compile(rb"[\0\s]{0,9}(?<!\d)(\d{1,9})[\0\s]{1,9}(\d{1,5})[\0\s]{0,9}obj")
_LAST_LABEL = re.compile(_LABEL.pattern + rb"\Z")
_OBJECT_STREAM = re.compile(_name(b"ObjStm"))
_ROOT = re.compile(_name(b"Root") + rb"\s{1,9}\d")
_TABLE = re.compile(rb"\s{0,9}xref")
_SECTION = re.compile(rb"\s{0,9}(\d{1,9}) {1,9}(\d{1,9})\s{1,9}")
_TRAILER = re.compile(rb"\s{0,9}trailer")
_LINE_END = re.compile(rb" {0,9}\r?\n?")
_STREAM_END = re.compile(rb"\s{0,9}endstream")
_TABLE_ROW = 20
_MAX_STREAM_BYTES = 2**20
_STREAM = "the stream"
_LOOSE, _PACKED = 1, 2


class _Stream(NamedTuple):
    start: int
    label: tuple[int, int]


class _Section(NamedTuple):
    """A run of the index. Its rows are taken apart only when they are asked for."""

    numbers: range
    first_row: int
    row: Callable[[int], tuple[int, int]]
    """Gives `_LOOSE` and a position, or `_PACKED` and the number of an object stream."""


class PdfFile:
    def __init__(self, data: bytes, budget: Budget) -> None:
        # Positions count from the header, whatever stands before it.
        self._data, self._budget = data[max(data.find(b"%PDF-", 0, 1024), 0) :], budget
        self._objects: dict[int, Any] = {}
        self._sections: list[_Section] = []
        self._trailer: dict[str, Any] = {}
        self._encryption: Encryption | None = None
        self._packed: dict[int, dict[int, tuple[bytes, int]]] = {}
        """By the position of each object stream, where its objects are."""
        self._labels: list[re.Match[bytes]] | None = None
        self._found: dict[int, tuple[int, int]] | None = None
        """By number, `_LOOSE` or `_PACKED` and a position."""
        budget.spend(len(data) // 128)
        with budget.attempt():
            self._read_index()
        if "Root" not in self._trailer:
            with budget.attempt():
                self._search_for_trailer()
        if "Encrypt" in self._trailer:
            self._unlock()

    def catalog(self) -> dict[str, Any]:
        if "Pages" in (found := self.dictionary(self._trailer.get("Root"))):
            return found
        objects = (self.dictionary(Reference(number)) for number in self._searched())
        return next((found for found in objects if "Pages" in found), {})

    def resolved(self, value: Any) -> Any:
        self._budget.spend(1)
        if not isinstance(value, Reference):
            return value
        if value.number not in self._objects:
            # Finding an object can ask for that same object.
            self._objects[value.number] = None
            self._objects[value.number] = self._object(value.number)
        return self._objects[value.number]

    def dictionary(self, value: Any) -> dict[str, Any]:
        found = self.resolved(value)
        return found if isinstance(found, dict) else {}

    def array(self, value: Any) -> list[Any]:
        """Where PDF allows an array, it often allows one value to stand alone."""
        found = self.resolved(value)
        return found if isinstance(found, list) else [] if found is None else [value]

    def stream(self, value: Any) -> bytes:
        """Nothing if it is packed in a way that is meant for pictures."""
        stream, budget = self.dictionary(value), self._budget
        if not isinstance(place := stream.get(_STREAM), _Stream):
            return b""
        length = self.resolved(stream.get("Length"))
        at, size = place.start, min(budget.room(), _MAX_STREAM_BYTES) + 1
        end = at + int(length) if isinstance(length, float) and 0 < length < size else 0
        if not _STREAM_END.match(self._data, end):
            end = self._data.find(b"endstream", at, at + size)
        data = self._data[at : end if end >= 0 else at + size]
        budget.spend(5 + len(data) // 128)
        if self._encryption:
            data = self._encryption.decrypted(data, place.label, is_stream=True)
        settings = iter(self.array(stream.get("DecodeParms")))
        for packing in self.array(stream.get("Filter")):
            data = unpacked(data, self.resolved(packing), size, budget)
            budget.spend(5 + len(data) // 128)
            if (given := self.dictionary(next(settings, None))).get("Predictor", 1) >= 10:
                data = unpredicted(data, int(given.get("Columns", 1)), budget)
        if len(data) >= size:
            budget.flaws.add(UNREAD)
        return budget.taken(data[: size - 1])

    def _object(self, number: int) -> Any:
        kind, at = self._indexed(number)
        if kind == _PACKED:
            at = self._indexed(at)[1]
        value = self._at(number, kind, at)
        return self._at(number, *self._searched().get(number, (0, 0))) if value is None else value

    def _at(self, number: int, kind: int, at: int) -> Any:
        if not (label := _LABEL.match(self._data, min(at, len(self._data)))):
            return None
        if kind == _PACKED and (place := self._packed_in(label).get(number)):
            return next(values(*place, self._budget), None)
        return self._parsed(label) if kind == _LOOSE and int(label[1]) == number else None

    def _parsed(self, label: re.Match[bytes]) -> Any:
        self._budget.spend(5)
        found = values(self._data, label.end(), self._budget)
        numbers = int(label[1]), int(label[2])
        value: Any = next(found, None)
        if self._encryption:
            value = self._encryption.with_strings_decrypted(value, numbers)
        word = next(found, None) if isinstance(value, dict) else None
        if isinstance(word, Keyword) and word.word == b"stream":
            start = _LINE_END.match(self._data, word.end).end()  # type: ignore[union-attr]
            value[_STREAM] = _Stream(start, numbers)
        return value

    def _packed_in(self, label: re.Match[bytes]) -> dict[int, tuple[bytes, int]]:
        if (at := label.start(1)) not in self._packed:
            self._packed[at] = {}
            stream = self.dictionary(self._parsed(label))
            if "First" in stream and (data := self.stream(stream)):
                first = int(self.resolved(stream["First"]))
                self._budget.spend(len(index := data[:first]) // 6)
                numbers = map(int, index.split())
                pairs = zip(numbers, numbers, strict=False)
                self._packed[at] = {number: (data, first + offset) for number, offset in pairs}
        return self._packed[at]

    def _unlock(self) -> None:
        # Imported late, because it is slow to import and few files need it.
        from hamwise.mail.attachments.pdf.encryption import Encryption

        given = self.dictionary(self._trailer["Encrypt"])
        settings = {name: self.resolved(value) for name, value in given.items()}
        file_id = next(iter(self.array(self._trailer.get("ID"))), b"")
        self._encryption = Encryption(settings, file_id, self._budget)
        # A search that was needed to get this far could not see into object streams.
        self._objects, self._packed, self._found = {}, {}, None

    def _indexed(self, number: int) -> tuple[int, int]:
        self._budget.spend(4 + len(self._sections) // 8)
        for numbers, first_row, row in self._sections:
            if number in numbers and (entry := row(first_row + number - numbers.start))[0]:
                return entry
        return 0, 0

    def _read_index(self) -> None:
        """A file is revised by adding to it, and each revision's index leads to the one before."""
        if (last := self._data.rfind(b"startxref")) < 0:
            return
        waiting = [next(values(self._data, last + len("startxref"), self._budget), None)]
        seen = set()
        while waiting:
            if not isinstance(at := waiting.pop(), float) or at in seen or at > len(self._data):
                continue
            seen.add(at)
            self._budget.spend(10)
            trailer = {}
            if table := _TABLE.match(self._data, int(at)):
                trailer = self._add_table(table.end())
            elif label := _LABEL.match(self._data, int(at)):
                trailer = self._add_index_stream(self.dictionary(self._parsed(label)))
            self._trailer = self._trailer or trailer
            waiting += trailer.get("Prev"), trailer.get("XRefStm")

    def _add_table(self, at: int) -> dict[str, Any]:
        while section := _SECTION.match(self._data, at):
            self._budget.spend(4)
            first, count, at = int(section[1]), int(section[2]), section.end()
            row = partial(_table_row, self._data, at)
            self._sections.append(_Section(range(first, first + count), 0, row))
            at += count * _TABLE_ROW
        word = _TRAILER.match(self._data, at)
        return self._dictionary_at(word.end()) if word else {}

    def _add_index_stream(self, stream: dict[str, Any]) -> dict[str, Any]:
        if "W" not in stream:
            return {}
        widths = [min(max(int(width), 0), 8) for width in stream["W"][:3]]
        row, rows = partial(_stream_row, self.stream(stream), widths), 0
        runs = map(int, stream.get("Index", [0, stream.get("Size", 0)]))
        for first, count in zip(runs, runs, strict=False):
            self._sections.append(_Section(range(first, first + count), rows, row))
            rows += count
        return stream

    def _dictionary_at(self, at: int) -> dict[str, Any]:
        return self.dictionary(next(values(self._data, at, self._budget), None))

    def _search_for_trailer(self) -> None:
        for found in _ROOT.finditer(self._data):
            self._budget.spend(10)
            word = self._data.rfind(b"trailer", max(found.start() - 1024, 0), found.start())
            label = self._label_before(found.start())
            trailer = self._dictionary_at(max(word + len("trailer"), label.end() if label else 0))
            if "Root" in trailer:
                self._trailer = trailer

    def _all_labels(self) -> list[re.Match[bytes]]:
        if self._labels is None:
            self._labels = []
            with self._budget.attempt():
                for found in _OBJECT.finditer(self._data):
                    self._budget.spend(4)
                    start = max(found.start() - 24, 0)
                    if label := _LAST_LABEL.search(self._data, start, found.end()):
                        self._labels.append(label)
        return self._labels

    def _label_before(self, at: int) -> re.Match[bytes] | None:
        count = bisect(labels := self._all_labels(), at, key=re.Match.end)
        return labels[count - 1] if count else None

    def _searched(self) -> dict[int, tuple[int, int]]:
        """With no index to say otherwise, the later of two objects holds."""
        if self._found is None:
            self._found = {int(label[1]): (_LOOSE, label.start(1)) for label in self._all_labels()}
            with self._budget.attempt():
                for found in _OBJECT_STREAM.finditer(self._data):
                    self._budget.spend(5)
                    if label := self._label_before(found.start()):
                        self._budget.spend(len(packed := self._packed_in(label)) // 2)
                        for number in packed:
                            if self._found.get(number, (0, 0))[1] < label.start(1):
                                self._found[number] = _PACKED, label.start(1)
        return self._found


def _table_row(data: bytes, start: int, row: int) -> tuple[int, int]:
    at = start + row * _TABLE_ROW
    position, is_used = data[at : at + 10], data[at + 17 : at + 18] == b"n"
    return (_LOOSE, int(position)) if is_used and position.isdigit() else (0, 0)


def _stream_row(data: bytes, widths: list[int], row: int) -> tuple[int, int]:
    at = row * sum(widths) + widths[0]
    kind = int.from_bytes(data[at - widths[0] : at]) if widths[0] else _LOOSE
    return kind, int.from_bytes(data[at : at + widths[1]])
