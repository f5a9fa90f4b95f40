"""The one optional settings file: $HAMWISE_SETTINGS, else `settings.toml` in the store."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hamwise.errors import InputError
from hamwise.settings.limits import LessonLimits
from hamwise.settings.rules import DOMAIN, Rules, comparable, domains_of
from hamwise.settings.serve import ServeSettings
from hamwise.settings.watch import WatchedAccount
from hamwise.store.location import settings_path
from hamwise.store.users import plain_name, untagged
from hamwise.verdict import DEFAULT_CUTOFFS, Cutoffs


@dataclass(frozen=True)
class Settings(Rules):
    domains: dict[str, Rules] = field(default_factory=dict)
    users: dict[str, Rules] = field(default_factory=dict)
    plus_addressing: bool = True
    authserv_id: str | None = None
    starter: bool = True
    limits: LessonLimits = field(default_factory=LessonLimits)
    serve: ServeSettings = field(default_factory=ServeSettings)
    watch: tuple[WatchedAccount, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for domain in self.domains:
            if not re.fullmatch(DOMAIN, domain):
                raise InputError(f'{domain!r} is not a domain; write [domains."example.org"]')
        for user in self.users:
            if not plain_name(user):
                raise InputError("a table in [users] has no name; the owner's keys go at the top")
            if self.plus_addressing and untagged(user) != user:
                raise InputError(f"{user!r} is an address of {untagged(user)!r}; name that user")
        if len(self._by_user) < len(self.users) or len(self._by_domain) < len(self.domains):
            raise InputError("a user or a domain has two tables, under different spellings")

    def rules_for(self, user: str) -> list[Rules]:
        """Those for the user's mail, narrowest first. The name may be in any spelling."""
        if not (self.users or self.domains):
            return [self]
        name = _comparable_user(untagged(user) if self.plus_addressing else user)
        found = self._by_user.get(name), *map(self._by_domain.get, domains_of(name))
        return [*filter(None, found), self]

    def cutoffs(self, threshold: float | None = None, user: str = "") -> Cutoffs:
        """`threshold` takes the place of the spam cut-off."""
        ham_below, spam_from = DEFAULT_CUTOFFS.ham_below, DEFAULT_CUTOFFS.spam_from
        for rules in reversed(self.rules_for(user)):
            if rules.ham_cutoff is not None:
                ham_below, spam_from = rules.ham_cutoff, max(spam_from, rules.ham_cutoff)
            spam_from = rules.spam_cutoff or spam_from
        spam_from = threshold or spam_from
        return Cutoffs(min(ham_below, spam_from), spam_from)

    @cached_property
    def _by_user(self) -> dict[str, Rules]:
        return {_comparable_user(user): rules for user, rules in self.users.items()}

    @cached_property
    def _by_domain(self) -> dict[str, Rules]:
        return {comparable(domain): rules for domain, rules in self.domains.items()}


def _comparable_user(user: str) -> str:
    name = plain_name(user)
    return comparable(name) if name.find("@") > 0 else name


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
