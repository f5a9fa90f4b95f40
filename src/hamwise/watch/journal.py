"""The journal of moves that hamwise makes.

Each move is written down before it starts, and is closed only when a survey shows its outcome. So
starting a move and finishing one after a crash are the same steps.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from hamwise.mail import Reading
from hamwise.sources.keywords import OURS
from hamwise.sources.labelling import live
from hamwise.store.ledger.packing import for_row
from hamwise.watch.index import AccountIndex
from hamwise.watch.mailbox import INBOX, Mailbox, StepRefusedError
from hamwise.watch.rules import MOVE_KEYWORDS, Copy, Record, note_own_move, spread


class Move(NamedTuple):
    id: int
    message: int
    source: str
    key: str
    target: str
    restores: bool
    there_before: int
    """Copies of the message in the target that this move does not account for."""


class Grounds(NamedTuple):
    """What is kept of a move to Junk, to list it and explain it."""

    reading: Reading
    probability: float


class _Step(Enum):
    """The last step of a move that this process took. None is taken twice."""

    SENT = auto()
    DELIVERED = auto()
    """Sent, and the mailbox says that the target got it."""
    REMOVED = auto()
    FAILED = auto()


class MoveJournal:
    """One account's rows in the `moves` table of the watch file."""

    def __init__(self, index: AccountIndex) -> None:
        self._index, self._run_sql = index, index.file.run
        self._run: int | None = None
        self._tried: dict[int, _Step] = {}

    def add(
        self,
        record: Record,
        copies: list[Copy],
        target: str,
        now: float,
        grounds: Grounds | None = None,
    ) -> None:
        """Call it in the transaction that saves the record."""
        packed, _, sent_at = for_row(grounds.reading) if grounds else (None, 0, None)
        restores = target == INBOX
        record.expected = "ham" if restores else "spam"
        self._run = self._run or self._last_run() + 1
        there = sum(copy.folder == target for copy in live(self._index.copies(record.id)))
        for there_before, copy in enumerate(copies, there):
            self._run_sql(
                "INSERT INTO moves (account, run, message, identity, time, source, key, target,"
                " restores, there_before, is_open, probability, packed, sent_at)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?)",
                *(self._index.account, self._run, record.id, record.identity, now),
                *(copy.folder, copy.key, target, restores, there_before),
                *(grounds.probability if grounds else None, packed, sent_at),
            )

    def under_way(self) -> list[Move]:
        rows = self._run_sql(
            "SELECT id, message, source, key, target, restores, there_before FROM moves"
            " WHERE account = ? AND is_open ORDER BY id",
            self._index.account,
        )
        return [Move(*row) for row in rows]

    def close_finished(self, now: float, *, cancel_unstarted: bool) -> None:
        """Call it in a transaction, after a survey."""
        for move in self.under_way():
            original, has_arrived = self._progress(move)
            tried = self._tried.get(move.id)
            if has_arrived:
                is_over = original is None or tried in (_Step.REMOVED, _Step.FAILED)
            else:
                is_over = (
                    original is None
                    or original.deleted
                    or tried is not None
                    or move.target not in self._index.folders()
                    or (not move.restores and (cancel_unstarted or self._was_rescued(move)))
                )
            was_made = has_arrived or tried in (_Step.DELIVERED, _Step.REMOVED)
            if original is None and was_made:
                self._count_as_made(move, now)
            if is_over:
                self._run_sql(
                    "UPDATE moves SET is_open = 0, was_made = ?1, packed = iif(?1, packed, NULL)"
                    " WHERE id = ?2",
                    *(was_made, move.id),
                )
                self._run_sql("UPDATE messages SET changed = 1 WHERE id = ?", move.message)
                self._tried.pop(move.id, None)

    def advance(self, mailbox: Mailbox) -> Iterator[tuple[Move, StepRefusedError]]:
        """Take the next step of each move, and yield those that were refused."""
        for move in self.under_way():
            try:
                if self._progress(move)[1]:
                    mailbox.remove_original(move.source, move.key)
                    self._tried[move.id] = _Step.REMOVED
                elif _transfer(mailbox, move):
                    self._tried[move.id] = _Step.DELIVERED
                else:
                    self._tried[move.id] = _Step.SENT
            except StepRefusedError as error:
                self._tried[move.id] = _Step.FAILED
                yield move, error

    def moved(self, ids: Sequence[str], since: float | None) -> list[Record]:
        """With these ids, and since then. With neither, by the run that made the latest move."""
        rows = self._run_sql(
            "SELECT message, identity, time, run FROM moves WHERE account = ? AND NOT restores"
            " ORDER BY id",
            self._index.account,
        )
        if ids or since is not None:
            starts = tuple(map(str.lower, ids))
            chosen = [
                message
                for message, identity, time, _ in rows
                if identity.startswith(starts) or (since is not None and time >= since)
            ]
        else:
            chosen = [message for message, _, _, run in rows if run == rows[-1][3]]
        return list(map(self._index.record, dict.fromkeys(chosen)))

    def target_of_last_run(self) -> str | None:
        rows = self._run_sql(
            "SELECT target FROM moves WHERE account = ? AND NOT restores ORDER BY id DESC LIMIT 1",
            self._index.account,
        )
        return rows[0][0] if rows else None

    def has_ever_moved(self, identity: str) -> bool:
        """In any account, since one mailbox can be watched under two names."""
        return bool(self._run_sql("SELECT 1 FROM ever_moved WHERE identity = ?", identity))

    def _last_run(self) -> int:
        [(run,)] = self._run_sql(
            "SELECT max(run) FROM moves WHERE account = ? AND NOT restores", self._index.account
        )
        return int(run or 0)

    def _count_as_made(self, move: Move, now: float) -> None:
        """The person may be moving it on already, so that no look will show this move alone."""
        record = self._index.record(move.message)
        if not move.restores and (record.junk or 0) <= move.there_before:
            note_own_move(record, now)
            self._index.save(record)

    def _progress(self, move: Move) -> tuple[Copy | None, bool]:
        """The original, if it is still there, and whether the target has its copy."""
        copies = self._index.copies(move.message)
        original = next((c for c in copies if (c.folder, c.key) == (move.source, move.key)), None)
        there = sum(copy.folder == move.target for copy in live(copies))
        return original, there > move.there_before

    def _was_rescued(self, move: Move) -> bool:
        """Whether the person took the copy out of Junk before the original could be removed."""
        kept = self._index.record(move.message).kept or 0
        return spread(live(self._index.copies(move.message))).kept > kept


def _transfer(mailbox: Mailbox, move: Move) -> bool:
    """The keyword goes on first, so that the message is never seen in the target without it."""
    keyword = OURS[MOVE_KEYWORDS["ham" if move.restores else "spam"]]
    with suppress(StepRefusedError):
        mailbox.tag(move.source, move.key, keyword)
    try:
        return mailbox.transfer(move.source, move.key, move.target)
    except StepRefusedError:
        with suppress(StepRefusedError):
            mailbox.tag(move.source, move.key, keyword, remove=True)
        raise
