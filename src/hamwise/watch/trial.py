"""Trying the filter on mail that is in the inbox already: to end the first run, and to sweep."""

import shlex

from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job
from hamwise.watch.sorter import HAMS_NEEDED, Classified, Sorter

_RECENT = 200
_NAMED = 20
_MANY, _LARGE_SHARE = 5, 0.25
_ENOUGH_SPAM = 200


class Trial:
    def __init__(self, job: Job, index: AccountIndex, sorter: Sorter) -> None:
        self._job, self._index, self._sorter = job, index, sorter

    def try_recent(self) -> None:
        """Say what it would have moved, and hold back if that is a good part of the inbox."""
        job, tried = self._job, list(self._sorter.try_on(self._index.in_inbox(_RECENT)))
        spam = self._spam_among(tried)
        with self._index.transaction():
            self._index.hold_back(len(spam) >= max(_MANY, _LARGE_SHARE * len(tried)))
            # Mail that has been read was just learned, so its verdicts say nothing of new mail's.
            self._index.note_verdicts(each.label for each in tried if not each.copy.read)
            self._index.note_tried(True)
        if job.is_one_of_many:
            self._sorter.may_move()
            return
        if tried:
            job.say(
                f"of the {len(tried):,} newest in the inbox, it would have moved "
                + (f"{len(spam):,}:" if spam else "none")
            )
        self._name(spam[:_NAMED])
        if len(spam) > _NAMED:
            job.report.say(f"  and {len(spam) - _NAMED:,} more")
        if read := sum(each.copy.read for each in tried):
            job.report.say(
                f"It learns the mail that you have read as good, so {read:,} of those tried are no "
                "fair test. On new mail it may make more mistakes."
            )
        self._say_what_comes_next(bool(spam))

    def spam_in_inbox(self) -> list[Classified]:
        """Lists it too."""
        with self._job.report.progress() as progress:
            tried = progress.count("Trying", self._sorter.try_on(self._index.in_inbox(None)))
            spam = self._spam_among([each for each in tried if each.label == "spam"])
        self._job.say(f"spam in the inbox: {len(spam):,}")
        self._name(spam)
        return spam

    def _spam_among(self, tried: list[Classified]) -> list[Classified]:
        history, user = self._job.spam_filter.store.history, self._job.user
        return [
            each
            for each in tried
            if each.label == "spam"
            and "ham" not in history.labels_given([each.record.identity], user=user).values()
        ]

    def _name(self, spam: list[Classified]) -> None:
        for each in spam:
            self._job.report.say(f"  {each.description}")

    def _say_what_comes_next(self, has_spam: bool) -> None:
        job, history = self._job, self._job.spam_filter.store.history
        status, people = history.status(user=job.user), history.correspondents(user=job.user)
        say, junk = job.report.say, job.junk_folder or "Junk"
        say(
            f"What it knows: {status.hams:,} good messages, {status.spams:,} spam, "
            f"and {people:,} of the people you write to."
        )
        if obstacle := self._sorter.obstacle():
            say(f"What happens now: new spam stays in the inbox; only tagging spam{obstacle}.")
        else:
            say(f"What happens now: new spam goes to {junk}, and `hamwise moved` lists it.")
        say("What would help:")
        say(f"  Move any spam that it misses into {junk}, and any good mail out of {junk}.")
        if status.hams < HAMS_NEEDED:
            say("  Keep the good mail that you read, or teach some: `hamwise train --ham PATH`.")
        if status.spams < _ENOUGH_SPAM:
            say("  If you have saved spam elsewhere, teach it: `hamwise train --spam PATH`.")
        if has_spam and not self._index.is_held_back():
            say("  `hamwise watch ACCOUNT --sweep` offers to move the spam that is there already.")
        if job.user:
            say(f"For this account, add --user {shlex.quote(job.user)} to each hamwise command.")
