"""The parts of a MIME message, and the walk that finds them within budgets."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from hamwise.mail import limits
from hamwise.mail.attachments.budget import UNREAD, Budget
from hamwise.mail.attachments.kinds import CONTAINERS, Kind, kind_of_part
from hamwise.mail.charsets import decode_declared
from hamwise.mail.headers import (
    FIELDS,
    STRAY_FIELD,
    decode_value,
    field,
    parameter,
    parameters,
    split_head,
)
from hamwise.mail.ignored import untagged
from hamwise.mail.transfer import decode_transfer, is_encoded

_TYPE = re.compile(rb"[\w.+-]{1,40} ?/ ?[\w.+-]{1,100}")
_TOKEN = re.compile(rb"[\w.:-]{1,40}")
_CONTENT_FIELD = re.compile(rb"\n[Cc](?i:ontent-(?:type|transfer-encoding|disposition)):.*")
_MAX_CACHED_FIELDS = 300
_SNIFFED_BYTES = 800
_NEVER_FILES = ("multipart/", "message/", "text/rfc822-headers")
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/news")


class Part:
    """A range of the message, so that a large attachment is never copied."""

    is_shown = True
    is_quoted = False
    """It is an attached message or is in one, so its words are someone else's."""
    kind: Kind = ""
    enclosed: "Part | None" = None

    def __init__(
        self, data: bytes, head: bytes, start: int, end: int, default_type: str = "text/plain"
    ) -> None:
        self.data, self.head, self.start, self.end = data, head, start, end
        fields = b"".join(_CONTENT_FIELD.findall(head)) + b"\n"
        describe = _described if len(fields) > _MAX_CACHED_FIELDS else _described_from_cache
        (
            self.type,
            self.parameters,
            self.charset,
            self.encoding,
            self.name,
            self.is_message,
            self.is_text,
            self.may_be_file,
        ) = describe(fields, default_type)

    def subject(self) -> str:
        value = field(self.head, self.head.lower(), b"subject")
        return untagged(
            decode_value(limits.both_ends(value, limits.MAX_HEADER_VALUE, b" "), "", set())
        )

    def content(self, size: int, flaws: set[str]) -> bytes:
        """The body without its transfer encoding, from at most `size` of its bytes."""
        if self.end - self.start > size:
            flaws.add("more text than is decoded")
        body = limits.lines_at_both_ends(self.data, self.start, self.end, size)
        return decode_transfer(body, self.encoding, flaws)

    def file(self, budget: Budget) -> bytes:
        """As much of the content as the budget allows."""
        size = budget.room()
        if self.end - self.start > size:
            budget.flaws.add(UNREAD)
        with budget.attempt():
            budget.spend(50)
            body = budget.taken(limits.lines_at_both_ends(self.data, self.start, self.end, size))
            # Damage is mended a line or a padding mark at a time.
            budget.spend((body.count(b"=") + body.count(b"\n")) // 4)
            return decode_transfer(body, self.encoding, set())
        return b""

    def recognise(self) -> None:
        """Set `kind`."""
        stop = min(self.end, self.start + _SNIFFED_BYTES)
        beginning = self.data[self.start : stop]
        if stop < self.end and self.encoding == "base64":
            beginning = beginning[: beginning.rfind(b"\n") + 1 or None]
        decoded = decode_transfer(beginning, self.encoding, set())
        self.kind = kind_of_part(decoded, self.type, self.name)


class _Description(NamedTuple):
    """What a part's Content headers say. Most parts have the same few."""

    type: str
    parameters: dict[bytes, bytes]
    charset: str
    encoding: str
    name: str
    is_message: bool
    is_text: bool
    may_be_file: bool


def _described(fields: bytes, default_type: str) -> _Description:
    lowered = fields.lower()
    declared = field(fields, lowered, b"content-type")
    found, named = _TYPE.search(declared.partition(b";")[0]), parameters(declared)
    kind = found[0].replace(b" ", b"").decode().lower() if found else default_type
    charset = _token(parameter(named, b"charset")[0].lower())
    encoding = _token(field(lowered, lowered, b"content-transfer-encoding"))
    name = ""
    if lowered.find(b"name") >= 0:
        name = _file_name(parameters(field(fields, lowered, b"content-disposition")), named)
    is_message = (
        kind in _MESSAGE_TYPES
        or (kind == "message/partial" and named.get(b"number") == b"1")
        or (kind == "application/octet-stream" and name.lower().endswith(".eml"))
    )
    is_text = kind.startswith(("text/", "message/")) and not is_message
    is_prose = is_text and not name and kind in ("text/plain", "text/html")
    may_be_file = not (is_prose or kind.startswith(_NEVER_FILES))
    return _Description(kind, named, charset, encoding, name, is_message, is_text, may_be_file)


_described_from_cache = lru_cache(maxsize=512)(_described)


def _file_name(of_disposition: dict[bytes, bytes], of_type: dict[bytes, bytes]) -> str:
    name, charset = parameter(of_disposition, b"filename")
    if not name:
        name, charset = parameter(of_type, b"name")
    if charset:
        name = decode_declared(name, charset, set()).encode()
    return limits.both_ends(decode_value(name, "", set()), limits.MAX_LABEL, " ") if name else ""


def _token(value: bytes) -> str:
    found = _TOKEN.search(value)
    return found[0].decode() if found else ""


_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]{0,999}(?:\n|\Z)|(--)(?![\w=.+/-])")
_ENVELOPE = re.compile(rb"(?:>*From .{0,999}\n)?")
_BEFORE_FILLED_PART = rb"\n--.*+\n(?=%s\s*+(?<!\n(?=--))\S)" % (FIELDS % rb"(?!--)[!-9;-~]++:")
_PREFERENCE = {"text/plain": 1, "text/enriched": 1, "text/html": 2}
_SALVAGED_PARTS_AT_EACH_END = 250


