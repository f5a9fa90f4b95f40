"""The rules of `<style>` elements, and which of them select each element.

Selectors are matched from the outside in. A `Scope` holds those that are partly matched at one
place in the document, so an element is never compared with its ancestors.
"""

import re
from typing import NamedTuple

from hamwise.mail.html.looks import DOUBTFUL, Look, Restyling, restyling
from hamwise.mail.html.selectors import FIRST, Step, first_marks, minds_order, selectors_in
from hamwise.mail.html.styles import (
    Style,
    bears_on_sight,
    only_revealing,
    pixels,
    plain_css,
    style_of,
)
from hamwise.mail.html.tags import NEVER_DRAWN, Tag
from hamwise.mail.limits import remembered

NEVER, PERHAPS, ALWAYS = range(3)
_WIDTH = re.compile(r"\(\s*(min|max)-(?:device-)?(?:width|height)\s*:([^()]*)\)")
_ATTRIBUTE = re.compile(r"\[\s*+([\w-]+)")
_SMALLEST_SCREEN, _LARGEST_SCREEN = 240, 4000
# Above any specificity, since a rule that is not understood may well be the most specific.
_DOUBTFUL_RANK = 10**9
_MAX_CLASSES = 50
_MAX_VALUE = 1000


class Budget:
    """What is left for all the style sheets of a message."""

    def __init__(self, characters: int, tests: int) -> None:
        self.characters, self.tests = characters, tests


class _Rule(NamedTuple):
    steps: tuple[Step, ...]
    rank: int
    order: int
    style: Style


_Progress = frozenset[tuple[int, int]]
"""Rules by number, each with the step that is to be matched next."""
_NONE: _Progress = frozenset()
_Outcome = tuple[Restyling, "Scope", "Scope"]
"""What an element does to the look, the scope inside it, and the scope after its end."""


