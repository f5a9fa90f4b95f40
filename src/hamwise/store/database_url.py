"""A PostgreSQL URL, parted from its secrets before anything can quote it, libpq included."""

import os
import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import unquote

from hamwise.errors import InputError

# As libpq divides it, which differs from urllib: a password may hold ? and #.
_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/]*)(?::(?P<password>[^@/]*))?@)?"
    r"(?P<host>[^@/?]*)(?P<path>/[^@?]*)?(?:\?(?P<query>[^@=&]+=[^@&]*(?:&[^@=&]+=[^@&]*)*))?"
)
_MEANT_AS_A_DATABASE = re.compile(
    r"\W*(?:[a-z][\w+]+://|(?:jdbc:)?postgres[\w+]*:/|(?:\w+=\S*\s+)*(?:host|dbname|password)=)",
    re.IGNORECASE,
)
_SECRET = re.compile("password|secret|scram_", re.IGNORECASE)
_CHOOSING_THE_LEDGER = {"dbname", "host", "hostaddr", "options", "port", "service", "user"}


class DatabaseUrl(NamedTuple):
    shown: str
    secrets: dict[str, str]
    folder_name: str
    """Survives a change of password or TLS settings, which would else strand a replica."""


def parse(store: str) -> DatabaseUrl | None:
    """None for the name of a folder."""
    url = _URL.fullmatch(store)
    if url is None:
        if _MEANT_AS_A_DATABASE.match(store):
            raise InputError(
                "the store (not repeated here, as it may hold a password) is neither a folder nor "
                "a URL like postgresql://user@host:5432/database?sslmode=require. In a user name "
                "or password, write @ as %40, / as %2F, & as %26 and % as %25."
            )
        return None
    secrets = {"password": unquote(url["password"])} if url["password"] else {}
    public, choosing = [], []
    for pair in url["query"].split("&") if url["query"] else ():
        key, value = map(unquote, pair.split("=", 1))
        if _SECRET.search(key):
            secrets[key] = value
        else:
            public.append(pair)
            if key in _CHOOSING_THE_LEDGER:
                choosing.append(pair)
    path = url["path"] or ""
    base = f"postgresql://{url['user'] + '@' if url['user'] else ''}{url['host']}{path}"
    # libpq takes from the environment what the URL leaves out.
    left_out = [] if url["host"] else ["PGSERVICE", "PGHOST", "PGPORT"]
    left_out += [] if path[1:] else ["PGSERVICE", "PGDATABASE", "PGUSER"]
    identity = [base, *sorted(choosing), *(os.environ.get(name, "") for name in left_out)]
    return DatabaseUrl(
        f"{base}?{'&'.join(public)}" if public else base,
        secrets,
        sha256(os.fsencode("\0".join(identity))).hexdigest()[:12],
    )