def walk(
    data: bytes,
    head: bytes,
    body_start: int,
    flaws: set[str],
    budget: Budget | None,
    *,
    open_messages: bool = True,
) -> list[Part]:
    """The parts that hold content, in order. An opened part comes just before its own.

    Without a budget for attachments, each part is taken for what it is declared to be.
    """
    top = Part(data, head, body_start, len(data))
    if top.is_text and not top.may_be_file:
        return [top]
    walker = _Walker(flaws, budget, open_messages)
    walker.visit_whole(top, 0)
    return walker.parts


class _BudgetSpent(Exception):
    def __init__(self, flaw: str, position: int) -> None:
        self.flaw, self.position = flaw, position
        self.quoted_end = position
        """Where the attached message ends, if the budget was spent inside one."""


class _Walker:
    def __init__(self, flaws: set[str], budget: Budget | None, open_messages: bool) -> None:
        self.parts: list[Part] = []
        self.flaws = flaws
        self.budget = budget
        self.open_messages = open_messages
        self.parts_left = limits.MAX_PARTS
        self.salvaged_files_left = 2 * _SALVAGED_PARTS_AT_EACH_END
        self.near_misses_left = 50 * limits.MAX_PARTS
        self.header_bytes_left = limits.MAX_PART_HEADER_BYTES
        self.search_bytes_left = limits.MAX_BOUNDARY_SEARCH_BYTES
        self.decoded_bytes_left = limits.MAX_DECODED_BYTES
        self.salvage_size = limits.MAX_SALVAGED_BYTES

    def visit_whole(self, top: Part, depth: int) -> None:
        """Visit a part that runs to the end of its bytes."""
        try:
            self._visit(top, depth)
        except _BudgetSpent as spent:
            self.flaws.add(spent.flaw)
            if spent.quoted_end > spent.position:
                for part in self._add_rest(top.data, spent.position, spent.quoted_end):
                    part.is_quoted = True
            self._add_rest(top.data, spent.quoted_end, top.end)

    def _add_rest(self, data: bytes, start: int, end: int) -> list[Part]:
        salvaged = _salvage(limits.lines_at_both_ends(data, start, end, self.salvage_size))
        # Halved, so that any number of salvages costs no more than two.
        self.salvage_size //= 2
        self._add(salvaged)
        return salvaged

    def _visit(self, part: Part, depth: int) -> None:
        if part.type.startswith("multipart/"):
            self._visit_multipart(part, depth)
            return
        self.parts.append(part)
        if self.budget and part.may_be_file:
            part.recognise()
        if part.is_message or part.kind in ("eml", "msg"):
            if self.open_messages:
                self._visit_quoted(part, depth)
        elif part.kind in CONTAINERS:
            self._visit_container(part, depth)

    def _add(self, salvaged: list[Part]) -> None:
        self.parts += salvaged
        for part in salvaged:
            if self.budget and part.may_be_file and self.salvaged_files_left > 0:
                self.salvaged_files_left -= 1
                part.recognise()
                part.is_quoted |= part.kind == "eml"

    def _visit_quoted(self, part: Part, depth: int) -> None:
        first = len(self.parts) - 1
        try:
            (self._visit_container if part.kind == "msg" else self._visit_message)(part, depth)
        except _BudgetSpent as spent:
            spent.quoted_end = part.end
            raise
        finally:
            # The pieces of a message that was split for its size are the sender's own.
            if self.budget and part.type != "message/partial":
                for inner in self.parts[first:]:
                    inner.is_quoted = True

    def _visit_container(self, part: Part, depth: int) -> None:
        # Imported late, because few messages need it.
        from hamwise.mail.attachments.opening import unpacked

        assert self.budget
        self._check_budgets(part.start, depth)
        if (file := part.file(self.budget)) and (data := unpacked(part.kind, file, self.budget)):
            self.visit_whole(self._enclosed(part, data, 0, len(data), depth), depth + 1)

    def _visit_message(self, part: Part, depth: int) -> None:
        if not is_encoded(part.encoding):
            self._visit(self._enclosed(part, part.data, part.start, part.end, depth), depth + 1)
            return
        self._check_budgets(part.start, depth)
        if part.is_message:
            self.flaws.add("encoded attached message")
        size = max(self.decoded_bytes_left // 2, 2048)
        data = part.content(size, self.flaws).replace(b"\r\n", b"\n")
        self.decoded_bytes_left -= len(data)
        self.visit_whole(self._enclosed(part, data, 0, len(data), depth), depth + 1)

    def _enclosed(self, wrapper: Part, data: bytes, start: int, end: int, depth: int) -> Part:
        envelope = _ENVELOPE.match(data, start, end)
        inner = self._open(data, envelope.end() if envelope else start, end, depth)
        wrapper.enclosed = inner
        return inner

    def _visit_multipart(self, whole: Part, depth: int) -> None:
        default_type = "message/rfc822" if whole.type == "multipart/digest" else "text/plain"
        children = []
        for start, end in self._ranges(whole):
            first = len(self.parts)
            self._visit(self._open(whole.data, start, end, depth, default_type), depth + 1)
            children.append(self.parts[first:])
        if not children:
            self.flaws.add("boundary never appears")
            self._keep_undivided(whole)
        elif whole.type == "multipart/alternative":
            _show_one(children)

    def _keep_undivided(self, whole: Part) -> None:
        size = max(self.decoded_bytes_left // 4, 2048)
        body = whole.content(size, self.flaws).replace(b"\r\n", b"\n")
        self.decoded_bytes_left -= len(body)
        if re.search(rb"(?im)^--.*\ncontent-", body):
            # Divided by some other boundary than the one declared.
            found = _salvage(b"\n" + body)
            self.parts_left -= len(found)
            self._add(found)
        else:
            is_html = re.search(rb"(?i)<(?:html|body|br|p|a href|font|div|table)\b", body)
            bare = Part(body, b"\n", 0, len(body), "text/html" if is_html else "text/plain")
            bare.charset = whole.charset
            self.parts.append(bare)

    def _ranges(self, whole: Part) -> Iterator[tuple[int, int]]:
        boundary = parameter(whole.parameters, b"boundary")[0].rstrip()
        if not boundary:
            return
        data, end, delimiter = whole.data, whole.end, b"\n--" + boundary
        self.search_bytes_left -= end - whole.start
        if self.search_bytes_left < 0:
            raise _BudgetSpent("large parts nested too deep", whole.start - 1)
        at, start = max(whole.start - 1, 0), -1
        while (found := data.find(delimiter, at, end)) >= 0:
            at = found + len(delimiter)
            after = _AFTER_BOUNDARY.match(data, at, end)
            if after is None or (after.lastindex and start < 0):
                self.near_misses_left -= 1
                if self.near_misses_left < 0:
                    raise _BudgetSpent("too many false boundaries", max(start, whole.start))
                continue
            if start >= 0:
                yield start, max(start, found)
                if after.lastindex:
                    return
            start = after.end()
            at = start - 1
        if start >= 0:
            self.flaws.add("final boundary missing")
            yield start, end

    def _open(
        self, data: bytes, start: int, end: int, depth: int, default_type: str = "text/plain"
    ) -> Part:
        self._check_budgets(start, depth)
        head, body_start = split_head(data, start, end, self.flaws)
        if head.startswith(STRAY_FIELD) and b"\ncontent-" not in head.lower():
            # A part needs no headers, so this is text that happens to quote some.
            head, body_start = b"\n", start
        self.parts_left -= 1
        self.header_bytes_left -= body_start - start
        return Part(data, head, body_start, end, default_type)

    def _check_budgets(self, position: int, depth: int) -> None:
        if depth >= limits.MAX_DEPTH:
            raise _BudgetSpent("parts nested too deep", position)
        if self.parts_left <= 0:
            raise _BudgetSpent("too many parts", position)
        if self.header_bytes_left <= 0:
            raise _BudgetSpent("too many headers in parts", position)


def _show_one(alternatives: list[list[Part]]) -> None:
    # RFC 2046 §5.1.4 puts the richest version last, and mail programs prefer HTML wherever it
    # stands. The others may be innocent padding written for filters.
    shown, best = alternatives[0], 0
    for parts in alternatives:
        for part in parts:
            if part.is_shown and (rank := _PREFERENCE.get(part.type, 0)) >= best:
                shown, best = parts, rank
    for parts in alternatives:
        if parts is not shown:
            for part in parts:
                part.is_shown = False


def _salvage(data: bytes) -> list[Part]:
    """The first and last parts that are not empty, taking any line of `--` for a boundary."""
    data = b"\n--\n" + data
    filled = re.finditer(_BEFORE_FILLED_PART, data)
    starts = [*islice(filled, _SALVAGED_PARTS_AT_EACH_END)]
    starts += deque(filled, _SALVAGED_PARTS_AT_EACH_END)
    parts = []
    for found in starts:
        start, end = found.end(), data.find(b"\n--", found.end())
        end = len(data) if end < 0 else end
        innermost = data[start:end].lower().rfind(b"message/rfc822")
        blank = data.find(b"\n\n", start + innermost, end) if innermost >= 0 else -1
        if blank >= 0:
            start = blank + 2
        head, body_start = split_head(data, start, end, set())
        parts.append(part := Part(data, head, body_start, end))
        part.is_quoted = blank >= 0
    return [part for part in parts if not part.type.startswith("multipart/")]
