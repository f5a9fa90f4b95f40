"""Saving a store's model as a file, and the settings that travel with it."""

from dataclasses import replace
from pathlib import Path

from hamwise.errors import InputError, log_warning
from hamwise.fitted import model_file
from hamwise.fitted.model_file import Particulars, SavedModel
from hamwise.fitted.models import Models
from hamwise.settings import Settings
from hamwise.store.files import replacing
from hamwise.store.ledger.correspondents import Correspondence
from hamwise.store.store import Store


def save(store: Store, models: Models, settings: Settings, user: str, path: Path) -> None:
    if path.exists() and not model_file.may_replace(path):
        raise InputError(f"{path} exists and is not a model file, so it is left alone")
    status = store.history.status(user=user)
    if not (status.hams or status.spams or status.users):
        whose = f" for {user!r}" if user else ""
        raise InputError(f"nothing has been learned in {store.name}{whose}, so there is no model")
    cutoffs, mail = settings.cutoffs(user=user), Correspondence(store.ledger, user)
    particulars = Particulars(
        bool(user), settings.starter, cutoffs.ham_below, cutoffs.spam_from, *mail.digests()
    )
    with replacing(path.resolve()) as file, models.in_use(user) as (shared, own):
        model_file.write(file, shared, own, particulars)
    if any(rules.never_spam or rules.always_spam for rules in settings.rules_for(user)):
        log_warning(
            "never_spam and always_spam hold addresses, so they are not in the model file; "
            "where it is used, name a settings file that has them in HAMWISE_SETTINGS"
        )


def with_saved(settings: Settings, saved: SavedModel) -> Settings:
    """A settings file that gives either cut-off takes the place of both that were saved."""
    if settings.ham_cutoff is None and settings.spam_cutoff is None:
        ham_below, spam_from = saved.cutoffs.ham_below, saved.cutoffs.spam_from
        settings = replace(settings, ham_cutoff=ham_below, spam_cutoff=spam_from)
    return replace(settings, starter=settings.starter and bool(saved.particulars.starter))
