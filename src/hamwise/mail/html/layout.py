"""The HTML parts of a message to shown text, hidden text and links, within shared budgets.

No tree is built, because a small message can stall or blind every tree builder.
"""

import re
from collections.abc import Iterator

from turbohtml import Token, TokenType, tokenize

from hamwise.mail import limits
from hamwise.mail.html.style_sheets import StyleSheet
from hamwise.mail.html.styles import DOUBTFUL, PLAIN
from hamwise.mail.html.tags import BLOCKS, CODE, KNOWN_TAGS, Tag
from hamwise.mail.reading import one_line

_DEAREST_TAG = 4000
_FROM_LINE = re.compile(r"\n>*From ")
_TEXT = TokenType.TEXT
# The source has no NUL left, so it can mark line breaks while white space is collapsed.
_BREAK = "\0"
# Nor has it any lone surrogate.
_QUOTED = "\ud800"
_BREAKS = _BREAK, _BREAK + _QUOTED
_SCOPES = frozenset(("table", "ul", "ol"))
_MAX_OPEN_ELEMENTS = 150


class Layout:
    def __init__(self, sheet: StyleSheet, has_mbox_quotes: bool) -> None:
        self._shown: list[str] = []
        self._hidden: list[str] = []
        self.tags: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.has_late_styles = False
        self.unclosed_code = ""
        self._sheet = sheet
        self._has_mbox_quotes = has_mbox_quotes
        self._target = ""
        self._label_start = 0

    def shown_text(self) -> str:
        return _in_lines(self._joined(self._shown))

    def hidden_text(self) -> str | None:
        """None if no element was hidden."""
        return _in_lines(self._joined(self._hidden)) if self._hidden else None

    def take(self, tokens: Iterator[Token]) -> None:
        # One loop over local names: it runs for every token of every message.
        shown, hidden, tags, known = self._shown, self._hidden, self.tags, KNOWN_TAGS.get
        sheet, rules, look, out = self._sheet, self._sheet.rules, PLAIN, shown
        names, outer = [""], [look]
        for token in tokens:
            source = token.source
            if source is None:  # Only text has none.
                out.append(token.data)  # type: ignore[arg-type]
                continue
            tag = known(source)
            if tag is None:
                if token.tag is None:
                    continue
                tag = Tag(token.tag, token, source)
            name = tag.name
            if name == "br":
                tags.append(name)
                out.append(_BREAKS[look.quoted])
                continue
            if tag.is_end:
                ended = out
                if name == "a":
                    self._end_anchor()
                if names[-1] == name:
                    names.pop()
                    look = outer.pop()
                elif at := _open_at(names, name):
                    look = outer[at]
                    del names[at:], outer[at:]
                out = hidden if look.hides else shown
                if tag.is_block:
                    ended.append(_BREAKS[look.quoted])
                continue

            tags.append(name)
            if tag.ends and (look.hides or names[-1] == name) and (at := _ended(names, tag.ends)):
                look = outer[at]
                out = hidden if look.hides else shown
                del names[at:], outer[at:]
            if tag.target:
                self._add_link(tag)
            if tag.is_code:
                self._take_code(token, tokens)
            elif tag.opens:
                if len(names) > _MAX_OPEN_ELEMENTS:
                    # Searching them all at each end tag would take quadratic time.
                    look, out, names, outer = DOUBTFUL, shown, [""], [look]
                names.append(name)
                outer.append(look)
                restyling = sheet[tag] if rules else tag.restyling
                if restyling is not None:
                    look = restyling(look)
                    if look.hides and out is shown:
                        hidden.append(" ")
                    out = hidden if look.hides else shown
            if tag.is_block:
                out.append(_BREAKS[look.quoted])
        self._end_anchor()

    def take_only_text(self, tokens: Iterator[Token]) -> None:
        shown, is_code = self._shown, False
        for token in tokens:
            if name := token.tag:
                is_code = name in CODE and token.type is not TokenType.END_TAG
                if name in BLOCKS:
                    shown.append(_BREAK)
            elif token.type is _TEXT and not is_code:
                shown.append(token.data or "")

    def _take_code(self, start: Token, tokens: Iterator[Token]) -> None:
        pieces = []
        for token in tokens:
            if token.type is not _TEXT:
                break
            pieces.append(token.data or "")
        else:
            # A browser would show nothing more, but webmail that strips such tags does.
            self.unclosed_code = "".join(pieces)
            return
        media = (start.attr("media") or "all").lower()
        if start.tag == "style" and self._sheet.room > 0 and media in ("all", "screen"):
            self._sheet.add("".join(pieces))
            if self._sheet.rules and not self.has_late_styles:
                self.has_late_styles = self._has_shown_text()

    def _has_shown_text(self) -> bool:
        return len(self._shown) > 200 or bool("".join(self._shown).strip(" \t\n\0"))

    def _add_link(self, tag: Tag) -> None:
        if tag.name == "a":
            self._end_anchor()
            self._target, self._label_start = tag.target, len(self._shown)
        else:
            self.links.append((tag.target, tag.label))

    def _end_anchor(self) -> None:
        if self._target:
            label = self._joined(self._shown[self._label_start :])
            self.links.append((self._target, label.replace(_BREAK, " ").replace(_QUOTED, "")))
            self._target = ""

    def _joined(self, pieces: list[str]) -> str:
        text = "".join(pieces)
        return text.replace("\n>From ", "\nFrom ") if self._has_mbox_quotes else text


