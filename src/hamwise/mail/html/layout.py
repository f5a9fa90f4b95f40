"""The HTML parts of a message to shown text, hidden text and links, within shared budgets.

No tree is built, because a small message can stall or blind every tree builder.
"""

import re
from collections.abc import Iterator
from typing import Final, final

from turbohtml import Token, TokenType, tokenize

from hamwise.mail import limits
from hamwise.mail.html.elements import IMPLIED, OpenElements
from hamwise.mail.html.looks import BREAK
from hamwise.mail.html.style_sheets import Budget, StyleSheet
from hamwise.mail.html.tags import BLOCKS, CODE, KNOWN_TAGS, TABLE_FRAME, Tag, tag_for
from hamwise.mail.html.text import PageText
from hamwise.mail.links import resolved

_DEAREST_TAG: Final = 4000
_FROM_LINE: Final = re.compile(r"\n>*From ")
_TEXT: Final = TokenType.TEXT
_MAX_OPEN_ELEMENTS: Final = 150
_BACKDROP: Final = frozenset(("bgcolor", "background", "text", "style", "class", "id"))
_BODY_IN_DOUBT: Final = tag_for("<body background=?>")
_FOR_OUTLOOK: Final = re.compile(
    r"\[if (?=[^\]]{0,99}?(?:(?<![!(])\(*\b(?:mso|vml)|!\(*+(?![^\]]{0,9}mso)))[^\]]*+\]>",
    re.IGNORECASE,
)
_TEXT_AFTER_TAG: Final = re.compile(r">\s*+[^<\s]")
_OFFICE_SETTINGS: Final = re.compile(
    r"<(?:(xml|style)\b(.*?)(?:</\1>|\Z)|!?\[endif\])", re.IGNORECASE | re.DOTALL
)


