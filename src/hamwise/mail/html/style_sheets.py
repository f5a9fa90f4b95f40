"""The rules of `<style>` elements, by simple selector: `p`, `.a`, `p.a`, `#b` or `p#b`."""

import re
from functools import lru_cache
from itertools import count

from hamwise.mail.html.styles import (
    UNKNOWN,
    Restyling,
    Style,
    restyling,
    style_of,
    without_comments,
)
from hamwise.mail.html.tags import Tag
from hamwise.mail.limits import remembered

_SIMPLE_SELECTOR = re.compile(r"([\w-]*)([.#][\w-]+|)")
_SPECIFICITY = {"": 0, ".": 10, "#": 100}
_QUALIFIER = re.compile(r"\[[^\]]*\]?|:+[\w-]*(?:\([^)]*\)?)?|\*")
_COMBINATOR = re.compile(r"[\s>+~]")
_MAX_SELECTOR_TEXT = 1000
_MAX_CLASSES = 20
_MAX_RULES_PER_SUBJECT = 10
_MAX_EFFECTS = 40
# Above any specificity, since a rule that is not understood may well be the most specific.
_DOUBTFUL_RANK = 1000


class StyleSheet(dict[Tag, Restyling | None]):
    """What each start tag does under the rules."""

    def __init__(self, room: int) -> None:
        self.room = room
        """How many more characters of CSS will be read."""
        self.rules: dict[str, list[tuple[int, int, Style]]] = {}
        """By the element that they select, "" for any: rank, order and style."""
        self._matched: dict[tuple[str, str, str], Style] = {}
        self._order = count()

    def add(self, css: str) -> None:
        css = css[: self.room]
        self.room -= len(css)
        self.clear()
        self._matched.clear()
        for subject, rank, effects in _rules_in(css):
            rules = self.rules.setdefault(subject, [])
            rules.append((rank, next(self._order), effects))
            del rules[:-_MAX_RULES_PER_SUBJECT]

    def __missing__(self, tag: Tag) -> Restyling | None:
        style = self._matched.get(tag.selectors)
        if style is None:
            style = self._matched[tag.selectors] = self._style_for(*tag.selectors)
        found = restyling(tag.own_style + style + tag.inline_style) if style else tag.restyling
        self[tag] = found
        return found

    def _style_for(self, tag: str, classes: str, identifier: str) -> Style:
        # A rule that might be for any element must not reveal the title.
        subjects = [tag] if tag == "title" else ["", tag]
        if identifier:
            subjects += f"#{identifier}", f"{tag}#{identifier}"
        for name in classes.split(None, _MAX_CLASSES):
            subjects += f".{name}", f"{tag}.{name}"
        matched: list[tuple[int, int, Style]] = []
        for subject in subjects:
            if subject in self.rules:
                matched += self.rules[subject]
        matched.sort()
        style: Style = ()
        for _, _, effects in matched[-_MAX_RULES_PER_SUBJECT:]:
            style += effects
        return style[-_MAX_EFFECTS:]


@remembered(most=32, longest=30_000)
def _rules_in(css: str) -> list[tuple[str, int, Style]]:
    """Subject, rank and style. A sender uses the same sheets in message after message."""
    rules, open_conditions = [], 0
    for rule in without_comments(css).replace("<!--", "").replace("-->", "").split("}")[:-1]:
        before, brace, declarations = rule.rpartition("{")
        if not brace:
            open_conditions = max(0, open_conditions - 1)
            continue
        open_conditions += before.count("{")
        if style := style_of(declarations):
            for subject, rank in _subjects(before[-_MAX_SELECTOR_TEXT:]):
                rank = _DOUBTFUL_RANK if open_conditions else rank
                if effects := _only_revealing(style) if rank == _DOUBTFUL_RANK else style:
                    rules.append((subject, rank, effects))
    return rules


@remembered(most=4096, longest=200)
def _subjects(selectors: str) -> list[tuple[str, int]]:
    """For each selector in the list, the simple selector that it ends in, and its rank."""
    subjects = []
    for selector in map(str.strip, selectors.rpartition("{")[2].rpartition(";")[2].split(",")):
        if selector and (found := _SIMPLE_SELECTOR.fullmatch(selector)):
            rank = bool(found[1]) + _SPECIFICITY[found[2][:1]]
        else:
            last = _COMBINATOR.split(_QUALIFIER.sub("[", selector))[-1].replace("[", "")
            found, rank = _SIMPLE_SELECTOR.match(last), _DOUBTFUL_RANK
        if found:
            subjects.append((found[1].lower() + found[2], rank))
    return subjects


@lru_cache(maxsize=1024)
def _only_revealing(style: Style) -> Style:
    """For a rule that may or may not apply: it can reveal text, but never hide it."""
    return tuple(
        (trait, UNKNOWN) if trait.startswith(("colour", "background")) else (trait, value)
        for trait, value in style
        if not value or trait.startswith(("colour", "background", "pictured"))
    )
