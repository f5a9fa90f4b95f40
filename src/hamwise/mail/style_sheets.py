"""The rules of `<style>` elements, by simple selector: `p`, `.a`, `p.a`, `#b` or `p#b`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hamwise.mail.colours import UNKNOWN
from hamwise.mail.html_tags import Tag
from hamwise.mail.memo import remembered
from hamwise.mail.styles import Restyling, Style, restyling, style_of, without_comments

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

Rules = dict[str, list[tuple[int, int, Style]]]
"""By the element that they select, "" for any: rank, order and style."""


def restyled(tags: Iterable[Tag | None], rules: Rules) -> dict[Tag, Restyling]:
    """What each of the tags does under the rules, if any of them select it."""
    alike: dict[tuple[str, str, str], Style] = {}
    restylings = {}
    for tag in set(tags):
        if tag and tag.opens:
            if (style := alike.get(tag.selectors)) is None:
                style = alike[tag.selectors] = _style_for(rules, *tag.selectors)
            if style:
                restylings[tag] = restyling(tag.own_style + style + tag.inline_style)
    return restylings


def _style_for(rules: Rules, tag: str, classes: str, identifier: str) -> Style:
    # A rule that might be for any element must not reveal the title.
    subjects = [tag] if tag == "title" else ["", tag]
    if identifier:
        subjects += f"#{identifier}", f"{tag}#{identifier}"
    for name in classes.split(None, _MAX_CLASSES):
        subjects += f".{name}", f"{tag}.{name}"
    matched: list[tuple[int, int, Style]] = []
    for subject in subjects:
        if subject in rules:
            matched += rules[subject]
    matched.sort()
    style: Style = ()
    for _, _, effects in matched[-_MAX_RULES_PER_SUBJECT:]:
        style += effects
    return style[-_MAX_EFFECTS:]


@remembered(most=16, longest=30_000)
def rules_of(sheets: str) -> Rules:
    """The sheets have a NUL between them. A sender uses the same ones in message after message."""
    rules: Rules = {}
    for order, (selectors, style, is_conditional) in enumerate(_each_rule(sheets)):
        for subject, rank in _subjects(selectors):
            rank = _DOUBTFUL_RANK if is_conditional else rank
            if effects := _only_revealing(style) if rank == _DOUBTFUL_RANK else style:
                of_subject = rules.setdefault(subject, [])
                of_subject.append((rank, order, effects))
                del of_subject[:-_MAX_RULES_PER_SUBJECT]
    return rules


def _each_rule(sheets: str) -> Iterator[tuple[str, Style, bool]]:
    """Its selectors, its style, and whether it stands under a condition such as `@media`."""
    for css in sheets.split("\0"):
        open_conditions = 0
        for rule in without_comments(css).replace("<!--", "").replace("-->", "").split("}")[:-1]:
            before, brace, declarations = rule.rpartition("{")
            if not brace:
                open_conditions = max(0, open_conditions - 1)
                continue
            open_conditions += before.count("{")
            if style := style_of(declarations):
                yield before[-_MAX_SELECTOR_TEXT:], style, open_conditions > 0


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
