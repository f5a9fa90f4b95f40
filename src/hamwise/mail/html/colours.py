"""The colours of CSS, and whether one can be seen on another."""

import colorsys
import math
import re
from collections.abc import Sequence
from typing import Final

import webcolors

from hamwise.mail.limits import remembered

# A colour is 0xTTRRGGBB, where T is its transparency, or else this.
UNKNOWN: Final = -1
BLACK: Final = 0x000000
WHITE: Final = 0xFFFFFF
TRANSPARENT: Final = 0xFF000000

_NAMED: Final = {name: webcolors.name_to_hex(name) for name in webcolors.names()} | {
    "transparent": "#0000",
    "rebeccapurple": "#639",
    "canvas": "#fff",
    "field": "#fff",
    "window": "#fff",
}
_HEX: Final = re.compile(r"#([0-9a-f]{3,4})|#([0-9a-f]{8})|#?([0-9a-f]{6})")
_NUMBER: Final = r"(?:[+-]?(?:\d*\.)?\d+(?:e[+-]?\d)?(?:%|deg|grad|rad|turn)?|none)"
_FUNCTION: Final = re.compile(
    rf"(?:(rgb|hsl)a?\(|(hwb|lab|lch|oklab|oklch)\(|color\(\s*(srgb|srgb-linear|display-p3)\s)"
    rf"\s*({_NUMBER}(?:[\s,]+{_NUMBER}){{2}})(?:\s*[,/]\s*({_NUMBER}))?\s*\)"
)
_MIX: Final = re.compile(r"color-mix\(\s*in [\w -]+,\s*([#\w]+)\s*(?:(\d+)%)?\s*,\s*([#\w]+)\s*\)")
_DEGREES: Final = {"": 1, "deg": 1, "grad": 0.9, "rad": 180 / math.pi, "turn": 360}
# What 100% stands for in each channel.
_WHOLES: Final = {
    "rgb": (255, 255, 255),
    "hsl": (360, 100, 100),
    "hwb": (360, 100, 100),
    "lab": (100, 125, 125),
    "lch": (100, 150, 360),
    "oklab": (1, 0.4, 0.4),
    "oklch": (1, 0.4, 360),
}
_OKLAB_TO_CONES: Final = (1, 0.39634, 0.21580), (1, -0.10556, -0.06385), (1, -0.08948, -1.29149)
_CONES_TO_RGB: Final = (
    (4.0767, -3.3077, 0.2310),
    (-1.2684, 2.6098, -0.3413),
    (-0.0042, -0.7034, 1.7076),
)
_XYZ_TO_RGB: Final = (
    (3.0220, -1.6174, -0.4049),
    (-0.9438, 1.9163, 0.0276),
    (0.0694, -0.2290, 1.1597),
)
"""From XYZ as a share of the D50 white."""
_LEAST_VISIBLE_DIFFERENCE: Final = 16


@remembered(most=1024, longest=50)
def colour_in(value: str) -> int:
    if found := _HEX.fullmatch(_NAMED.get(value, value)):
        digits = found[2] or found[3] or "".join(digit * 2 for digit in found[1])
        return int(digits[:6], 16) | (255 - int(digits[6:] or "ff", 16)) << 24
    if found := _FUNCTION.fullmatch(value):
        space = found[1] or found[2] or found[3]
        channels = map(_amount, found[4].replace(",", " ").split(), _WHOLES.get(space, (1, 1, 1)))
        levels = 1 - _amount(found[5] or "1", 1), *_in_rgb(space, *channels)
        return int.from_bytes(round(255 * _clamped(level)) for level in levels)
    if found := _MIX.fullmatch(value):
        one, other = colour_in(found[1]), colour_in(found[3])
        if 0 <= one <= WHITE and 0 <= other <= WHITE:
            return over(one | round(255 * _clamped(1 - int(found[2] or 50) / 100)) << 24, other)
    return UNKNOWN


def over(colour: int, background: int) -> int:
    """What a colour that may be translucent looks like on an opaque one."""
    if colour <= WHITE:
        return colour
    if background == UNKNOWN:
        return UNKNOWN
    clear, *levels = colour.to_bytes(4)
    pairs = zip(levels, background.to_bytes(3), strict=True)
    return int.from_bytes((top * (255 - clear) + below * clear) // 255 for top, below in pairs)


def look_alike(text: int, background: int) -> bool:
    if text == UNKNOWN or background == UNKNOWN:
        return 255 - (text >> 24) < _LEAST_VISIBLE_DIFFERENCE
    ink = over(text, background)
    return all(
        abs((ink >> shift & 255) - (background >> shift & 255)) < _LEAST_VISIBLE_DIFFERENCE
        for shift in (0, 8, 16)
    )


def _amount(text: str, whole: float) -> float:
    number = text.rstrip("%degratuno")
    unit = text[len(number) :]
    amount = float(number or 0) * (whole / 100 if unit == "%" else _DEGREES.get(unit, 0))
    return max(-1e6, min(amount, 1e6))


def _in_rgb(space: str, a: float, b: float, c: float) -> Sequence[float]:
    """CSS Color 4 §§5 to 10. Display P3 is near enough to sRGB."""
    match space:
        case "rgb":
            return a / 255, b / 255, c / 255
        case "hsl":
            return colorsys.hls_to_rgb(a / 360 % 1, _clamped(c / 100), _clamped(b / 100))
        case "hwb":
            white, black = _clamped(b / 100), _clamped(c / 100)
            whole, pure = max(1, white + black), colorsys.hls_to_rgb(a / 360 % 1, 0.5, 1)
            return [(level * (whole - white - black) + white) / whole for level in pure]
        case "lch" | "oklch":
            hue, chroma = math.radians(c), max(b, 0)
            return _in_rgb(space[:-2] + "ab", a, chroma * math.cos(hue), chroma * math.sin(hue))
        case "oklab":
            cones = [level**3 for level in _times(_OKLAB_TO_CONES, (_clamped(a), b, c))]
            return _in_rgb("srgb-linear", *_times(_CONES_TO_RGB, cones))
        case "lab":
            y = (100 * _clamped(a / 100) + 16) / 116
            roots = y + b / 500, y, y - c / 200
            xyz = [root**3 if root > 6 / 29 else (116 * root - 16) / 903.3 for root in roots]
            return _in_rgb("srgb-linear", *_times(_XYZ_TO_RGB, xyz))
        case "srgb-linear":
            return [1.055 * x ** (1 / 2.4) - 0.055 if x > 0.0031 else 12.92 * x for x in (a, b, c)]
    return a, b, c


def _times(matrix: Sequence[Sequence[float]], vector: Sequence[float]) -> list[float]:
    return [a * vector[0] + b * vector[1] + c * vector[2] for a, b, c in matrix]


def _clamped(level: float) -> float:
    return max(0, min(level, 1))
