"""What the places a message is found in say about it. No mailbox, file or clock is touched.

A client may move by copying and then deleting, in either order and days apart. So nothing
follows from one event: a move is one side having gained a copy while the other has lost one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamwise.labels import Label
from hamwise.sources.folders import Role, infer
from hamwise.watch.mailbox import INBOX

SETTLING_SECONDS = 7 * 86_400


class Copy(NamedTuple):
    folder: str
    role: Role
    in_view: bool
    key: str
    read: bool
    deleted: bool
    arrived: float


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


def live(copies: Sequence[Copy]) -> list[Copy]:
    """The copies that count. One in a view does only if no real folder has the message."""
    real = [copy for copy in copies if not copy.in_view]
    shown = [copy for copy in copies if not copy.deleted]
    return [copy for copy in real if not copy.deleted] or shown[:1]


def spread(copies: Sequence[Copy]) -> Spread:
    roles = [copy.role for copy in copies]
    junk = roles.count(Role.JUNK)
    return Spread(len(roles) - junk - roles.count(Role.TRASH), junk)


def resting_place(copies: Sequence[Copy]) -> Copy | None:
    """The copy that a label can be inferred from, unless the copies disagree."""
    if all(spread(present := live(copies))):
        return None
    telling = [copy for copy in present if infer(copy.role, read=True, judged_spam=False).label]
    return max(telling, key=lambda copy: (copy.read, copy.role is not Role.INBOX), default=None)


def adopt(record: Record, copies: Sequence[Copy]) -> None:
    """Take in a message that was there at the first run, which has learned what it could."""
    record.kept, record.junk = spread(live(copies))
    place = resting_place(copies)
    is_unread_in_inbox = place is not None and place.role is Role.INBOX and not place.read
    record.concluded = bool(record.junk or place) and not is_unread_in_inbox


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
        _note_move(record, side, now)
        record.kept, record.junk = present
    else:
        record.kept, record.junk = _carried_over(before, present)
    if not moving and (side or present == before):
        record.expected = None
    record.renamed = False
    if not record.concluded and not record.expected:
        _time_inference(record, resting_place(copies), now, is_first_sight)


def note_own_move(record: Record, now: float) -> None:
    """hamwise has moved one copy to Junk."""
    _note_move(record, "spam", now)
    record.kept, record.junk = (record.kept or 1) - 1, (record.junk or 0) + 1


def _is_new_arrival(present: Sequence[Copy]) -> bool:
    """A copy in Junk, Trash or Sent shows that a person has had a hand in it."""
    in_inbox = any(copy.folder == INBOX for copy in present)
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


def _note_move(record: Record, side: Label, now: float) -> None:
    by_hamwise = record.expected == side
    record.ours = by_hamwise and side == "spam"
    record.spared = record.spared or side == "ham"
    record.concluded, record.unjudged = True, False
    if by_hamwise or record.renamed:
        record.owe(None)
    else:
        record.owe(side, now)


def _time_inference(record: Record, place: Copy | None, now: float, is_first_sight: bool) -> None:
    if place is None or not (place.read or place.role is Role.JUNK):
        record.owe(None)
        return
    label: Label = "spam" if place.role is Role.JUNK else "ham"
    if record.lesson != label:
        # Counted from the reading where that was seen: old spam may be opened only to be binned.
        since = min(place.arrived, now) if is_first_sight else now
        record.owe(label, since + SETTLING_SECONDS, inferred=True)
