"""`hamwise watch --install` and `--uninstall`, and the service that they start and stop."""

import os
import sys
import time
from pathlib import Path

from hamwise.cli.terminal import printable, warn
from hamwise.cli.watching import Shown, ShownWithProgress, is_attended, passwords_for
from hamwise.errors import HamwiseError
from hamwise.filter import Filter
from hamwise.settings.watch import WatchedAccount
from hamwise.store.watch_file import users
from hamwise.store.watch_records import is_watched, note_problem
from hamwise.watch import watch
from hamwise.watch.service.installed import InstalledAccount
from hamwise.watch.service.managers import manager

_PATIENCE_SECONDS = 15


def install(spam_filter: Filter, account: WatchedAccount, before: InstalledAccount | None) -> int:
    """Nothing is kept or started until the account has been reached."""
    installed = InstalledAccount.of(spam_filter.store, account)
    # -P keeps whatever lies in the service's directory from being imported.
    command = [sys.executable, "-P", "-m", "hamwise", "watch", "--service", str(installed.path)]
    manager().check(command)
    if account.needs_password:
        installed.check_keyring()
    password = passwords_for([account]).get(account)
    report = ShownWithProgress()
    watch(
        spam_filter, account, mode="visit", password=password, attended=is_attended(), report=report
    )
    if password:
        installed.keep_password(password)
        print("The password is in your system's keyring.")
    elif before:
        before.drop_password()
    installed.save()
    if before and before.path != installed.path:
        _remove(before)
    made = manager().install(installed.service, command)
    if not _comes_to_be(installed, watched=True):
        warn(f"{made} is installed, but has not started; `hamwise status` may say why")
        return 1
    print(f"{printable(installed.name)} is now watched by {made}.")
    print("It starts whenever you log in. `hamwise status` checks on it; --uninstall removes it.")
    return 0


def uninstall(
    spam_filter: Filter, account: WatchedAccount, installed: InstalledAccount | None
) -> int:
    """The service and the password go even if the account can no longer be reached."""
    if installed:
        manager().remove(installed.service)
        _comes_to_be(installed, watched=False)
    try:
        password = passwords_for([account], [installed] if installed else []).get(account)
        watch(
            spam_filter,
            account,
            mode="untag",
            password=password,
            attended=is_attended(),
            report=Shown(),
        )
    except HamwiseError as error:
        warn(f"the keywords were not removed; to try again, repeat --uninstall: {error}")
        return 1
    finally:
        if installed:
            _remove(installed)
            print("Removed the service and any password that was kept for it.")
    print("The lessons stay, and so does the mail in Junk; --restore puts that back.")
    return 0


def _remove(installed: InstalledAccount) -> None:
    manager().remove(installed.service)
    installed.drop_password()
    installed.path.unlink()


def _comes_to_be(installed: InstalledAccount, *, watched: bool) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_watched(installed.path.parent, installed.name) != watched:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


class _WarningsOnly(Shown):
    def say(self, line: str) -> None:
        """A system's log would keep senders and subjects where `forget` cannot reach."""


def serve(path: Path) -> int:
    """A status of 0 tells the manager not to start it again."""
    installed = InstalledAccount.load(path)
    os.environ.update(installed.environment)
    account = installed.account
    if account.user and account.user not in users(path.parent):
        warn(f"the user of {installed.name} was taken out of the store; use --uninstall")
        return 0
    try:
        with Filter(installed.store) as spam_filter:
            watch(spam_filter, account, password=installed.password(), report=_WarningsOnly())
    except HamwiseError as error:
        note_problem(path.parent, installed.name, str(error).removeprefix(f"{installed.name}: "))
        raise
    return 0
