"""HTML and SVG files, made ready for the reader of HTML parts."""

import re
from itertools import islice

from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.document import Document
from hamwise.mail.charsets import decode_declared

# Unlike mail, a file opens in a browser, which runs its scripts.
_REDIRECT = re.compile(
    r"""location(?:\.href|\.replace|\.assign)?\s{0,9}[=(]\s{0,9}["'`](https?://[^\s"'`]{1,300})"""
)
_ENTITY = re.compile(r"""<!ENTITY\s{1,9}(\w{1,40})\s{1,9}(["'])(.{0,2000}?)\2\s{0,9}>""", re.DOTALL)
_MOST = 20
_PROLOG = 20_000
# What SVG writes differently from HTML, and HTML's way.
_AS_HTML = [
    (re.compile(svg), html)
    for svg, html in [
        (r"<(/?)\w{1,20}:(?=(?:a|text|tspan|script|style|title)\b)", r"<\1"),
        (r"xlink:href", "href"),
        (r"<!\[CDATA\[|\]\]>", ""),
        # Shapes say nothing, and a drawing has enough of them to use up the budget for tags.
        (r"<(?:path|rect|circle|line|polygon|stop|style|script|title)\b[^<>]*+(?<=/)>", ""),
        (r"<(?=text[\s>]|tspan\s[^<>]{0,200}?\bd?y=)", "<br><"),
        (r"<(/?)(?:desc|metadata)\b", r"<\1script"),
    ]
]


def fill(found: Document, data: bytes, charset: str, budget: Budget, *, is_svg: bool) -> None:
    # A file declares its charset inside, so the lack of one outside is no flaw.
    text = decode_declared(data, charset, set())
    found.links += (match[1] for match in islice(_REDIRECT.finditer(text), _MOST))
    if is_svg:
        with budget.attempt():
            budget.spend(text.count("<") * 2 + text.count("]") + len(text) // 32)
            text = _with_entities(text, budget)
            for pattern, replacement in _AS_HTML:
                text = pattern.sub(replacement, text)
    found.html.append(text)


def _with_entities(text: str, budget: Budget) -> str:
    """Entities within entities stay as they are, since that is how they are made to explode."""
    end = text.find("]>", 0, _PROLOG)
    if end < 0 or "<!ENTITY" not in text[:end]:
        return text
    budget.spend(20 * text.count("<!ENTITY", 0, end) + text.count("&"))
    values = {name: value for name, _, value in _ENTITY.findall(text, 0, end)}
    return re.sub(r"&(\w{1,40});", lambda use: values.pop(use[1], use[0]), text[end + 2 :])
