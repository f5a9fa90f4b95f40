"""The messages in one file, whose format is told from its content."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from hamwise.mail import COMPOUND_FILE, MAX_MESSAGE_BYTES, UTF_16_MARKS, decode_text, is_mail
from hamwise.sources import mbox, thunderbird
from hamwise.sources.folders import Role, role_of
from hamwise.sources.found import NO_FOLDER, STDIN, Found, Skipped, State
from hamwise.sources.state import apple_state, is_folder_data
from hamwise.sources.streams import (
    CHUNK_BYTES,
    ENDING,
    chunks_of,
    from_utf_16,
    head_of,
    is_compressed,
    joined,
    unpacked,
)
from hamwise.sources.tree import MailFile, folder_of_mbox, split_name

_SNIFFED_BYTES = 512

_EMLX_LENGTH = re.compile(rb"(?:\xef\xbb\xbf)?(\d{1,10}) *(?:\r*\n|\r)")
_PROPERTY_LIST = re.compile(rb"<\?xml [^>]*+>\s*+(?:<!DOCTYPE plist|<plist)")

# Formats that hold mail and are not read, with what the person can do about each.
_FOREIGN_ADVICE = {
    "pst": "an Outlook .pst or .ost file, which hamwise does not read; export it to mbox with "
    "`readpst -r`, or read the account itself with `hamwise watch`",
    "dbox": "Dovecot's dbox format, which hamwise does not read; export it to a Maildir with "
    "`doveadm backup`, or read the account itself with `hamwise watch`",
    "old": "an MMDF or Babyl mailbox, which hamwise does not read; export it as mbox",
    "encrypted": "mail that Dovecot has encrypted; read the account itself with `hamwise watch`",
    "archive": "an archive; unpack it first",
}
_FOREIGN_SIGNATURE = re.compile(
    rb"(?P<pst>!BDN)|(?P<dbox>2 M1e C[0-9a-f]+\n\x01\x02)"
    rb"|(?P<old>\x01{4}\r?\n|BABYL OPTIONS:)|(?P<encrypted>CRYPTED\x03\x07)"
    rb"|(?P<archive>PK\x03\x04|BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b"
    rb"|\x04\x22\x4d\x18|Dovecot-LZ4\r|.{257}ustar(?:\0|  \0))",
    re.DOTALL,
)
# They are built like a .msg file.
_OFFICE_DOCUMENTS = (".doc", ".xls", ".ppt")
_NO_MESSAGE = "an Outlook or Office file in which no message was found; save the message as .eml"

_SNIFFED_CHARACTERS = 1 << 16
_FEWEST_ROWS = 20
_FEWEST_LINES = 100
_REGULAR_SHARE = 0.9

_MANY_TEXTS = (
    "many texts, a row each, and a file is learned as one; for a table, name its columns with "
    "--text-column and --label-column, or else save each text in a file of its own"
)


class FileReader(NamedTuple):
    text: bool
    """Every file is one plain text."""
    training: bool
    """What is doubtful is skipped, since a wrong lesson lasts and a needless verdict does not."""

    def messages(self, file: MailFile, descriptor: int) -> Iterator[Found | Skipped]:
        rest = chunks_of(descriptor)
        head = head_of(rest)
        if is_packed := is_compressed(head):
            rest = unpacked(head, chain([head], rest))
            head = head_of(rest)
        if head.startswith(UTF_16_MARKS) and mbox.is_mbox(head_of(from_utf_16(iter([head])))):
            rest = from_utf_16(chain([head], rest))
            head = head_of(rest)
        is_surely_mail = file.in_maildir or not file.folder
        if refusal := _refusal(file.path, head, is_surely_mail=is_surely_mail):
            yield refusal
        elif self.text and self.training and not file.in_maildir and mbox.has_many(head):
            yield Skipped(file.path, "an mbox, not one text; leave out --text", failed=True)
        elif not (self.text or file.in_maildir) and mbox.is_mbox(head):
            yield from self._mbox(file, mbox.split(head, rest))
        elif (data := _whole(head, rest, None if is_packed else descriptor)) is None:
            yield _too_large(file.path)
        elif found := self._single(file, data):
            yield found

    def _mbox(self, file: MailFile, entries: Iterator[mbox.MboxEntry]) -> Iterator[Found | Skipped]:
        folder, deleted, index = None, 0, self._index_of(file.path)
        for number, (message, last) in enumerate(entries, 1):
            alone = last and number == 1
            source = file.path if alone else f"{file.path}:{number}"
            if message is None:
                yield _too_large(source)
            elif number == 1 and is_folder_data(message):
                continue
            elif alone and not _is_named_as_mailbox(file):
                yield self._checked(Found(source, message, file.folder or NO_FOLDER, file.state))
            elif (state := thunderbird.state_of(message, index)).deleted:
                deleted += 1
            else:
                folder = folder or folder_of_mbox(file)
                yield self._checked(Found(source, message, folder, state))
        if deleted:
            yield Skipped(file.path, f"{deleted:,} marked as deleted")

    def _single(self, file: MailFile, data: bytes) -> Found | Skipped | None:
        path, folder, state, in_maildir = file
        if not data and folder and not self.text:
            # An mbox with nothing in it is an empty file.
            is_mailbox = not in_maildir and _is_named_as_mailbox(file)
            return None if is_mailbox else Skipped(path, "empty")
        if data.startswith(COMPOUND_FILE) and not path.lower().endswith(_OFFICE_DOCUMENTS):
            if self.text:
                return Skipped(path, "an Outlook file, not one text; leave out --text", failed=True)
            if not is_mail(data):
                return Skipped(path, _NO_MESSAGE, failed=True)
        if (folder or self.training) and _is_binary(data):
            return Skipped(path, "neither mail nor text")
        if self.text:
            return self._checked(Found(path, decode_text(data), folder or NO_FOLDER, state))
        if apple := _unwrap_emlx(path, data):
            data, state = apple[0], apple_state(apple[1]) if folder else state
        elif folder and in_maildir and path.endswith(".eml") and not state.read:
            # Thunderbird's kind of Maildir keeps no flags in the name.
            state = thunderbird.state_of(data, self._index_of(folder.path))
        return self._checked(Found(path, data, folder or NO_FOLDER, state))

    def _index_of(self, folder: str) -> Mapping[str, State] | None:
        return thunderbird.index_of(folder) if self.training else None

    def _checked(self, found: Found) -> Found | Skipped:
        if not self.training:
            return found
        if not found.message or found.message.isspace():
            return Skipped(found.source, "empty")
        source, message, folder, _ = found
        if isinstance(message, bytes) and is_mail(message):
            return found
        is_given_by_name = not folder.path and source != STDIN
        text = message if isinstance(message, str) else decode_text(message[:CHUNK_BYTES])
        if _holds_many_texts(source, text, is_given_by_name=is_given_by_name):
            return Skipped(source, _MANY_TEXTS, failed=self.text or not folder.path)
        if self.text:
            return found
        return Skipped(source, "no mail headers; to learn plain text, add --text")


def _whole(head: bytes, rest: Iterator[bytes], descriptor: int | None) -> bytes | None:
    """None if it is over the limit, which a file's size tells without reading it."""
    if (more := next(rest, None)) is None:
        return head
    if descriptor is not None and os.fstat(descriptor).st_size > MAX_MESSAGE_BYTES:
        return None
    return joined(chain([head, more], rest), MAX_MESSAGE_BYTES)


