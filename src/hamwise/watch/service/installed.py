"""What is kept of an installed account: a private file in the store, and a password in the keyring.

A password command or a database's address may hold a secret, and others can read a service's
definition. So the definition names only this file.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Self

from xxhash import xxh3_64_hexdigest

from hamwise.errors import InputError
from hamwise.settings.watch import WatchedAccount
from hamwise.store.files import explained, replacing
from hamwise.store.store import Store
from hamwise.watch.start import name_of

_KEYRING_SERVICE = "hamwise"
_WITHOUT_KEYRING = (
    "Name a command that prints the password instead, such as --password-command "
    "'pass show mail', or 'cat ~/.mail-password' for a file that only you can read."
)
# A service does not get the environment of the shell that installed it.
_PATH_VARIABLES = "HAMWISE_SETTINGS", "HAMWISE_REPLICAS", "GNUPGHOME", "PASSWORD_STORE_DIR"
_VARIABLES = "PATH", "XDG_DATA_HOME", "PYTHON_KEYRING_BACKEND"


@dataclass(frozen=True)
class InstalledAccount:
    path: Path
    name: str
    store: str
    account: WatchedAccount
    environment: dict[str, str]

    @classmethod
    def of(cls, store: Store, account: WatchedAccount) -> Self:
        """As it would be installed now, in a form that means the same in any directory."""
        assert store.folder
        name = name_of(account)
        key = xxh3_64_hexdigest(os.fsencode(f"{store.folder.resolve()}\0{name}"))[:8]
        account = replace(
            account,
            account=account.account if account.is_imap else _absolute(account.account),
            ca_file=account.ca_file and _absolute(account.ca_file),
        )
        given = {variable: value for variable, value in os.environ.items() if value}
        environment = {one: given[one] for one in _VARIABLES if one in given}
        environment |= {one: _absolute(given[one]) for one in _PATH_VARIABLES if one in given}
        return cls(store.folder / f"watch-{key}.json", name, store.address, account, environment)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            saved = json.loads(path.read_bytes())
            account = WatchedAccount(**saved["account"])
            return cls(path, saved["name"], saved["store"], account, saved["environment"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged; delete it and use --install again") from error

    @classmethod
    def all_in(cls, folder: Path) -> list[Self]:
        return [cls.load(path) for path in sorted(folder.glob("watch-*.json"))]

    @property
    def service(self) -> str:
        return f"hamwise-{self.path.stem}"

    def save(self) -> None:
        saved = {key: value for key, value in asdict(self).items() if key != "path"}
        with explained(self.path), replacing(self.path, in_store=True) as file:
            file.write(json.dumps(saved, indent=2).encode())

    def password(self) -> str | None:
        if not self.account.needs_password:
            return None
        with _keyring() as keyring:
            if password := keyring.get_password(_KEYRING_SERVICE, self._entry):
                return str(password)
        raise InputError(f"the keyring has no password for {self.name}; use --install again")

    def keep_password(self, password: str) -> None:
        with _keyring() as keyring:
            keyring.set_password(_KEYRING_SERVICE, self._entry, password)

    def drop_password(self) -> None:
        if self.account.needs_password:
            with _keyring() as keyring, suppress(keyring.errors.PasswordDeleteError):
                keyring.delete_password(_KEYRING_SERVICE, self._entry)

    def check_keyring(self) -> None:
        """Before anyone is asked for a password that could not be kept."""
        with _keyring() as keyring:
            keyring.get_password(_KEYRING_SERVICE, self._entry)

    @property
    def _entry(self) -> str:
        return f"{self.name} ({self.path.stem})"


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


@contextmanager
def _keyring() -> Iterator[ModuleType]:
    # It takes as long to import as the rest of the watcher, and most runs do not need it.
    import keyring.errors

    try:
        yield keyring
    except keyring.errors.NoKeyringError:
        raise InputError(
            f"this system has no keyring for the password. {_WITHOUT_KEYRING}"
        ) from None
    except keyring.errors.KeyringError as error:
        raise InputError(f"the keyring cannot be used ({error}). {_WITHOUT_KEYRING}") from None
