"""Applying the folder rules to mail found on disk."""

from hamwise.labels import Label
from hamwise.mail import Headers
from hamwise.sources.folders import Role, is_named_ham, role_of
from hamwise.sources.found import Found
from hamwise.sources.housekeeping import is_housekeeping_message
from hamwise.sources.keywords import Keyword


def filed_role(found: Found) -> Role:
    return _role(found, found.folder.given + found.folder.below)


def objection(found: Found, label: Label) -> str | None:
    """Why a label given for a whole mailbox does not hold for this message in it.

    The name of the path that was given does not count: whoever says Junk is ham means it.
    """
    below, message = found.folder.below, found.message
    if found.state.deleted:
        return "marked as deleted"
    if (
        found.folder.path
        and isinstance(message, bytes)
        and is_housekeeping_message(Headers(message))
    ):
        return "not mail"
    if label == "ham" and Keyword.JUNK in found.state.keywords and filed_role(found) is Role.INBOX:
        return "marked as junk"
    if label == "spam" and any(map(is_named_ham, below)):
        return "filed as ham"
    role = _role(found, below) if label == "ham" else role_of(*below)
    if role in (Role.INBOX, Role.OTHER) or (role, label) == (Role.JUNK, "spam"):
        return None
    return f"filed as {role}"


def _role(found: Found, names: tuple[str, ...]) -> Role:
    """A label in a header may be the sender's, so it never lifts a message out of Junk."""
    role = role_of(*names)
    if role in (Role.INBOX, Role.OTHER) and found.state.role is not Role.OTHER:
        return found.state.role
    return role
