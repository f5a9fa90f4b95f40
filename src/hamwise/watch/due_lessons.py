"""Giving the lessons that have come due. One is struck off only when the ledger has it."""

from collections import Counter

from hamwise.lesson import Lesson
from hamwise.mail import Headers, prepare
from hamwise.mail.gtube import is_gtube
from hamwise.parallel import batches
from hamwise.sources.labelling import LIKE_SPAM, bears_our_spam_verdict, infer, signs_of
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job
from hamwise.watch.journal import MoveJournal
from hamwise.watch.rules import Copy, Record
from hamwise.watch.survey import Survey

_LESSONS_PER_RUN = 500


class DueLessons:
    def __init__(self, job: Job, index: AccountIndex, survey: Survey, journal: MoveJournal) -> None:
        self._job, self._index, self._survey, self._journal = job, index, survey, journal

    def teach(self, *, with_inferred: bool) -> None:
        """Inferred lessons need a fresh look at every folder."""
        if not self._job.dry_run and (found := list(self._index.correspondents())):
            self._job.spam_filter.learn_many(
                [], quick=True, user=self._job.user, correspondents=found
            )
            self._index.drop_correspondents()
        due = self._index.due(self._job.clock())
        due = [record for record in due if with_inferred or not record.inferred]
        is_any_inferred = any(record.inferred for record in due)
        like_spam = self._index.folders_like_spam() if is_any_inferred else set()
        for records in batches(due, _LESSONS_PER_RUN):
            copies = [(record, self._copy_to_learn_from(record)) for record in records]
            done = [record for record, copy in copies if copy is None]
            lessons = []
            wanted = [(record, copy) for record, copy in copies if copy]
            for record, copy, data in self._survey.contents(wanted):
                done.append(record)
                if record.lesson and self._holds(record, copy, data, like_spam):
                    origin = self._job.origin(copy.folder)
                    if not is_gtube((message := prepare(data)).reading):
                        lessons.append(
                            Lesson(message, record.lesson, origin, bool(record.inferred))
                        )
            self._learn(lessons)
            with self._index.transaction():
                for record in done:
                    record.owe(None)
                    record.concluded = True
                    self._index.save(record)

    def _copy_to_learn_from(self, record: Record) -> Copy | None:
        copies = self._index.copies(record.id)
        return infer(copies).place if copies else None

    def _holds(self, record: Record, copy: Copy, data: bytes, like_spam: set[str]) -> bool:
        if record.inferred:
            signs = signs_of(Headers(data), was_moved=self._journal.has_ever_moved(record.identity))
            copies = self._index.copies_of_any_delivery(record.identity)
            label, reason, place = infer(copies, signs, like_spam)
            if reason == LIKE_SPAM:
                self._job.warn_once(looks_like_spam(place.folder))
            return label == record.lesson
        # A mail program's rule on the verdict header moves mail as a person would, but unopened.
        is_persons_doing = record.lesson == "ham" or copy.read or record.spared
        return is_persons_doing or not bears_our_spam_verdict(Headers(data))

    def _learn(self, lessons: list[Lesson]) -> None:
        job = self._job
        if lessons and not job.dry_run:
            job.spam_filter.learn_many(lessons, quick=True, user=job.user)
        kinds = Counter((lesson.label, lesson.inferred) for lesson in lessons)
        for (label, inferred), count in kinds.items():
            why = "left in place for 7 days" if inferred else "moved or marked by you"
            job.say(f"{'would learn' if job.dry_run else 'learned'} {count:,} as {label} ({why})")


def looks_like_spam(folder: str) -> str:
    return (
        f"{folder} looks like spam, so its mail is not learned. "
        "If its mail is good, give the folder, or an export of it, to `hamwise train --ham`. "
        "If it is the Junk folder, name it with --junk-folder."
    )
