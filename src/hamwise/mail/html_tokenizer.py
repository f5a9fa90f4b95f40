"""Any HTML, however odd or large, divided by turbohtml's WHATWG tokenizer."""

import re

from turbohtml import TokenType, tokenize

from hamwise.mail.html_syntax import CODE, Divided, count_attributes
from hamwise.mail.html_tags import BLOCKS, BREAK

_TEXT, _END_TAG = TokenType.TEXT, TokenType.END_TAG
_LONG_TAG = 4000
_COST_OF_REFERENCE = 10


def tokenized(html: str, budget: int) -> tuple[Divided, str, int]:
    """The HTML as far as the budget for tags goes, the bare text after it, and the budget left."""
    # The tokenizer leaves its content as raw text, but mail programs run no scripts.
    html = re.sub(r"(?i)<(/?)noscript", r"<\1span", html)
    divided: Divided = [None], [None], [""]
    sources, codes, texts = divided
    rest, starts_code = [], False
    for token in tokenize(html, capture_source=True):
        if name := token.tag:
            starts_code = name in CODE and token.type is not _END_TAG
            if budget >= 0 and (budget := budget - _cost(source := token.source or "")) >= 0:
                sources.append(source[1:])
                codes.append(None)
                texts.append("")
            elif name in BLOCKS:
                rest.append(BREAK)
        elif token.type is _TEXT:
            text = token.data or ""
            if budget < 0:
                rest.append("" if starts_code else text)
            elif starts_code:
                codes[-1] = text
            else:
                sources.append(None)
                codes.append(None)
                texts.append(text)
            starts_code = False
    return divided, "".join(rest), budget


def _cost(tag: str) -> int:
    if len(tag) <= _LONG_TAG:
        return len(tag)
    # A picture held in an attribute costs little, like text. Attributes and references do not.
    return _LONG_TAG + count_attributes(tag) + _COST_OF_REFERENCE * tag.count("&")
