"""The HTML parts of one message, read within the budgets that they share."""

import re
from collections.abc import Iterator

from turbohtml import Token, TokenType, tokenize

from hamwise.mail import limits
from hamwise.mail.html.layout import Layout
from hamwise.mail.html.style_sheets import StyleSheet
from hamwise.mail.html.tags import CODE

_DEAREST_TAG = 4000
_FROM_LINE = re.compile(r"\n>*From ")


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
