"""Fitted models on disk: immutable files, named for the point in the ledger that they reach."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hamwise.store.files import PARTIAL_SUFFIX
from hamwise.store.ledger.records import Head

_NAME = re.compile(r"model-(\w+)-(\w*)-(\d+)-(\d+)\.snapshot")


class Snapshot(NamedTuple):
    refit_id: str
    removals: int
    """How many of the ledger's removals it has taken in, by its refit or ahead of the next."""
    seq: int
    path: Path


def path_of(folder: Path, store_id: str, refit_id: str, removals: int, seq: int) -> Path:
    return folder / f"model-{store_id}-{refit_id}-{removals}-{seq}.snapshot"


def available(folder: Path, head: Head) -> list[Snapshot]:
    """This ledger's snapshots: those of its latest refit first, then the furthest on."""
    found = []
    with suppress(OSError):
        for name in os.listdir(folder):
            if (match := _NAME.fullmatch(name)) and match[1] == head.store_id:
                found.append(Snapshot(match[2], int(match[3]), int(match[4]), folder / name))
    return sorted(
        (one for one in found if one.removals <= head.removals and one.seq <= head.last_seq),
        key=lambda one: (one.refit_id == head.refit_id, one.removals, one.seq),
        reverse=True,
    )


def remove_all_but(folder: Path, kept: Path) -> None:
    """The caller holds the lock that every writer of a snapshot takes."""
    for other in *folder.glob("model-*.snapshot"), *folder.glob(f".model-*{PARTIAL_SUFFIX}"):
        if other != kept:
            # Windows refuses while a reader has it mapped; the next save tries again.
            with suppress(OSError):
                other.unlink()
