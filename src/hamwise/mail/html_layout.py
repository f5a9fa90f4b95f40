"""Tags and text to shown text, hidden text and links.

No tree is built, because a small message can stall or blind every tree builder.
"""

from hamwise.mail.html_tags import BREAK, Tag
from hamwise.mail.styles import DOUBTFUL, PLAIN, Look, Restyling
from hamwise.mail.tidy import one_line

_SCOPES = frozenset(("table", "ul", "ol"))
_MAX_OPEN_ELEMENTS = 150


class Layout:
    def __init__(self, has_mbox_quotes: bool) -> None:
        self.tags: list[str] = []
        self.links: list[tuple[str, str]] = []
        self._shown: list[str] = []
        self._hidden: list[str] = []
        self._has_mbox_quotes = has_mbox_quotes
        self._target = ""
        self._label_start = 0

    def shown_text(self) -> str:
        return _in_lines(self._joined(self._shown))

    def hidden_text(self) -> str | None:
        """None if no element was hidden."""
        return _in_lines(self._joined(self._hidden)) if self._hidden else None

    def take(
        self, tags: list[Tag | None], texts: list[str], restyled: dict[Tag, Restyling]
    ) -> None:
        # One loop over local names: it runs for every tag of every message.
        shown, hidden, started = self._shown, self._hidden, self.tags
        # The open elements, and the look around each. The innermost name is kept apart, for speed.
        innermost, look, out = "", PLAIN, shown
        names: list[str] = []
        looks: list[Look] = []
        for tag, text in zip(tags, texts, strict=True):
            if tag is None:
                pass
            elif tag.is_end:
                name = tag.name
                if tag.is_block:
                    out.append(BREAK)
                elif name == "a":
                    self._end_anchor()
                if name == innermost:
                    innermost, look = names.pop(), looks.pop()
                elif name in names:
                    innermost, look = _close(names, looks, _open_at(names, name))
                out = hidden if look.hides else shown
            else:
                name = tag.name
                started.append(name)
                may_end_another = tag.ends and (look.hides or name == innermost)
                if may_end_another and (at := _ended([*names, innermost], tag.ends)):
                    innermost, look = _close(names, looks, at)
                    out = hidden if look.hides else shown
                if tag.target:
                    self._add_link(tag)
                if tag.opens:
                    if len(names) >= _MAX_OPEN_ELEMENTS:
                        # Searching them all at each end tag would take quadratic time.
                        innermost, look, out, names, looks = "", DOUBTFUL, shown, [], []
                    names.append(innermost)
                    looks.append(look)
                    innermost = name
                    restyling = restyled.get(tag, tag.restyling) if restyled else tag.restyling
                    if restyling is not None:
                        look = restyling(look)
                        if look.hides and out is shown:
                            hidden.append(" ")
                        out = hidden if look.hides else shown
                if tag.is_block:
                    out.append(BREAK)
            if text:
                out.append(text)
        self._end_anchor()

    def take_bare_text(self, text: str) -> None:
        self._shown.append(text)

    def _add_link(self, tag: Tag) -> None:
        if tag.name == "a":
            self._end_anchor()
            self._target, self._label_start = tag.target, len(self._shown)
        else:
            self.links.append((tag.target, tag.label))

    def _end_anchor(self) -> None:
        if self._target:
            label = self._joined(self._shown[self._label_start :])
            self.links.append((self._target, label.replace(BREAK, " ")))
            self._target = ""

    def _joined(self, pieces: list[str]) -> str:
        text = "".join(pieces)
        return text.replace("\n>From ", "\nFrom ") if self._has_mbox_quotes else text


def _open_at(names: list[str], tag: str) -> int:
    """The place of the innermost open element of that name, or 0."""
    return len(names) - 1 - names[::-1].index(tag) if tag in names else 0


def _close(names: list[str], looks: list[Look], at: int) -> tuple[str, Look]:
    """Ends the element at that place and all inside it. Returns the name and look around it."""
    around = names[at - 1], looks[at - 1]
    del names[at - 1 :], looks[at - 1 :]
    return around


def _ended(names: list[str], candidates: tuple[str, ...]) -> int:
    """The place of the open element that a start tag ends, or 0."""
    for name in candidates:
        if (at := _open_at(names, name)) and _SCOPES.isdisjoint(names[at:]):
            return at
    return 0


def _in_lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, one_line(text).split(BREAK))))
