"""Writing mail to disk the way mail programs do."""

import bz2
import gzip
import lzma
import re

import zstandard

ENVELOPE = b"From ann@work.example Mon Jan  5 09:00:00 2026\n"
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
}
EXCHANGE_STAND_IN = (
    b"From: Microsoft Exchange Server\nTo: Ann <ann@work.example>\n"
    b"Subject: Retrieval using the IMAP4 protocol failed for the following message:\n %d\n\n"
    b"The server couldn't retrieve the following message:\n"
)


def from_strangers(messages):
    """The same mail, each from an address of its own."""
    return [message.replace(b"@", b"-%d@" % n, 1) for n, message in enumerate(messages)]


def as_mbox(messages, envelope=ENVELOPE):
    return b"".join(
        envelope + re.sub(rb"(?m)^(>*From )", rb">\1", message) + b"\n" for message in messages
    )


def as_emlx(message, flags=1, length=None):
    properties = f"<dict><key>flags</key>\n<integer>{flags}</integer></dict>"
    plist = f'<?xml version="1.0"?>\n<plist version="1.0">{properties}</plist>\n'
    return b"%-10d\n" % (length or len(message)) + message + plist.encode()


def write_tree(top, files):
    for name, data in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(data)
    return top


def make_maildirs(top, *folders):
    for folder in folders:
        for part in "cur", "new", "tmp":
            (top / folder / part).mkdir(parents=True)
    return top
