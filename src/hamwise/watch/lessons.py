"""Teaching the lessons that have come due. One is struck off only when the ledger has it."""

from collections import Counter

from hamwise.batches import batches
from hamwise.filter import Lesson
from hamwise.prepared import prepare
from hamwise.sources.folders import Role, bears_our_spam_verdict
from hamwise.watch import rules
from hamwise.watch.job import Job
from hamwise.watch.journal import Journal
from hamwise.watch.memory import Memory
from hamwise.watch.rules import Copy, Record
from hamwise.watch.survey import Survey

_LESSONS_PER_RUN = 500


class DueLessons:
    def __init__(self, job: Job, memory: Memory, survey: Survey, journal: Journal) -> None:
        self._job, self._memory, self._survey, self._journal = job, memory, survey, journal

    def teach(self, *, with_inferred: bool) -> None:
        """Inferred lessons need a fresh look at every folder."""
        due = self._memory.due(self._job.clock())
        for records in batches(
            (record for record in due if with_inferred or not record.inferred), _LESSONS_PER_RUN
        ):
            copies = [(record, self._copy_to_learn_from(record)) for record in records]
            done = [record for record, copy in copies if copy is None]
            lessons = []
            wanted = [(record, copy) for record, copy in copies if copy]
            for record, copy, data in self._survey.contents(wanted):
                done.append(record)
                if record.lesson and not _was_filed_by_our_verdict(record, copy, data):
                    origin = self._job.origin(copy.folder)
                    lessons.append(
                        Lesson(prepare(data), record.lesson, origin, bool(record.inferred))
                    )
            self._learn(lessons)
            with self._memory.transaction():
                for record in done:
                    record.owe(None)
                    record.concluded = True
                    self._memory.save(record)

    def _copy_to_learn_from(self, record: Record) -> Copy | None:
        if not record.inferred:
            copies = self._memory.copies(record.id)
            return min(copies, key=lambda copy: copy.role is not Role.JUNK, default=None)
        place = rules.resting_place(self._memory.copies_of_any_delivery(record.identity))
        if place is None or (
            record.lesson == "spam" and self._journal.has_ever_moved(record.identity)
        ):
            return None
        return rules.resting_place(self._memory.copies(record.id))

    def _learn(self, lessons: list[Lesson]) -> None:
        job = self._job
        if lessons and not job.dry_run:
            job.spam_filter.learn_many(lessons, quick=True, user=job.user)
        kinds = Counter((lesson.label, lesson.inferred) for lesson in lessons)
        for (label, inferred), count in kinds.items():
            why = "left in place for 7 days" if inferred else _MOVED[label]
            job.say(f"{'would learn' if job.dry_run else 'learned'} {count:,} as {label} ({why})")


_MOVED = {"spam": "moved into Junk", "ham": "moved out of Junk"}


def _was_filed_by_our_verdict(record: Record, copy: Copy, data: bytes) -> bool:
    """A mail program's rule on the verdict header moves mail as a person would, but unopened."""
    is_persons_doing = not record.inferred and (copy.read or record.spared)
    return record.lesson == "spam" and not is_persons_doing and bears_our_spam_verdict(data)
