"""The review log as a Filter uses it. It is on exactly while its file exists."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from hamwise.labels import VerdictLabel
from hamwise.mail import AnyMessage, Reading, identify
from hamwise.store.files import PATIENCE_MS, ensure_in_store, explained
from hamwise.store.ledger import notices
from hamwise.store.ledger.database import Database
from hamwise.store.ledger.head import read_head, user_names
from hamwise.store.ledger.headings import words_sought
from hamwise.store.ledger.notices import Notice, alias
from hamwise.store.review_log import probe, tables
from hamwise.store.review_log.background_writer import BackgroundWriter
from hamwise.store.review_log.tables import FILE, KEPT_SECONDS, Delivery, Note, Seen
from hamwise.store.sqlite import SideFile
from hamwise.verdict import Verdict

_REFUSAL_FILE = "review.off"
_WRITERS_PATIENCE_MS = 500
_TIDY_SECONDS = 2


class ReviewLog:
    """Each host has its own, and follows the ledger's notices of what others have forgotten."""

    def __init__(self, ledger: Database, folder: Path | None) -> None:
        self._ledger, self._folder = ledger, folder
        self._path = str(folder / FILE.file_name) if folder else ""
        self._writer = BackgroundWriter(self._write)
        self._next_tidy = 0.0

    @property
    def is_on(self) -> bool:
        return os.access(self._path, os.F_OK)

    @property
    def was_turned_off(self) -> bool:
        return bool(self._folder and (self._folder / _REFUSAL_FILE).exists())

    def turn_on(self) -> None:
        assert self._folder
        SideFile(self._folder, FILE).close()
        with self._tidied(), explained(self._folder / _REFUSAL_FILE):
            (self._folder / _REFUSAL_FILE).unlink(missing_ok=True)

    def turn_off(self) -> None:
        """Delete it, and remember not to start again unasked."""
        assert self._folder
        with explained(Path(self._path)):
            for suffix in "", "-journal":
                Path(self._path + suffix).unlink(missing_ok=True)
            ensure_in_store(self._folder / _REFUSAL_FILE)

    def note(
        self, user: str, seen_by: str, message: AnyMessage, reading: Reading, verdict: Verdict
    ) -> None:
        if self.is_on and not _is_probe(reading):
            seen = Seen(identify(message), time.time(), seen_by, verdict.label, verdict.log_odds)
            self._writer.hand_over(Note(user, seen, reading))

    def tidy(self) -> None:
        """For a process that stays running to call often: erase, soon, whatever is due."""
        if time.monotonic() >= self._next_tidy and self.is_on:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            self._writer.hand_over()

    def flush(self) -> None:
        self._writer.flush()

    def verdicts(self, user: str) -> list[Seen]:
        """The most doubtful first."""
        with self._flushed() as file:
            return tables.verdicts(file, self._whose(user)) if file else []

    def notes(self, user: str, identities: Iterable[str]) -> list[Note]:
        """Those of the messages that are in the log, with their text."""
        with self._flushed() as file:
            return tables.notes(file, self._whose(user), identities) if file else []

    def deliveries(self, user: str | None, search: str = "") -> list[Delivery]:
        """Newest first: one user's, or with None everyone's."""
        with self._flushed() as file:
            return tables.deliveries(file, self._whose(user), words_sought(search)) if file else []

    def notes_of(self, deliveries: Iterable[Delivery]) -> list[Note]:
        with self._flushed() as file:
            return [
                note
                for user, seen in deliveries
                for note in (tables.notes(file, tables.only(user), [seen.id]) if file else [])
            ]

    def tallies(self, user: str | None) -> list[tuple[int, VerdictLabel, int]]:
        """A time, a verdict, and how many messages got it in the next quarter of an hour."""
        with self._flushed() as file:
            return tables.tallies(file, self._whose(user)) if file else []

    def began_at(self) -> float | None:
        """None if it is off."""
        with self._flushed() as file:
            return file.run("SELECT began_at FROM state")[0][0] if file else None

    def counts_by_user(self) -> dict[str, int]:
        sql = "SELECT user_name, count(*) FROM verdicts WHERE user_name > '' GROUP BY 1"
        with self._flushed() as file:
            return dict(file.run(sql)) if file else {}

    def forget(self, notice: Notice) -> int:
        """Returns how many verdicts that erased."""
        with self._flushed() as file:
            if not file:
                return 0
            with file.transaction():
                return self._erase(file, notice)

    def scrub(self) -> None:
        """Remove every trace of erased verdicts from the file."""
        with self._tidied() as file:
            if file:
                tables.rewrite(file)

    def _erase(self, file: SideFile, notice: Notice) -> int:
        if not notice.whose:
            return 0
        file.run("UPDATE state SET erased_at = ?", time.time())
        held = "SELECT count(*) FROM verdicts"
        before: int = file.run(held)[0][0]
        for user in {"", *tables.users(file)}:
            if alias(user) == notice.whose:
                tables.forget(file, self._whose(user), notice)
        return before - int(file.run(held)[0][0])

    def _whose(self, user: str | None) -> tables.Whose:
        """The owner's share is all that the shared model judged alone.

        The milter names the recipient even on a server for one person, who teaches as the owner.
        """
        if user is None:
            return tables.EVERYONE
        return tables.only(user) if user else tables.all_but(user_names(self._ledger))

    def _write(self, notes: list[Note]) -> None:
        with self._tidied(_WRITERS_PATIENCE_MS, notes):
            pass

    @contextmanager
    def _flushed(self) -> Iterator[SideFile | None]:
        self.flush()
        with self._tidied() as file:
            yield file

    @contextmanager
    def _tidied(
        self, patience_ms: int = PATIENCE_MS, adding: Sequence[Note] = ()
    ) -> Iterator[SideFile | None]:
        """The file, with nothing in it that is due to go; or None if the log is off."""
        if not self._folder or not self.is_on:
            yield None
            return
        with closing(SideFile(self._folder, FILE, "existing", patience_ms)) as file:
            if tables.holds_older(file, oldest := time.time() - KEPT_SECONDS):
                with file.transaction():
                    tables.erase_where(file, "time < ?", oldest)
            if adding:
                with file.transaction():
                    tables.add(file, adding)
            if self._ledger.has_other_hosts:
                self._follow_other_hosts(file)
            yield file

    def _follow_other_hosts(self, file: SideFile) -> None:
        [(followed,)] = file.run("SELECT removals FROM state")
        if (removals := read_head(self._ledger).removals) == followed:
            return
        missed = notices.between(self._ledger, followed, removals)
        with file.transaction():
            if missed is None:
                # There is no telling what was forgotten, so all of the text has to go.
                file.run("UPDATE state SET erased_at = ?", time.time())
                tables.erase_where(file, "TRUE")
            for notice in missed or ():
                self._erase(file, notice)
        if missed is None or any(notice.whose for notice in missed):
            tables.rewrite(file)
        # Last, so that whatever failed is tried again.
        file.run("UPDATE state SET removals = ?", removals)


def _is_probe(reading: Reading) -> bool:
    """By all that it shows, since any sender could copy a header to stay off the review page."""
    shown = reading.subject, reading.text, reading.links, reading.attachments
    return shown == (probe.HEADERS["Subject"], probe.TEXT, "", "")
