"""As much of CSS and its colours as decides whether text can be seen. When in doubt, it can.

Mail repeats a few hundred declarations endlessly, so each step here is cached.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from hamwise.mail.limits import remembered

# A colour is 0xRRGGBB, or one of these.
UNKNOWN = -1
TRANSPARENT = -2

_NAMED = {
    "white": "ffffff",
    "snow": "fffafa",
    "ivory": "fffff0",
    "ghostwhite": "f8f8ff",
    "floralwhite": "fffaf0",
    "whitesmoke": "f5f5f5",
    "black": "000000",
    "silver": "c0c0c0",
    "gray": "808080",
    "grey": "808080",
    "red": "ff0000",
    "lime": "00ff00",
    "green": "008000",
    "blue": "0000ff",
    "navy": "000080",
    "yellow": "ffff00",
}
_HEX = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})")
_RGB = re.compile(r"rgba?\( *(\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})(?:[, /]+(\d?\.?\d+))? *\)")
_LEAST_VISIBLE_DIFFERENCE = 16


def colour_in(value: str) -> int:
    if value == "transparent":
        return TRANSPARENT
    if found := _HEX.fullmatch(_NAMED.get(value, value)):
        return int(found[1] or "".join(digit * 2 for digit in found[2]), 16)
    if found := _RGB.fullmatch(value):
        opacity = float(found[4] or 1)
        if opacity <= 0.05:
            return TRANSPARENT
        if opacity >= 0.95:
            return int.from_bytes(min(int(level), 255) for level in found.groups()[:3])
    return UNKNOWN


def look_alike(text: int, background: int) -> bool:
    if text < 0 or background < 0:
        return text == TRANSPARENT
    return (
        abs((text >> 16) - (background >> 16)) < _LEAST_VISIBLE_DIFFERENCE
        and abs((text >> 8 & 255) - (background >> 8 & 255)) < _LEAST_VISIBLE_DIFFERENCE
        and abs((text & 255) - (background & 255)) < _LEAST_VISIBLE_DIFFERENCE
    )


Effect = tuple[str, int]
"""What a declaration does: a trait and its value. The trait of an `!important` one ends in `!`."""
Style = tuple[Effect, ...]
"""Effects from weakest to strongest."""

_COMMENT = re.compile(r"/\*[^*]*+(?:\*(?!/)[^*]*+|)*+(?:\*/)?")
_LENGTH = re.compile(r"(?<![\w.(,-])(-?(?:\d+(?:\.\d*)?|\.\d+))([a-z%]*)")
_PIXELS = {"px": 1, "": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "mm": 3.8}
_LARGEST_UNREADABLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -900
# A trait, and the length at or below which it holds.
_LENGTH_TRAITS = {
    "opacity": ("faded", 0.05),
    "height": ("flat", 1),
    "max-height": ("squashed", 1),
    "max-width": ("narrowed", 1),
    "text-indent": ("outdented", _OFF_SCREEN_PIXELS),
    "left": ("far left", _OFF_SCREEN_PIXELS),
    "top": ("far up", _OFF_SCREEN_PIXELS),
}
_PROPERTIES = {"color", "font", "font-size", "background", "background-color", "background-image"}
_PROPERTIES |= {"display", "visibility", "overflow", "position", *_LENGTH_TRAITS}
_NO_CHANGE = ("", "inherit", "unset", "currentcolor")
_MAX_KNOWN_SURROUNDINGS = 32
_MAX_DECLARATIONS = 200


class Look:
    """What an element hands down to the text inside it."""

    __slots__ = ("background", "colour", "hides", "invisible", "quoted", "removed", "tiny")

    def __init__(
        self, removed: int, invisible: int, tiny: int, colour: int, background: int, quoted: int
    ) -> None:
        self.quoted = quoted
        self.removed, self.invisible, self.tiny = removed, invisible, tiny
        self.colour, self.background = colour, background
        self.hides = bool(removed or invisible or tiny) or look_alike(colour, background)


# Equal looks are one object, which makes them quick to hash.
_look = lru_cache(maxsize=4096)(Look)
PLAIN = _look(False, False, False, 0x000000, 0xFFFFFF, False)
DOUBTFUL = _look(False, False, False, UNKNOWN, UNKNOWN, False)


Restyling = Callable[[Look], Look]
"""From the look around an element to the look inside it."""


class _LooksInside(dict[Look, Look]):
    __slots__ = ("_removes", "_traits")

    def __init__(self, style: Style) -> None:
        self._traits = traits = dict(style)
        for trait, value in style:
            if trait[-1] == "!":
                traits[trait[:-1]] = value
        has = traits.get
        self._removes = bool(
            has("undisplayed")
            or has("faded")
            or has("outdented")
            or (has("clipped") and (has("flat") or has("squashed") or has("narrowed")))
            or (has("positioned") and (has("far left") or has("far up")))
        )

    def __missing__(self, around: Look) -> Look:
        if around.removed:
            return around
        if len(self) >= _MAX_KNOWN_SURROUNDINGS:
            self.clear()
        has = self._traits.get
        inside = self[around] = _look(
            self._removes,
            has("invisible", around.invisible),
            has("tiny", around.tiny),
            has("colour", around.colour),
            UNKNOWN if has("pictured") else has("background", around.background),
            has("quoted", around.quoted),
        )
        return inside


@lru_cache(maxsize=4096)
def restyling(style: Style) -> Restyling:
    return _LooksInside(style).__getitem__


@remembered(most=4096, longest=800)
def style_of(declarations: str) -> Style:
    last = without_comments(declarations).rsplit(";", _MAX_DECLARATIONS)[-_MAX_DECLARATIONS:]
    return tuple(filter(None, map(_effect, last)))


def without_comments(css: str) -> str:
    return _COMMENT.sub("", css) if "*" in css else css


@remembered(most=8192, longest=200)
def _effect(declaration: str) -> Effect | None:
    name, _, value = declaration.lower().partition(":")
    name = name.strip()
    if name not in _PROPERTIES:
        return None
    value, important, _ = value.partition("!")
    value = value.strip()[:100]
    effect = None if value in _NO_CHANGE else _effect_of(name, value)
    return effect and (effect[0] + important, effect[1])


def _effect_of(name: str, value: str) -> Effect | None:
    match name:
        case "display":
            return "undisplayed", value == "none"
        case "visibility":
            return "invisible", value in ("hidden", "collapse")
        case "overflow":
            return "clipped", value == "hidden"
        case "position":
            return "positioned", value != "static"
        case "color":
            return "colour", colour_in(value)
        case "font" | "font-size":
            return _font_effect(value)
        case "background" | "background-color" | "background-image":
            if "url(" in value or "gradient(" in value:
                return "pictured", True
            colour = colour_in(value)
            return None if value == "none" or colour == TRANSPARENT else ("background", colour)
    trait, limit = _LENGTH_TRAITS[name]
    length = _LENGTH.fullmatch(value)
    return trait, length is not None and _pixels(length[1], length[2]) <= limit


def _font_effect(value: str) -> Effect | None:
    # In the `font` shorthand the size is the last length before any line height.
    lengths = _LENGTH.findall(value.partition("/")[0].partition(",")[0])
    if not lengths or "(" in value:
        return "tiny", False
    is_tiny = 0 <= _pixels(*lengths[-1]) <= _LARGEST_UNREADABLE_PIXELS
    is_relative = lengths[-1][1] in ("em", "%")
    return None if is_relative and float(lengths[-1][0]) <= 2 and not is_tiny else ("tiny", is_tiny)


def _pixels(number: str, unit: str) -> float:
    return float(number) * _PIXELS.get(unit, 100)
