"""What becomes of a message that a mail server is receiving, by the milter or rspamd's protocol."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

from hamwise.errors import InputError
from hamwise.mail import PreparedMessage, prepare
from hamwise.serve.log import Action
from hamwise.serve.service import Service
from hamwise.verdict import Verdict, without_categories

MAX_FORGED_HEADERS = 1000
"""The mail server searches the message afresh for each that it is told to delete."""
MAX_RECIPIENTS = 100
"""Spam takes a verdict for each recipient. A message for more is never rejected."""

REJECTION = "This message was judged to be spam"
DEFERRAL = "This message has too many spam verdict headers"
_WANTED = "it looks like spam, but not to every recipient"


@dataclass(slots=True)
class Envelope:
    """What the mail server says about a message."""

    protocol: str
    queue_id: str = ""
    recipients: list[bytes] = field(default_factory=list)
    is_outgoing: bool = False

    @property
    def is_cut_short(self) -> bool:
        """Whether it may have recipients that were not kept."""
        return len(self.recipients) > MAX_RECIPIENTS

    def add_recipient(self, address: bytes) -> None:
        if not self.is_cut_short:
            self.recipients.append(address[:1000])


class Decision(NamedTuple):
    action: Action
    verdict: Verdict | None = None
    user: str = ""


async def decide(
    service: Service, envelope: Envelope, message: bytes | Exception, forged_headers: int
) -> Decision:
    """`message` may be the reason why there is none to classify. The decision is logged."""
    protocol, queue_id, started = envelope.protocol, envelope.queue_id, perf_counter()
    if envelope.is_outgoing:
        service.log_message(protocol, queue_id, "", "outgoing", "accept")
        return Decision("accept")
    if forged_headers > MAX_FORGED_HEADERS:
        service.unscored(protocol, queue_id, "", "defer")
        return Decision("defer")
    user = ""
    try:
        users = {_user_at(service, address) for address in envelope.recipients}
        user = next(iter(users)) if len(users) == 1 else ""
        if isinstance(message, Exception):
            raise message
        verdict = await service.verdict(message, user, seen_by=protocol)
        if (users and not user) or envelope.is_cut_short:
            verdict = without_categories(verdict)
        action: Action = "tag" if verdict.label == "spam" else "accept"
        if action == "tag" and (len(users) > 1 or _calls_for_rejection(service, verdict)):
            action = await service.read(_mildest_action, service, message, verdict, users, user)
            if action == "accept":
                verdict = replace(verdict, label="unsure", reason=_WANTED)
            elif envelope.is_cut_short:
                action = "tag"
    except Exception as error:
        service.let_through(protocol, error, queue_id, user)
        return Decision("accept")
    service.record(protocol, queue_id, user, verdict, action, started)
    return Decision(action, verdict, user)


def _mildest_action(
    service: Service, message: bytes, spam: Verdict, users: set[str], judged_for: str
) -> Action:
    """All recipients get one answer and one set of headers, so any of them can spare a message."""
    spam_filter, prepared = service.filter, prepare(message)
    may_reject = _calls_for_rejection(service, spam)
    for user in users - {judged_for}:
        if (verdict := spam_filter.classify(prepared, user=user)).label != "spam":
            return "accept"
        may_reject &= _calls_for_rejection(service, verdict)
    return "reject" if may_reject and not _is_spared_by_others(service, prepared, users) else "tag"


def _is_spared_by_others(service: Service, message: PreparedMessage, users: set[str]) -> bool:
    """Whoever receives an address's mail may be teaching under another name."""
    history = service.filter.store.history
    # Anyone may stand behind an alias.
    if history.is_ham_to_anyone(message):
        return True
    # Dovecot calls the holder of a system account `ann`, not `ann@example.org`.
    logins = {_user_at(service, user.partition("@")[0].encode()) for user in users}
    return any(
        not _calls_for_rejection(service, service.filter.classify(message, user=login))
        for login in logins - users - {""}
        if any(history.lessons(user=login, page=1))
    )


def _calls_for_rejection(service: Service, verdict: Verdict) -> bool:
    cutoff = service.settings.reject_cutoff
    return cutoff is not None and verdict.label == "spam" and verdict.probability >= cutoff


def _user_at(service: Service, address: bytes) -> str:
    # An address that cannot be a user's name must not be a way round the filter.
    with suppress(InputError, UnicodeDecodeError):
        return service.filter.user_named(address.decode().strip("<> ").lower())
    return ""
