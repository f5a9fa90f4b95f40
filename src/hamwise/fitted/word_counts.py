"""True counts of words, for the textbook method. Built on first use, then kept up to date."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from hamwise.errors import StoreError
from hamwise.model import VERSION
from hamwise.model.textbook import Textbook
from hamwise.store.ledger import lessons
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import head_in, read_head
from hamwise.store.ledger.packing import compress, decompress
from hamwise.store.ledger.records import Head, LessonKey

_SAVE_EVERY = 1000


class WordCounts:
    """One user's at a time. The saved copy lives in the ledger, where `forget` erases it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._key: tuple[str, str, int] | None = None
        self._textbook = Textbook()
        self._seq = self._unsaved = 0

    @contextmanager
    def current(
        self, head: Head, user: str, progress: Callable[[float], None] | None
    ) -> Iterator[Textbook]:
        with self._lock:
            while True:
                try:
                    self._bring_up(user, head, progress)
                    break
                except lessons.LessonsRemovedError:
                    lessons.check_removed_since(self._database, head)
                    head = read_head(self._database)
            yield self._textbook

    def _bring_up(self, user: str, head: Head, progress: Callable[[float], None] | None) -> None:
        key = user, head.store_id, head.removals
        if key != self._key:
            self._load(user)
        self._key = None
        if self._seq < head.last_seq:
            if progress and head.last_seq - self._seq >= _SAVE_EVERY:
                progress(0)
            gone, come = lessons.changed_between(self._database, user, self._seq, head.last_seq)
            self._count(gone, -1, None)
            self._count(come, 1, progress)
            self._seq = head.last_seq
            self._unsaved += len(come)
        if self._unsaved >= _SAVE_EVERY:
            self._save(user, head)
        self._key = key

    def _count(
        self, keys: Sequence[LessonKey], step: int, progress: Callable[[float], None] | None
    ) -> None:
        for start in range(0, len(keys), lessons.PAGE):
            page = keys[start : start + lessons.PAGE]
            found = lessons.readings(self._database, [key.seq for key in page])
            for key, reading in zip(page, found, strict=True):
                self._textbook.count(reading, key.is_spam, step, key.category)
            if progress:
                progress(start / len(keys))

    def _load(self, user: str) -> None:
        self._textbook, self._seq, self._unsaved = Textbook(), 0, 0
        for seq, packed in self._database.read(
            "SELECT seq, packed FROM word_counts WHERE user_name = ?", [user]
        ):
            version, *counts = json.loads(decompress(packed))
            # Another release may have split words differently.
            if version == VERSION:
                spams, hams, in_spam, in_ham, *categories = counts
                self._textbook = Textbook(spams, hams, Counter(in_spam), Counter(in_ham))
                for name, size, in_category in categories:
                    self._textbook.categories[name] = size
                    self._textbook.in_category[name] = Counter(in_category)
                self._seq = seq

    def _save(self, user: str, head: Head) -> None:
        book = self._textbook
        counts = [VERSION, book.spams, book.hams, book.in_spam, book.in_ham]
        counts += [(name, size, book.in_category[name]) for name, size in book.categories.items()]
        packed = compress(json.dumps(counts))
        self._unsaved = 0
        # A read-only store counts afresh each time.
        with suppress(StoreError), self._database.write_cache() as session:
            if head_in(session).removals == head.removals:
                session.execute("DELETE FROM word_counts WHERE user_name = ?", [user])
                session.execute(
                    "INSERT INTO word_counts VALUES (?, ?, ?)", [user, self._seq, packed]
                )
