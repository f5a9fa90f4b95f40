"""The CSS declarations that bear on whether text can be seen, as the traits that they set.

Mail repeats a few hundred declarations endlessly, so each step here is cached.
"""

import math
import re
from functools import lru_cache
from typing import Final

from hamwise.mail.html.colours import TRANSPARENT, UNKNOWN, colour_in
from hamwise.mail.limits import remembered

Effect = tuple[str, float]
"""What a declaration does: a trait and its value. The trait of an `!important` one ends in `!`."""
Style = tuple[Effect, ...]
"""Effects from weakest to strongest."""

CURRENT_COLOUR: Final = -2
USUAL_PIXELS: Final = 16
UNREADABLE_PIXELS: Final = 3
_FAR_PIXELS: Final = 900

_UP_TO_TROUBLE: Final = re.compile(
    r"""((?:[^"'\\(/]++|"[^";{}\\\n]*+"|'[^';{}\\\n]*+'|\((?![^()"';{}]*+[;{}])|/(?!\*)|)*+)"""
    r"(/\*[^*]*+(?:\*(?!/)[^*]*+|)*+(?:\*/)?|\\(?:([0-9a-fA-F]{1,6})\s?|.|)"
    r"""|"(?:[^"\\\n]++|\\.|)*+"?|'(?:[^'\\\n]++|\\.|)*+'?|\([^()]*+\)?|)""",
    re.DOTALL,
)
# Passes over the commonest declarations that have no effect here.
_WORTH_READING: Final = re.compile(
    r";\s*+(?!border|line-|mso-|-ms-|margin(?::|-[rb])|text-(?:al|de|tr)|font-[fw]|vertical"
    r"|-webkit-text-size|outline|letter-|word-)([^;]++)"
)
_STRUCTURE: Final = re.compile(r"[;{}]")
_LENGTH: Final = re.compile(r"(?<![\w.#-])([+-]?(?:\d*\.)?\d+(?:e-?\d)?)([a-z%]*)")
_CALL: Final = re.compile(r"([\w-]+)\(([^()]*)\)")
_PIXELS: Final = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "q": 1}
_PIXELS.update({"em": 16, "rem": 16, "ex": 8, "ch": 8, "vw": 10, "vh": 10, "%": 9})
_RELATIVE: Final = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_BOXES: Final = ("block", "inline-block", "flex", "inline-flex", "grid", "flow-root", "list-item")
_NOTHING: Final = ("none", "0", "0px", "initial", "normal", "auto")
_INHERITED: Final = ("inherit", "unset", "currentcolor")
_MAX_DECLARATIONS: Final = 200
_MAX_PUNCTUATION: Final = 1000
UNREAD: Final[Style] = (("animated", True),)
"""Stands for a style that was not read, and so might reveal anything."""

_REVEALING: Final = {"inline", "tabular", "roomy", "lifted", "outlined", "animated", "pictured"}
"""The traits that reveal text by being true. Other traits that are true or false hide it."""
_COLOURS: Final = {"colour", "fill", "background"}
_FACTORS: Final = {"opacity", "filter", "zoom", "scale", "transform"}


@remembered(most=4096, longest=800)
def style_of(declarations: str) -> Style:
    if len(declarations) > _MAX_PUNCTUATION < sum(map(declarations.count, "\\'\"(*")):
        return UNREAD
    each = _WORTH_READING.findall(";" + plain_css(declarations))
    if len(each) > _MAX_DECLARATIONS:
        each = list(dict.fromkeys(reversed(each)))[_MAX_DECLARATIONS::-1]
    return tuple([effect for one in each for effect in _effects(one)])


def bears_on_sight(declarations: str) -> bool:
    """Of plain CSS. It is quick, and errs towards yes."""
    return bool(_WORTH_READING.search(";" + declarations))


def plain_css(css: str) -> str:
    """Without comments and escapes, and with no `;` or brace inside a string or brackets."""
    if "*" in css or "\\" in css or "'" in css or '"' in css or "(" in css:
        pieces = _UP_TO_TROUBLE.findall(css)
        return "".join([plain + _plainly(text, code) for plain, text, code in pieces])
    return css


def _plainly(text: str, code: str) -> str:
    if text.startswith("\\"):
        meant = chr(min(int(code, 16), 127)) if code else text[1:]
        return meant if meant.isalpha() or meant == "-" else "\\"
    return " " if text.startswith("/") else text and _STRUCTURE.sub("?", text)


