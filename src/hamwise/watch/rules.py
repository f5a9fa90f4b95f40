"""What the places a message is found in say about it. No mailbox, file or clock is touched.

A client may move by copying and then deleting, in either order and days apart. So nothing
follows from one event: a move is one side having gained a copy while the other has lost one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamwise.labels import Label
from hamwise.sources.folders import Role
from hamwise.sources.keywords import Keyword
from hamwise.sources.labelling import infer, keywords_on, live
from hamwise.watch.mailbox import INBOX, Marks

SETTLING_SECONDS = 7 * 86_400
MOVE_KEYWORDS = {"spam": Keyword.MOVED, "ham": Keyword.RESTORED}
"""What a watcher puts on a message before moving it to that side, for any other to see."""


class Copy(NamedTuple):
    folder: str
    role: Role
    in_view: bool
    key: str
    read: bool
    deleted: bool
    keywords: Keyword
    arrived: float
    is_old: bool
    """It has only now come into sight, but was not just delivered."""


class Spread(NamedTuple):
    """How many copies are on each side. Trash is on neither."""

    kept: int
    junk: int


@dataclass(slots=True)
class Record:
    """One delivery of a message. The same message sent again has a record of its own."""

    id: int
    identity: str
    kept: int | None
    junk: int | None
    """With `kept`, the spread that the next move is measured from. None until reviewed."""
    renamed: bool
    """It has just changed folders because its folder changed names."""
    unjudged: bool
    """It is new in the inbox, and has yet to be classified."""
    expected: Label | None
    """The side that hamwise itself is moving it to."""
    ours: bool
    """It is in Junk because hamwise put it there."""
    spared: bool
    """It has come back from Junk, and is never moved again."""
    concluded: bool
    """There is nothing left to infer from where it stays."""
    lesson: Label | None
    inferred: bool
    due: float | None

    def owe(
        self, lesson: Label | None, due: float | None = None, *, inferred: bool = False
    ) -> None:
        self.lesson, self.due, self.inferred = lesson, due, inferred


def spread(copies: Sequence[Copy]) -> Spread:
    roles = [copy.role for copy in copies]
    junk = roles.count(Role.JUNK)
    return Spread(len(roles) - junk - roles.count(Role.TRASH), junk)


def adopt(record: Record, copies: Sequence[Copy]) -> None:
    """Take in a message that was there at the first run, which has learned what it could."""
    record.kept, record.junk = spread(live(copies))
    record.concluded = bool(record.junk or (copies and infer(copies).label))


def review(record: Record, copies: Sequence[Copy], now: float, *, moving: bool) -> None:
    """Bring the record up to date. `moving`: a move by hamwise is still under way."""
    present = spread(live(copies))
    is_first_sight = record.kept is None or record.junk is None
    if is_first_sight:
        before = _before_first_sight(copies, present)
        record.unjudged = _is_new_arrival(live(copies))
    else:
        before = Spread(record.kept or 0, record.junk or 0)
    if side := _side_moved_to(before, present):
        # Once it has come back from Junk, no watcher moves it again, and the keyword is stale.
        is_a_watchers = not record.spared and MOVE_KEYWORDS[side] in keywords_on(live(copies))
        _note_move(record, side, now, by_hamwise=is_a_watchers or record.expected == side)
        record.kept, record.junk = present
    else:
        record.kept, record.junk = _carried_over(before, present)
    if not moving and (side or present == before):
        record.expected = None
    record.renamed = False
    if not record.concluded and not record.expected:
        _time_inference(record, copies, now, is_first_sight)


def note_own_move(record: Record, now: float) -> None:
    """hamwise has moved one copy to Junk."""
    _note_move(record, "spam", now, by_hamwise=record.expected == "spam")
    record.kept, record.junk = (record.kept or 1) - 1, (record.junk or 0) + 1


def label_by_marking(copy: Copy, marks: Marks, copies: Sequence[Copy]) -> Label | None:
    """What the person has said of the message by giving one of its copies these marks.

    Mail programs set the same keywords by themselves: junk on what their filter catches, before
    it is read, and on whatever is in Junk; not junk on everything else that they fetch.
    """
    before = keywords_on(copies)
    added = (marks.keywords or Keyword.NONE) & ~before & (Keyword.JUNK | Keyword.NOT_JUNK)
    if added == Keyword.JUNK and marks.read and copy.role in (Role.INBOX, Role.OTHER):
        return "spam"
    was_suspected = copy.role is Role.JUNK or Keyword.JUNK in before
    was_tagged_and_read = copy.read and before & (Keyword.SPAM | Keyword.UNSURE)
    return "ham" if added == Keyword.NOT_JUNK and (was_suspected or was_tagged_and_read) else None


def note_marking(record: Record, label: Label) -> None:
    record.spared = record.spared or label == "ham"
    record.concluded, record.unjudged = True, False
    record.owe(label, due=0)


def _is_new_arrival(present: Sequence[Copy]) -> bool:
    """A copy in Junk, Trash or Sent shows that a person has had a hand in it."""
    in_inbox = any(copy.folder == INBOX and not copy.is_old for copy in present)
    return in_inbox and all(copy.role in (Role.INBOX, Role.OTHER) for copy in present)


def _before_first_sight(copies: Sequence[Copy], present: Spread) -> Spread:
    """A deleted copy on the other side shows where the message was before anyone looked."""
    left = spread([copy for copy in copies if copy.deleted and not copy.in_view])
    if left.kept and present.junk and not present.kept:
        return Spread(left.kept, 0)
    if left.junk and present.kept and not present.junk:
        return Spread(0, left.junk)
    return present


def _side_moved_to(before: Spread, present: Spread) -> Label | None:
    if present.junk > before.junk and (present.kept < before.kept or not any(before)):
        return "spam"
    if present.kept > before.kept and present.junk < before.junk:
        return "ham"
    return None


def _carried_over(before: Spread, present: Spread) -> Spread:
    """Half a move is remembered until its other half comes. Changes within a side are not."""
    if present.junk == before.junk:
        return Spread((min if before.junk else max)(before.kept, present.kept), before.junk)
    if present.kept == before.kept == 0:
        return Spread(0, present.junk or before.junk)
    return before


def _note_move(record: Record, side: Label, now: float, *, by_hamwise: bool) -> None:
    record.ours = by_hamwise and side == "spam"
    record.spared = record.spared or side == "ham"
    record.concluded, record.unjudged = True, False
    if by_hamwise or record.renamed:
        record.owe(None)
    else:
        record.owe(side, now)


def _time_inference(
    record: Record, copies: Sequence[Copy], now: float, is_first_sight: bool
) -> None:
    label, _, place = infer(copies) if copies else (None, "", None)
    if not (label and place and (place.read or place.role is Role.JUNK)):
        record.owe(None)
    elif record.lesson != label:
        # Counted from the reading where that was seen: old spam may be opened only to be binned.
        since = min(place.arrived, now) if is_first_sight else now
        record.owe(label, since + SETTLING_SECONDS, inferred=True)
