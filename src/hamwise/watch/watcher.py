"""One pass over one mailbox: see what the person did, learn from it, and sort what is new."""

from collections.abc import Callable

from hamwise.sources.folders import Role
from hamwise.sources.keywords import OURS, Keyword
from hamwise.sources.labelling import live
from hamwise.watch import rules
from hamwise.watch.due_lessons import DueLessons
from hamwise.watch.first_run import FirstRun
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job, turn
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import INBOX, Mailbox, MailboxError, StepRefusedError
from hamwise.watch.sorter import Sorter
from hamwise.watch.survey import Survey
from hamwise.watch.trial import Trial


class Watcher:
    def __init__(
        self, job: Job, mailbox: Mailbox, index: AccountIndex, journal: MoveJournal
    ) -> None:
        self._job, self._mailbox, self._index, self._journal = job, mailbox, index, journal
        # Without the name that the run was given, its mail would seem to have left Junk.
        moved_to = journal.target_of_last_run() if job.mode == "restore" else None
        self._survey = Survey(mailbox, index, moved_to or job.junk_folder, job.warn_once)
        self._lessons = DueLessons(job, index, self._survey, journal)
        self._sorter = Sorter(job, mailbox, index, self._survey, journal)
        self._has_checked = False
        self._trial = Trial(job, index, self._sorter)
        # Cron mails whatever is printed, so a pass with nothing to do says nothing.
        self._tells_of_tagging = job.mode == "keep" and index.was_tried()

    def is_trained(self) -> bool:
        return self._index.is_trained()

    def junk_folder(self) -> str | None:
        return self._survey.junk_folder()

    def errand(self) -> Callable[[], None] | None:
        """What the job asks for in place of checks."""
        errands = {"restore": self._restore, "sweep": self._sweep, "untag": self._untag}
        return errands.get(self._job.mode)

    def train(self) -> bool:
        """Make the first run, unless it has been made. Returns whether a refit is owed."""
        if self.is_trained():
            return False
        with turn(self._job):
            run = FirstRun(self._job, self._index, self._survey, self._journal)
            try:
                return not self.is_trained() and run.run()
            finally:
                # One account's downloads serve its trial. A server's would not fit in memory.
                if self._job.is_one_of_many:
                    self._survey.drop_downloads()

    def check(self, *, everywhere: bool) -> None:
        """Unless `everywhere`, it looks only at the folders needed to sort new mail."""
        with turn(self._job):
            try:
                self._check(everywhere=everywhere or not self._has_checked)
            finally:
                self._survey.drop_downloads()
        if self._tells_of_tagging and not self._has_checked:
            self._sorter.may_move()
        self._has_checked = True
        if not self._job.dry_run:
            self._index.note_reached(self._job.pattern)
            self._index.forget_the_long_gone(self._job.clock())
            self._job.spam_filter.tidy()

    def _check(self, *, everywhere: bool) -> None:
        # A dry run has learned nothing to try.
        is_trial_due = not (self._job.dry_run or self._index.was_tried())
        if is_trial_due:
            # After a spell unwatched, too, the mail that is there already is not new.
            self._index.note_trained()
        while True:
            self._look(everywhere=everywhere)
            self._lessons.teach(with_inferred=everywhere)
            if is_trial_due:
                self._trial.try_recent()
                is_trial_due = False
            self._sorter.sort()
            if self._advance_moves():
                everywhere = False
            elif self._survey.left_junk and not everywhere:
                everywhere = True
            else:
                break

    def _sweep(self) -> None:
        """Having seen the list, the person can vouch for a filter that was held back."""
        job = self._job
        self.train()
        self.check(everywhere=True)
        if not self._mailbox.can_move:
            raise MailboxError("no mail can be moved: the server has neither MOVE nor UIDPLUS")
        spam = self._trial.spam_in_inbox()
        if job.dry_run:
            return
        if (lack := self._sorter.lack_of_lessons()) and spam:
            job.say(f"check each of these, as mistakes are likely{lack}")
        if spam and not job.report.confirm(f"Move {len(spam):,} to Junk?", in_person=bool(lack)):
            job.say("nothing was moved")
            return
        with turn(job):
            self._index.hold_back(False)
            self._look(everywhere=False)
            if not (spam and (junk := self._sorter.target())):
                return
            with self._index.transaction():
                for each in spam:
                    if not (record := self._index.record(each.record.id)).spared:
                        self._sorter.condemn(record, each.grounds, junk)
                        self._index.save(record)
            while self._advance_moves():
                self._look(everywhere=False)
        count = sum(self._index.record(each.record.id).ours for each in spam)
        job.say(f"moved {count:,} to {junk}")

    def _untag(self) -> None:
        count = 0
        with turn(self._job):
            self._index.note_tried(False)
            for folder in self._mailbox.folders():
                try:
                    count += self._untag_folder(folder.name)
                except StepRefusedError as error:
                    self._job.warn_once(f"{error}; any keywords there stay")
        self._job.say(f"{'would remove' if self._job.dry_run else 'removed'} keywords: {count:,}")

    def _untag_folder(self, folder: str) -> int:
        self._mailbox.glance(folder)
        tags = [
            (key, name)
            for key, marks in self._mailbox.listing(folder).items()
            for keyword, name in OURS.items()
            if keyword in (marks.keywords or Keyword.NONE)
        ]
        for key, name in () if self._job.dry_run else tags:
            self._mailbox.tag(folder, key, name, remove=True)
        return len(tags)

    def _restore(self) -> None:
        """Put back the chosen mail that is still in Junk. It sorts and learns nothing."""
        job = self._job
        if not self.is_trained():
            job.say("nothing to put back")
            return
        with turn(job):
            self._finish_moves()
            moved = [record for record in self._journal.moved(job.ids, job.since) if record.ours]
            with self._index.transaction():
                for record in moved:
                    present = live(self._index.copies(record.id))
                    if in_junk := [copy for copy in present if copy.role is Role.JUNK]:
                        self._journal.add(record, in_junk, INBOX, job.clock())
                        self._index.save(record)
            if job.dry_run:
                job.say(f"would put back {len(self._journal.under_way()):,}")
                return
            self._finish_moves()
        count = sum(self._index.record(record.id).spared for record in moved)
        job.say(f"put back {count:,}" if count else "nothing to put back")

    def _finish_moves(self) -> None:
        self._look(everywhere=True, restoring=True)
        while self._advance_moves():
            self._look(everywhere=False, restoring=True)

    def _look(self, *, everywhere: bool, restoring: bool = False) -> None:
        self._survey.look(everywhere=everywhere)
        if not self._index.changed() and not self._journal.under_way():
            return
        now = self._job.clock()
        with self._index.transaction():
            self._journal.close_finished(now, cancel_unstarted=restoring)
            self._index.disown_mirrored()
            moving = {move.message for move in self._journal.under_way()}
            for record in self._index.changed():
                copies = self._index.copies(record.id)
                rules.review(record, copies, now, moving=record.id in moving)
                self._index.note_reviewed(record, None if copies else now)

    def _advance_moves(self) -> bool:
        """Returns whether there were any, so that the outcome needs looking at."""
        if self._job.dry_run or not self._journal.under_way():
            return False
        for move, error in self._journal.advance(self._mailbox):
            self._job.warn_once(f"{error}; the mail stays in {move.source}")
            if not move.restores:
                self._sorter.tag(move.key, "spam")
        return True
