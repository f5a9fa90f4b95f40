"""Bringing the index of an account up to date with its folders, downloading only what is new."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from xxhash import xxh3_128_hexdigest

from hamwise.mail import MAX_MESSAGE_BYTES, Headers, identify, is_mail
from hamwise.parallel import batches
from hamwise.sources.files import is_foreign
from hamwise.sources.folders import Role
from hamwise.sources.labelling import is_housekeeping_message
from hamwise.sources.sent import SentMail, hashed_ids
from hamwise.sources.spam_folders import Sender, sender_of
from hamwise.watch.index import AccountIndex, Delivery, KnownFolder
from hamwise.watch.mailbox import (
    INBOX,
    Fetched,
    Glance,
    ListedFolder,
    Mailbox,
    MailboxError,
    Marks,
    StepRefusedError,
    in_imap_utf7,
)
from hamwise.watch.rules import Copy, label_by_marking, note_marking

T = TypeVar("T")

# Junk comes first so that the first run knows of it before it takes anything for ham.
_ORDER = Role.JUNK, Role.TRASH, Role.SENT, Role.DRAFTS, Role.OTHER, Role.INBOX
_NEEDED_TO_SORT = Role.JUNK, Role.SENT
_MESSAGES_PER_COMMIT = 500
_BYTES_PER_COMMIT = 16 * 2**20
_BYTES_KEPT = 32 * 2**20
# A server's clock, or its time zone, may be wrong.
_CLOCK_SLACK_SECONDS = 86_400
# Mail to two aliases of one mailbox can come twice under the same Received line.
_TRACE_HEADERS = "Received", "Delivered-To", "X-Original-To"

# Delivery renames a file too, but sooner than a person could find it in Junk.
_DELIVERY_SECONDS = 5


class Arrival(NamedTuple):
    """A copy that was not known before."""

    folder: ListedFolder
    identity: str
    sender: Sender
    data: bytes


class Survey:
    def __init__(
        self,
        mailbox: Mailbox,
        index: AccountIndex,
        junk_name: str | None,
        warn: Callable[[str], None],
    ) -> None:
        self._mailbox, self._index, self._junk_name, self._warn = mailbox, index, junk_name, warn
        self._folders: list[ListedFolder] = []
        self._downloaded: dict[tuple[str, str], bytes] = {}
        self._bytes_kept = 0
        self._sent = SentMail()
        self.left_junk = False
        """Mail has left Junk, perhaps for a folder that was not looked at."""
        self.junk_traffic = JunkTraffic()

    def junk_folder(self) -> str | None:
        """Where spam goes, out of the folders that hold it."""
        junk = [folder for folder in self._folders if folder.role is Role.JUNK]
        if self._junk_name:
            junk = [folder for folder in junk if self._is_chosen(folder)]
        junk.sort(key=lambda folder: (not folder.is_declared, len(folder.name), folder.name))
        return junk[0].name if junk else None

    def look(self, *, everywhere: bool) -> None:
        """Look at every folder, or at just those needed to sort new mail."""
        deque(self.arrivals(everywhere=everywhere), maxlen=0)

    def arrivals(self, *, everywhere: bool) -> Iterator[Arrival]:
        """Look, and hand over each new copy once it is remembered."""
        is_first_run = not self._index.is_trained()

        def may_mirror(folder: ListedFolder) -> bool:
            # The first run learns as it reads, and All Mail may be synchronised under any name.
            return folder.is_view or (is_first_run and folder.role is Role.OTHER)

        self._folders = sorted(
            map(self._with_chosen_role, self._mailbox.folders()),
            key=lambda folder: (folder.is_view, may_mirror(folder), _ORDER.index(folder.role)),
        )
        self.left_junk = self.left_junk and not everywhere
        glances = self._glances(everywhere)
        known = self._index.folders()
        changed = [
            folder
            for folder, glance in glances.items()
            if glance.stamp is None or glance.stamp != known[folder.name].stamp
        ]
        # Listed first and fetched last, a view holds nothing that its real folder is yet to show.
        views = {folder: self._listing(folder) for folder in changed if may_mirror(folder)}
        for folder in changed:
            listing = views[folder] if folder in views else self._listing(folder)
            if listing is not None:
                yield from self._update(folder, known[folder.name], listing, glances[folder])

    def contents(self, wanted: Iterable[tuple[T, Copy]]) -> Iterator[tuple[T, Copy, bytes]]:
        """The message for each copy that is still there, with whatever came with the copy."""
        missing: dict[str, dict[str, tuple[T, Copy]]] = defaultdict(dict)
        for item, copy in wanted:
            if data := self._downloaded.get((copy.folder, copy.key)):
                yield item, copy, data
            else:
                missing[copy.folder][copy.key] = item, copy
        for folder, by_key in missing.items():
            for key, data, _ in self._mailbox.fetch(folder, list(by_key)):
                if data:
                    yield *by_key[key], data

    def drop_downloads(self) -> None:
        self._downloaded, self._bytes_kept = {}, 0

    def _is_chosen(self, folder: ListedFolder) -> bool:
        spellings = {self._junk_name, in_imap_utf7(self._junk_name)} if self._junk_name else set()
        return bool(spellings & {folder.name, re.sub(r"^(INBOX)?[./]", "", folder.name)})

    def _with_chosen_role(self, folder: ListedFolder) -> ListedFolder:
        if not self._is_chosen(folder):
            return folder
        if folder.is_view or folder.role not in (Role.JUNK, Role.OTHER):
            raise MailboxError(
                f"{folder.name} cannot be the Junk folder: good mail goes there too, and would be "
                "learned as spam. Name a folder that is for spam alone."
            )
        return ListedFolder(folder.name, Role.JUNK)

    def _glances(self, everywhere: bool) -> dict[ListedFolder, Glance]:
        glances = {}
        for folder in self._folders:
            if everywhere or _is_needed_to_sort(folder):
                try:
                    glances[folder] = self._mailbox.glance(folder.name)
                except StepRefusedError as error:
                    self._pass_over(folder, error)
        known = self._index.folders()
        now = {f.name: (f.role, f.is_view, glance.generation) for f, glance in glances.items()}
        listed = {folder.name for folder in self._folders}
        gone = [
            name
            for name, old in known.items()
            if name not in listed
            or (name in now and now[name] != (old.role, old.is_view, old.generation))
        ]
        new = [folder for folder in glances if folder.name in gone or folder.name not in known]
        if gone and not everywhere:
            return self._glances(everywhere=True)
        if gone or new:
            self.drop_downloads()
            with self._index.transaction():
                for name in gone:
                    self._index.drop_folder(known[name])
                for folder in new:
                    generation = glances[folder].generation
                    was_renamed = any(known[name].generation == generation for name in gone)
                    old = known.get(folder.name)
                    is_new = old is None or old.role != folder.role or was_renamed
                    self._index.add_folder(folder, generation, is_new=is_new)
        return glances

    def _listing(self, folder: ListedFolder) -> dict[str, Marks] | None:
        try:
            return self._mailbox.listing(folder.name)
        except StepRefusedError as error:
            self._pass_over(folder, error)
            return None

    def _pass_over(self, folder: ListedFolder, error: StepRefusedError) -> None:
        if _is_needed_to_sort(folder):
            raise error
        self._warn(f"{error}; that folder is left out")

    def _update(
        self, folder: ListedFolder, known: KnownFolder, listing: dict[str, Marks], glance: Glance
    ) -> Iterator[Arrival]:
        remembered = self._index.marks(known)
        for key, listed in listing.items():
            if listed.keywords is None and key in remembered:
                listing[key] = listed._replace(keywords=remembered[key].keywords)
        if different := [key for key, marks in remembered.items() if listing.get(key) != marks]:
            self.left_junk |= folder.role is Role.JUNK
            with self._index.transaction():
                for key in different:
                    marks, keywords = listing.get(key), remembered[key].keywords
                    if marks and keywords not in (None, marks.keywords):
                        self._note_keywords(folder, known, key, marks)
                    self._index.change_copy(known, key, marks)
        new = [key for key in listing if key not in remembered]
        if folder.role is Role.JUNK:
            self.junk_traffic.note(glance, known.next_key, len(new))
        numbers = self._mailbox.serial_numbers(folder.name, new)
        if numbers and folder.role is not Role.SENT:
            with self._index.transaction():
                new = [
                    key
                    for key in new
                    if not self._add_by_number(known, key, listing[key], numbers.get(key))
                ]
        unread = set(new)
        fetched = self._mailbox.fetch(folder.name, new)
        for group in batches(fetched, _MESSAGES_PER_COMMIT, _size, _BYTES_PER_COMMIT):
            with self._index.transaction():
                added = [
                    self._add(folder, known, each, listing[each.key], numbers.get(each.key))
                    for each in group
                ]
            unread.difference_update(each.key for each in group)
            yield from filter(None, added)
        if unread and (unreadable := unread & (self._listing(folder) or {}).keys()):
            self._warn(f"some mail in {folder.name} cannot be read, and is left alone")
            # Otherwise it would pass for new mail once it can be read.
            if folder.name == INBOX and not self._index.is_trained():
                with self._index.transaction():
                    for key in unreadable:
                        self._index.add_copy(known, key, None, listing[key], 0)
        if unread:
            # What is fetched late is new mail all the same.
            next_key = known.next_key if folder.name == INBOX else None
            glance = glance._replace(stamp=None, next_key=next_key or glance.next_key)
        self._index.note_surveyed(known, glance)

    def _note_keywords(
        self, folder: ListedFolder, known: KnownFolder, key: str, marks: Marks
    ) -> None:
        if record := self._index.record_at(known, key):
            copies = self._index.copies(record.id)
            [copy] = (copy for copy in copies if (copy.folder, copy.key) == (folder.name, key))
            if label := label_by_marking(copy, marks, copies):
                note_marking(record, label)
                self._index.save(record)

    def _add_copy(
        self, known: KnownFolder, key: str, message: int, marks: Marks, arrived: float
    ) -> None:
        """Old mail turns up when it is imported, or where only the newest mail is shown."""
        is_old = (known.next_key is not None and int(key) < known.next_key) or (
            0 < arrived < self._index.trained_at() - _CLOCK_SLACK_SECONDS
        )
        self._index.add_copy(known, key, message, marks, arrived, is_old=is_old)

    def _add_by_number(
        self, known: KnownFolder, key: str, marks: Marks, number: str | None
    ) -> bool:
        if not number or not (found := self._index.numbered(number)):
            return False
        delivery, arrived = found
        message = self._index.add_message(known, delivery, number)
        self._add_copy(known, key, message, marks, arrived)
        return True

    def _add(
        self,
        folder: ListedFolder,
        known: KnownFolder,
        fetched: Fetched,
        marks: Marks,
        number: str | None,
    ) -> Arrival | None:
        key, data, arrived = fetched
        headers = Headers(data or b"")
        if (
            data is None
            or not is_mail(data)
            or is_foreign(data)
            or is_housekeeping_message(headers)
        ):
            self._warn(f"{_objection(folder, key, data)}, and is left alone")
            self._index.add_copy(known, key, None, marks, arrived)
            return None
        identity = identify(data)
        trace = "".join(headers.get(name) or "" for name in _TRACE_HEADERS)
        route = xxh3_128_hexdigest("".join(trace.split()).encode())
        message = self._index.add_message(known, Delivery(identity, route), number)
        self._index.note_sender(message, sender := sender_of(data, headers, folder.role))
        self._add_copy(known, key, message, marks, arrived)
        # Later on, a reply to mail in Junk more likely shows that a filter was wrong.
        if folder.role is Role.JUNK and not self._index.is_trained():
            self._sent.note_junk(headers)
        if folder.role is Role.SENT:
            self._sent.note_sent(headers)
            self._index.add_correspondents(self._sent.take())
            for hashed_id in hashed_ids(headers, "Message-ID", "In-Reply-To"):
                self._index.add_sent(hashed_id)
        elif self._bytes_kept + len(data) <= _BYTES_KEPT:
            self._downloaded[folder.name, key] = data
            self._bytes_kept += len(data)
        return Arrival(folder, identity, sender, data)


def _objection(folder: ListedFolder, key: str, data: bytes | None) -> str:
    if data is None:
        return f"{key} in {folder.name} is over {MAX_MESSAGE_BYTES // 2**20} MB"
    # A calendar gives hundreds, and the same warning is shown only once.
    which = "some of what is" if is_housekeeping_message(Headers(data)) else key
    return f"{which} in {folder.name} is not mail"


def _is_needed_to_sort(folder: ListedFolder) -> bool:
    return folder.name == INBOX or folder.role in _NEEDED_TO_SORT


def _size(fetched: Fetched) -> int:
    return len(fetched.data or b"")


@dataclass
class JunkTraffic:
    """What has happened in Junk since new mail was last sorted.

    It tells new mail from mail that came to Junk and was taken out again between two looks. These
    signs are enough to leave a message where it is, but too weak to learn from.
    """

    was_missed: bool = False
    """The server counted a message in that was never seen there. It may be any of the new ones."""
    changed_at: float = 0

    def note(self, glance: Glance, last_next_key: int | None, arrivals: int) -> None:
        self.changed_at = max(self.changed_at, glance.changed_at)
        if glance.next_key and last_next_key:
            self.was_missed |= glance.next_key - last_next_key > arrivals

    def may_have_brought(self, copy: Copy, mailbox: Mailbox) -> bool:
        """Taking a file out of Junk changes both it and Junk, well after it was delivered."""
        delivered = copy.arrived + _DELIVERY_SECONDS
        return self.was_missed or (
            self.changed_at > delivered and mailbox.renamed_at(copy.folder, copy.key) > delivered
        )
