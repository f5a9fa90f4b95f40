"""How each kind of mailbox records that a message was read, deleted or filed."""

import os
import re
from collections.abc import Callable, Mapping

from hamwise.mail import header
from hamwise.sources import keywords
from hamwise.sources.folders import Role, is_unread_label, role_of_labels
from hamwise.sources.found import NO_STATE, State

UNREAD = State(read=False)

_HEADER_BYTES = 1 << 16
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_STATE_HEADER = re.compile(
    rb"\n(Status|X-Status|X-Mozilla-Status2?|X-Gmail-Labels|X-IMAP|X-Keywords|X-Mozilla-Keys):"
    rb"[ \t]*([\w$, ]*)"
)
_GMAIL_LABEL = re.compile(r'"[^"]*"|[^,]+')
_MOZILLA_READ, _MOZILLA_EXPUNGED, _MOZILLA_IMAP_DELETED = 0x1, 0x8, 0x200000
_APPLE_READ, _APPLE_DELETED, _APPLE_DRAFT, _APPLE_JUNK = 0x1, 0x2, 0x40, 0x1000000
_MOZILLA_ANSWERED, _APPLE_ANSWERED = 0x2, 0x4
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")


def maildir_state(name: str, table: Mapping[str, bytes]) -> State:
    """Flags follow ":2," in the name, or ";2," and the like where a colon is not allowed."""
    stem, _, flags = name.rpartition("2,")
    if not stem or stem[-1].isalnum():
        return UNREAD
    role = Role.DRAFTS if "D" in flags else Role.OTHER
    marked = keywords.named(table[flag] for flag in flags if flag in table)
    return State("S" in flags, "T" in flags, role, marked | keywords.answered("R" in flags))


def maildir_states(maildir: str) -> Callable[[str], State]:
    try:
        with open(os.path.join(maildir, keywords.TABLE_FILE), "rb") as file:
            table = keywords.parse_table(file.read(keywords.MAX_TABLE_BYTES))
    except FileNotFoundError:
        table = {}
    return lambda name: maildir_state(name, table)


def apple_state(property_list: bytes) -> State:
    if not (found := _APPLE_FLAGS.search(property_list)):
        return NO_STATE
    flags = int(found[1])
    role = Role.DRAFTS if flags & _APPLE_DRAFT else Role.OTHER
    marked = keywords.Keyword.JUNK if flags & _APPLE_JUNK else keywords.Keyword.NONE
    marked |= keywords.answered(flags & _APPLE_ANSWERED)
    return State(bool(flags & _APPLE_READ), bool(flags & _APPLE_DELETED), role, marked)


def mh_states(directory: str) -> Callable[[str], State]:
    """MH lists its unread messages by number, as in "unseen: 3 7-9"."""
    with open(os.path.join(directory, ".mh_sequences"), "rb") as file:
        listed = re.search(rb"(?m)^unseen:(.*(?:\n[ \t].*|)*+)", file.read())
    spans = re.findall(rb"(\d{1,18})(?:-(\d{1,18}))?", listed[1]) if listed else []
    singles = {int(first) for first, last in spans if not last}
    ranges = [range(int(first), int(last) + 1) for first, last in spans if last]

    def state(name: str) -> State:
        if not name.isdecimal():
            return NO_STATE
        number = int(name)
        return State(read=number not in singles and not any(number in span for span in ranges))

    return state


def header_state(message: bytes) -> State:
    """A sender can write these headers too, so ask only where a mail program keeps them."""
    fields = _state_headers(message)
    names = fields.pop(b"X-Keywords", b"") + b" " + fields.pop(b"X-Mozilla-Keys", b"")
    state = _flags_in(fields, message) if fields else NO_STATE
    return with_keywords(state, names.replace(b",", b" ").split())


def with_keywords(state: State, names: list[bytes]) -> State:
    return state._replace(keywords=state.keywords | keywords.named(names))


def _flags_in(fields: dict[bytes, bytes], message: bytes) -> State:
    if b"X-Gmail-Labels" in fields:
        labels = _GMAIL_LABEL.findall(header(message, "X-Gmail-Labels") or "")
        return State(not any(map(is_unread_label, labels)), role=role_of_labels(labels))
    if b"X-Mozilla-Status" in fields:
        return mozilla_state(fields[b"X-Mozilla-Status"], fields.get(b"X-Mozilla-Status2", b""))
    status, more = fields.get(b"Status", b""), fields.get(b"X-Status", b"")
    return State(b"R" in status, b"D" in more, keywords=keywords.answered(b"A" in more))


def mozilla_state(low: bytes, high: bytes = b"") -> State:
    """From Thunderbird's flags, in hexadecimal."""
    flags = _hex(low) | _hex(high)
    deleted = flags & (_MOZILLA_EXPUNGED | _MOZILLA_IMAP_DELETED)
    marked = keywords.answered(flags & _MOZILLA_ANSWERED)
    return State(bool(flags & _MOZILLA_READ), bool(deleted), keywords=marked)


def is_folder_data(message: bytes) -> bool:
    """Dovecot and UW IMAP keep their counters in a mock message at the head of an mbox."""
    return b"X-IMAP" in _state_headers(message) and b"FOLDER INTERNAL DATA" in message


def _state_headers(message: bytes) -> dict[bytes, bytes]:
    end = _END_OF_HEADERS.search(message, 0, _HEADER_BYTES)
    headers = b"\n" + message[: end.start() if end else _HEADER_BYTES]
    return dict(reversed(_STATE_HEADER.findall(headers)))


def _hex(digits: bytes) -> int:
    try:
        return int(digits, 16)
    except ValueError:
        return 0
