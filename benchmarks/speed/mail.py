"""A corpus, stretched to any number of distinct messages, as files."""

import os
import shutil
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import Message

_MEMORY, _ROOM_WANTED = Path("/dev/shm"), 8 * 2**30


def quickest_place():
    """Memory if it has room, as a disk may take minutes to write and delete so many files."""
    return _MEMORY if _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > _ROOM_WANTED else None


def written(originals, count, folder):
    """Under ham/ and spam/ in the folder. When the originals run out, marked copies follow."""
    messages = []
    for label in "ham", "spam":
        (folder / label).mkdir(parents=True)
    for number, original in enumerate(islice(cycle(originals), count)):
        data = original.read()
        if number >= len(originals):
            mark = b"%b%d" % (folder.name.encode(), number)
            data = b"%b %b" % (data.rstrip(), mark) if original.is_text else _with_id(data, mark)
        path = folder / original.label / f"{number:07}{'.txt' if original.is_text else '.eml'}"
        path.write_bytes(data)
        messages.append(Message(original.label, path))
    # Or the writing would go on during a timing.
    os.sync()
    return messages


def warm(messages):
    """So that no filter pays for bringing the files into memory."""
    for message in messages:
        message.read()


def _with_id(data, mark):
    start = data.find(b"\n") + 1 if data.startswith(b"From ") else 0
    return b"%bMessage-ID: <%b@copy.invalid>\n%b" % (data[:start], mark, data[start:])