@lru_cache(maxsize=1024)
def only_revealing(style: Style) -> Style:
    """For a rule that may or may not apply: it can reveal text, but never hide it."""
    kept: list[Effect] = []
    for marked, value in style:
        trait = marked.rstrip("!")
        if trait in _COLOURS:
            kept.append((marked, UNKNOWN))
        elif trait == "size":
            if value > UNREADABLE_PIXELS or value < -UNREADABLE_PIXELS / USUAL_PIXELS:
                kept.append((marked, USUAL_PIXELS))
        elif trait in _FACTORS:
            kept.append((marked, max(value, 1)))
        elif bool(value) == (trait in _REVEALING):
            kept.append((marked, value))
    return tuple(kept)


@remembered(most=1024, longest=30)
def pixels(length: str) -> float:
    """Not a number if it is no plain length, so that every comparison fails."""
    found = _LENGTH.fullmatch(length.removeprefix("calc(").removesuffix(")").strip())
    return float(found[1]) * _PIXELS.get(found[2], math.nan) if found else math.nan


@remembered(most=8192, longest=200)
def _effects(declaration: str) -> Style:
    name, _, value = declaration.lower().partition(":")
    value, mark, importance = value.partition("!")
    name, value = name.strip(" \t\n").removeprefix("-webkit-"), value.strip(" \t\n")[:200]
    style = _painting(name, value) or _boxing(name, value) or _placing(name, value)
    if not mark:
        return style
    if importance.strip() != "important":
        return only_revealing(style)
    return tuple((trait + mark, amount) for trait, amount in style)


def _painting(name: str, value: str) -> Style:
    match name:
        case "color":
            return (("colour", CURRENT_COLOUR if value in _INHERITED else colour_in(value)),)
        case "text-fill-color":
            return (("fill", CURRENT_COLOUR if value == "currentcolor" else colour_in(value)),)
        case "background" | "background-color" | "background-image":
            if "url(" in value or "gradient(" in value or "image-set(" in value:
                return ("pictured", True), ("outlined", value.endswith(" text"))
            if value == "none":
                return () if name == "background-image" else (("background", TRANSPARENT),)
            colour = CURRENT_COLOUR if value == "currentcolor" else colour_in(value)
            return (("background", colour),)
        case "font" | "font-size":
            return (("size", _font_size(value, is_alone=name == "font-size")),)
        case "visibility":
            return () if value in _INHERITED else (("invisible", value in ("hidden", "collapse")),)
        case "opacity" | "zoom":
            factor = _factor(value)
            return ((name, max(factor, 0) if name == "opacity" or factor > 0 else 1),)
        case "filter":
            calls = dict(_CALL.findall(value))
            opacity = _factor(calls.pop("opacity", "1"))
            return ("filter", opacity), *(("outlined", True),) * bool(calls)
        case "text-shadow" | "text-stroke" | "text-stroke-width" | "mix-blend-mode":
            return () if value in _NOTHING else (("outlined", True),)
        case "background-clip" if "text" in value:
            return (("outlined", True),)
        case "box-shadow" if "inset" in value:
            return (("pictured", True),)
        case "animation" | "animation-name" | "all" if value != "none":
            return ("animated", True), *(("undisplayed", False),) * (name == "all")
        case "direction":
            return (("right to left", value == "rtl"),)
        case "unicode-bidi":
            return (("overridden", value in ("bidi-override", "isolate-override")),)
    return ()


def _boxing(name: str, value: str) -> Style:
    match name:
        case "display":
            return ("undisplayed", value == "none"), ("inline", value not in _BOXES)
        case "float" if value in ("left", "right"):
            return (("floated", True),)
        case "content-visibility":
            return (("skipped", value == "hidden"),)
        case "overflow" | "overflow-x" | "overflow-y":
            is_cut = name == "overflow" and value == "clip"
            return (("clipped", is_cut or value in ("hidden", "hidden hidden", "auto", "scroll")),)
        case "width" | "height" | "max-width" | "max-height":
            return ((name, 0 <= pixels(value) <= UNREADABLE_PIXELS),)
        case "min-width" | "min-height" | "padding" | "padding-bottom" | "padding-right":
            is_slight = all(pixels(one) <= UNREADABLE_PIXELS for one in value.split())
            return () if is_slight else (("roomy", True),)
        case "clip":
            sides = _arguments(value) if value.startswith("rect(") else []
            top, right, bottom, left = map(pixels, sides if len(sides) == 4 else [""] * 4)
            is_empty = bottom - top <= UNREADABLE_PIXELS or right - left <= UNREADABLE_PIXELS
            return (("cropped", is_empty),)
        case "clip-path":
            return (("masked", _is_empty_shape(value)),)
    return ()


