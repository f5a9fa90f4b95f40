"""One pass over one mailbox: see what the person did, learn from it, and sort what is new."""

from hamwise.sources.folders import Role
from hamwise.sources.labelling import live
from hamwise.watch import rules
from hamwise.watch.due_lessons import DueLessons
from hamwise.watch.first_run import FirstRun
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import INBOX, Mailbox
from hamwise.watch.sorter import Sorter
from hamwise.watch.survey import Survey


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
        # Cron mails whatever is printed, so a pass with nothing to do says nothing.
        self._tells_of_tagging = job.mode == "keep" or not (job.dry_run or self.is_trained())

    def is_trained(self) -> bool:
        return self._index.is_trained()

    def train(self) -> bool:
        """Make the first run, unless it has been made. Returns whether a refit is owed."""
        if self.is_trained():
            return False
        try:
            return FirstRun(self._job, self._index, self._survey, self._journal).run()
        finally:
            self._survey.drop_downloads()

    def check(self, *, everywhere: bool) -> None:
        """Unless `everywhere`, it looks only at the folders needed to sort new mail."""
        if not self._has_checked:
            everywhere = True
        try:
            while True:
                self._look(everywhere=everywhere)
                self._lessons.teach(with_inferred=everywhere)
                self._sorter.sort()
                if self._advance_moves():
                    everywhere = False
                elif self._survey.left_junk and not everywhere:
                    everywhere = True
                else:
                    break
        finally:
            self._survey.drop_downloads()
        if self._tells_of_tagging and not self._has_checked:
            self._sorter.may_move()
        self._has_checked = True
        if not self._job.dry_run:
            self._index.forget_the_long_gone(self._job.clock())
            self._job.spam_filter.store.review_log.tidy()

    def restore(self) -> None:
        """Put back what the last run moved and is still in Junk. It sorts and learns nothing."""
        if not self.is_trained():
            self._job.say("nothing to put back")
            return
        self._finish_moves()
        moved = [record for record in self._journal.moved_in_last_run() if record.ours]
        with self._index.transaction():
            for record in moved:
                present = live(self._index.copies(record.id))
                if in_junk := [copy for copy in present if copy.role is Role.JUNK]:
                    self._journal.add(record, in_junk, INBOX, self._job.clock())
                    self._index.save(record)
        if self._job.dry_run:
            self._job.say(f"would put back {len(self._journal.under_way()):,}")
            return
        self._finish_moves()
        count = sum(self._index.record(record.id).spared for record in moved)
        self._job.say(f"put back {count:,}" if count else "nothing to put back")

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
