"""A name for a message that stays the same through delivery, saving and parsing."""

from xxhash import xxh3_128

from hamwise.mail.charsets import decode_text
from hamwise.mail.header_block import field
from hamwise.mail.header_values import decode_words
from hamwise.mail.ignored import untagged
from hamwise.mail.limits import MAX_DECODED_BYTES
from hamwise.mail.message import Message, Opened, open_message
from hamwise.mail.raw import Mail
from hamwise.mail.tidy import one_line, storable

# Line ends, folding and mbox quoting change these and nothing else.
_UNSTABLE = b" \t\n>"
_STEP = 2**20
_NAMING = (b"message-id", b"date", b"from", b"subject")


def identify(message: Message) -> str:
    """32 hexadecimal digits."""
    return identify_opened(open_message(message))


def identify_opened(content: Opened) -> str:
    if isinstance(content, Mail):
        return _identify_mail(content)
    if isinstance(content, list):
        return xxh3_128(b"fields\0" + "\0".join(map("\0".join, content)).encode()).hexdigest()
    if isinstance(content, bytes) and len(content) <= MAX_DECODED_BYTES:
        content = decode_text(content)
    if isinstance(content, str):
        content = storable(content.removeprefix("\ufeff")).encode()
    digest = xxh3_128(b"text\0")
    digest.update(content.strip())
    return digest.hexdigest()


def _identify_mail(mail: Mail) -> str:
    data, head, start, _ = mail
    lowered = head.lower()
    values = b"\n".join([field(head, lowered, name) for name in _NAMING])
    decoded = decode_words(values.decode(errors="backslashreplace"), set())
    others, _, subject = decoded.rpartition("\n")
    named = f"mail\0{others}\n{untagged(one_line(subject))}\0".replace("\n", "\0").encode()
    digest = xxh3_128(named.translate(None, _UNSTABLE))
    for at in range(start, len(data), _STEP):
        digest.update(data[at : at + _STEP].translate(None, _UNSTABLE))
    return digest.hexdigest()
