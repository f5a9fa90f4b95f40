"""The colours of HTML and CSS, as far as needed to tell text from its background."""

import re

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
