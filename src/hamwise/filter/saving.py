"""Saving a store's model as a file, and the settings that travel with it."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from hamwise.errors import InputError, log_warning
from hamwise.fitted import model_file
from hamwise.fitted.model_file import Particulars, SavedModel
from hamwise.fitted.models import Models
from hamwise.labels import Label
from hamwise.settings import Settings
from hamwise.settings.rules import Rules, comparable, domains_of
from hamwise.store.files import replacing
from hamwise.store.ledger.correspondents import Correspondence, digest_of
from hamwise.store.store import Store


def save(store: Store, models: Models, settings: Settings, user: str, path: Path) -> None:
    if path.exists() and not model_file.may_replace(path):
        raise InputError(f"{path} exists and is not a model file, so it is left alone")
    status = store.history.status(user=user)
    if not (status.hams or status.spams or status.users):
        whose = f" for {user!r}" if user else ""
        raise InputError(f"nothing has been learned in {store.name}{whose}, so there is no model")
    cutoffs, mail = settings.cutoffs(user=user), Correspondence(store.ledger, user)
    rules = settings.rules_for(user)
    trusted = sorted({digest_of(comparable(entry)) for one in rules for entry in one.never_spam})
    particulars = Particulars(
        bool(user), settings.starter, cutoffs.ham_below, cutoffs.spam_from, *mail.digests(), trusted
    )
    with replacing(path.resolve()) as file, models.in_use(user) as (shared, own):
        model_file.write(file, shared, own, particulars)
    if any(one.always_spam for one in rules):
        log_warning(
            "always_spam is not in the model file; where it is used, "
            "name a settings file that has it in HAMWISE_SETTINGS"
        )


def with_saved(settings: Settings, saved: SavedModel) -> Settings:
    """A settings file that gives either cut-off takes the place of both that were saved."""
    if settings.ham_cutoff is None and settings.spam_cutoff is None:
        ham_below, spam_from = saved.cutoffs.ham_below, saved.cutoffs.spam_from
        settings = replace(settings, ham_cutoff=ham_below, spam_cutoff=spam_from)
    settings = replace(settings, starter=settings.starter and bool(saved.particulars.starter))
    given = {field.name: getattr(settings, field.name) for field in fields(Settings)}
    return _SavedSettings(**given, trusted=_HashedRules(never_spam=saved.never_spam))


class _HashedRules(Rules):
    """Its `never_spam` holds digests."""

    def __post_init__(self) -> None:
        """The entries were checked before they were hashed."""

    def listing(self, address: str) -> tuple[Label, str] | None:
        entries = address, *domains_of(address)
        return next((("ham", one) for one in entries if digest_of(one) in self.never_spam), None)


@dataclass(frozen=True, kw_only=True)
class _SavedSettings(Settings):
    trusted: Rules

    def rules_for(self, user: str) -> list[Rules]:
        return [*super().rules_for(user), self.trusted]