class HtmlReader:
    def __init__(self, flaws: set[str]) -> None:
        self._flaws = flaws
        self._markup_left = limits.MAX_MARKUP
        self._css_left = limits.MAX_STYLE_SHEETS

    def read(self, html: str) -> Layout:
        quoted = 0
        if "From " in html:
            # The mark that an mbox adds could as well be the end of a tag, so one always stays.
            html, quoted = _FROM_LINE.subn("\n>From ", "\n" + html)
        sheet = StyleSheet(self._css_left)
        layout = self._render(html, Layout(sheet, bool(quoted)))
        self._css_left, sheet.room = sheet.room, 0
        has_noscript = "noscript" in layout.tags
        if (layout.has_late_styles or has_noscript) and len(html) <= self._markup_left:
            if has_noscript:
                # The tokenizer leaves its content as raw text, but mail programs run no scripts.
                html = re.sub(r"(?i)<(/?)noscript", r"<\1span", html)
            layout = self._render(html, Layout(sheet, bool(quoted)))
        if layout.unclosed_code:
            self._flaws.add("unclosed style or script")
            self._render(layout.unclosed_code, layout)
        return layout

    def _render(self, html: str, layout: Layout) -> Layout:
        tokens = tokenize(html, capture_source=True)
        if len(html) <= self._markup_left:
            self._markup_left -= len(html)
            layout.take(tokens)
            return layout
        layout.take(self._within_budget(tokens))
        if self._markup_left <= 0:
            self._flaws.add("more HTML than is laid out")
            layout.take_only_text(tokens)
        return layout

    def _within_budget(self, tokens: Iterator[Token]) -> Iterator[Token]:
        for token in tokens:
            yield token
            # Text costs little, and so does a picture held in an attribute.
            if token.tag:
                self._markup_left -= min(len(token.source or ""), _DEAREST_TAG)
                starts_code = token.tag in CODE and token.type is not TokenType.END_TAG
                if self._markup_left <= 0 and not starts_code:
                    return


def _open_at(names: list[str], tag: str) -> int:
    """The place of the innermost open element of that name, or 0."""
    return len(names) - 1 - names[::-1].index(tag) if tag in names else 0


def _ended(names: list[str], candidates: tuple[str, ...]) -> int:
    """The place of the open element that a start tag ends, or 0."""
    for name in candidates:
        if (at := _open_at(names, name)) and _SCOPES.isdisjoint(names[at:]):
            return at
    return 0


def _in_lines(text: str) -> str:
    lines = filter(None, map(str.strip, one_line(text).split(_BREAK)))
    if _QUOTED in text:
        return "\n".join(
            f"> {line[1:].lstrip()}" if line[0] == _QUOTED else line
            for line in lines
            if line != _QUOTED
        )
    return "\n".join(lines)
