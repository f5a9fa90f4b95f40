"""What training from a whole mailbox would learn, folder by folder."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from hamwise.labels import Label
from hamwise.mail import Headers, identify
from hamwise.sources.folders import Role, is_view
from hamwise.sources.found import Found
from hamwise.sources.keywords import Keyword
from hamwise.sources.labelling import NO_SIGNS, Inference, Labeller, Signs, filed_role, signs_of
from hamwise.sources.sent import SentMail
from hamwise.sources.spam_folders import Sender, folders_like_spam, sender_of


class _Copy(NamedTuple):
    folder: str
    role: Role
    in_view: bool
    read: bool
    deleted: bool
    keywords: Keyword


class _Case(NamedTuple):
    """All that decides a message's label. A mailbox has few different ones."""

    copies: tuple[_Copy, ...]
    signs: Signs


class Row(NamedTuple):
    folder: str
    label: Label | None
    reason: str
    messages: int


class Plan:
    """A message counts once, however many folders hold it."""

    def __init__(
        self,
        survey: Iterable[Found],
        moved_to_junk: Collection[str] = (),
        of_lost_watchers: Collection[str] = (),
    ) -> None:
        """`survey` is every message of the mailbox.

        `moved_to_junk` holds the identities of the mail that this store's watchers moved, and
        `of_lost_watchers` those of the mail learned by watchers whose journal is lost.
        """
        self._moved_to_junk = moved_to_junk
        self._cases: dict[str, _Case] = {}
        self._records_reading: set[str] = set()
        self._labeller, self._sent = Labeller(), SentMail()
        self._labeller.like_spam = folders_like_spam(self._take_in(survey))
        self.correspondents = self._sent.take()
        self._is_journal_lost = any(identity in self._cases for identity in of_lost_watchers)
        self._inferences = {
            case: self._label(case, messages)
            for case, messages in Counter(self._cases.values()).items()
        }

    def has_telling_folders(self) -> bool:
        """Without any, it is just a heap of mail, as likely spam as ham."""
        copies = (copy for case in self._inferences for copy in case.copies)
        return any(copy.role is not Role.OTHER or copy.in_view for copy in copies)

    def label_of(self, found: Found) -> Label | None:
        """None for all but the copy that tells most, and for mail that came after the survey."""
        if (case := self._cases.get(identify(found.message))) is None:
            return None
        label, _, place = self._inferences[case]
        return label if place.folder == found.folder.path else None

    def rows(self) -> list[Row]:
        rows = (Row(*outcome, number) for outcome, number in self._labeller.outcomes.items())
        return sorted(rows, key=lambda row: (row.folder, row.reason, row.label))

    def _take_in(self, survey: Iterable[Found]) -> Iterator[tuple[str, Role, Sender]]:
        shared_case = cache(_Case)
        for found in survey:
            _, message, folder, state = found
            role, identity = filed_role(found), identify(message)
            in_view = role is Role.OTHER and is_view(*folder.given, *folder.below)
            copy = _Copy(
                folder.path, role, in_view, bool(state.read), state.deleted, state.keywords
            )
            if state.read is not None:
                self._records_reading.add(folder.path)
            signs = NO_SIGNS
            if isinstance(message, bytes):
                headers = Headers(message)
                signs = signs_of(headers, was_moved=identity in self._moved_to_junk)
                if role is Role.SENT:
                    self._sent.note_sent(headers)
                elif role is Role.JUNK and not signs.was_moved:
                    self._sent.note_junk(headers)
                if not (in_view or signs.is_housekeeping):
                    yield folder.path, role, sender_of(message, headers, role).given(state.keywords)
            copies, earlier = self._cases.get(identity) or ((), signs)
            self._cases[identity] = shared_case(
                copies if copy in copies else (*copies, copy), Signs(*map(max, signs, earlier))
            )

    def _label(self, case: _Case, messages: int) -> Inference[_Copy]:
        # No mark means unread in a mailbox that keeps marks, and nothing in an export without any.
        copies = [
            copy if copy.folder in self._records_reading else copy._replace(read=True)
            for copy in case.copies
        ]
        return self._labeller.label(
            copies, case.signs, is_journal_lost=self._is_journal_lost, messages=messages
        )
