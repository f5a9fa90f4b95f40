"""The HTML parts of one message, read within the budgets that they share."""

import re
from itertools import compress

from hamwise.mail import limits
from hamwise.mail.html_layout import Layout
from hamwise.mail.html_syntax import Divided, Unusual, divided
from hamwise.mail.html_tags import Tag, tag_of
from hamwise.mail.style_sheets import restyled, rules_of
from hamwise.mail.styles import Restyling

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
        layout = Layout(has_mbox_quotes=bool(quoted))
        if unclosed_code := self._lay_out(html, layout):
            # A browser would show nothing more, but webmail that strips such tags does.
            self._flaws.add("unclosed style or script")
            self._lay_out(unclosed_code, layout)
        return layout

    def _lay_out(self, html: str, layout: Layout) -> str:
        """Returns the content of a style or script that never ends."""
        tags, (_, codes, texts), bare_text = self._divided(html)
        unclosed_code = codes.pop() or ""
        layout.take(tags, texts, self._restyled(tags, codes))
        if self._markup_left >= 0:
            return unclosed_code
        self._flaws.add("more HTML than is laid out")
        layout.take_bare_text(bare_text)
        return ""

    def _divided(self, html: str) -> tuple[list[Tag | None], Divided, str]:
        """The tags, the pieces that they were made from, and the bare text past the budget."""
        if len(html) <= self._markup_left:
            try:
                pieces = divided(html)
                tags = [*map(tag_of, pieces[0])]
            except Unusual:
                pass
            else:
                self._markup_left -= len(html)
                return tags, pieces, ""
        from hamwise.mail.html_tokenizer import tokenized

        pieces, bare_text, self._markup_left = tokenized(html, self._markup_left)
        return [*map(tag_of, pieces[0])], pieces, bare_text

    def _restyled(self, tags: list[Tag | None], codes: list[str | None]) -> dict[Tag, Restyling]:
        """A style sheet applies to the whole part, wherever in it it stands."""
        if not any(codes):
            return {}
        with_code = zip(compress(tags, codes), filter(None, codes), strict=False)
        sheets = "\0".join(css for tag, css in with_code if tag and tag.is_style_sheet)[
            : self._css_left
        ]
        self._css_left -= len(sheets)
        rules = rules_of(sheets)
        return restyled(tags, rules) if rules else {}
