"""What one HTML tag means for the text around it."""

import re
import sys
from typing import Final, final

from turbohtml import Token, TokenType, tokenize

from hamwise.mail.html.colours import UNKNOWN, colour_in
from hamwise.mail.html.looks import Restyling, restyling
from hamwise.mail.html.styles import Style, style_of


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS: Final = _names(
    "address article aside blockquote br caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p "
    "pre section summary table td textarea th tr ul"
)
CODE: Final = _names("style script")
HEADINGS: Final = _names("h1 h2 h3 h4 h5 h6")
TABLE_FRAME: Final = _names("table tbody thead tfoot tr")
"""Where a table holds no text, so that a browser moves any that it finds to before the table."""
NEVER_DRAWN: Final = _names("audio iframe meter noembed noframes progress template title video")
_UNDISPLAYED: Final = _names("datalist rp")
_VOID: Final = _names(
    "area base basefont bgsound br col embed frame frameset hr image img input keygen link meta "
    "param source track wbr head colgroup"
)
"""With those that hold no text however they are written."""
_SECTIONS: Final = _names("tbody thead tfoot")
_PARENTS: Final = dict.fromkeys((*_SECTIONS, "caption"), _names("table")) | {
    "tr": _SECTIONS,
    "td": _names("tr"),
    "th": _names("tr"),
}
_UNUSUAL: Final = CODE | _names("base html body form select desc metadata text")
_WITH_BACKGROUND: Final = TABLE_FRAME | _names("body td th")
_TARGET_ATTRIBUTES: Final = dict.fromkeys(("a", "area", "v:roundrect", "v:rect"), "href") | {
    **dict.fromkeys(("iframe", "frame", "embed", "img"), "src"),
    **dict.fromkeys(("button", "input"), "formaction"),
    "form": "action",
    "object": "data",
}
# The open elements that a start tag ends without an end tag.
_ENDED_BY: Final = dict.fromkeys(BLOCKS - {"br", "textarea", "legend", *_PARENTS}, ("p",)) | {
    **{name: ("p", name) for name in HEADINGS},
    **{name: (name,) for name in ("a", "button", "nobr", "option")},
    **dict.fromkeys(("rp", "rt"), ("rp", "rt")),
    **dict.fromkeys(("dd", "dt"), ("dd", "dt", "p")),
    "li": ("li", "p"),
}
_OUTSIDE_DRAWINGS: Final = HEADINGS | _names(
    "b big blockquote center code dd div dl dt em i li ol p pre s small span strong sub sup "
    "table tt u ul"
)
_ENDS: Final = {
    name: frozenset(_ENDED_BY.get(name, ())) | ({"svg"} if name in _OUTSIDE_DRAWINGS else set())
    for name in (*_ENDED_BY, *_OUTSIDE_DRAWINGS)
}
_ENDABLE: Final = frozenset(name for ended in _ENDS.values() for name in ended)
_BOX: Final[Style] = (("inline", False),)
_CONTROL: Final[Style] = ("afresh", True), ("outlined", True)
_OWN_STYLES: Final[dict[str, Style]] = {
    **dict.fromkeys(BLOCKS, _BOX),
    **dict.fromkeys((*_PARENTS, "body", "html"), (*_BOX, ("tabular", True))),
    **dict.fromkeys(NEVER_DRAWN, (("undrawn", True),)),
    **dict.fromkeys(_UNDISPLAYED, style_of("display:none")),
    **dict.fromkeys(("button", "select", "textarea"), _CONTROL),
    # Without a doctype, a table inherits neither size nor colour.
    "table": (*_BOX, ("tabular", True), ("afresh", True)),
    "blockquote": (*_BOX, ("quoted", True)),
    "summary": (*_BOX, ("folds", -1)),
    "bdo": (("overridden", True),),
    "mark": style_of("color:black;background:yellow"),
    # A drawing has its own colours and its own scale.
    "svg": (("outlined", True), ("zoom", 100)),
}
# The page or the mail program chooses it.
_LINK_STYLE: Final[Style] = (("colour", UNKNOWN),)
_UNSHOWN: Final = style_of("display:none")
_READABLE: Final = style_of("font-size:medium")
_PICTURED: Final = style_of("background:url()")
_REFRESH: Final = re.compile(r"""[\s\d.]*+[;,\s]*+(?:url\s*=\s*)?['"]?+ *""", re.IGNORECASE)