@final
class Layout:
    def __init__(self, sheet: StyleSheet, has_mbox_quotes: bool) -> None:
        self._text = PageText(has_mbox_quotes)
        self.shown_text, self.hidden_text = self._text.shown_text, self._text.hidden_text
        self.tags: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.base = ""
        self.has_late_styles = False
        self.unclosed_code = ""
        self._sheet = sheet
        self._target = ""
        self._label_start = 0
        self._is_for_outlook = False
        self.elements = OpenElements(sheet)

    def take(self, tokens: Iterator[Token]) -> None:
        # One loop over local names: it runs for every token of every message.
        tags, elements, sheet = self.tags, self.elements, self._sheet
        names, opened, looks = elements.names, elements.tags, elements.known
        text, shown = self._text, self._text.shown
        # At the start of a line, neither a space nor another break changes anything.
        is_mid_line = False
        # No open element before this place is endable, which spares most searches of them.
        first_endable = 1
        for token in tokens:
            source = token.source
            if source is None:  # Only text has none.
                data: str = token.data  # type: ignore[assignment]
                if is_mid_line or not data.isspace():
                    look = looks[-1][0] if len(looks) == len(names) else elements.look()
                    if look.fate or names[-1] in TABLE_FRAME:
                        look = elements.look_of_text()
                        is_mid_line = text.add(data, look, is_mid_line, elements.outdents)
                    elif is_mid_line:
                        shown.append(data)
                    else:
                        shown += look.line_break, data
                        is_mid_line = True
                continue
            tag = KNOWN_TAGS.get(source)
            if tag is None:
                if token.tag is None:
                    if source.startswith("<!--["):
                        self._take_conditional(token.data or "")
                    continue
                tag = Tag(token.tag, token, source)
            name = tag.name
            if tag.is_end:
                if is_mid_line and tag.is_block:
                    is_mid_line = elements.look().takes_no_room
                elif name == "a":
                    self._end_anchor()
                if names[-1] == name:
                    names.pop()
                    opened.pop()
                    if len(looks) > len(names):
                        looks.pop()
                elif at := elements.place_of(name):
                    elements.close(at)
                elif name == "br":
                    tags.append(name)
                continue

            tags.append(name)
            if tag.parents:
                if names[-1] not in tag.parents:
                    if "table" not in names:
                        # A browser ignores the tag, but it was meant to part the words.
                        is_mid_line = False
                        continue
                    elements.enter_table(tag.parents)
            elif tag.ends:
                if name == "table" and names[-1] != "td":
                    elements.end_table_unless_in_cell()
                if first_endable < len(names) and not tag.ends.isdisjoint(names):
                    elements.end_any_of(tag.ends)
            if tag.target:
                self._add_link(tag)
            if tag.is_unusual and self._took_unusual(tag, token, tokens):
                continue
            if tag.opens:
                if len(names) > _MAX_OPEN_ELEMENTS:
                    elements.give_up()
                    if tag.parents:
                        continue
                if len(names) <= first_endable:
                    first_endable = len(names) if tag.is_endable else _MAX_OPEN_ELEMENTS
                names.append(name)
                opened.append(tag)
                if sheet.minds_order:
                    elements.look()
            elif sheet.minds_order and name != "head":
                elements.pass_over(tag)
            if is_mid_line and tag.is_block:
                is_mid_line = elements.look().takes_no_room
        self._end_anchor()

    def _took_unusual(self, tag: Tag, token: Token, tokens: Iterator[Token]) -> bool:
        """False if the tag is to be taken like any other after all."""
        name, elements = tag.name, self.elements
        if name in CODE:
            self._take_code(token, tokens, "template" in elements.names)
            if self._sheet.minds_order and self._text.shown:
                elements.pass_over(tag)
        elif name in elements.roots:
            self._take_root(tag)
        elif name == "base":
            self.base = self.base or tag.attributes.get("href", "")
        elif name == "select":
            if at := elements.place_of(name):
                elements.close(at)
            return bool(at)
        elif name == "form":
            return name in elements.names or elements.names[-1] in TABLE_FRAME
        elif name != "svg" and "svg" not in elements.names:
            return False
        elif name == "text":
            self._text.shown.append(BREAK)
            return token.self_closing
        elif not token.self_closing:
            # What a drawing says about itself is not drawn.
            elements.open(IMPLIED["template"], name)
        return True

    def _has_text(self) -> bool:
        return bool(self._text.shown) or self._has_hidden_text()

    def _has_hidden_text(self) -> bool:
        """Other than a title, which is one piece and a space."""
        return len(self._text.hidden) > 2 * ("title" in self.tags[:50])

    def _take_root(self, tag: Tag) -> None:
        roots = self.elements.roots
        if roots[tag.name] is IMPLIED[tag.name] and not self._has_text():
            roots[tag.name] = tag
        elif _BACKDROP.isdisjoint(tag.attributes) or tag.attributes == roots[tag.name].attributes:
            return
        else:
            # Mail programs differ on a late body, so the page's colour is not known.
            roots["body"] = _BODY_IN_DOUBT
            self.has_late_styles |= self._has_hidden_text()
        self.elements.known.clear()

    def _take_conditional(self, comment: str) -> None:
        """Outlook shows what such a comment holds. Its tags do not bear on the text around it."""
        if self._is_for_outlook:
            return
        sheets, html = _for_outlook(comment)
        for css in sheets:
            self._add_rules(css, "outlook")
        if not html:
            return
        inner = Layout(StyleSheet(Budget(0, 0)), False)
        inner._is_for_outlook = inner._sheet.is_complete = True
        inner.take(tokenize(html, capture_source=True))
        self.links += inner.links
        self._text.hidden += inner._text.hidden
        if inner._text.shown:
            self._text.shown += *inner._text.shown, BREAK

    def take_only_text(self, tokens: Iterator[Token]) -> None:
        shown, is_code = self._text.shown, False
        for token in tokens:
            if name := token.tag:
                is_code = name in CODE and token.type is not TokenType.END_TAG
                if name in BLOCKS:
                    shown.append(BREAK)
            elif token.type is _TEXT and not is_code:
                shown.append(token.data or "")

    def _take_code(self, start: Token, tokens: Iterator[Token], is_inert: bool) -> None:
        pieces = []
        for token in tokens:
            if token.type is not _TEXT:
                break
            pieces.append(token.data or "")
        else:
            # A browser would show nothing more, but webmail that strips such tags does.
            self.unclosed_code = "".join(pieces)
            return
        if start.tag == "style" and not is_inert:
            is_css = (start.attr("type") or "text/css").lower() == "text/css"
            self._add_rules("".join(pieces), start.attr("media") or "" if is_css else "unknown")

    def _add_rules(self, css: str, media: str) -> None:
        size = self._sheet.size
        self._sheet.add(css, media)
        if self._sheet.size > size:
            self.elements.known.clear()
            self.has_late_styles |= self._has_text()

    def _add_link(self, tag: Tag) -> None:
        if tag.name == "a":
            self._end_anchor()
            self._target, self._label_start = tag.target, len(self._text.shown)
        else:
            self.links.append((tag.target, tag.attributes.get("alt", "")))

    def _end_anchor(self) -> None:
        if self._target:
            self.links.append((self._target, self._text.shown_since(self._label_start)))
            self._target = ""


