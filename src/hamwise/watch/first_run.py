"""Learning from the mail that an account holds when it is first watched. Nothing is moved."""

from collections.abc import Iterator
from itertools import groupby

from hamwise.lesson import Lesson
from hamwise.mail import Headers, PreparedMessage, read
from hamwise.mail.gtube import is_gtube
from hamwise.parallel import batches
from hamwise.sources.folders import Role
from hamwise.sources.labelling import NO_SIGNS, Inference, Labeller, Signs, infer, signs_of
from hamwise.sources.spam_folders import folders_like_spam
from hamwise.watch import rules
from hamwise.watch.due_lessons import looks_like_spam
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job, Progress
from hamwise.watch.journal import MoveJournal
from hamwise.watch.rules import Copy
from hamwise.watch.survey import Arrival, Survey

_SAMPLE_MESSAGES, _SAMPLE_BYTES = 200, 64 * 2**20


class FirstRun:
    def __init__(self, job: Job, index: AccountIndex, survey: Survey, journal: MoveJournal) -> None:
        self._job, self._index, self._survey, self._journal = job, index, survey, journal
        self._decided: set[str] = set()
        self._labeller = Labeller()

    def run(self) -> bool:
        """Returns whether it left a refit to the caller."""
        job = self._job
        if self._index.folders():
            job.say("going on with the first run")
            self._decided = {
                taught.id for taught in job.spam_filter.store.history.lessons(user=job.user)
            }
        elif any(
            taught.origin.startswith(job.origin(""))
            for taught in job.spam_filter.store.history.lessons(user=job.user)
        ):
            self._index.note_was_watched()
        with job.report.progress() as progress:
            count, known = self._learn(progress)
        with self._index.transaction():
            self._index.disown_mirrored()
            for record in self._index.changed():
                rules.adopt(record, self._index.copies(record.id))
                self._index.note_reviewed(record, None)
            self._index.note_trained()
        for folder, outcome, number in sorted(
            (folder, label or f"left out ({reason})", number)
            for (folder, label, reason), number in self._labeller.outcomes.items()
        ):
            job.say(f"{folder}: {number:,} {outcome}")
        for folder in sorted(self._labeller.like_spam):
            job.warn_once(looks_like_spam(folder))
        learned = "would learn" if job.dry_run else "learned"
        besides = f" ({known:,} known already)" if known else ""
        job.say(f"the first run {learned} {count:,} of the messages{besides}, and moves none")
        return job.is_one_of_many and not job.dry_run and count > 0

    def _learn(self, progress: Progress) -> tuple[int, int]:
        """Returns how many lessons were new, and how many the store had."""
        job = self._job
        lessons = self._lessons(progress.count("Reading", self._arrivals()))
        if job.dry_run:
            return sum(1 for _ in lessons), 0
        # On a server, a refit for each mailbox would cost the square of their number.
        tally = job.spam_filter.learn_many(
            lessons,
            quick=job.is_one_of_many,
            user=job.user,
            progress=progress.share("Refitting"),
            correspondents=self._index.correspondents(),
        )
        return tally.new + tally.corrected, tally.known + tally.overruled

    def _arrivals(self) -> Iterator[Arrival]:
        yield from self._survey.arrivals(everywhere=True)
        # What was put into the inbox while the other folders were read is not to count as new.
        yield from self._survey.arrivals(everywhere=False)

    def _lessons(self, arrivals: Iterator[Arrival]) -> Iterator[Lesson]:
        # Ham is learned as it comes. The rest waits until the whole account has been seen.
        for folder, in_folder in groupby(arrivals, lambda arrival: arrival.folder):
            if folder.role not in (Role.INBOX, Role.OTHER):
                continue
            for sample in batches(in_folder, _SAMPLE_MESSAGES, _size, _SAMPLE_BYTES):
                senders = ((folder.name, folder.role, arrival.sender) for arrival in sample)
                if not folder.is_view and folders_like_spam(senders):
                    break
                yield from self._ham_in(sample)
        self._labeller.like_spam = self._index.folders_like_spam()
        for identity, _, data in self._survey.contents(self._remaining()):
            yield from self._decide(identity, data)

    def _ham_in(self, arrivals: list[Arrival]) -> Iterator[Lesson]:
        for _, identity, _, data in arrivals:
            copies = self._index.copies_of_any_delivery(identity)
            if identity not in self._decided and infer(copies).label == "ham":
                yield from self._decide(identity, data)

    def _remaining(self) -> Iterator[tuple[str, Copy]]:
        """The messages to download again. Those that their folders rule out are only counted."""
        identities = dict.fromkeys(record.identity for record in self._index.changed())
        for identity in identities.keys() - self._decided:
            if copies := self._index.copies_of_any_delivery(identity):
                label, _, place = infer(
                    copies,
                    NO_SIGNS,
                    self._labeller.like_spam,
                    is_journal_lost=self._index.was_watched(),
                )
                if label:
                    yield identity, place
                else:
                    self._label(identity, NO_SIGNS)

    def _label(self, identity: str, signs: Signs) -> Inference[Copy]:
        copies = self._index.copies_of_any_delivery(identity)
        return self._labeller.label(copies, signs, is_journal_lost=self._index.was_watched())

    def _decide(self, identity: str, data: bytes) -> Iterator[Lesson]:
        self._decided.add(identity)
        signs = signs_of(Headers(data), was_moved=self._journal.has_ever_moved(identity))
        label, _, place = self._label(identity, signs)
        if label and not is_gtube(reading := read(data)):
            origin = self._job.origin(place.folder)
            yield Lesson(PreparedMessage(identity, reading), label, origin, inferred=True)


def _size(arrival: Arrival) -> int:
    return len(arrival.data)
