"""CSS selectors as chains of tests, from the outermost element to the one that is styled."""

import re
from typing import Final, final

from hamwise.mail.limits import remembered

FIRST: Final = ":first-child"
_NAME: Final = r"-?[^\W\d][\w-]*+"
_PART: Final = re.compile(
    rf"\s*+([>+~])\s*+|(\s+)|([.#]?{_NAME})|\*"
    rf"""|\[\s*+({_NAME})\s*+(?:([~|^$*]?=)\s*+({_NAME}|"[^"]*"|'[^']*')\s*+)?\]"""
    r"|(::?[\w-]++(?:\((?:[^()]|\([^()]*+\)|)*+\))?)|(\[[^\]]*+\]?|[.#]?[\w\\-]++|.)",
    re.DOTALL,
)
_COMMA: Final = re.compile(r",(?![^(\[,]*+[)\]])")
_NEGATION: Final = re.compile(rf":not\(([.#]?{_NAME})\)")
_SYNONYMS: Final = {":root": "html", FIRST: FIRST, ":nth-child(1)": FIRST}
# Mail programs put these around a message, and senders use them to style for one program.
_ADDED_BY_PROGRAMS: Final = re.compile(
    r"(?:u ?[+~]|\.ExternalClass|#outlook|#Message\w*Body|\.moz-text-html|\.& |"
    r"(?:body|html)?\[(?:owa|data-ogs.|data-outlook-cycle|yahoo)\])"
)
_FIRST_MARK: Final = re.compile(
    rf",\s*+(?!{_ADDED_BY_PROGRAMS.pattern})"
    rf"(?:[\w*-]*+(?=[.#]|\[[a-z-]++[]=])|(?=[a-z\d]++(?![\w-])))([.#\[]?{_NAME})|,"
)
_ORDER: Final = re.compile(
    r"[+~:](?:(?<!:)(?!=)(?<!^u.)(?<!^u .)|(?<=:)(?:first-child|nth-child\(1))"
)
_MAX_SELECTOR_TEXT: Final = 4000
_MAX_STEPS: Final = 12


@final
class Step:
    """What one element must be."""

    __slots__ = ("barred", "combinator", "key", "marks", "values")

    def __init__(
        self,
        marks: list[str],
        barred: list[str],
        values: list[tuple[str, str, str]],
        combinator: str,
    ) -> None:
        self.marks = frozenset(marks)
        """Such as `p`, `.a`, `#b` and `[c`, which stands for having that attribute."""
        self.barred = frozenset(barred)
        self.values = values
        """An attribute, an operator and a text."""
        self.combinator = combinator
        """Where the next step's element is, or empty for the last step."""
        # Marks sort as `#`, `.`, `:`, `[` and then names, which is from rare to common.
        self.key = min(marks) if marks else ""
        """The rarest of the marks."""

    def accepts(self, marks: set[str], attributes: dict[str, str]) -> bool:
        if not (self.marks <= marks and self.barred.isdisjoint(marks)):
            return False
        return not self.values or all(
            _compares(attributes[name], operator, text) for name, operator, text in self.values
        )


@final
class Selector:
    __slots__ = ("is_exact", "specificity", "steps")

    def __init__(self, steps: tuple[Step, ...], specificity: int, is_exact: bool) -> None:
        self.steps, self.specificity = steps, specificity
        self.is_exact = is_exact
        """If not, the steps accept more elements than the selector does."""


def minds_order(text: str) -> bool:
    """Whether a selector may ask about an element's earlier siblings."""
    return bool(_ORDER.search(text))


@remembered(most=4096, longest=300)
def first_marks(text: str) -> set[str]:
    """For each selector, a mark that its first element has, or else an empty text."""
    return set(_FIRST_MARK.findall("," + text)) if len(text) <= _MAX_SELECTOR_TEXT else {""}


@remembered(most=4096, longest=300)
def selectors_in(text: str) -> tuple[Selector, ...]:
    if len(text) > _MAX_SELECTOR_TEXT:
        return (_selector("?"),)
    found = tuple([_selector(one.strip()) for one in _COMMA.split(text)])
    if len(found) == 1 or all(one.is_exact for one in found):
        return found
    # A browser drops the whole rule if it cannot read one of them.
    return tuple(Selector(one.steps, one.specificity, False) for one in found)


@remembered(most=4096, longest=100)
def _selector(text: str) -> Selector:
    steps, specificity, is_exact = [], 0, bool(text) and text[0] not in ">+~"
    marks: list[str] = []
    barred: list[str] = []
    values: list[tuple[str, str, str]] = []
    for sign, space, mark, attribute, operator, value, pseudo, unread in _PART.findall(text):
        if sign or space:
            steps.append(Step(marks, barred, values, sign or " "))
            marks, barred, values = [], [], []
            continue
        if attribute:
            marks.append(mark := "[" + attribute.lower())
            if operator:
                values.append((mark[1:], operator, value.strip("\"'")))
        elif mark or pseudo in _SYNONYMS:
            marks.append(mark := _SYNONYMS.get(pseudo, mark if mark[:1] in ".#" else mark.lower()))
        elif negation := _NEGATION.fullmatch(pseudo):
            barred.append(mark := negation[1] if negation[1][0] in ".#" else negation[1].lower())
        elif pseudo or unread:
            is_exact = False
        if mark:
            specificity += 10_000 if mark[0] == "#" else 100 if mark[0] in ".[:" else 1
    steps.append(Step(marks, barred, values, ""))
    if len(steps) > _MAX_STEPS or text.endswith((">", "+", "~")) or _ADDED_BY_PROGRAMS.match(text):
        return Selector((steps[-1],), specificity, False)
    return Selector(tuple(steps), specificity, is_exact)


def _compares(value: str, operator: str, text: str) -> bool:
    match operator:
        case "=":
            return value == text
        case "~=":
            return text in value.split()
        case "|=":
            return f"{value}-".startswith(f"{text}-")
        case "^=":
            return bool(text) and value.startswith(text)
        case "$=":
            return bool(text) and value.endswith(text)
    return bool(text) and text in value
