"""From a message, in any form and any state of repair, to its Reading and its identity.

`reader` is the way in: `read` gives the Reading, `identify` the identity, and `prepare` both. For
mail, `raw` finds the header block, `mime` finds the parts, and `body` gathers their text with the
help of `headers`, `html` and `attachments`. `limits` bounds the work at every step.
"""

from hamwise.mail.attachments.kinds import COMPOUND_FILE
from hamwise.mail.charsets import UTF_16_MARKS, decode_text
from hamwise.mail.dates import sent_at
from hamwise.mail.limits import MAX_MESSAGE_BYTES
from hamwise.mail.raw import Headers, attached_messages, header, is_mail
from hamwise.mail.reader import AnyMessage, Message, PreparedMessage, identify, prepare, read
from hamwise.mail.reading import Reading

__all__ = [
    "COMPOUND_FILE",
    "MAX_MESSAGE_BYTES",
    "UTF_16_MARKS",
    "AnyMessage",
    "Headers",
    "Message",
    "PreparedMessage",
    "Reading",
    "attached_messages",
    "decode_text",
    "header",
    "identify",
    "is_mail",
    "prepare",
    "read",
    "sent_at",
]
