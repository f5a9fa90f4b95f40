"""What one HTML tag means for the text around it."""

import sys

from hamwise.mail.html_syntax import CODE, parsed
from hamwise.mail.memo import remembered
from hamwise.mail.styles import Style, restyling, style_of


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


BREAK = "\0"
"""Marks the edge of a block while white space is collapsed. No HTML has a NUL left."""
BLOCKS = _names(
    "address article aside blockquote br caption center dd details div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre "
    "section summary table td textarea th tr ul"
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_NEVER_OPEN = _VOID.union(CODE)
_ON_SCREEN = ("", "all", "screen")
_WITH_BACKGROUND = _names("body table tbody td th tr")
_TARGET_ATTRIBUTES = {"a": "href", "area": "href", "form": "action", "iframe": "src", "img": "src"}
# The open elements that a start tag ends without an end tag.
_ENDS = dict.fromkeys(BLOCKS - {"br"}, ("p",)) | {
    "a": ("a",),
    "body": ("head",),
    "li": ("li", "p"),
    "dd": ("dd", "dt", "p"),
    "dt": ("dd", "dt", "p"),
    "td": ("td", "th"),
    "th": ("td", "th"),
    "tr": ("tr",),
    "option": ("option",),
}
_LINK_STYLE = style_of("color:#0000ee")
_UNSHOWN = style_of("display:none")
_READABLE = style_of("font-size:medium")
_PICTURED = style_of("background:url()")


class Tag:
    __slots__ = (
        "ends",
        "inline_style",
        "is_block",
        "is_end",
        "is_style_sheet",
        "label",
        "name",
        "opens",
        "own_style",
        "restyling",
        "selectors",
        "target",
    )

    def __init__(self, source: str) -> None:
        name, attributes = parsed(source)
        self.name = name = sys.intern(name)
        self.is_block = name in BLOCKS
        # Browsers take `</br>` for `<br>`.
        self.is_end = source[0] == "/" and name != "br"
        self.opens = not self.is_end and name not in _NEVER_OPEN
        if self.is_end:
            return
        self.ends: tuple[str, ...] = _ENDS.get(name, ())
        self.is_style_sheet = name == "style" and attributes.get("media", "").lower() in _ON_SCREEN
        self.target = ""
        if name in _TARGET_ATTRIBUTES:
            self.target = attributes.get(_TARGET_ATTRIBUTES[name], "")
            self.label = attributes.get("alt", "")
        if self.opens:
            self.own_style = style = _own_style(name, attributes)
            self.inline_style = style_of(attributes["style"]) if "style" in attributes else ()
            style += self.inline_style
            self.restyling = restyling(style) if style else None
            self.selectors = name, attributes.get("class", ""), attributes.get("id", "")


@remembered(most=8192, longest=800)
def tag_of(source: str | None) -> Tag | None:
    """Most tags in a message were in it before, or in its sender's last one."""
    return Tag(source) if source else None


def _own_style(name: str, attributes: dict[str, str]) -> Style:
    """The style that a tag has of itself, or from attributes older than CSS."""
    style: Style = ()
    if name in _WITH_BACKGROUND:
        if colour := attributes.get("bgcolor"):
            style = style_of("background:" + colour)
        if attributes.get("background"):
            style += _PICTURED
        if name == "body" and (colour := attributes.get("text")):
            style += style_of("color:" + colour)
    elif name == "font":
        if colour := attributes.get("color"):
            style = style_of("color:" + colour)
        if attributes.get("size"):
            style += _READABLE
    elif name == "a" and attributes.get("href"):
        style = _LINK_STYLE
    return style + _UNSHOWN if name == "title" or "hidden" in attributes else style
