"""What may be a user's name. The store's owner has the empty one."""

from unicodedata import normalize

from hamwise.errors import InputError

LONGEST_NAME = 320


class StoredName(str):
    """A name read from the store. It means that user and no other, even once they are gone."""

    __slots__ = ()


def checked_user(user: str) -> str:
    if not isinstance(user, str):
        raise TypeError(f"user must be a str, not {type(user).__name__}")
    if len(user) > LONGEST_NAME or not user.isprintable():
        raise InputError(
            f"{user[:60]!r} cannot be a user's name: "
            f"it must be at most {LONGEST_NAME} printable characters"
        )
    return user


def plain_name(user: str) -> str:
    """The form that all spellings of one name share."""
    return normalize("NFC", user.strip().lower())


def untagged(user: str) -> str:
    """`ann+tag@example.org` without its tag. In a name that is no address, a plus is a letter."""
    mailbox, at, domain = user.rpartition("@")
    person = mailbox.partition("+")[0]
    return person + at + domain if person.strip() and '"' not in mailbox else user