@limits.remembered(most=1024, longest=1000)
def _for_outlook(comment: str) -> tuple[list[str], str]:
    """The style sheets that may reveal text, and the HTML if it is worth reading."""
    found = _has_text_or_link(comment) and _FOR_OUTLOOK.match(comment)
    if not found:
        return [], ""
    html = comment[found.end() :][: limits.MAX_OUTLOOK_BLOCK]
    sheets = [
        content.partition(">")[2]
        for name, content in _OFFICE_SETTINGS.findall(html)
        if name.lower() == "style" and "display" in content.lower()
    ]
    html = _OFFICE_SETTINGS.sub("", html)
    return sheets, html if _has_text_or_link(f">{html}") or "src" in html else ""


def _has_text_or_link(html: str) -> bool:
    return "href" in html or bool(_TEXT_AFTER_TAG.search(html))


class HtmlReader:
    def __init__(self, flaws: set[str]) -> None:
        self._flaws = flaws
        self._markup_left = limits.MAX_MARKUP
        self._css_left = Budget(limits.MAX_STYLE_SHEETS, limits.MAX_SELECTOR_TESTS)

    def read(self, html: str) -> Layout:
        quoted = 0
        if "From " in html:
            # The mark that an mbox adds could as well be the end of a tag, so one always stays.
            html, quoted = _FROM_LINE.subn("\n>From ", "\n" + html)
        sheet = StyleSheet(self._css_left)
        layout = self._render(html, Layout(sheet, bool(quoted)))
        sheet.is_complete = True
        has_noscript = "noscript" in layout.tags
        if (layout.has_late_styles or has_noscript) and len(html) <= self._markup_left:
            if has_noscript:
                # The tokenizer leaves its content as raw text, but mail programs run no scripts.
                html = re.sub(r"(?i)<(/?)noscript", r"<\1span", html)
            again = Layout(sheet, bool(quoted))
            again.elements.roots = layout.elements.roots
            layout = self._render(html, again)
        if layout.unclosed_code:
            self._flaws.add("unclosed style or script")
            self._render(layout.unclosed_code, layout)
        if self._css_left.tests <= 0:
            self._flaws.add("more CSS than is applied")
        sheet.forget_scopes()
        layout.links = resolved(layout.links, layout.base)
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
            if source := token.source:
                self._markup_left -= min(len(source), _DEAREST_TAG) if token.tag else len(source)
                starts_code = token.tag in CODE and token.type is not TokenType.END_TAG
                if self._markup_left <= 0 and not starts_code:
                    return
