"""Finding the lessons that are most like a message.

The fingerprints that the model keeps of its lessons pick out a few dozen. Those are then read
from the ledger, so one that has since been corrected or forgotten is never shown as it was.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from hamwise.evidence import Clues, find_clues
from hamwise.evidence.clue_types import BODY, HEADERS, LINKS, SENDER
from hamwise.evidence.origin import origin_of
from hamwise.mail import PreparedMessage, Reading
from hamwise.mail.reading import one_line
from hamwise.model import Model
from hamwise.model.copies import fingerprint
from hamwise.model.tables import Doubles
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.lessons import standing_for
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import LessonRow
from hamwise.verdict import SimilarLesson

HoldModels = Callable[[], AbstractContextManager[object]]
"""Keeps the models from changing while they are read. Every verdict waits meanwhile."""

_LISTED = 4
_LEAST_LIKENESS = 0.05
_SHARES = {BODY: 0.7, SENDER: 0.1, HEADERS: 0.1, LINKS: 0.1}
"""What each witness's clues count for in likeness, where either message has any."""
_LONGEST = 200


def similar_lessons(
    ledger: Database,
    models: Sequence[Model],
    hold_models: HoldModels,
    message: PreparedMessage,
    user: str,
    *,
    anyones: bool,
) -> tuple[SimilarLesson, ...]:
    """The most alike first, and the nearest of each label, since that may be the bad lesson."""
    mine, address = find_clues([message.reading]), origin_of(message.reading).address
    marks = fingerprint(mine, 0)
    with hold_models():
        seqs = [seq for model in models for seq in model.copies.nearest(marks, address)]
    rows = standing_for(ledger, seqs, message.identity, user, anyones=anyones)
    if not (models and rows):
        return ()
    readings = [unpack(row.packed or b"") for row in rows]
    theirs = [find_clues([reading]) for reading in readings]
    with hold_models():
        my_rarity, *rarities = (models[-1].rarity(clues.slots) for clues in (mine, *theirs))
    likenesses = map(partial(_likeness, mine, my_rarity), theirs, rarities)
    itself = message.identity, user
    found = sorted(
        map(_described, rows, readings, likenesses),
        key=lambda one: ((one.id, one.user) != itself, -one.likeness, one.id, one.user),
    )
    found = [one for one in found if one.likeness >= _LEAST_LIKENESS]
    listed = found[:_LISTED]
    labels = {one.label for one in listed}
    return (*listed, *[one for one in found if one.label not in labels][:1])


def _described(row: LessonRow, reading: Reading, likeness: float) -> SimilarLesson:
    assert row.label
    try:
        day = datetime.fromtimestamp(0, UTC) + timedelta(seconds=row.sent_at or row.time)
    except OverflowError:
        day = datetime.fromtimestamp(row.time, UTC)
    return SimilarLesson(
        row.identity,
        row.label,
        one_line(reading.sender[:_LONGEST]),
        one_line((reading.subject or reading.text)[:_LONGEST]),
        day.date().isoformat(),
        likeness,
        row.user,
    )


def _likeness(mine: Clues, my_rarity: Doubles, theirs: Clues, their_rarity: Doubles) -> float:
    """For each witness a cosine, in which a clue counts for more the fewer lessons have had it."""
    total = shares = 0.0
    for witness, share in _SHARES.items():
        ours, others = mine.span(0, witness), theirs.span(0, witness)
        is_common = np.isin(mine.slots[ours], theirs.slots[others], assume_unique=True)
        rarities = my_rarity[ours][is_common], my_rarity[ours], their_rarity[others]
        both, first, second = (float(one.sum()) for one in rarities)
        shares += share * bool(first or second)
        total += both and share * both / (first * second) ** 0.5
    return min(1.0, total / shares)
