"""Fitted models on disk: immutable files, named for the point in the ledger that they reach."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hamwise.store.files import PARTIAL_SUFFIX
from hamwise.store.ledger.records import Head

_NAME = re.compile(r"model-(\w+)-(\w*)-(\d+)\.snapshot")


class Snapshot(NamedTuple):
    seq: int
    refit_id: str
    path: Path


def available(folder: Path, head: Head) -> list[Snapshot]:
    """This ledger's snapshots: those of its latest refit first, then the furthest on."""
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            match = _NAME.fullmatch(path.name)
            if match and match[1] == head.store_id and int(match[3]) <= head.last_seq:
                found.append(Snapshot(int(match[3]), match[2], path))
    return sorted(found, key=lambda one: (one.refit_id == head.refit_id, one.seq), reverse=True)


def save(folder: Path, head: Head, seq: int, write: Callable[[Path], None]) -> None:
    """Write a model and remove every other. The caller holds the refit lock."""
    write(path := folder / f"model-{head.store_id}-{head.refit_id}-{seq}.snapshot")
    for other in *folder.glob("model-*.snapshot"), *folder.glob(f".model-*{PARTIAL_SUFFIX}"):
        if other != path:
            # Windows refuses while a reader has it mapped; the next save tries again.
            with suppress(OSError):
                other.unlink()