_MAX_KNOWN_TAGS: Final = 8192
_MAX_KNOWN_SOURCE: Final = 800
_MAX_SOURCE_LISTED: Final = 20_000
_CONSULTED: Final = _names(
    "href src style class id hidden open color bgcolor background action content"
)
KNOWN_TAGS: Final[dict[str, "Tag"]] = {}
"""By source text. Most tags in a message were in it before, or in its sender's last one."""


@final
class Tag:
    __slots__ = (
        "_restyling",
        "_styles",
        "attributes",
        "ends",
        "is_block",
        "is_end",
        "is_endable",
        "is_unusual",
        "name",
        "opens",
        "parents",
        "target",
    )

    def __init__(self, name: str, token: Token, source: str) -> None:
        self.name = name = sys.intern(name)
        self.is_block = name in BLOCKS
        self.is_end = token.type is TokenType.END_TAG
        if len(source) <= _MAX_KNOWN_SOURCE:
            if len(KNOWN_TAGS) >= _MAX_KNOWN_TAGS:
                KNOWN_TAGS.clear()
            KNOWN_TAGS[source] = self
        if len(source) <= _MAX_SOURCE_LISTED:
            self.attributes = attributes = dict(token.attrs or ())
        else:
            # It may have a million of them.
            found = {one: token.attr(one) for one in _CONSULTED}
            self.attributes = attributes = {k: v for k, v in found.items() if v is not None}
        self.ends, self.parents = _ENDS.get(name), _PARENTS.get(name)
        self.is_endable = name in _ENDABLE
        """Whether the start tag of another element can end it."""
        self.opens = name not in _VOID
        self.is_unusual = name in _UNUSUAL or (self.opens and token.self_closing)
        self.target = ""
        if name in _TARGET_ATTRIBUTES:
            self.target = attributes.get(_TARGET_ATTRIBUTES[name]) or attributes.get(
                "xlink:href", ""
            )
        elif name == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            self.target = _REFRESH.sub("", attributes.get("content", ""), 1).rstrip("'\" ")
        self._styles: tuple[Style, Style] | None = None
        self._restyling: Restyling | None = None

    def styles(self) -> tuple[Style, Style]:
        """Its own, which is weaker than any rule, and that of its `style` attribute."""
        if self._styles is None:
            own = _own_style(self.name, self.attributes)
            self._styles = own, style_of(self.attributes.get("style", ""))
        return self._styles

    def restyling(self) -> Restyling:
        """Where no rule selects it."""
        if self._restyling is None:
            own, inline = self.styles()
            self._restyling = restyling(own + inline)
        return self._restyling


def tag_for(source: str) -> Tag:
    token = next(tokenize(source))
    return Tag(token.tag or "", token, source)


def _own_style(name: str, attributes: dict[str, str]) -> Style:
    """The style that a tag has of itself, or from attributes older than CSS."""
    style, attribute = _OWN_STYLES.get(name, ()), attributes.get
    if name in _WITH_BACKGROUND:
        if colour := attribute("bgcolor"):
            style += (("background", _old_colour(colour)),)
        if attribute("background"):
            style += _PICTURED
        if name == "body" and (colour := attribute("text")):
            style += (("colour", _old_colour(colour)),)
    elif name == "font":
        if colour := attribute("color"):
            style = (("colour", _old_colour(colour)),)
        if attribute("size"):
            style += _READABLE
    elif name == "a" and "href" in attributes:
        style = _LINK_STYLE
    elif name in ("details", "dialog") and "open" not in attributes:
        style += (("folds", 1),) if name == "details" else _UNSHOWN
    if "dir" in attributes:
        style += (("right to left", attributes["dir"].lower() == "rtl"),)
    return style + _UNSHOWN if "hidden" in attributes or "popover" in attributes else style


def _old_colour(value: str) -> int:
    """An attribute knows only names and opaque hexadecimal colours, and garbles the rest."""
    value = value.strip().lower()
    is_plain = value != "transparent" and (value.isalnum() or len(value) in (4, 7))
    return colour_in(value) if is_plain else UNKNOWN
