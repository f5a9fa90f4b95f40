"""Whether text can be seen, given the styles of the elements around it. When in doubt, it can."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from hamwise.mail.html.colours import BLACK, TRANSPARENT, UNKNOWN, WHITE, look_alike, over
from hamwise.mail.html.styles import CURRENT_COLOUR, UNREADABLE_PIXELS, USUAL_PIXELS, Style

SHOWN, HIDDEN, OUTDENTED, REVERSED = range(4)
"""What becomes of text. Of outdented text, the first line is off the page."""

# The source has no NUL or lone surrogate left, so they can mark breaks while space is collapsed.
BREAK, QUOTED = "\0", chr(0xD800)

_FAINTEST = 0.05
_MAX_KNOWN_SURROUNDINGS = 32


class _Inherited(NamedTuple):
    is_removed: bool = False
    is_away: bool = False
    """Outside its box or the page, from where an element inside can bring text back."""
    is_outdented: bool = False
    is_invisible: bool = False
    folds: float = 0
    """How many closed `<details>` are around it."""
    size: float = USUAL_PIXELS
    scale: float = 1
    opacity: float = 1
    colour: int = BLACK
    fill: int = CURRENT_COLOUR
    background: int = WHITE
    is_outlined: bool = False
    """Drawn with more than its colour, such as a shadow."""
    is_right_to_left: bool = False
    is_reversed: bool = False
    is_quoted: bool = False


class Look:
    """What an element hands down to the text inside it."""

    __slots__ = ("fate", "inherited", "line_break", "takes_no_room")

    def __init__(self, of: _Inherited) -> None:
        self.inherited = of
        self.line_break = BREAK + QUOTED * of.is_quoted
        self.takes_no_room = of.is_removed or of.is_away or bool(of.folds)
        ink = of.colour if of.fill == CURRENT_COLOUR else of.fill
        if (
            (of.is_removed or of.is_away or of.is_invisible or of.folds)
            or (of.size * of.scale <= UNREADABLE_PIXELS or of.opacity <= _FAINTEST)
            or (not of.is_outlined and look_alike(ink, of.background))
        ):
            self.fate = HIDDEN
        else:
            self.fate = OUTDENTED if of.is_outdented else REVERSED if of.is_reversed else SHOWN


# Equal looks are one object, which makes them quick to hash.
_look = lru_cache(maxsize=4096)(Look)
PLAIN = _look(_Inherited())
DOUBTFUL = _look(_Inherited(colour=UNKNOWN, background=UNKNOWN))
REMOVED = _look(_Inherited(is_removed=True))

Restyling = Callable[[Look], Look]
"""From the look around an element to the look inside it."""


@lru_cache(maxsize=4096)
def restyling(style: Style) -> Restyling:
    traits = dict(style)
    for trait, value in style:
        if trait[-1] == "!":
            traits[trait[:-1]] = value
    return _LooksInside(traits).__getitem__


class _LooksInside(dict[Look, Look]):
    __slots__ = ("_has", "_is_away", "_is_box", "_is_outdented", "_removes", "_scale")

    def __init__(self, traits: dict[str, float]) -> None:
        self._has = has = traits.get
        # Sizes and transforms do nothing to a run of text, and a table grows to fit its text.
        self._is_box = is_box = bool(not has("inline", True) or has("free") or has("floated"))
        is_sized = is_box and not has("tabular")
        self._removes = bool(
            has("undrawn")
            or has("undisplayed")
            or has("masked")
            or (has("cropped") and has("free"))
            or (has("skipped") and is_sized)
        )
        is_small = has("width") or has("height") or has("max-width") or has("max-height")
        is_far = has("left") or has("top") or has("right") or has("bottom")
        is_outdented = (has("outdented") and is_box) or (has("margin-left") and not has("tabular"))
        self._is_outdented = bool(is_outdented)
        self._is_away = bool(
            (is_sized and has("clipped") and is_small and not has("roomy"))
            or (is_far and (has("free") or has("shifted")))
            or (has("free") and (has("margin-left") or has("margin-top")))
            or (is_box and has("translated"))
            or (is_outdented and has("unwrapped") and has("clipped"))
        )
        self._scale = has("zoom", 1) * (has("scale", 1) * has("transform", 1) if is_box else 1)

    def __missing__(self, around: Look) -> Look:
        if len(self) >= _MAX_KNOWN_SURROUNDINGS:
            self.clear()
        if around.inherited.is_removed or self._removes:
            inside = REMOVED
        elif self._has("animated"):
            inside = DOUBTFUL
        else:
            inside = _look(self._inside(around.inherited))
        self[around] = inside
        return inside

    def _inside(self, around: _Inherited) -> _Inherited:
        has, size, colour = self._has, around.size, around.colour
        is_lifted = has("lifted")
        if has("afresh"):
            size, colour = float(USUAL_PIXELS), BLACK if colour == BLACK else UNKNOWN
        if (own_colour := int(has("colour", CURRENT_COLOUR))) != CURRENT_COLOUR:
            colour = own_colour
        own_size, paint = has("size", -1), int(has("background", TRANSPARENT))
        # What lies under a lifted element is not known.
        background = UNKNOWN if is_lifted else around.background
        if paint != TRANSPARENT:
            background = over(colour if paint == CURRENT_COLOUR else paint, background)
        is_right_to_left = bool(has("right to left", around.is_right_to_left))
        return _Inherited(
            False,
            self._is_away or (around.is_away and not is_lifted),
            self._is_outdented or (around.is_outdented and not is_lifted),
            bool(has("invisible", around.is_invisible)),
            max(0, around.folds + has("folds", 0)),
            min(own_size if own_size >= 0 else -own_size * size, 1e4),
            min(around.scale * self._scale, 1e4),
            around.opacity * min(has("opacity", 1), 1) * min(has("filter", 1), 1),
            colour,
            int(has("fill", around.fill)),
            UNKNOWN if has("pictured") else background,
            bool(around.is_outlined or has("outlined")),
            is_right_to_left,
            is_right_to_left if has("overridden") else around.is_reversed and not self._is_box,
            bool(around.is_quoted or has("quoted")),
        )
