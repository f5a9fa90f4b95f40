"""The rules of `<style>` elements, and which of them select each element.

Selectors are matched from the outside in. A `Scope` holds those that are partly matched at one
place in the document, so an element is never compared with its ancestors.
"""

import re
from typing import Final, final

from hamwise.mail.html.looks import Restyling, restyling
from hamwise.mail.html.selectors import FIRST, Step, first_marks, minds_order, selectors_in
from hamwise.mail.html.styles import (
    UNREAD,
    Style,
    bears_on_sight,
    only_revealing,
    pixels,
    plain_css,
    style_of,
)
from hamwise.mail.html.tags import NEVER_DRAWN, Tag
from hamwise.mail.limits import remembered

NEVER: Final = 0
PERHAPS: Final = 1
ALWAYS: Final = 2
_WIDTH: Final = re.compile(r"\(\s*(min|max)-(?:device-)?(?:width|height)\s*:([^()]*)\)")
_ATTRIBUTE: Final = re.compile(r"\[\s*+([\w-]+)")
_SMALLEST_SCREEN: Final = 240
_LARGEST_SCREEN: Final = 4000
# Above any specificity, since a rule that is not understood may well be the most specific.
_DOUBTFUL_RANK: Final = 10**9
_MAX_CLASSES: Final = 50
_MAX_VALUE: Final = 1000
_DOUBT: Final = restyling(UNREAD)


@final
class Budget:
    """What is left for all the style sheets of a message."""

    def __init__(self, characters: int, tests: int) -> None:
        self.characters, self.tests = characters, tests


@final
class _Rule:
    """A rule from one step of its selector onwards."""

    __slots__ = ("order", "rank", "rest", "step", "style")

    def __init__(self, steps: tuple[Step, ...], rank: int, order: int, style: Style) -> None:
        self.step, self.rank, self.order, self.style = steps[0], rank, order, style
        self.rest = _Rule(steps[1:], rank, order, style) if len(steps) > 1 else None


_Progress = frozenset[_Rule]
"""What is left of the rules that are partly matched."""
_NONE: Final[_Progress] = frozenset()


@final
class Outcome:
    """What an element does to the look, the scope inside it, and the scope after its end."""

    __slots__ = ("after", "inside", "restyling")

    def __init__(self, restyling: Restyling, inside: "Scope", after: "Scope") -> None:
        self.restyling, self.inside, self.after = restyling, inside, after


@final
class StyleSheet:
    """Most rules select nothing, so each is read only when an element has its first mark."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.size = 0
        """How many rules were added."""
        self.is_complete = False
        self.unread: dict[str, list[int]] = {}
        """Places in the source, by a mark that some selector there begins with."""
        self.starts: dict[str, list[_Rule]] = {}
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
            for selector in selectors_in(source[0]):
                steps = selector.steps
                self.budget.tests -= 2 * len(steps)
                if selector.is_exact and source[2] == ALWAYS:
                    rule = _Rule(steps, selector.specificity, order, style)
                elif revealing:
                    rule = _Rule(steps, _DOUBTFUL_RANK, order, revealing)
                else:
                    continue
                self.starts.setdefault(steps[0].key, []).append(rule)

    def forget_scopes(self) -> None:
        """They refer to one another, and would otherwise wait for the garbage collector."""
        for scope in self._scopes.values():
            scope.outcomes.clear()
            scope.matched.clear()
        self._scopes.clear()

    def scope(
        self,
        below: _Progress = _NONE,
        beside: _Progress = _NONE,
        next_only: _Progress = _NONE,
        is_first: bool = False,
    ) -> "Scope":
        is_first = is_first and self.minds_order
        key = below, beside, next_only, is_first
        scope = self._scopes.get(key)
        if scope is None:
            self.budget.tests -= len(below) + len(beside) + len(next_only)
            scope = self._scopes[key] = Scope(self, below, beside, next_only, is_first)
        return scope


@final
class Scope:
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
        self.outcomes: dict[Tag, Outcome] = {}
        self.matched: dict[object, tuple[Style, Scope, Scope]] = {}
        self._awaited: dict[str, list[_Rule]] = {}
        for rule in below | beside | next_only:
            self._awaited.setdefault(rule.step.key, []).append(rule)

    def outcome_of(self, tag: Tag) -> Outcome:
        outcome = self.outcomes.get(tag)
        if outcome is not None:
            return outcome
        sheet = self._sheet
        if sheet.budget.tests <= 0:
            # A rule that was not tried might reveal anything.
            return Outcome(tag.restyling() if tag.name in NEVER_DRAWN else _DOUBT, self, self)
        attributes = tag.attributes
        classes, identifier = attributes.get("class", ""), attributes.get("id", "")
        key: object = tag.name, classes, identifier
        asked = {}
        if sheet.attributes and not sheet.attributes.isdisjoint(attributes):
            asked = {
                one: attributes[one][:_MAX_VALUE] for one in attributes if one in sheet.attributes
            }
            key = key, *asked.items()
        matched = self.matched.get(key)
        if matched is None:
            matched = self.matched[key] = self._match(tag.name, classes, identifier, asked)
        style, inside, after = matched
        if style:
            sheet.budget.tests -= len(style) // 8
            own, inline = tag.styles()
            outcome = Outcome(restyling(own + style + inline), inside, after)
        else:
            outcome = Outcome(tag.restyling(), inside, after)
        self.outcomes[tag] = outcome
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
        candidates: list[_Rule] = []
        for mark in marks:
            if mark in sheet.starts:
                candidates.extend(sheet.starts[mark])
            if mark in awaited:
                candidates.extend(awaited[mark])
        sheet.budget.tests -= len(candidates) + 4
        below, beside = self._below, self._beside
        ranked = []
        onward: dict[str, list[_Rule]] = {}
        for rule in candidates:
            sheet.budget.tests -= len(rule.step.values)
            if not rule.step.accepts(marks, asked):
                continue
            if rule.rest is None:
                ranked.append((rule.rank, rule.order, rule.style))
            elif rule.rest not in below:
                onward.setdefault(rule.step.combinator, []).append(rule.rest)
        style = tuple([effect for one in sorted(ranked) for effect in one[2]]) if ranked else ()
        if not (onward or beside or self._next_only or sheet.minds_order):
            return style, self, self
        sheet.budget.tests -= (len(below) + len(beside)) // 8
        inside = sheet.scope(_with(below, onward, " "), _with(_NONE, onward, ">"), _NONE, True)
        after = sheet.scope(below, _with(beside, onward, "~"), _with(_NONE, onward, "+"))
        return style, inside, after


def _with(rules: _Progress, onward: dict[str, list[_Rule]], combinator: str) -> _Progress:
    return rules.union(onward[combinator]) if combinator in onward else rules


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
        openings = rule.split("{")
        declarations = openings.pop()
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
