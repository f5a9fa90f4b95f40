"""How the store is faring, for the readiness check and the metrics."""

import asyncio
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hamwise.errors import StoreError
from hamwise.serve.service import Service
from hamwise.store.files import room_needed

_FRESH_SECONDS = 1
"""Anyone may ask, so one look at the store serves all who ask within this time."""
_DATABASE_SECONDS = 2


class Health(NamedTuple):
    can_classify: bool
    database_up: bool
    disk_full: bool
    disk_free_bytes: int
    store_bytes: int
    model_age_seconds: int | None

    @property
    def problems(self) -> list[str]:
        found = {
            "messages cannot be classified": not self.can_classify,
            "the database cannot be reached, so nothing can be learned": not self.database_up,
            "the disk has too little room to learn and forget": self.disk_full,
        }
        return [problem for problem, is_so in found.items() if is_so]


class HealthCheck:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._look: asyncio.Task[Health] | None = None
        self._looked_at = 0.0
        self._syncing: asyncio.Task[bool] | None = None

    async def health(self) -> Health:
        is_stale = time.monotonic() - self._looked_at > _FRESH_SECONDS
        if not self._look or (self._look.done() and is_stale):
            self._look = asyncio.create_task(self._measure())
        return await asyncio.shield(self._look)

    async def _measure(self) -> Health:
        folder = self._service.filter.store.folder
        assert folder
        on_disk = await self._service.read(_on_disk, folder)
        health = Health(self._can_classify(), await self._is_database_up(), *on_disk)
        self._looked_at = time.monotonic()
        return health

    def _can_classify(self) -> bool:
        # The worker's own check logs the cause.
        with suppress(Exception):
            return bool(self._service.filter.classify(""))
        return False

    async def _is_database_up(self) -> bool:
        # A server that hangs ties up one thread, however often we are asked.
        if not self._syncing or self._syncing.done():
            self._syncing = asyncio.create_task(self._service.read(self._sync))
        done, _ = await asyncio.wait([self._syncing], timeout=_DATABASE_SECONDS)
        return bool(done) and self._syncing.result()

    def _sync(self) -> bool:
        with suppress(StoreError):
            self._service.filter.store.ledger.sync()
            return True
        return False


def _on_disk(folder: Path) -> tuple[bool, int, int, int | None]:
    size, saved = 0, []
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                facts = os.lstat(os.path.join(place, name))
                size += facts.st_size
                if name.endswith(".snapshot") and place == str(folder):
                    saved.append(facts.st_mtime)
    free = shutil.disk_usage(folder).free
    age = max(0, round(time.time() - max(saved))) if saved else None
    return free < room_needed(folder), free, size, age
