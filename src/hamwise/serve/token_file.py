"""The operator's token, which is kept in the store."""

import secrets
from pathlib import Path

from hamwise.errors import StoreError
from hamwise.store.files import explained, locked, replacing

TOKEN_FILE = "token"
_SHORTEST_TOKEN = 16


def operator_token(folder: Path) -> str:
    """The token that may do anything, made on first use."""
    path = folder / TOKEN_FILE
    with explained(path):
        if not path.exists():
            with locked(folder, "create"):
                if not path.exists():
                    with replacing(path, in_store=True) as file:
                        file.write(f"{secrets.token_urlsafe(32)}\n".encode())
        token = path.read_text("utf-8-sig", errors="replace").strip()
    if len(token) < _SHORTEST_TOKEN:
        raise StoreError(f"{path} is too short to be a safe token; delete it to get a new one")
    return token