class StyleSheet:
    """Most rules select nothing, so each is read only when an element has its first mark."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.size = 0
        """How many rules were added."""
        self.is_complete = False
        self.unread: dict[str, list[int]] = {}
        """Places in the source, by a mark that some selector there begins with."""
        self.rules: list[_Rule] = []
        self.starts: dict[str, list[tuple[int, int]]] = {}
        """By the key of the first step."""
        self.attributes: set[str] = set()
        """Those that a selector asks about."""
        self.minds_order = False
        self._source: list[tuple[str, str, int] | None] = []
        self._scopes: dict[tuple[_Progress, _Progress, _Progress, bool], Scope] = {}

    def add(self, css: str, media: str) -> None:
        if self.is_complete or (applies := _applies(media)) == NEVER:
            return
        self.budget.characters -= len(css)
        if self.budget.characters < 0:
            self.budget.tests = 0
            self.size += 1
            return
        for marks, selectors, declarations, condition in _rules_in(css):
            for mark in marks:
                self.unread.setdefault(mark, []).append(len(self._source))
            self._source.append((selectors, declarations, min(applies, condition)))
            if "[" in selectors:
                self.attributes.update(_ATTRIBUTE.findall(selectors.lower()))
            if not self.minds_order and minds_order(selectors):
                self.minds_order = True
        self.size = len(self._source)
        self.forget_scopes()

    def read_rules(self, mark: str) -> None:
        for order in self.unread.pop(mark):
            source, self._source[order] = self._source[order], None
            if not source or not (style := style_of(source[1])):
                continue
            revealing = only_revealing(style)
            if source[2] != ALWAYS and not revealing:
                continue
            for steps, specificity, is_exact in selectors_in(source[0]):
                self.budget.tests -= 2 * len(steps)
                if is_exact and source[2] == ALWAYS:
                    rule = _Rule(steps, specificity, order, style)
                elif revealing:
                    rule = _Rule(steps, _DOUBTFUL_RANK, order, revealing)
                else:
                    continue
                self.starts.setdefault(steps[0].key, []).append((len(self.rules), 0))
                self.rules.append(rule)

    def forget_scopes(self) -> None:
        """They refer to one another, and would otherwise wait for the garbage collector."""
        for scope in self._scopes.values():
            scope.clear()
            scope.matched.clear()
        self._scopes.clear()

    def scope(
        self,
        below: _Progress = _NONE,
        beside: _Progress = _NONE,
        next_only: _Progress = _NONE,
        is_first: bool = False,
    ) -> "Scope":
        key = below, beside, next_only, is_first and self.minds_order
        if key not in self._scopes:
            self.budget.tests -= len(below) + len(beside) + len(next_only)
            self._scopes[key] = Scope(self, *key)
        return self._scopes[key]


class Scope(dict[Tag, _Outcome]):
    """What each start tag does at one place in the document."""

    def __init__(
        self,
        sheet: StyleSheet,
        below: _Progress,
        beside: _Progress,
        next_only: _Progress,
        is_first: bool,
    ) -> None:
        self._sheet, self._is_first = sheet, is_first
        self._below, self._beside, self._next_only = below, beside, next_only
        self.matched: dict[object, tuple[Style, Scope, Scope]] = {}
        self._awaited: dict[str, list[tuple[int, int]]] = {}
        for number, at in below | beside | next_only:
            self._awaited.setdefault(sheet.rules[number].steps[at].key, []).append((number, at))

    def __missing__(self, tag: Tag) -> _Outcome:
        sheet = self._sheet
        if sheet.budget.tests <= 0:
            # A rule that was not tried might reveal anything.
            return tag.restyling() if tag.name in NEVER_DRAWN else _doubt, self, self
        attributes = tag.attributes
        selected = tag.name, attributes.get("class", ""), attributes.get("id", "")
        key: object = selected
        asked = {}
        if sheet.attributes and not sheet.attributes.isdisjoint(attributes):
            asked = {
                one: attributes[one][:_MAX_VALUE] for one in attributes if one in sheet.attributes
            }
            key = key, *asked.items()
        matched = self.matched.get(key)
        if matched is None:
            matched = self.matched[key] = self._match(*selected, asked)
        style, inside, after = matched
        if style:
            sheet.budget.tests -= len(style) // 8
            own, inline = tag.styles()
            outcome = self[tag] = restyling(own + style + inline), inside, after
        else:
            outcome = self[tag] = tag.restyling(), inside, after
        return outcome

    def _match(
        self, name: str, classes: str, identifier: str, asked: dict[str, str]
    ) -> tuple[Style, "Scope", "Scope"]:
        sheet, awaited = self._sheet, self._awaited
        marks = {"", name, FIRST if self._is_first else ""}
        if classes:
            marks.update(["." + one for one in classes.split(None, _MAX_CLASSES)])
        if identifier:
            marks.add("#" + identifier)
        if asked:
            marks.update(["[" + one for one in asked])
        for mark in marks:
            if mark in sheet.unread:
                sheet.read_rules(mark)
        candidates: list[tuple[int, int]] = []
        for mark in marks:
            if mark in sheet.starts:
                candidates += sheet.starts[mark]
            if mark in awaited:
                candidates += awaited[mark]
        sheet.budget.tests -= len(candidates) + 4
        ranked = []
        onward: dict[str, list[tuple[int, int]]] = {}
        for number, at in candidates:
            steps, rank, order, style = sheet.rules[number]
            sheet.budget.tests -= len(steps[at].values)
            if steps[at].accepts(marks, asked):
                if combinator := steps[at].combinator:
                    onward.setdefault(combinator, []).append((number, at + 1))
                else:
                    ranked.append((rank, order, style))
        style = tuple([effect for rule in sorted(ranked) for effect in rule[2]]) if ranked else ()
        below, beside = self._below, self._beside
        is_settled = not onward or (len(onward) == 1 and below.issuperset(onward.get(" ", [()])))
        if is_settled and not (beside or self._next_only or sheet.minds_order):
            return style, self, self
        sheet.budget.tests -= (len(below) + len(beside)) // 8
        more = onward.get
        inside = sheet.scope(below.union(more(" ", ())), frozenset(more(">", ())), _NONE, True)
        return (
            style,
            inside,
            sheet.scope(below, beside.union(more("~", ())), frozenset(more("+", ()))),
        )


def _doubt(around: Look) -> Look:
    return around if around.inherited.is_removed else DOUBTFUL


@remembered(most=32, longest=30_000)
def _rules_in(css: str) -> list[tuple[set[str], str, str, int]]:
    """First marks, selectors, declarations and when they apply. Senders reuse their sheets."""
    rules: list[tuple[set[str], str, str, int]] = []
    room = 2 * len(css)

    def keep(selectors: str, declarations: str, condition: int) -> None:
        nonlocal room
        # Most rules bear only on spacing and type.
        if condition != NEVER and bears_on_sight(declarations) and selectors[:1] != "@":
            # Nesting can repeat long selectors endlessly, and "?" may be any element.
            selectors = selectors if (room := room - len(selectors)) >= 0 else "?"
            rules.append((first_marks(selectors), selectors, declarations, condition))

    # For each open block, the selectors that it is for, or "@" if none, and when it applies.
    blocks = [("@", ALWAYS)]
    # The end of a sheet closes a rule that is still open.
    for rule in plain_css(css).replace("<!--", "").replace("-->", "").split("}"):
        *openings, declarations = rule.split("{")
        for opening in openings:
            selectors, condition = blocks[-1]
            if selectors != "@":
                # Not every program reads a rule that has another inside it.
                before, _, opening = opening.rpartition(";")
                keep(selectors, before, condition := min(condition, PERHAPS))
            opening = _after_statements(opening)
            if opening[:1] != "@":
                blocks.append((opening, condition))
            else:
                applies = _applies(opening[6:]) if opening[:6].lower() == "@media" else PERHAPS
                blocks.append((selectors, min(applies, condition)))
        selectors, condition = blocks.pop()
        keep(selectors, declarations, condition if openings else min(condition, PERHAPS))
        if not blocks:
            # A stray brace spoils the rule after it, and some programs drop the whole sheet.
            blocks.append(("@", PERHAPS))
    return rules


def _after_statements(text: str) -> str:
    """Without an `@import` or `@charset` in front."""
    text = text.strip()
    return text.rpartition(";")[2].lstrip() if text.startswith("@") else text


@remembered(most=256, longest=200)
def _applies(media: str) -> int:
    """Whether a list of media queries holds on every screen, on some or on none."""
    return max(map(_holds, media.lower().split(","))) if media.strip() else ALWAYS


def _holds(query: str) -> int:
    query = " ".join(query.split()).removeprefix("only ")
    if query.startswith("not "):
        return ALWAYS - min(map(_is_met, query[4:].split(" and ")))
    return min(map(_is_met, query.split(" and ")))


def _is_met(condition: str) -> int:
    if found := _WIDTH.fullmatch(condition):
        size = pixels(found[2])
        if size <= _SMALLEST_SCREEN or size >= _LARGEST_SCREEN:
            return ALWAYS if (size <= _SMALLEST_SCREEN) == (found[1] == "min") else NEVER
    return {"all": ALWAYS, "screen": ALWAYS, "print": NEVER, "speech": NEVER}.get(
        condition, PERHAPS
    )
