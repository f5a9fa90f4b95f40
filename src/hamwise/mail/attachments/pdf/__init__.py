"""The links of a PDF and the text of its first page.

`syntax` reads values, `file` finds objects, `encryption` and `packing` open streams, `fonts` turns
codes into letters, `pages` finds pages and links, `pen` follows what a page draws, and `words`
tidies that into text.
"""

from hamwise.mail.attachments.pdf.pages import fill

__all__ = ["fill"]
