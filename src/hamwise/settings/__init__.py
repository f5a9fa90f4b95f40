"""The one optional settings file: $HAMWISE_SETTINGS, else `settings.toml` in the store."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hamwise.errors import InputError
from hamwise.settings.serve import ServeSettings
from hamwise.settings.watch import WatchedAccount
from hamwise.store.location import settings_path
from hamwise.verdict import DEFAULT_CUTOFFS, Cutoffs

_SENDER = r"(?:[^\s@<>,;*]*@)?[\w-]+(?:\.[\w-]+)+"


@dataclass(frozen=True, slots=True)
class Settings:
    spam_cutoff: float | None = None
    ham_cutoff: float | None = None
    never_spam: tuple[str, ...] = ()
    authserv_id: str | None = None
    starter: bool = True
    serve: ServeSettings = field(default_factory=ServeSettings)
    watch: tuple[WatchedAccount, ...] = ()

    def __post_init__(self) -> None:
        spam_cutoff = 1 if self.spam_cutoff is None else self.spam_cutoff
        if not 0 < spam_cutoff <= 1:
            raise InputError(f"spam_cutoff is {spam_cutoff:g}; it must be above 0 and at most 1")
        if self.ham_cutoff is not None and not 0 <= self.ham_cutoff <= spam_cutoff:
            raise InputError(
                f"ham_cutoff is {self.ham_cutoff:g}; it must be from 0 to {spam_cutoff:g}"
            )
        for sender in self.never_spam:
            if not re.fullmatch(_SENDER, sender):
                raise InputError(
                    f"never_spam has {sender!r}, which is neither an address nor a domain; "
                    'write "name@example.org" or "example.org"'
                )

    def cutoffs(self, threshold: float | None = None) -> Cutoffs:
        """`threshold` takes the place of the spam cut-off."""
        ham_below = DEFAULT_CUTOFFS.ham_below if self.ham_cutoff is None else self.ham_cutoff
        spam_from = threshold or self.spam_cutoff or max(DEFAULT_CUTOFFS.spam_from, ham_below)
        return Cutoffs(min(ham_below, spam_from), spam_from)


def load_settings(folder: Path) -> Settings:
    if not (path := settings_path(folder)):
        return Settings()
    # A twentieth of the time of a command that has no settings to read.
    import tomllib

    from hamwise.settings.tables import build

    try:
        return build(Settings, tomllib.loads(Path(path).read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"the settings file {path} cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8, which TOML requires; save it as UTF-8") from error
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from error
