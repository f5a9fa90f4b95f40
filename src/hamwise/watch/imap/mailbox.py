"""An IMAP account as a mailbox."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

from imapclient import DELETED, IMAPClient
from imapclient.exceptions import ProtocolError

from hamwise.mail import MAX_MESSAGE_BYTES
from hamwise.parallel import batches
from hamwise.sources.folders import Role, is_view, role_of
from hamwise.sources.keywords import Keyword, named
from hamwise.watch.imap.providers import is_passing, raise_if_throttled
from hamwise.watch.mailbox import (
    INBOX,
    Fetched,
    Glance,
    ListedFolder,
    Marks,
    StepRefusedError,
    UnreachableError,
)

# RFC 6154 and RFC 8457.
_SPECIAL_USES = {
    rb"\junk": Role.JUNK,
    rb"\trash": Role.TRASH,
    rb"\sent": Role.SENT,
    rb"\drafts": Role.DRAFTS,
}
_VIEWS = {rb"\all", rb"\flagged", rb"\important"}
_NOT_FOLDERS = {rb"\noselect", rb"\nonexistent"}

# RFC 7162 §4 asks that a command stay under 8,192 bytes, and a UID has up to ten digits.
_UIDS_PER_COMMAND = 500
_BYTES_PER_COMMAND = 8 * 2**20
# imaplib refuses a line of over a million bytes.
_UIDS_PER_ANSWER = 80_000
# More in a row than finding a few bad messages takes: the server is rationing downloads.
_MAX_REFUSALS = 50
_IDLE_SLICE = 0.25
_FIRST_POLL, _SLOWEST_POLL = 1.0, 30.0


class ImapMailbox:
    """Never sends CLOSE or a bare EXPUNGE, which would remove what the person marked deleted."""

    def __init__(self, client: IMAPClient) -> None:
        self._client = client
        self._selected: tuple[str, bool] | None = None
        self._facts: dict[bytes, Any] = {}
        self._refusals = 0
        self._generations: dict[str, int] = {}
        self._sizes: dict[str, tuple[object, object]] = {}
        self._poll_pause = _FIRST_POLL
        self.looks = 0
        """How many commands have gone into looking at folders."""
        with suppress(StepRefusedError), _explained("introducing itself"):
            # NetEase opens no folder for a client that has not said what it is (RFC 2971).
            if client.has_capability("ID"):
                client.id_({"name": "hamwise"})
        with _explained("reading the server's abilities"):
            able = client.has_capability
            self.can_move = bool(able("MOVE") or able("UIDPLUS"))
            self.can_idle = bool(able("IDLE"))
            self._counts_changes = bool(
                able("CONDSTORE") and able("ENABLE") and client.enable("CONDSTORE")
            )
            own, *others = client.namespace() if able("NAMESPACE") else [None]
        self._prefix: str = own[0][0] if own else ""
        self._not_own = tuple(prefix for kind in others for prefix, _ in kind or () if prefix)

    def folders(self) -> list[ListedFolder]:
        with _explained("listing the folders"):
            self.looks += 1
            listed = self._client.list_folders()
        paths, uses = {}, {}
        for flags, delimiter, name in listed:
            attributes = {flag.lower() for flag in flags}
            if not attributes & _NOT_FOLDERS and not name.startswith(self._not_own):
                path = tuple(name.split(delimiter.decode())) if delimiter else (name,)
                paths[INBOX if name.upper() == INBOX else name] = path, attributes
                for attribute in attributes & _SPECIAL_USES.keys():
                    uses[path] = _SPECIAL_USES[attribute]
        found = []
        for name, (path, attributes) in paths.items():
            meant = [uses.get(path[:end], part) for end, part in enumerate(path, 1)]
            if attributes & _VIEWS or is_view(*meant):
                found.append(ListedFolder(name, Role.OTHER, is_view=True))
            else:
                found.append(ListedFolder(name, role_of(*meant), is_declared=path in uses))
        return found

    def glance(self, folder: str) -> Glance:
        with _explained(f"looking at {folder}"):
            # RFC 3501 §6.3.10: STATUS is not for the selected folder.
            if folder == INBOX or (self._selected and self._selected[0] == folder):
                facts = self._select(folder, writable=False)
                count = facts.get(b"EXISTS")
            else:
                self.looks += 1
                wanted = ["MESSAGES", "UIDNEXT", "UIDVALIDITY"]
                facts = self._client.folder_status(
                    folder, wanted + ["HIGHESTMODSEQ"] * self._counts_changes
                )
                count = facts.get(b"MESSAGES")
        self._generations[folder] = facts.get(b"UIDVALIDITY", 0)
        size = self._sizes[folder] = count, facts.get(b"UIDNEXT")
        changes = facts.get(b"HIGHESTMODSEQ")
        stamp = f"{size} {changes}" if changes else None
        return Glance(str(self._generations[folder]), stamp, next_key=facts.get(b"UIDNEXT"))

    def listing(self, folder: str) -> dict[str, Marks]:
        with _explained(f"listing {folder}"):
            self._selected = None
            facts = self._enter(folder)
            count = facts.get(b"EXISTS", 0)
            numbers = ",".join(map(str, range(_UIDS_PER_ANSWER, count, _UIDS_PER_ANSWER)))
            edges = [1, *sorted(self._client.search(numbers) if numbers else ()), "*"]

            def matching(flag: str) -> set[int]:
                spans = [f"UID {low}:{high} {flag}" for low, high in pairwise(edges) if count]
                self.looks += len(spans)
                return {uid for span in spans for uid in self._client.search(span)}

            read, deleted = matching("SEEN"), matching("DELETED")
            keywords = dict.fromkeys(sorted(matching("ALL")), Keyword.NONE)
            searches = {"ANSWERED": Keyword.ANSWERED}
            for name in facts.get(b"FLAGS", ()):
                if keyword := named([name]):
                    searches[f"KEYWORD {name.decode()}"] = keyword
        is_told = False
        with suppress(StepRefusedError), _explained(f"listing {folder}"):
            for search, keyword in searches.items():
                for uid in matching(search) & keywords.keys():
                    keywords[uid] |= keyword
            is_told = True
        return {
            str(uid): Marks(uid in read, uid in deleted, on if is_told else None)
            for uid, on in keywords.items()
        }

    def serial_numbers(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        """Gmail shows a message under each of its labels, and rations what is downloaded."""
        if not self._client.has_capability("X-GM-EXT-1"):
            return {}
        return {
            str(uid): str(facts[b"X-GM-MSGID"])
            for uids in batches(map(int, keys), _UIDS_PER_COMMAND)
            for uid, facts in self._fetch(folder, uids, "X-GM-MSGID").items()
            if b"X-GM-MSGID" in facts
        }

    def fetch(self, folder: str, keys: Sequence[str]) -> Iterator[Fetched]:
        for uids in batches(map(int, keys), _UIDS_PER_COMMAND):
            group: dict[int, float] = {}
            total = 0
            for uid, facts in self._fetch(folder, uids, "RFC822.SIZE", "INTERNALDATE").items():
                size = facts.get(b"RFC822.SIZE") or 0
                arrived = (facts.get(b"INTERNALDATE") or datetime.now()).timestamp()
                if size > MAX_MESSAGE_BYTES:
                    yield Fetched(str(uid), None, arrived)
                    continue
                if total + size > _BYTES_PER_COMMAND:
                    yield from self._download(folder, group)
                    group, total = {}, 0
                group[uid] = arrived
                total += size
            yield from self._download(folder, group)

    def renamed_at(self, folder: str, key: str) -> float:
        return 0

    def tag(self, folder: str, key: str, keyword: str, *, remove: bool = False) -> None:
        with _explained(f"setting a keyword in {folder}"):
            kept = self._enter(folder, writable=True).get(b"PERMANENTFLAGS")
            if kept is not None and not {rb"\*", keyword.encode()} & set(kept):
                raise StepRefusedError("this server keeps no keywords, so mail is not tagged")
            change = self._client.remove_flags if remove else self._client.add_flags
            change([int(key)], [keyword], silent=True)

    def transfer(self, folder: str, key: str, target: str) -> bool:
        with _explained(f"moving mail to {target}"):
            self._enter(folder, writable=True)
            send = self._client.move if self._client.has_capability("MOVE") else self._client.copy
            # Moving a message that has gone is no error.
            before = self._client.folder_status(target, ["UIDNEXT"])
            try:
                send([int(key)], target)
            except IMAPClient.Error as error:
                if is_passing(str(error)):
                    raise UnreachableError(f"the server cannot move mail now ({error})") from error
                raise
            return bool(self._client.folder_status(target, ["UIDNEXT"]) != before)

    def remove_original(self, folder: str, key: str) -> None:
        if self._client.has_capability("UIDPLUS"):
            with _explained(f"taking moved mail out of {folder}"):
                self._enter(folder, writable=True)
                self._client.add_flags([int(key)], [DELETED], silent=True)
                self._client.uid_expunge([int(key)])

    def create(self, name: str) -> None:
        name = self._prefix + name.removeprefix(self._prefix)
        with _explained(f"creating {name}"):
            self._client.create_folder(name)
            self._client.subscribe_folder(name)

    def has_news(self) -> bool:
        with _explained("looking at the inbox"):
            facts = self._select(INBOX, writable=False)
        return (facts.get(b"EXISTS"), facts.get(b"UIDNEXT")) != self._sizes.get(INBOX)

    def has_changed(self, folder: str) -> bool:
        """Whether mail has come or gone since the last glance. This counts as one."""
        before = self._sizes.get(folder)
        self.glance(folder)
        return self._sizes[folder] != before

    def wait(self, seconds: float, stop: threading.Event, other_news: Callable[[], bool]) -> bool:
        """Returns True as soon as there is news, or False after about that long."""
        if not self.can_idle:
            return self._poll(seconds, stop)
        return self.has_news() or self._idle(seconds, lambda: stop.is_set() or other_news())

    def start_idling(self, folder: str) -> None:
        """From now on this connection serves only `has_heard`."""
        with _explained(f"waiting for mail in {folder}"):
            self._select(folder, writable=False)
            self._client.idle()

    def has_heard(self, *, renew: bool) -> bool:
        """Whether the folder has changed since this was last asked. It does not wait."""
        with _explained("waiting for mail"):
            if not renew:
                return _is_news(self._client.idle_check(0))
            _, responses = self._client.idle_done()
            self._client.idle()
            return _is_news(responses)

    def _poll(self, seconds: float, stop: threading.Event) -> bool:
        """Ever more slowly while nothing happens."""
        while seconds > 0:
            if stop.wait(self._poll_pause) or self.has_news():
                self._poll_pause = _FIRST_POLL
                return True
            seconds -= self._poll_pause
            self._poll_pause = min(1.2 * self._poll_pause, _SLOWEST_POLL)
        return False

    def _idle(self, seconds: float, is_over: Callable[[], bool]) -> bool:
        with _explained("waiting for mail"):
            self._client.idle()
            # Counted and not timed, as a closed connection makes each check return at once.
            slices = range(round(seconds / _IDLE_SLICE))
            woken = any(is_over() or _is_news(self._client.idle_check(_IDLE_SLICE)) for _ in slices)
            return _is_news(self._client.idle_done()[1]) or woken

    def _download(self, folder: str, arrivals: dict[int, float]) -> Iterator[Fetched]:
        for uid, facts in self._fetch(folder, list(arrivals), "BODY.PEEK[]").items():
            if isinstance(data := facts.get(b"BODY[]"), bytes):
                yield Fetched(
                    str(uid), data if len(data) <= MAX_MESSAGE_BYTES else None, arrivals[uid]
                )

    def _fetch(self, folder: str, uids: list[int], *items: str) -> dict[int, dict[bytes, Any]]:
        if not uids:
            return {}
        try:
            with _explained(f"fetching from {folder}"):
                self._enter(folder)
                fetched = dict(self._client.fetch(uids, items))
        except StepRefusedError:
            self._refusals += 1
            if self._refusals > _MAX_REFUSALS:
                raise
            # One message that has just gone, or is damaged, fails the whole command.
            if len(uids) < 2:
                return {}
            half = len(uids) // 2
            return self._fetch(folder, uids[:half], *items) | self._fetch(
                folder, uids[half:], *items
            )
        self._refusals = 0
        return fetched

    def _enter(self, folder: str, *, writable: bool = False) -> dict[bytes, Any]:
        if self._selected not in ((folder, True), (folder, writable)):
            self._select(folder, writable=writable)
        if self._facts.get(b"UIDVALIDITY", 0) != self._generations[folder]:
            raise UnreachableError(f"{folder} was renumbered while in use")
        return self._facts

    def _select(self, folder: str, *, writable: bool) -> dict[bytes, Any]:
        self._selected = None
        self.looks += 1
        self._facts = self._client.select_folder(folder, readonly=not writable)
        self._selected = folder, writable
        return self._facts


def _is_news(responses: Sequence[Sequence[object]]) -> bool:
    """Servers say OK now and then, only to keep the connection open."""
    return any(response[0] != b"OK" for response in responses)


@contextmanager
def _explained(step: str) -> Iterator[None]:
    try:
        yield
    except IMAPClient.ReadOnlyError as error:
        raise StepRefusedError(f"the server refused {step}: the folder is read-only") from error
    except (IMAPClient.AbortError, ProtocolError, OSError) as error:
        raise_if_throttled(step, str(error))
        raise UnreachableError(f"the connection broke while {step} ({error})") from error
    except (IMAPClient.Error, UnicodeError) as error:
        raise_if_throttled(step, str(error))
        raise StepRefusedError(f"the server refused {step} ({error})") from error
