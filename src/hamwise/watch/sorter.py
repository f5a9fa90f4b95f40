"""What is done with new mail in the inbox. Each delivery is classified once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hamwise.labels import VerdictLabel
from hamwise.mail import Headers, PreparedMessage, read
from hamwise.parallel import batches
from hamwise.sources.keywords import OURS, Keyword
from hamwise.sources.labelling import live
from hamwise.sources.sent import hashed_ids
from hamwise.watch.index import AccountIndex
from hamwise.watch.job import Job
from hamwise.watch.journal import Grounds, MoveJournal
from hamwise.watch.mailbox import INBOX, Mailbox, StepRefusedError
from hamwise.watch.rules import Copy, Record
from hamwise.watch.survey import JunkTraffic, Survey

HAMS_NEEDED, SPAMS_NEEDED_WITHOUT_STARTER = 200, 10
_KEYWORDS = {"spam": OURS[Keyword.SPAM], "unsure": OURS[Keyword.UNSURE]}
_THREAD_HEADERS = "Message-ID", "In-Reply-To", "References"
_VERDICTS_PER_COMMIT = 200
_FEW_UNSURE = 3


class Classified(NamedTuple):
    record: Record
    copy: Copy
    label: VerdictLabel
    description: str
    grounds: Grounds
    is_spared: bool = False
    """The filter calls it spam, but the account shows that it may be wanted."""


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
            classified = list(self._classified(records, traffic, is_delivery=True))
            labels = {each.label for each in classified}
            may_move = bool(labels - {"ham"}) and self.may_move()
            junk = self.target() if may_move and "spam" in labels else None
            tags_unsure = self._is_unsure_telling(classified)
            for each in classified:
                if each.label == "spam" and junk:
                    self._say("moving", "would move", f"to {junk}: {each.description}")
                elif (
                    each.label == "spam" or each.is_spared or (each.label != "ham" and tags_unsure)
                ):
                    self._say("tagging", "would tag", f"as {each.label}: {each.description}")
                    for copy in self._in_inbox(each.record):
                        self.tag(copy.key, each.label)
            with self._index.transaction():
                for each in classified:
                    if each.label == "spam":
                        self.condemn(each.record, each.grounds, junk)
                for record in records:
                    record.unjudged = False
                    self._index.save(record)

    def try_on(self, records: Iterable[Record]) -> Iterator[Classified]:
        """What would become of mail that is in the inbox already."""
        return self._classified(records, JunkTraffic(), is_delivery=False)

    def condemn(self, record: Record, grounds: Grounds, junk: str | None) -> None:
        """Call it in the transaction that saves the record."""
        # Its staying is no lesson, even where no keyword could be set to say so.
        record.concluded = True
        record.owe(None)
        if junk:
            self._journal.add(record, self._in_inbox(record), junk, self._job.clock(), grounds)

    def may_move(self) -> bool:
        """If not, the person is told why."""
        if obstacle := self.obstacle():
            self._job.warn_once(f"only tagging spam{obstacle}", topic=obstacle.partition(";")[0])
        return not obstacle

    def obstacle(self) -> str:
        """What keeps it from moving spam, as the end of a sentence."""
        if not self._mailbox.can_move:
            return ": the server has neither MOVE nor UIDPLUS"
        if self._index.is_held_back():
            return (
                ": it called so much of the inbox spam that it may be wrong. "
                "`hamwise watch ACCOUNT --sweep` lists that mail, and starts moving if you agree"
            )
        return self.lack_of_lessons()

    def lack_of_lessons(self) -> str:
        job = self._job
        spams_needed = 0 if job.spam_filter.settings.starter else SPAMS_NEEDED_WITHOUT_STARTER
        hams = spams = 0
        for user in dict.fromkeys([job.user, ""]):
            status = job.spam_filter.store.history.status(user=user)
            # The lessons of a training run that is still going are not in the model yet.
            hams, spams = hams + max(status.hams - status.waiting, 0), spams + status.spams
            if hams >= HAMS_NEEDED and spams >= spams_needed:
                return ""
        needed, known = f"{HAMS_NEEDED} hams", f"{hams:,}"
        if spams_needed:
            needed, known = f"{needed} and {spams_needed} spams", f"{known} and {spams:,}"
        return f" until it knows {needed}; it knows {known}"

    def tag(self, key: str, label: VerdictLabel) -> None:
        try:
            if not self._job.dry_run:
                self._mailbox.tag(INBOX, key, _KEYWORDS[label])
        except StepRefusedError as error:
            self._job.warn_once(str(error))

    def _in_inbox(self, record: Record) -> list[Copy]:
        return [copy for copy in live(self._index.copies(record.id)) if copy.folder == INBOX]

    def _is_unsure_telling(self, classified: list[Classified]) -> bool:
        """A tag that most mail bears tells a person nothing."""
        latest = self._index.note_verdicts(each.label for each in classified if not each.is_spared)
        is_untrained = all(each.grounds.probability == 0.5 for each in classified)
        if latest.count("u") <= max(_FEW_UNSURE, len(latest) / 2) and not is_untrained:
            return True
        if any(each.label == "unsure" for each in classified):
            self._job.warn_once("not tagging unsure mail for now, as most mail is unsure")
        return False

    def _classified(
        self, records: Iterable[Record], traffic: JunkTraffic, *, is_delivery: bool
    ) -> Iterator[Classified]:
        job = self._job
        wanted = [
            (record, copies[0])
            for record in records
            if (copies := self._in_inbox(record))
            and not any(delivery.spared for delivery in self._index.deliveries(record.identity))
        ]
        seen_by = "watch" if is_delivery and not job.dry_run else None
        for record, copy, data in self._survey.contents(wanted):
            message = PreparedMessage(record.identity, read(data))
            verdict = job.spam_filter.classify(message, user=job.user, seen_by=seen_by)
            doubt = self._doubt(record, copy, data, traffic) if verdict.label == "spam" else ""
            note = f"{verdict.probability:.3f}{doubt and ', but '}{doubt}"
            yield Classified(
                record,
                copy,
                "unsure" if doubt else verdict.label,
                f"{job.describe(*message)} ({note})",
                Grounds(message.reading, verdict.probability),
                bool(doubt),
            )

    def _doubt(self, record: Record, copy: Copy, data: bytes, traffic: JunkTraffic) -> str:
        thread = hashed_ids(Headers(data), *_THREAD_HEADERS)
        if Keyword.ANSWERED in copy.keywords or self._index.was_sent(thread):
            return "part of an exchange with you"
        if self._may_be_rescued(record, copy, traffic):
            return "you may have just taken it out of Junk"
        return ""

    def _may_be_rescued(self, record: Record, copy: Copy, traffic: JunkTraffic) -> bool:
        return (
            Keyword.MOVED in copy.keywords
            or self._index.was_in_another_junk(record.id)
            or traffic.may_have_brought(copy, self._mailbox)
        )

    def target(self) -> str | None:
        """The Junk folder, which is created if there is none."""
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
