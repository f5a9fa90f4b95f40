"""Each kind of attachment to its reader."""

from hamwise.mail.attachments import invitations, markup, msg, pdf, signed, tnef
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.document import Document
from hamwise.mail.attachments.kinds import Kind, kind_of
from hamwise.mail.attachments.outlook import Item, as_mime


def unpacked(kind: Kind, data: bytes, budget: Budget) -> bytes:
    """The MIME entity in a container, or nothing if it has none."""
    if kind_of(data[:32], "") != kind:
        return b""
    if kind == "signed":
        return signed.entity(data, budget)
    item = Item()
    with budget.attempt():
        (msg if kind == "msg" else tnef).fill(item, data, budget)
    return as_mime(item, budget) if item.properties or item.attachments else b""


def document(kind: Kind, data: bytes, charset: str, budget: Budget) -> Document:
    found = Document()
    if kind == "pdf":
        with budget.attempt():
            pdf.fill(found, data, budget)
    elif kind == "calendar":
        with budget.attempt():
            invitations.fill(found, data, charset, budget)
    else:
        markup.fill(found, data, charset, budget, is_svg=kind == "svg")
    return found
