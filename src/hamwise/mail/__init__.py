"""From a message, in any form and any state of repair, to its Reading and its identity.

`reader` is the way in. `message` and `raw` tell mail from text, `mime` finds the parts, and `body`
gathers their text. HTML goes through `markup`, which leads to the `html_` and `style` modules.
"""

from hamwise.mail.charsets import UTF_16_MARKS, decode_text
from hamwise.mail.dates import sent_at
from hamwise.mail.identity import identify
from hamwise.mail.limits import MAX_MESSAGE_BYTES
from hamwise.mail.message import Message
from hamwise.mail.raw import Headers, attached_messages, header, is_mail
from hamwise.mail.reader import identify_and_read, read
from hamwise.mail.reading import Reading

__all__ = [
    "MAX_MESSAGE_BYTES",
    "UTF_16_MARKS",
    "Headers",
    "Message",
    "Reading",
    "attached_messages",
    "decode_text",
    "header",
    "identify",
    "identify_and_read",
    "is_mail",
    "read",
    "sent_at",
]
