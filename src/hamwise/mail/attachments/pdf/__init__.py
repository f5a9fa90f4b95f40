"""The links of a PDF and the text of its first page.

`syntax` reads values, `file` finds objects, `encryption` and `packing` open streams, `fonts` turns
codes into letters, and `pages` follows what a page draws.
"""

from hamwise.mail.attachments.pdf.pages import fill

__all__ = ["fill"]
