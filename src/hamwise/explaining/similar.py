"""Finding the lessons that are most like a message.

The fingerprints that the model keeps of its lessons pick out a few dozen. Those are then read
from the ledger, so one that has since been corrected or forgotten is never shown as it was.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from hamwise.evidence import Clues, find_clues
from hamwise.evidence.clue_types import BODY, HEADERS, LINKS, SENDER
from hamwise.evidence.origin import origin_of
from hamwise.mail import PreparedMessage
from hamwise.mail.reading import one_line
from hamwise.model import Model
from hamwise.model.copies import fingerprint
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.lessons import standing_for
from hamwise.store.ledger.packing import unpack
from hamwise.store.ledger.records import LessonRow
from hamwise.verdict import SimilarLesson

_LISTED = 4
_LEAST_LIKENESS = 0.05
_SHARES = {BODY: 0.7, SENDER: 0.1, HEADERS: 0.1, LINKS: 0.1}
"""What each witness's clues count for in likeness, where either message has any."""
_LONGEST = 200


def similar_lessons(
    ledger: Database,
    models: Sequence[Model],
    message: PreparedMessage,
    user: str,
    *,
    anyones: bool,
) -> tuple[SimilarLesson, ...]:
    """The most alike first, and the nearest of each label, since that may be the bad lesson."""
    mine, address = find_clues([message.reading]), origin_of(message.reading).address
    seqs = [seq for model in models for seq in model.copies.nearest(fingerprint(mine, 0), address)]
    rows = standing_for(ledger, seqs, message.identity, user, anyones=anyones)
    if not (models and rows):
        return ()
    found = sorted(
        (_described(row, mine, models[-1]) for row in rows),
        key=lambda one: (-one.likeness, one.id != message.identity, one.id, one.user),
    )
    found = [one for one in found if one.likeness >= _LEAST_LIKENESS]
    listed = found[:_LISTED]
    labels = {one.label for one in listed}
    return (*listed, *[one for one in found if one.label not in labels][:1])


def _described(row: LessonRow, mine: Clues, model: Model) -> SimilarLesson:
    assert row.packed and row.label
    reading = unpack(row.packed)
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
        _likeness(mine, find_clues([reading]), model),
        row.user,
    )


def _likeness(mine: Clues, theirs: Clues, model: Model) -> float:
    """For each witness a cosine, in which a clue counts for more the fewer lessons have had it."""
    total = shares = 0.0
    for witness, share in _SHARES.items():
        ours, others = mine.of_witness(0, witness), theirs.of_witness(0, witness)
        common = np.intersect1d(ours, others, assume_unique=True)
        both, first, second = (float(model.rarity(one).sum()) for one in (common, ours, others))
        shares += share * bool(first or second)
        total += both and share * both / (first * second) ** 0.5
    return min(1.0, total / shares)
