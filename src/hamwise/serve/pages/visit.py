"""One signed-in request, as the views see it, and what they answer with."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from hamwise.errors import InputError
from hamwise.filter import Filter

ROWS_PER_PAGE = 50


@dataclass(frozen=True, slots=True)
class Visit:
    filter: Filter
    user: str
    is_operator: bool
    given: Mapping[str, object]
    """The query, and the fields of a posted form."""
    secret: bytes
    """Known to the server alone."""

    def text(self, name: str) -> str:
        value = self.given.get(name, "")
        return value if isinstance(value, str) else ""

    def number(self, name: str) -> int | None:
        if not (text := self.text(name)):
            return None
        if not text.isdecimal() or len(text) > 15:
            raise InputError(f"the address is wrong: {name} must be a whole number")
        return int(text)

    def command(self, words: str) -> str:
        """For the operator to run, on this store and for this user."""
        whose = ["--user", self.user] if self.user else []
        return f"hamwise {words} {shlex.join(['--store', self.filter.store.name, *whose])}"

    def link(self, page: str, /, **query: object) -> str:
        """Relative, so that it stays under the path that this sign-in was given."""
        query["user"] = self.user if self.is_operator else ""
        kept = urlencode({name: value for name, value in query.items() if value})
        return f"./{page}?{kept}" if kept else f"./{page}"


class HtmlPage(NamedTuple):
    template: str
    values: dict[str, object]
    status: int = 200


class Redirect(NamedTuple):
    link: str
    afterwards: Callable[[], None] | None = None
    """Slow work on the store that the browser need not wait for."""


View = Callable[[Visit], HtmlPage | Redirect]
