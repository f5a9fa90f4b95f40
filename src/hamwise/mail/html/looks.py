"""Whether text can be seen, given the styles of the elements around it. When in doubt, it can."""

from functools import lru_cache
from typing import Final, NamedTuple, final

from hamwise.mail.html.colours import BLACK, TRANSPARENT, UNKNOWN, WHITE, look_alike, over
from hamwise.mail.html.styles import CURRENT_COLOUR, UNREADABLE_PIXELS, USUAL_PIXELS, Style

SHOWN: Final = 0
HIDDEN: Final = 1
OUTDENTED: Final = 2
REVERSED: Final = 3
"""What becomes of text. Of outdented text, the first line is off the page."""

# The source has no NUL or lone surrogate left, so they can mark breaks while space is collapsed.
BREAK: Final = "\0"
QUOTED: Final = chr(0xD800)

_FAINTEST: Final = 0.05
_SIZES: Final = "width", "height", "max-width", "max-height"
_SIDES: Final = "left", "top", "right", "bottom"
_MAX_KNOWN_SURROUNDINGS: Final = 32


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


@final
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
_look: Final = lru_cache(maxsize=4096)(Look)
PLAIN: Final = _look(_Inherited())
DOUBTFUL: Final = _look(_Inherited(colour=UNKNOWN, background=UNKNOWN))
REMOVED: Final = _look(_Inherited(is_removed=True))


@final
class Restyling:
    """What a style makes of the look around an element."""

    __slots__ = ("_has", "_is_away", "_is_box", "_is_outdented", "_looks", "_removes", "_traits")

    def __init__(self, style: Style) -> None:
        traits = dict(style)
        for trait, value in style:
            if trait.endswith("!"):
                traits[trait[:-1]] = value
        self._traits = traits
        self._has = has = {trait for trait, value in traits.items() if value}
        """The traits that are true."""
        self._looks: dict[Look, Look] = {}
        # Sizes and transforms do nothing to a run of text, and a table grows to fit its text.
        is_box = not traits.get("inline", True) or "free" in has or "floated" in has
        is_sized = is_box and "tabular" not in has
        self._is_box = is_box
        self._removes = (
            ("undrawn" in has or "undisplayed" in has or "masked" in has)
            or ("cropped" in has and "free" in has)
            or ("skipped" in has and is_sized)
        )
        self._is_outdented = ("outdented" in has and is_box) or (
            "margin-left" in has and "tabular" not in has
        )
        self._is_away = (
            (is_sized and "clipped" in has and "roomy" not in has and not has.isdisjoint(_SIZES))
            or (("free" in has or "shifted" in has) and not has.isdisjoint(_SIDES))
            or ("free" in has and ("margin-left" in has or "margin-top" in has))
            or (is_box and "translated" in has)
            or (self._is_outdented and "unwrapped" in has and "clipped" in has)
        )

    def inside(self, around: Look) -> Look:
        look = self._looks.get(around)
        if look is None:
            if len(self._looks) >= _MAX_KNOWN_SURROUNDINGS:
                self._looks.clear()
            if around is REMOVED or self._removes:
                look = REMOVED
            else:
                look = DOUBTFUL if "animated" in self._has else _look(self._of(around.inherited))
            self._looks[around] = look
        return look

    def _of(self, around: _Inherited) -> _Inherited:
        has, traits, size, colour = self._has, self._traits, around.size, around.colour
        is_lifted = "lifted" in has
        if "afresh" in has:
            size, colour = float(USUAL_PIXELS), BLACK if colour == BLACK else UNKNOWN
        if "colour" in traits and traits["colour"] != CURRENT_COLOUR:
            colour = int(traits["colour"])
        if "size" in traits:
            size = traits["size"] if traits["size"] >= 0 else -traits["size"] * size
        # What lies under a lifted element is not known.
        background = UNKNOWN if is_lifted else around.background
        if "background" in traits and (paint := int(traits["background"])) != TRANSPARENT:
            background = over(colour if paint == CURRENT_COLOUR else paint, background)
        scale = traits.get("scale", 1.0) * traits.get("transform", 1.0) if self._is_box else 1.0
        opacity = min(traits.get("opacity", 1.0), 1.0) * min(traits.get("filter", 1.0), 1.0)
        is_right_to_left = bool(traits.get("right to left", around.is_right_to_left))
        return _Inherited(
            False,
            self._is_away or (around.is_away and not is_lifted),
            self._is_outdented or (around.is_outdented and not is_lifted),
            "invisible" in has if "invisible" in traits else around.is_invisible,
            max(0.0, around.folds + traits.get("folds", 0.0)),
            min(size, 1e4),
            min(around.scale * (traits.get("zoom", 1.0) * scale), 1e4),
            around.opacity * opacity,
            colour,
            int(traits["fill"]) if "fill" in traits else around.fill,
            UNKNOWN if "pictured" in has else background,
            around.is_outlined or "outlined" in has,
            is_right_to_left,
            is_right_to_left if "overridden" in has else around.is_reversed and not self._is_box,
            around.is_quoted or "quoted" in has,
        )


restyling: Final = lru_cache(maxsize=4096)(Restyling)
