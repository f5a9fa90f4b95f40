"""Finding the clues of stored lessons: most of a refit, and the part that cores can share."""

from collections.abc import Iterator, Sequence

import numpy as np

from hamwise.batches import batches
from hamwise.evidence import Clues
from hamwise.ledger.database import Database
from hamwise.ledger.lessons import packed_readings
from hamwise.ledger.packing import unpack
from hamwise.model.model import Batch
from hamwise.workers import map_in_workers

_BATCHES_IN_A_TASK = 8
_WORTH_WORKERS = 32
"""Batches. Workers start before any is learned, or the model's pages would be copied for them."""


def stored_clues(database: Database, rows: Sequence[Sequence[int]], jobs: int) -> Iterator[Batch]:
    """Those of each batch of the ledger's rows, in turn."""
    packed = (packed_readings(database, seqs) for seqs in rows)
    tasks = batches(packed, _BATCHES_IN_A_TASK)
    jobs = jobs if len(rows) >= _WORTH_WORKERS else 1
    for found in map_in_workers(_narrow_clues, tasks, jobs, alone=0):
        for (slots, bounds), marks in found:
            yield Batch(Clues(slots.astype(np.intp), bounds), marks)


def _narrow_clues(task: list[list[bytes]]) -> list[Batch]:
    """In half the bytes, to cross between processes."""
    found = (Batch.of(list(map(unpack, batch))) for batch in task)
    return [Batch(Clues(slots.astype(np.int32), bounds), marks) for (slots, bounds), marks in found]
