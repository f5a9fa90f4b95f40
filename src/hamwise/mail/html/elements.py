"""The elements that are open at one place in a page, nested as a browser would nest them.

Most elements hold no text, so the look of each is worked out only when it is asked for.
"""

from typing import Final, final

from hamwise.mail.html.looks import DOUBTFUL, OUTDENTED, PLAIN, REMOVED, Look
from hamwise.mail.html.style_sheets import Scope, StyleSheet
from hamwise.mail.html.tags import HEADINGS, TABLE_FRAME, Tag, tag_for

IMPLIED: Final = {
    name: tag_for(f"<{name}>") for name in ("html", "body", "tbody", "tr", "template")
}
_CELLS: Final = frozenset(("td", "th", "caption"))
_SCOPES: Final = frozenset(("table", "ul", "ol", "foreignobject", "desc", "template"))


@final
class OpenElements:
    def __init__(self, sheet: StyleSheet) -> None:
        self.roots = {name: IMPLIED[name] for name in ("html", "body")}
        """Every page is inside these, which need no tags and never end."""
        self.names = [""]
        """Outermost first, after one place for the roots."""
        self.tags = [IMPLIED["body"]]
        self.known: list[tuple[Look, Scope]] = []
        """The look and the scope inside each, as far in as they have been worked out."""
        self.outdents = 0
        """How many elements have begun to put text off the page."""
        self._sheet = sheet

    def look(self) -> Look:
        """Inside the innermost element."""
        known, names, has_rules = self.known, self.names, self._sheet.size
        if names[-1] == "title" and not has_rules:
            return REMOVED
        if not known:
            known.append(self._inside_roots())
        look, scope = known[-1]
        while len(known) < len(names):
            tag, at, around = self.tags[len(known)], len(known) - 1, look
            if not tag.parents and names[at] in TABLE_FRAME:
                around, scope = known[at := self._table_at(at) - 1]
            if has_rules:
                outcome = scope.outcome_of(tag)
                if outcome.after is not scope:
                    known[at] = around, outcome.after
                look, scope = outcome.restyling.inside(around), outcome.inside
            else:
                look = tag.restyling().inside(around)
            if look.fate == OUTDENTED != around.fate:
                self.outdents += 1
            known.append((look, scope))
        return look

    def look_of_text(self) -> Look:
        """What stands between the cells of a table belongs to the table's parent."""
        look, last = self.look(), len(self.names) - 1
        return self.known[self._table_at(last) - 1][0] if self.names[-1] in TABLE_FRAME else look

    def open(self, tag: Tag, name: str = "") -> None:
        self.names.append(name or tag.name)
        self.tags.append(tag)

    def close(self, at: int) -> None:
        del self.names[at:], self.tags[at:], self.known[at:]

    def pass_over(self, tag: Tag) -> None:
        """An element with nothing inside still counts among its siblings."""
        self.open(tag)
        self.look()
        self.close(len(self.names) - 1)

    def give_up(self) -> None:
        """Searching a very deep nest at each end tag would take quadratic time."""
        self.close(1)
        self.known[:] = [(DOUBTFUL, self._sheet.scope())]

    def place_of(self, name: str) -> int:
        """That of the innermost element that an end tag closes, or 0."""
        names = self.names
        if name in HEADINGS and not HEADINGS.isdisjoint(names):
            name = next(filter(HEADINGS.__contains__, reversed(names)))
        return len(names) - 1 - names[::-1].index(name) if name in names else 0

    def end_any_of(self, names: frozenset[str]) -> None:
        found = names.intersection(self.names)
        places = [self.names.index(one) if one == "svg" else self.place_of(one) for one in found]
        if ended := [at for at in places if _SCOPES.isdisjoint(self.names[at:])]:
            self.close(min(ended))

    def end_table_unless_in_cell(self) -> None:
        if (at := self.place_of("table")) and _CELLS.isdisjoint(self.names[at:]):
            self.close(at)

    def enter_table(self, parents: frozenset[str]) -> None:
        """End and begin what it takes to give a part of the open table one of those parents."""
        names = self.names
        at = len(names)
        while names[at - 1] != "table" and names[at - 1] not in parents:
            at -= 1
        self.close(at)
        while names[-1] not in parents:
            self.open(IMPLIED["tbody" if names[-1] == "table" else "tr"])

    def _table_at(self, at: int) -> int:
        while self.names[at] != "table":
            at -= 1
        return at

    def _inside_roots(self) -> tuple[Look, Scope]:
        look, scope = PLAIN, self._sheet.scope()
        for tag in self.roots.values():
            if self._sheet.size:
                outcome = scope.outcome_of(tag)
                look, scope = outcome.restyling.inside(look), outcome.inside
            else:
                look = tag.restyling().inside(look)
        return look, scope
