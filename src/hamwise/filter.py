"""Filter: the one door to reading, learning and judging."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO, Literal, Self

from hamwise.derived.fitting import Progress
from hamwise.derived.models import Models
from hamwise.derived.upkeep import Upkeep, UpkeepMode
from hamwise.derived.user_folders import delete_departed
from hamwise.errors import StoreError
from hamwise.labels import Label
from hamwise.ledger import lessons
from hamwise.ledger.head import is_blank, read_head
from hamwise.ledger.names import Names
from hamwise.ledger.opening import Opened, open_store
from hamwise.ledger.sqlite import MemoryDatabase
from hamwise.place import settings_path
from hamwise.prepared import AnyMessage, Labelled, Lesson, identity_of, refuse_table, require_many
from hamwise.review_log import ReviewLog
from hamwise.verdict import Cutoffs, Verdict

# These are imported on first use. Starting is most of the cost of one message, and so classifying
# loads nothing that learns, and learning never loads NumPy.
if TYPE_CHECKING:
    from hamwise.classifying import Classifier
    from hamwise.explanation import Explanation
    from hamwise.forgetting import Eraser
    from hamwise.learning import Learner
    from hamwise.ledger.history import History
    from hamwise.ledger.reports import Run, Status, Tally, Taught
    from hamwise.model.textbook import WordReport
    from hamwise.settings import Settings

__all__ = ["Filter", "Lesson", "Method"]

Method = Literal["default", "textbook"]


class Filter:
    """A spam filter and the store it learns into. Safe across threads and processes.

    A message is `bytes` of raw mail, an `email.message.Message`, a `str` of plain text (never
    parsed as mail), or a mapping of named fields. `progress` is called with the share done.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        upkeep: UpkeepMode = "thread",
        jobs: int = 1,
    ) -> None:
        """Open the store in that folder, else $HAMWISE_STORE, else the user's data folder.

        With `jobs` above 1, a refit that is waited for starts that many worker processes.
        """
        self._open(open_store(store, delete_departed), upkeep, jobs)

    @classmethod
    def in_memory(cls, *, upkeep: Literal["thread", "inline"] = "thread") -> Self:
        """A filter that touches no file, and whose lessons end with it."""
        made = cls.__new__(cls)
        made._open(Opened("memory", MemoryDatabase(), None), upkeep, 1)
        return made

    def _open(self, opened: Opened, upkeep: UpkeepMode, jobs: int) -> None:
        self.store, self._ledger, self.folder, address = opened
        self._written_settings = None
        if self.folder and settings_path(self.folder):
            from hamwise.settings import load_settings

            self._written_settings = load_settings(self.folder)
        self._upkeep, self._closed = Upkeep(upkeep, address), False
        read_head(self._ledger)
        self._names = Names(self._ledger)
        self.review_log = ReviewLog(self._ledger, self.folder)
        self._models = Models(self._ledger, self.folder, self._upkeep, jobs)

    def close(self) -> None:
        self.review_log.flush()
        self._upkeep.finish()
        self._closed = True
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admit(self, user: str = "") -> str:
        """What every call begins with: an open Filter, and the user's name as it is stored."""
        if self._closed:
            raise StoreError("this Filter has been closed; open another")
        return self._names.as_stored(user)

    def user_named(self, user: str) -> str:
        """The name as it is stored. Every call takes it in any case, and with spaces around it."""
        return self._admit(user)

    @cached_property
    def _classifier(self) -> "Classifier":
        # From deep among other imports NumPy loads 15 ms slower, as Python 3.11 maps and unmaps
        # a block of its stack at every call across the end of the first.
        import numpy  # noqa: F401

        from hamwise.classifying import Classifier

        return Classifier(self._ledger, self._models, self.review_log, self._written_settings)

    @cached_property
    def _learner(self) -> "Learner":
        from hamwise.learning import Learner

        return Learner(self._ledger, self._models, self._eraser)

    @cached_property
    def _eraser(self) -> "Eraser":
        from hamwise.forgetting import Eraser

        return Eraser(self._ledger, self._models, self.review_log, self.folder)

    @cached_property
    def _history(self) -> "History":
        from hamwise.ledger.history import History

        return History(self._ledger)

    @cached_property
    def settings(self) -> "Settings":
        from hamwise.settings import Settings

        return self._written_settings or Settings()

    def classify(
        self,
        message: AnyMessage,
        *,
        method: Method = "default",
        threshold: float | None = None,
        prior: float = 0.5,
        user: str = "",
        seen_by: str | None = None,
    ) -> Verdict:
        """`seen_by` names the route of a real delivery, for the review page's log."""
        user = self._admit(user)
        [verdict] = self._classifier.verdicts([message], method, threshold, prior, user, seen_by)
        return verdict

    def classify_many(
        self,
        messages: Iterable[AnyMessage],
        *,
        method: Method = "default",
        threshold: float | None = None,
        prior: float = 0.5,
        user: str = "",
        seen_by: str | None = None,
    ) -> Iterator[Verdict]:
        """Verdicts in order, reading a few dozen messages ahead."""
        user = self._admit(user)
        return self._classifier.verdicts(
            require_many(messages), method, threshold, prior, user, seen_by
        )

    def explain(
        self,
        message: AnyMessage,
        *,
        strongest: int = 10,
        threshold: float | None = None,
        user: str = "",
        seen_by: str | None = None,
    ) -> "Explanation":
        """The verdict, what each part of the message said, and the strongest clues each way."""
        user = self._admit(user)
        return self._classifier.explanation(message, strongest, threshold, user, seen_by)

    def words(
        self,
        words: Iterable[str],
        *,
        prior: float = 0.5,
        user: str = "",
        progress: Progress | None = None,
    ) -> "WordReport":
        """The textbook's counts and shares for these words, and their combined value."""
        refuse_table(words)
        return self._classifier.word_report(words, prior, self._admit(user), progress)

    @property
    def cutoffs(self) -> Cutoffs:
        return self._classifier.policy.cutoffs()

    def learn(
        self,
        message: AnyMessage,
        label: Label,
        *,
        origin: str = "",
        inferred: bool = False,
        user: str = "",
    ) -> "Tally":
        """Durable and in force on return. A repeat changes no score; the other label corrects."""
        return self.learn_many([Lesson(message, label, origin, inferred)], quick=True, user=user)

    def learn_many(
        self,
        pairs: Iterable[Labelled],
        *,
        quick: bool = False,
        on_contradiction: Callable[[str], None] | None = None,
        user: str = "",
        progress: Progress | None = None,
    ) -> "Tally":
        """Learn them as one run of the history, then refit.

        With `quick` they are in force as by `learn`, with no refit. With `on_contradiction`,
        a message under both labels is left out and reported by its origin; otherwise its
        last label stands. If the iterable fails, what came before is kept.
        """
        user = self._admit(user)
        return self._learner.learn(require_many(pairs), quick, on_contradiction, user, progress)

    def settle(
        self, *, if_due: bool = False, user: str = "", progress: Progress | None = None
    ) -> None:
        """Refit now, after which scores depend only on the set of lessons.

        That is the shared model and a named user's own, or else every user's. With `if_due`,
        only finish the routine upkeep that learning has called for; without, also a scrub.
        """
        if if_due:
            self._models.keep_up(self._admit(user))
        else:
            self._learner.settle(self._admit(user), progress)
            self.scrub()

    def forget(self, message: AnyMessage, *, user: str = "") -> bool:
        """Erase the lesson and its text, then refit. False if it had not been learned."""
        return bool(self.forget_many([message], user=user))

    def forget_many(
        self,
        messages: Iterable[AnyMessage] = (),
        *,
        ids: Iterable[str] = (),
        before: datetime | None = None,
        user: str = "",
        wait: bool = True,
        scrub: bool = True,
        on_log_erased: Callable[[int], None] | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Erase these messages, those with these ids and those older than `before`.

        Returns how many were lessons; `on_log_erased` hears how many were in the review log.
        Without `wait`, the refit follows in the background. Without `scrub`, copies of the text
        may stay in the store's files until `scrub()` is called.
        """
        user = self._admit(user)
        return self._eraser.forget(
            require_many(messages),
            require_many(ids),
            before,
            user,
            wait=wait,
            scrub=scrub,
            on_log_erased=on_log_erased,
            progress=progress,
        )

    def scrub(self) -> None:
        """Rewrite the ledger and the review log, so that no copy of what was removed stays."""
        self._admit()
        self._eraser.scrub()

    @property
    def needs_scrub(self) -> bool:
        """Whether the ledger's files may still hold the text of lessons that were removed."""
        self._admit()
        return self._ledger.needs_scrub()

    def forget_user(self, user: str, *, progress: Progress | None = None) -> int:
        """Erase a named user's lessons, history, tokens, model and watched accounts.

        Returns how many lessons.
        """
        return self._eraser.forget_user(self._admit(user), progress)

    def undo(
        self,
        run: int | None = None,
        *,
        user: str = "",
        wait: bool = True,
        scrub: bool = True,
        progress: Progress | None = None,
    ) -> "Run":
        """Take back the latest run that taught, or the one with that number, then refit.

        Its text is erased. `wait` and `scrub` are as for `forget_many`.
        """
        return self._eraser.undo(run, self._admit(user), wait=wait, scrub=scrub, progress=progress)

    def history(
        self, *, limit: int | None = None, before: int | None = None, user: str = ""
    ) -> "list[Run]":
        """Runs, newest first: all of them, or those numbered below `before`."""
        return self._history.runs(self._admit(user), limit, before)

    def lessons(
        self, *, run: int | None = None, first: str | None = None, user: str = ""
    ) -> "Iterator[Taught]":
        """The lessons in force, newest first: all or one run's, from the id `first` on."""
        return self._history.taught(self._admit(user), run, first)

    def lesson(self, id: str, *, user: str = "") -> "Taught | None":
        found = next(self._history.taught(self._admit(user), None, id, page=1), None)
        return found if found and found.id == id else None

    def labels_given(self, ids: Sequence[str], *, user: str = "") -> dict[str, Label]:
        """The labels that the user gave to any of these messages, leaving out inferred ones."""
        return self._history.labels_given(self._admit(user), ids)

    def lessons_since(self, moment: datetime, *, user: str = "") -> "list[tuple[int, Tally]]":
        """A Unix time, and what was learned in the quarter of an hour from then."""
        return self._history.lessons_since(self._admit(user), moment.timestamp())

    def catch_up(self) -> None:
        """Wait until other hosts' lessons are here. StoreError if the database is out of reach."""
        self._admit()
        self._ledger.catch_up()

    def check_writing(self) -> None:
        """StoreError unless the ledger would take a lesson now. No store is created for this."""
        from hamwise.ledger.teaching import rehearse

        self._admit()
        if not is_blank(self._ledger):
            rehearse(self._ledger)

    def label_of(self, message: AnyMessage, *, user: str = "") -> Label | None:
        """What the message has been learned as, if anything."""
        return self._history.label_of(self._admit(user), identity_of(message))

    def status(self, *, user: str = "") -> "Status":
        return self._history.status(self.store, self._admit(user))

    def issue_token(self, user: str) -> str:
        """A new secret that acts for this user alone. It cannot be shown again."""
        from hamwise.ledger import tokens

        return tokens.issue(self._ledger, self._admit(user))

    def revoke_tokens(self, user: str) -> int:
        from hamwise.ledger import tokens

        return tokens.revoke(self._ledger, self._admit(user))

    def user_of_token(self, token: str) -> str | None:
        from hamwise.ledger import tokens

        self._admit()
        return tokens.user_of(self._ledger, token)

    def export(self, file: BinaryIO, *, user: str = "", progress: Progress | None = None) -> int:
        """Write a named user's lessons, or else everyone's, as JSON Lines. Returns how many."""
        from hamwise.ledger import archive

        return archive.write(lessons.entries(self._ledger, self._admit(user), progress), file)

    def import_(
        self,
        lines: Iterable[str],
        *,
        name: str = "the export",
        user: str = "",
        progress: Progress | None = None,
    ) -> "Tally":
        """Learn the lessons in an export, all or none, then refit.

        They keep their users, unless `user` is named to receive one person's export. Where it
        and the store disagree on a message, the later decision wins.
        """
        return self._learner.import_(require_many(lines), name, self._admit(user), progress)
