"""The [[watch]] tables."""

import os
import re
from dataclasses import dataclass

from hamwise.errors import InputError
from hamwise.store.users import checked_user


@dataclass(frozen=True, slots=True)
class WatchedAccount:
    account: str
    """A mail address, an IMAP address, a Maildir, or a path with {user} in it."""
    user: str = ""
    password_command: str | None = None
    token_command: str | None = None
    ca_file: str | None = None
    junk_folder: str | None = None

    def __post_init__(self) -> None:
        checked_user(self.user)
        if not self.account:
            raise InputError("the account to watch is empty; give imaps://USER@HOST or a Maildir")
        if self.password_command and self.token_command:
            raise InputError("an account takes a password command or a token command, not both")
        if not self.is_imap and (self.password_command or self.token_command or self.ca_file):
            raise InputError(
                f"{self.account} is a path, which needs no password, token or certificate; "
                "write an IMAP account as imaps://USER@HOST"
            )
        if (junk := self.junk_folder) is not None and (
            not junk.isprintable() or junk.upper().strip("./") in ("", "INBOX")
        ):
            raise InputError(f"the Junk folder cannot be {junk!r}; name a folder other than INBOX")

    @property
    def is_imap(self) -> bool:
        return "://" in self.account or self.is_mail_address

    @property
    def needs_password(self) -> bool:
        return self.is_imap and not (self.password_command or self.token_command)

    @property
    def is_mail_address(self) -> bool:
        """A Maildir may be named after one."""
        has_form = re.fullmatch(r"[^\s@/\\:{~][^\s@/\\:{]*@[\w.-]+", self.account)
        return bool(has_form) and not os.path.isdir(self.account)
