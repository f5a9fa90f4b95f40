"""What is done with new mail in the inbox. Each delivery is classified once."""

from typing import NamedTuple

from hamwise.labels import VerdictLabel
from hamwise.mail import Headers
from hamwise.parallel import batches
from hamwise.sources.keywords import OURS, Keyword
from hamwise.sources.labelling import live
from hamwise.sources.sent import hashed_ids
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job
from hamwise.watch.journal import MoveJournal
from hamwise.watch.mailbox import INBOX, Mailbox, StepRefusedError
from hamwise.watch.rules import Copy, Record
from hamwise.watch.survey import JunkTraffic, Survey

HAMS_NEEDED, SPAMS_NEEDED_WITHOUT_STARTER = 200, 10
_KEYWORDS = {"spam": OURS[Keyword.SPAM], "unsure": OURS[Keyword.UNSURE]}
_THREAD_HEADERS = "Message-ID", "In-Reply-To", "References"
_VERDICTS_PER_COMMIT = 200


class _Classified(NamedTuple):
    record: Record
    label: VerdictLabel
    description: str


class Sorter:
    def __init__(
        self, job: Job, mailbox: Mailbox, index: AccountIndex, survey: Survey, journal: MoveJournal
    ) -> None:
        self._job, self._mailbox, self._index = job, mailbox, index
        self._survey, self._journal = survey, journal

    def sort(self) -> None:
        """Tag what stays, and write the moves into the journal."""
        traffic, self._survey.junk_traffic = self._survey.junk_traffic, JunkTraffic()
        for records in batches(self._index.unsorted(), _VERDICTS_PER_COMMIT):
            copies = {record.id: self._in_inbox(record) for record in records}
            wanted = [(record, copies[record.id][0]) for record in records if copies[record.id]]
            classified = [
                self._classify(record, copy, data, traffic)
                for record, copy, data in self._survey.contents(wanted)
            ]
            if any(each.label == "unsure" for each in classified):
                self.may_move()
            junk = self._target() if any(each.label == "spam" for each in classified) else None
            for record, label, description in classified:
                if label == "spam" and junk:
                    self._say("moving", "would move", f"to {junk}: {description}")
                elif label != "ham":
                    self._say("tagging", "would tag", f"as {label}: {description}")
                    for copy in copies[record.id]:
                        self.tag(copy.key, label)
            with self._index.transaction():
                for record, label, _ in classified:
                    # Its staying is no lesson, even where no keyword could be set to say so.
                    if label == "spam":
                        record.concluded = True
                        record.owe(None)
                    if label == "spam" and junk:
                        self._journal.add(record, copies[record.id], junk, self._job.clock())
                for record in records:
                    record.unjudged = False
                    self._index.save(record)

    def may_move(self) -> bool:
        """If not, the person is told why."""
        job = self._job
        if not self._mailbox.can_move:
            job.warn_once("only tagging spam: the server has neither MOVE nor UIDPLUS")
            return False
        spams_needed = 0 if job.spam_filter.settings.starter else SPAMS_NEEDED_WITHOUT_STARTER
        hams = spams = 0
        for user in dict.fromkeys([job.user, ""]):
            status = job.spam_filter.store.history.status(user=user)
            # The lessons of a training run that is still going are not in the model yet.
            hams, spams = hams + max(status.hams - status.waiting, 0), spams + status.spams
            if hams >= HAMS_NEEDED and spams >= spams_needed:
                return True
        needed, known = f"{HAMS_NEEDED} hams", f"{hams:,}"
        if spams_needed:
            needed, known = f"{needed} and {spams_needed} spams", f"{known} and {spams:,}"
        job.warn_once(
            f"only tagging spam until it knows {needed}; it knows {known}", topic="too few lessons"
        )
        return False

    def tag(self, key: str, label: VerdictLabel) -> None:
        try:
            if not self._job.dry_run:
                self._mailbox.tag(INBOX, key, _KEYWORDS[label])
        except StepRefusedError as error:
            self._job.warn_once(str(error))

    def _in_inbox(self, record: Record) -> list[Copy]:
        return [copy for copy in live(self._index.copies(record.id)) if copy.folder == INBOX]

    def _classify(
        self, record: Record, copy: Copy, data: bytes, traffic: JunkTraffic
    ) -> _Classified:
        job = self._job
        if any(delivery.spared for delivery in self._index.deliveries(record.identity)):
            return _Classified(record, "ham", "")
        verdict = job.spam_filter.classify(
            data, user=job.user, seen_by=None if job.dry_run else "watch"
        )
        label, note = verdict.label, f"{verdict.probability:.3f}"
        if label == "spam" and self._index.was_sent(hashed_ids(Headers(data), *_THREAD_HEADERS)):
            label, note = "unsure", f"{note}, but part of an exchange with you"
        elif label == "spam" and self._may_be_rescued(record, copy, traffic):
            label, note = "unsure", f"{note}, but you may have just taken it out of Junk"
        return _Classified(record, label, f"{job.describe(record.identity, data)} ({note})")

    def _may_be_rescued(self, record: Record, copy: Copy, traffic: JunkTraffic) -> bool:
        return (
            Keyword.MOVED in copy.keywords
            or self._index.was_in_another_junk(record.id)
            or traffic.may_have_brought(copy, self._mailbox)
        )

    def _target(self) -> str | None:
        if not self.may_move():
            return None
        if junk := self._survey.junk_folder():
            return junk
        name = self._job.junk_folder or "Junk"
        self._say("creating", "would create", f"the folder {name}")
        try:
            if self._job.dry_run:
                return name
            self._mailbox.create(name)
        except StepRefusedError as error:
            self._job.warn_once(f"only tagging spam: there is no Junk folder, and {error}")
            return None
        self._survey.look(everywhere=False)
        return self._survey.junk_folder()

    def _say(self, doing: str, would_do: str, rest: str) -> None:
        self._job.say(f"{would_do if self._job.dry_run else doing} {rest}")
