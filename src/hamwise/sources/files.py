"""The messages in one file, whose format is told from its content."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from hamwise.mail import MAX_MESSAGE_BYTES, UTF_16_MARKS, decode_text, is_mail
from hamwise.sources import compression, emlx, foreign, mbox, tables, thunderbird
from hamwise.sources.chunks import CHUNK_BYTES, chunks_of, from_utf_16, head_of, joined
from hamwise.sources.folders import Role, role_of
from hamwise.sources.found import NO_FOLDER, STDIN, Found, Skipped, State
from hamwise.sources.state import apple_state, is_folder_data
from hamwise.sources.tree import MailFile, folder_of_mbox, split_name

_SNIFFED_BYTES = 512


class FileReader(NamedTuple):
    text: bool
    """Every file is one plain text."""
    training: bool
    """What is doubtful is skipped, since a wrong lesson lasts and a needless verdict does not."""

    def messages(self, file: MailFile, descriptor: int) -> Iterator[Found | Skipped]:
        rest = chunks_of(descriptor)
        head = head_of(rest)
        if is_packed := compression.is_compressed(head):
            rest = compression.unpacked(head, chain([head], rest))
            head = head_of(rest)
        if head.startswith(UTF_16_MARKS) and mbox.is_mbox(head_of(from_utf_16(iter([head])))):
            rest = from_utf_16(chain([head], rest))
            head = head_of(rest)
        is_surely_mail = file.in_maildir or not file.folder
        if refusal := foreign.refusal(file.path, head, is_surely_mail=is_surely_mail):
            yield refusal
        elif self.text and self.training and not file.in_maildir and mbox.has_many(head):
            yield Skipped(file.path, "an mbox, not one text; leave out --text", failed=True)
        elif not (self.text or file.in_maildir) and mbox.is_mbox(head):
            yield from self._mbox(file, mbox.split(head, rest))
        elif (data := _whole(head, rest, None if is_packed else descriptor)) is None:
            yield _too_large(file.path)
        elif found := self._single(file, data):
            yield found

    def _mbox(self, file: MailFile, pieces: Iterator[mbox.Piece]) -> Iterator[Found | Skipped]:
        folder, deleted, index = None, 0, self._index_of(file.path)
        for number, (message, last) in enumerate(pieces, 1):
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
        if (folder or self.training) and _is_binary(data):
            return Skipped(path, "neither mail nor text")
        if self.text:
            return self._checked(Found(path, decode_text(data), folder or NO_FOLDER, state))
        if apple := emlx.unwrap(path, data):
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
        if tables.holds_many_texts(source, text, is_given_by_name=is_given_by_name):
            return Skipped(source, tables.ADVICE, failed=self.text or not folder.path)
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
    name = re.sub(compression.ENDING, "", os.path.basename(file.path))
    if "." in name or name.isdecimal():
        return split_name(name, dotted=False) != (name,)
    return bool(file.folder) or name == "mbox" or role_of(name) is not Role.OTHER
