"""The HTML parts of one message, read within the budgets that they share."""

import re
from itertools import compress

from hamwise.mail import limits
from hamwise.mail.html_layout import Layout
from hamwise.mail.html_syntax import Unusual, divided
from hamwise.mail.html_tags import Tag, tag_of
from hamwise.mail.style_sheets import Cascade, rules_of

_FROM_LINE = re.compile(r"\n>*From ")


class HtmlReader:
    def __init__(self, flaws: set[str]) -> None:
        self._flaws = flaws
        self._markup_left = limits.MAX_MARKUP
        self._css_left = limits.MAX_STYLE_SHEETS

    def read(self, html: str) -> Layout:
        quoted = 0
        if "From" in html:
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
        bare_text = ""
        try:
            if len(html) > self._markup_left:
                raise Unusual
            sources, contents, texts = divided(html)
            tags = [*map(tag_of, sources)]
            self._markup_left -= len(html)
        except Unusual:
            from hamwise.mail.html_tokenizer import tokenized

            whole, bare_text, self._markup_left = tokenized(html, self._markup_left)
            sources, contents, texts = whole
            tags = [*map(tag_of, sources)]
        unclosed_code = contents.pop() or ""
        layout.take(tags, texts, self._cascade(tags, contents))
        if self._markup_left < 0:
            self._flaws.add("more HTML than is laid out")
            layout.take_bare_text(bare_text)
            return ""
        return unclosed_code

    def _cascade(self, tags: list[Tag | None], contents: list[str | None]) -> Cascade | None:
        """A style sheet applies to the whole part, wherever in it it stands."""
        if not any(contents):
            return None
        raw = zip(compress(tags, contents), filter(None, contents), strict=False)
        sheets = "\0".join(css for tag, css in raw if tag and tag.is_style_sheet)[: self._css_left]
        self._css_left -= len(sheets)
        rules = rules_of(sheets)
        return Cascade(rules) if rules else None
