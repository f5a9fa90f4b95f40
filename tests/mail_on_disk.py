"""Writing mail to disk the way mail programs do."""

import re

ENVELOPE = b"From ann@work.example Mon Jan  5 09:00:00 2026\n"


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
