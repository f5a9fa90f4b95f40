"""The library's public class."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from hamwise.filter.learning import Learner
from hamwise.fitted.models import Models, delete_departed
from hamwise.fitted.upkeep import UpkeepMode
from hamwise.labels import Label
from hamwise.lesson import AnyLesson, Lesson, refuse_table, require_many
from hamwise.mail import AnyMessage
from hamwise.parallel import Progress
from hamwise.settings import Settings, load_settings
from hamwise.store.ledger.records import Correspondent, Run, Tally
from hamwise.store.store import Store
from hamwise.verdict import Explanation, Method, Verdict

if TYPE_CHECKING:
    from hamwise.filter.admin import Admin
    from hamwise.filter.classifying import Classifier
    from hamwise.fitted.model_file import SavedModel
    from hamwise.model.textbook import WordReport


class Filter:
    """A spam filter and the store it learns into. Safe across threads and processes.

    A message is `bytes` of raw mail, an `email.message.Message`, a `str` of plain text (never
    parsed as mail), or a mapping of named fields. `progress` is called with the share done.

    The commands and pages reach further through `store`, `settings`, `saved` and `admin`, which
    are not public.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        upkeep: UpkeepMode = "thread",
        jobs: int = 1,
    ) -> None:
        """Open the store in that folder, else $HAMWISE_STORE, else the user's data folder.

        A file that `save` wrote is opened read-only.
        With `jobs` above 1, a refit that is waited for starts that many worker processes.
        """
        self._open(Store.open(store, delete_departed), upkeep, jobs)

    @classmethod
    def in_memory(cls, *, upkeep: Literal["thread", "inline"] = "thread") -> Self:
        """A filter that touches no file, and whose lessons end with it."""
        made = cls.__new__(cls)
        made._open(Store.in_memory(), upkeep, 1)
        return made

    def _open(self, store: Store, upkeep: UpkeepMode, jobs: int) -> None:
        self.store = store
        self.saved: SavedModel | None = None
        if store.is_model_file:
            # It needs NumPy, which learning does without.
            from hamwise.fitted import model_file

            self.saved = model_file.SavedModel.load(Path(store.name))
        self._models = Models(store, upkeep, jobs)
        self._learner = Learner(store, self._models)
        self.use_settings(self.read_settings())

    def read_settings(self) -> Settings:
        """What the settings file says now, or an InputError. This alone changes nothing."""
        return load_settings(self.store.folder) if self.store.folder else Settings()

    def use_settings(self, settings: Settings) -> None:
        """From any thread. A call that is under way ends with the settings that it began with."""
        if self.saved:
            from hamwise.filter.saving import with_saved

            settings = with_saved(settings, self.saved)
        self.settings, self.store.names.plus_addressing = settings, settings.plus_addressing
        self._learner.limiter.limits = settings.limits

    def tidy(self) -> None:
        """For a process that stays running to call often: erase, soon, whatever is due."""
        self.store.review_log.tidy()
        self._learner.limiter.ask_if_due()

    def close(self) -> None:
        self._models.finish()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _classifier(self) -> "Classifier":
        # NumPy would double the time that it takes to learn one message.
        # From deep among other imports it would load 15 ms slower still, as Python 3.11 maps and
        # unmaps a block of its stack at every call that crosses the end of the first block.
        import numpy  # noqa: F401

        from hamwise.filter.classifying import Classifier

        return Classifier(self.store, self._models, self.saved)

    @cached_property
    def admin(self) -> "Admin":
        from hamwise.filter.admin import Admin

        return Admin(self.store, self._models, self._learner)

    def user_named(self, user: str) -> str:
        """The name as it is stored. Every call takes it in any case, and an address with a +tag."""
        return self.store.user_named(user)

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
        user = self.user_named(user)
        [verdict] = self._classifier.verdicts(
            [message], method, threshold, prior, user, seen_by, self.settings
        )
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
        """Verdicts in order, reading at most 255 messages ahead."""
        user = self.user_named(user)
        return self._classifier.verdicts(
            require_many(messages), method, threshold, prior, user, seen_by, self.settings
        )

    def explain(
        self,
        message: AnyMessage,
        *,
        strongest: int = 10,
        threshold: float | None = None,
        user: str = "",
        seen_by: str | None = None,
        show_shared: bool = False,
    ) -> Explanation:
        """The verdict in plain words, the lessons most like the message, and the exact sums.

        With `strongest=0` it gives only the totals, at about the cost of `classify`.
        `show_shared` is for the operator: it draws on the shared model, which is others' mail.
        """
        user = self.user_named(user)
        return self._classifier.explanations(
            [message], strongest, threshold, user, seen_by, show_shared, self.settings
        )[0]

    def totals(
        self,
        messages: Sequence[AnyMessage],
        *,
        threshold: float | None,
        user: str,
        seen_by: str | None,
    ) -> list[Explanation]:
        """What `explain` gives with `strongest=0`, for a few at once. It is not public."""
        user = self.user_named(user)
        return self._classifier.explanations(
            messages, 0, threshold, user, seen_by, False, self.settings
        )

    def is_ready(self, user: str = "") -> bool:
        """Whether a verdict can be had without waiting for a refit. It is not public."""
        return bool(self.saved) or self._models.is_ready(self.user_named(user))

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
        return self._classifier.word_report(words, prior, self.user_named(user), progress)

    def working(self, message: AnyMessage, *, prior: float = 0.5, user: str = "") -> "WordReport":
        """The figures that the textbook method uses for each known word of a message."""
        return self._classifier.working(message, prior, self.user_named(user))

    def learn(
        self,
        message: AnyMessage,
        label: Label,
        *,
        category: str | None = None,
        origin: str = "",
        inferred: bool = False,
        user: str = "",
    ) -> Tally:
        """Durable and in force on return. A repeat changes no score; the other label corrects.

        Ham may have a `category`. Another one corrects it, and "" takes it away.
        """
        lesson = Lesson(message, label, origin, inferred, category)
        return self.learn_many([lesson], quick=True, user=user)

    def learn_many(
        self,
        pairs: Iterable[AnyLesson],
        *,
        quick: bool = False,
        on_contradiction: Callable[[str], None] | None = None,
        user: str = "",
        progress: Progress | None = None,
        correspondents: Iterable[Correspondent] = (),
    ) -> Tally:
        """Learn them as one run of the history, then refit.

        With `quick` they are in force as by `learn`, with no refit. With `on_contradiction`,
        a message under both labels is left out and reported by its origin; otherwise its
        last label stands. If the iterable fails, what came before is kept.
        `correspondents`, which is not public, is read after the lessons and joins their run.
        """
        user = self.user_named(user)
        return self._learner.learn(
            require_many(pairs), quick, on_contradiction, user, progress, correspondents
        )

    def settle(
        self, *, if_due: bool = False, user: str = "", progress: Progress | None = None
    ) -> None:
        """Refit now, after which scores depend only on the set of lessons.

        That is the shared model and a named user's own, or else every user's. With `if_due`,
        only finish the routine upkeep that learning has called for; without, also a scrub.
        """
        if if_due:
            self._learner.limiter.make_round_if_due()
            self._models.keep_up(self.user_named(user))
        else:
            self._learner.settle(self.user_named(user), progress)
            self.store.scrub()

    def save(self, path: str | os.PathLike[str], *, user: str = "") -> None:
        """Write the model, without the text of its lessons, as a file that `Filter` can open."""
        from hamwise.filter.saving import save

        self.store.require_lessons()
        save(
            self.store, self._models, self.settings, self.user_named(user), Path(path).expanduser()
        )

    def forget(self, message: AnyMessage, *, user: str = "") -> bool:
        """Erase the lesson and its text, then refit. False if it had not been learned."""
        return bool(self.admin.forget_many([message], user=user))

    def undo(
        self, run: int | None = None, *, user: str = "", progress: Progress | None = None
    ) -> Run:
        """Take back the latest run that taught, or the one with that number, and erase its text."""
        return self.admin.undo(run, user=user, progress=progress)