def _placing(name: str, value: str) -> Style:
    """Text that is moved off the page can be moved back, so a far move also lifts it."""
    match name:
        case "position":
            is_free = value in ("absolute", "fixed")
            return ("free", is_free), ("shifted", value == "relative"), ("lifted", is_free)
        case "left" | "top" | "right" | "bottom":
            distance = pixels(value) * (1 if name in ("left", "top") else -1)
            is_aside = name in ("left", "right") and distance >= 5 * _FAR_PIXELS
            return (name, distance <= -_FAR_PIXELS or is_aside), *_lifting(distance)
        case "text-indent":
            return ("outdented", pixels(value) <= -_FAR_PIXELS), *_lifting(pixels(value))
        case "margin-left" | "margin-top" | "padding-left" | "padding-top":
            is_far = name[0] == "m" and pixels(value) <= -_FAR_PIXELS
            return ((name, True),) if is_far else _lifting(pixels(value))
        case "white-space" if value == "nowrap":
            return (("unwrapped", True),)
        case "transform":
            return _transform(name, value)
        case "scale" | "translate":
            return _transform(name, f"{name}({value})")
    return ()


def _lifting(distance: float) -> Style:
    return (("lifted", True),) if distance >= _FAR_PIXELS else ()


def _transform(trait: str, value: str) -> Style:
    scale, moves = 1.0, [0.0]
    for function, inside in _CALL.findall(value):
        arguments = _arguments(inside)
        if function in ("scale", "scalex", "scaley", "scale3d"):
            scale *= min((abs(_factor(one)) for one in arguments[:2]), default=1)
        elif function == "matrix" and len(arguments) == 6:
            a, b, c, d = map(_factor, arguments[:4])
            scale *= math.sqrt(abs(a * d - b * c))
        elif function in ("rotatex", "rotatey") and inside.lstrip("-") in ("90deg", "270deg"):
            scale = 0.0
        elif function in ("translate", "translatex", "translatey", "translate3d"):
            moves += [pixels(one) for one in arguments[:2] if "%" not in one]
    is_far = min(moves) <= -_FAR_PIXELS and max(moves) == 0
    return (trait, min(scale, 1e3)), ("translated", is_far), *_lifting(max(moves))


def _is_empty_shape(value: str) -> bool:
    shape, arguments = value.partition("(")[0], _arguments(value)
    if not arguments or not value.endswith(")"):
        return False
    if shape == "inset" and len(arguments) <= 4:
        shares = [_factor(one) if one.endswith("%") else 0 for one in arguments]
        top, right, bottom, left = [*shares, shares[1]] if len(shares) == 3 else (shares * 4)[:4]
        return top + bottom >= 1 or left + right >= 1
    if shape == "polygon":
        across, down = ({pixels(one) for one in arguments[start::2]} for start in (0, 1))
        return len(arguments) % 2 == 0 and min(len(across), len(down)) == 1
    return shape in ("circle", "ellipse") and 0 <= pixels(arguments[0]) <= 1


def _arguments(value: str) -> list[str]:
    return value.rpartition("(")[2].replace(",", " ").rstrip(")").split()


def _factor(value: str) -> float:
    found = _LENGTH.fullmatch(value.strip())
    if not found or found[2] not in ("", "%"):
        return 1
    return max(-1e3, min(float(found[1]) / (100 if found[2] else 1), 1e3))


def _font_size(value: str, is_alone: bool) -> float:
    """In pixels, or if negative as a multiple of the surrounding size."""
    if not is_alone:
        # The size is the last length before any line height, and a family must follow it.
        sizes = [*_LENGTH.finditer(re.split("[/,'\"]", value)[0])]
        is_valid = sizes and sizes[-1].end() < len(value) and "(" not in value
        value = sizes[-1][0] if is_valid else ""
    size = pixels(value)
    if not size >= 0:
        return -1 if value == "smaller" or value in _INHERITED else USUAL_PIXELS
    unit = value.lstrip("+-.0123456789")
    return -size / _PIXELS[unit] * _RELATIVE[unit] if unit in _RELATIVE else size
