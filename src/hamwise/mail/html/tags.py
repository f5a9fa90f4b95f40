"""What one HTML tag means for the text around it."""

import sys

from turbohtml import Token, TokenType

from hamwise.mail.html.styles import Style, restyling, style_of


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS = _names(
    "address article aside blockquote br caption center dd details div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre "
    "section summary table td textarea th tr ul"
)
CODE = _names("style script")
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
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

_MAX_KNOWN_TAGS = 8192
_MAX_KNOWN_SOURCE = 800
KNOWN_TAGS: dict[str, "Tag"] = {}
"""By source text. Most tags in a message were in it before, or in its sender's last one."""


class Tag:
    __slots__ = (
        "ends",
        "inline_style",
        "is_block",
        "is_code",
        "is_end",
        "label",
        "name",
        "opens",
        "own_style",
        "restyling",
        "selectors",
        "target",
    )

    def __init__(self, name: str, token: Token, source: str) -> None:
        self.name = name = sys.intern(name)
        self.is_block = name in BLOCKS
        self.is_end = token.type is TokenType.END_TAG
        if not self.is_end:
            self._take_start(name, token)
        if len(source) <= _MAX_KNOWN_SOURCE:
            if len(KNOWN_TAGS) >= _MAX_KNOWN_TAGS:
                KNOWN_TAGS.clear()
            KNOWN_TAGS[source] = self

    def _take_start(self, name: str, token: Token) -> None:
        attribute = token.attr
        self.ends: tuple[str, ...] = _ENDS.get(name, ())
        self.is_code = name in CODE
        self.opens = name not in _VOID
        self.target = ""
        if name in _TARGET_ATTRIBUTES:
            self.target = attribute(_TARGET_ATTRIBUTES[name]) or ""
            self.label = attribute("alt") or ""
        if self.opens:
            self.own_style = style = _own_style(name, token)
            self.inline_style = style_of(inline) if (inline := attribute("style")) else ()
            style += self.inline_style
            self.restyling = restyling(style) if style else None
            self.selectors = name, attribute("class") or "", attribute("id") or ""


def _own_style(name: str, token: Token) -> Style:
    """The style that a tag has of itself, or from attributes older than CSS."""
    style: Style = ()
    if name in _WITH_BACKGROUND:
        if colour := token.attr("bgcolor"):
            style = style_of("background:" + colour)
        if token.attr("background"):
            style += _PICTURED
        if name == "body" and (colour := token.attr("text")):
            style += style_of("color:" + colour)
    elif name == "font":
        if colour := token.attr("color"):
            style = style_of("color:" + colour)
        if token.attr("size"):
            style += _READABLE
    elif name == "a" and token.attr("href"):
        style = _LINK_STYLE
    elif name == "blockquote":
        style = (("quoted", True),)
    return style + _UNSHOWN if name == "title" or token.attr("hidden") is not None else style
