"""A second connection that idles in Junk, since IDLE tells of one folder only.

A message must be seen in Junk before the person takes it out, or the rescue teaches nothing.
"""

from contextlib import suppress

from imapclient import IMAPClient

from hamwise.watch.imap.login import Login
from hamwise.watch.imap.mailbox import ImapMailbox
from hamwise.watch.mailbox import MailboxError


class Lookout:
    """The watcher can do without it, so it logs in only once, and is silent after any failure."""

    def __init__(self, login: Login) -> None:
        self._login = login
        self._client: IMAPClient | None = None
        self._mailbox: ImapMailbox | None = None
        self.was_posted = False

    def post(self, junk: str) -> None:
        self.was_posted = True
        try:
            self._client = self._login.connect()
            self._mailbox = ImapMailbox(self._client)
            self._mailbox.start_idling(junk)
        except MailboxError:
            self.close()

    def has_news(self, *, renew: bool = False) -> bool:
        try:
            return self._mailbox is not None and self._mailbox.has_heard(renew=renew)
        except MailboxError:
            self.close()
            return True

    def close(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.shutdown()
        self._client = self._mailbox = None
