"""Noticing that the ledger was deleted, moved or restored while the daemon had it open."""

import os
from pathlib import Path

from hamwise.errors import StoreError
from hamwise.store.ledger.sqlite import FILE_NAME


class LedgerWatch:
    """Workers would go on with the file that is gone, and lose every lesson they confirmed."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._known = self._look()

    def check(self) -> None:
        found = self._look()
        if self._known and not (found and os.path.samestat(found, self._known)):
            raise StoreError(
                f"{self._path} was removed or replaced, so the daemon has stopped; start it again"
            )
        self._known = found

    def _look(self) -> os.stat_result | None:
        try:
            return self._path.stat()
        except FileNotFoundError:
            return None
