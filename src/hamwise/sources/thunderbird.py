"""Thunderbird's index of an IMAP folder, which alone has the flags.

Its copy of the mail calls every message read, and keeps those that have left the folder. The index
is in the Mork format: dictionaries of aliases, then rows of cells, then changes to both.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from hamwise.mail import header
from hamwise.sources.found import State
from hamwise.sources.state import UNREAD, header_state, mozilla_state, with_keywords

_TOKEN = rb"""(?sx)
      \( (?P<name>\^?\w+) \s* (?P<how>[=^]) (?P<value>(?:[^)\\]++|\\.|)*+) \)?
    | (?P<bracket>[\[{]) \s* (?P<emptied>-?) (?P<id>\w+) (?::(?P<scope>\^?\w+))?
    | (?P<end>[\]>])
    | //[^\r\n]* | @\$\$[^@]{0,20}@
"""
_ESCAPE = rb"(?s)\\(?:\r\n|\n\r|[\r\n])|\\(.)|\$([0-9A-F]{2})"
_COLUMNS = {b"message-id", b"flags", b"keywords", b"onlineName"}

_Row = dict[bytes, bytes]


def state_of(message: bytes, index: Mapping[str, State] | None) -> State:
    if index is None:
        return header_state(message)
    if not (named := re.search(r"<([^>]+)>", header(message, "Message-ID") or "")):
        return UNREAD
    return index.get(named[1], State(read=False, deleted=True))


def index_of(folder: str) -> Mapping[str, State] | None:
    """By Message-ID, for the mbox or Maildir at that path. None unless it mirrors a server's."""
    path = folder.rstrip(os.sep) + ".msf"
    return _index(path, os.stat(path).st_mtime_ns) if os.path.isfile(path) else None


@lru_cache(maxsize=1)
def _index(path: str, _changed_at: int) -> dict[str, State] | None:
    with open(path, "rb") as file:
        rows = _rows(file.read())
    index = {
        row[b"message-id"].decode(errors="replace"): with_keywords(
            mozilla_state(row.get(b"flags", b"")), row.get(b"keywords", b"").split()
        )
        for row in rows
        if row.get(b"message-id")
    }
    return index if any(row.get(b"onlineName") for row in rows) else None


def _rows(mork: bytes) -> list[_Row]:
    columns: _Row = {}
    values: _Row = {}
    rows: dict[tuple[bytes, bytes], _Row] = defaultdict(dict)
    aliases, row, table_scope, ends_to_come = values, None, b"", 0
    for token in re.finditer(_TOKEN, mork):
        name, how, value, bracket, emptied, id, scope, end = token.groups()
        if bracket == b"{":
            table_scope = scope or table_scope
        elif bracket:
            row = rows[scope or table_scope, id]
            if emptied:
                row.clear()
        elif end:
            row, ends_to_come = None, max(0, ends_to_come - 1)
            aliases = columns if ends_to_come else values
        elif (name, value) == (b"a", b"c"):
            # This opens the dictionary of columns, from within brackets of its own.
            aliases, ends_to_come = columns, 2
        elif name and row is None:
            aliases[name] = value
        elif name and row is not None and (column := columns.get(name[1:])) in _COLUMNS:
            row[column] = _unescaped(values.get(value, b"") if how == b"^" else value)
    return list(rows.values())


def _unescaped(value: bytes) -> bytes:
    return re.sub(_ESCAPE, lambda code: code[1] or bytes.fromhex((code[2] or b"").decode()), value)
