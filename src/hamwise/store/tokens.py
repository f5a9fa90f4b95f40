"""Tokens that act for one user. Only their digests are kept."""

import secrets
from collections import Counter
from hashlib import sha256

from hamwise.errors import InputError
from hamwise.store.ledger.head import is_blank
from hamwise.store.store import Store
from hamwise.store.users import StoredName, plain_name


def new_token() -> str:
    # Digits and letters only: programs take an argument that begins with `-` for an option.
    return secrets.token_hex(24)


def issue_token(store: Store, user: str) -> str:
    """A new secret that acts for this user alone. It cannot be shown again."""
    if not (user := store.user_named_outright(user)):
        raise InputError("a token acts for one user; name them with --user")
    token = new_token()
    with store.ledger.write() as session:
        session.execute("INSERT INTO tokens VALUES (?, ?)", [_digest(token), user])
    return token


def revoke_tokens(store: Store, user: str) -> int:
    """Under any spelling of the name, for a token that is missed stays in a stranger's hands."""
    user = store.user_named_outright(user)
    if is_blank(store.ledger):
        return 0
    with store.ledger.write() as session:
        theirs = [
            [digest]
            for digest, name in session.execute("SELECT digest, user_name FROM tokens")
            if plain_name(name) == plain_name(user)
        ]
        session.executemany("DELETE FROM tokens WHERE digest = ?", theirs)
    return len(theirs)


def user_of_token(store: Store, token: str) -> str | None:
    rows = store.ledger.read("SELECT user_name FROM tokens WHERE digest = ?", [_digest(token)])
    return StoredName(rows[0][0]) if rows else None


def token_counts(store: Store) -> Counter[str]:
    return Counter(name for (name,) in store.ledger.read("SELECT user_name FROM tokens"))


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
