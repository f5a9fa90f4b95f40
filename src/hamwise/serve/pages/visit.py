"""One signed-in request, as the views see it, and what they answer with."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from starlette.exceptions import HTTPException

from hamwise.errors import InputError
from hamwise.filter import Filter

ROWS_PER_PAGE = 50

_PLACES = ("review", "lessons", "history", "message")


@dataclass(frozen=True, slots=True)
class Visit:
    filter: Filter
    user: str
    """Whose view this is."""
    is_operator: bool
    given: Mapping[str, object]
    """The query, and the fields of a posted form."""
    secret: bytes
    """Known to the server alone."""

    @property
    def scope(self) -> str | None:
        """Whose recent mail is listed. None is everyone's."""
        return None if self.is_operator and not self.user else self.user

    @property
    def whose(self) -> str:
        """The user whose message is shown or acted on, which the operator's links may name."""
        return (self.is_operator and self.text("whose")) or self.user

    def require_operator(self, doing: str) -> None:
        if not self.is_operator:
            raise HTTPException(403, f"only the server's operator can {doing}")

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
        viewing = {"user": query.pop("user", self.user) if self.is_operator else ""}
        return f"./{place(page, **query | viewing)}"

    def back(self, /, **changes: object) -> str:
        """A link to the place that the person came from, which is always one of our pages."""
        page, _, query = self.text("back").partition("?")
        kept = dict(parse_qsl(query)) | changes | {"user": self.user}
        return self.link(page if page in _PLACES else "history", **kept)


def place(page: str, /, **query: object) -> str:
    """A page with all that is needed to show the same part of it again."""
    kept = urlencode({name: value for name, value in query.items() if value})
    return f"{page}?{kept}" if kept else page


class HtmlPage(NamedTuple):
    template: str
    values: dict[str, object]
    status: int = 200


class Redirect(NamedTuple):
    link: str
    afterwards: Callable[[], None] | None = None
    """Slow work on the store that the browser need not wait for."""


View = Callable[[Visit], HtmlPage | Redirect]