def _too_large(source: str) -> Skipped:
    return Skipped(
        source, f"over the limit of {MAX_MESSAGE_BYTES // 2**20} MB for one message", failed=True
    )


def _is_binary(data: bytes) -> bool:
    return (
        data.find(b"\0", 0, _SNIFFED_BYTES) >= 0
        and not data.startswith(UTF_16_MARKS)
        and not is_mail(data)
    )


def _is_named_as_mailbox(file: MailFile) -> bool:
    """Only its name tells a folder of one message from a message with an envelope line."""
    name = re.sub(ENDING, "", os.path.basename(file.path))
    if "." in name or name.isdecimal():
        return split_name(name, dotted=False) != (name,)
    return bool(file.folder) or name == "mbox" or role_of(name) is not Role.OTHER


def _unwrap_emlx(path: str, data: bytes) -> tuple[bytes, bytes] | None:
    """The message and its property list, or None if this is not one of Apple Mail's files.

    An .emlx file holds a line with the length, then the message, then the property list.
    """
    if not (length := _EMLX_LENGTH.match(data)):
        return None
    # Mail leaves the length as it was when it moves attachments out, so the list is the surer end.
    end = data.rfind(b"<?xml ")
    if end < 0 or not _PROPERTY_LIST.match(data, end):
        if not path.endswith(".emlx"):
            return None
        end = length.end() + int(length[1])
    return data[length.end() : end], data[end:]


def is_foreign(head: bytes) -> bool:
    return head.startswith(COMPOUND_FILE) or _FOREIGN_SIGNATURE.match(head) is not None


def _refusal(path: str, head: bytes, *, is_surely_mail: bool) -> Skipped | None:
    """An archive that merely lies among mail may hold anything, so skipping it is no failure."""
    found = _FOREIGN_SIGNATURE.match(head)
    if not (found and found.lastgroup):
        return None
    kind = found.lastgroup
    return Skipped(path, _FOREIGN_ADVICE[kind], failed=is_surely_mail or kind != "archive")


def is_named_as_table(path: str) -> bool:
    return bool(re.search(r"\.(?:csv|tsv|jsonl|ndjson)" + ENDING, path.lower()))


def _holds_many_texts(path: str, text: str, *, is_given_by_name: bool) -> bool:
    """Whether it is a table, JSON records or a long list, whose texts would all get one label.

    A list counts only in a file that was named: not among other texts, and not when piped in.
    """
    if is_named_as_table(path):
        return True
    sample = text[:_SNIFFED_CHARACTERS].strip()
    lines = sample.splitlines()
    is_list = is_given_by_name and len(lines) >= _FEWEST_LINES and all(lines)
    return is_list or _is_json(sample) or any(_is_table(lines, mark) for mark in ",;\t|")


def _is_json(sample: str) -> bool:
    return sample.startswith(("[", "{")) and len(re.findall(r'{\s*"', sample)) >= _FEWEST_ROWS


def _is_table(lines: list[str], delimiter: str) -> bool:
    rows = filter(None, csv.reader(lines, delimiter=delimiter))
    widths = Counter(map(len, islice(rows, _FEWEST_LINES)))
    return any(
        width > 1 and number >= max(_FEWEST_ROWS, _REGULAR_SHARE * widths.total())
        for width, number in widths.items()
    )
