"""What `hamwise watch` needs of a person: passwords, answers, and a terminal to write to."""

import os
import sys
from collections.abc import Sequence
from getpass import getpass

from hamwise.cli.terminal import ProgressBar, printable, warn
from hamwise.errors import InputError
from hamwise.settings.watch import WatchedAccount
from hamwise.watch import Report
from hamwise.watch.imap.login import parse_address
from hamwise.watch.imap.providers import provider_at
from hamwise.watch.service.installed import InstalledAccount
from hamwise.watch.start import name_of

PASSWORD_VARIABLE = "HAMWISE_IMAP_PASSWORD"


def is_attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def passwords_for(
    accounts: Sequence[WatchedAccount], installed: Sequence[InstalledAccount] = ()
) -> dict[WatchedAccount, str]:
    """From the keyring for those that are installed, else the environment, else a prompt."""
    # Taken out, so that no command or child process inherits it.
    from_environment = os.environ.pop(PASSWORD_VARIABLE, None)
    lacking = {account: name_of(account) for account in accounts if account.needs_password}
    found = {}
    for account, name in list(lacking.items()):
        try:
            if kept := next((one.password() for one in installed if one.name == name), None):
                found[account] = kept
                del lacking[account]
        except InputError as error:
            warn(str(error))
    if from_environment and len(lacking) == 1:
        return found | dict.fromkeys(lacking, from_environment)
    for account in lacking:
        provider = provider_at(parse_address(account.account).host)
        if provider.needs_token:
            raise InputError(provider.advice)
        if provider.advice:
            warn(provider.advice)
    if lacking and not is_attended():
        # One account's password must not be sent to another's server.
        remedy = f"set ${PASSWORD_VARIABLE} or use --password-command"
        raise InputError(
            f"no password for {', '.join(lacking.values())}, and no terminal to ask at; "
            + (remedy if len(lacking) == 1 else "give each account a password_command")
        )
    try:
        return found | {one: getpass(f"Password for {name}: ") for one, name in lacking.items()}
    except EOFError:
        raise InputError("no password was typed") from None


class Shown(Report):
    def say(self, line: str) -> None:
        sys.stdout.write(printable(line) + "\n")
        sys.stdout.flush()

    def warn(self, line: str) -> None:
        warn(line)


class ShownWithProgress(Shown):
    def __init__(self, *, agrees: bool = False) -> None:
        self._agrees = agrees

    def progress(self) -> ProgressBar:
        return ProgressBar()

    def confirm(self, question: str, *, in_person: bool) -> bool:
        if self._agrees and not in_person:
            return True
        if not is_attended():
            remedy = "until it knows more, --yes is not enough" if in_person else "add --yes"
            raise InputError(f"nothing was moved, as there is no terminal to ask at; {remedy}")
        print(f"{question} [y/N] ", end="", flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
