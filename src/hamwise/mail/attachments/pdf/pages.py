"""Following a PDF's pages for their links, and the first one for its text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hamwise.mail import limits
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.document import Document
from hamwise.mail.attachments.pdf.file import PdfFile
from hamwise.mail.attachments.pdf.pen import Pen


def fill(found: Document, data: bytes, budget: Budget) -> None:
    file = PdfFile(data, budget)
    catalog = file.catalog()
    _add_link(found, file, catalog.get("OpenAction"))
    pages = islice(_pages(file, catalog), limits.MAX_PDF_PAGES)
    for number, (page, resources) in enumerate(pages):
        notes = []
        with budget.attempt():
            for note in map(file.dictionary, file.array(page.get("Annots"))):
                _add_link(found, file, note.get("A"))
                notes.append(note)
        if number == 0:
            found.text.append(Pen(file, budget).text_of(page, resources, notes))


def _pages(file: PdfFile, catalog: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each with its resources, which it may inherit."""
    waiting, seen = [(iter([catalog.get("Pages")]), None)], set()
    while waiting:
        children, inherited = waiting[-1]
        if (child := next(children, None)) is None:
            waiting.pop()
        elif (node := file.dictionary(child)) and id(node) not in seen:
            seen.add(id(node))
            resources = node.get("Resources", inherited)
            if "Kids" in node:
                waiting.append((iter(file.array(node["Kids"])), resources))
            else:
                yield node, resources


def _add_link(found: Document, file: PdfFile, action: Any) -> None:
    target = file.resolved(file.dictionary(action).get("URI"))
    if isinstance(target, bytes):
        # An address may be in UTF-16. In a file that needs a password it is noise.
        target = target[: 2 * limits.MAX_LINK_TARGET].removeprefix(b"\xfe\xff").replace(b"\0", b"")
        if re.match(rb"(?i)\s*(?:[a-z]{2,10}://|mailto:|tel:|www\.)", target):
            found.links.append(target.decode(errors="replace"))
