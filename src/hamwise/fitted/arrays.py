"""What a snapshot's file holds: a line of JSON, the model's arrays, and a checksum."""

import json
import math
import mmap
import os
import threading
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from xxhash import xxh3_64

from hamwise.model import VERSION
from hamwise.store.files import explained, replacing

_ALIGNMENT = 64
_DIGEST_BYTES = 8
_MAPPED_FROM = 1_000_000
"""A mapping holds a file open, which a thousand users' small models could not afford."""
_FILES_REMEMBERED = 2_000

Arrays = dict[str, NDArray[Any]]
_Layout = list[tuple[str, list[int], np.dtype[Any], int]]
"""Each array's name, shape, type and offset."""


def save(path: Path, arrays: Arrays) -> None:
    # Not synced: one that a power cut damages fails its checksum and is rebuilt.
    with explained(path), replacing(path, in_store=True, durable=False) as file:
        write(file, arrays)


def write(file: BinaryIO, arrays: Arrays) -> None:
    layout = [(name, array.dtype.descr, array.shape) for name, array in arrays.items()]
    preface = json.dumps({"version": VERSION, "arrays": layout}).encode() + b"\n"
    digest = xxh3_64()
    for piece in memoryview(preface), *(one.ravel().view("u1").data for one in arrays.values()):
        for chunk in piece, memoryview(bytes(-len(piece) % _ALIGNMENT)):
            file.write(chunk)
            digest.update(chunk)
    file.write(digest.digest())


def load(path: Path) -> Arrays | None:
    """None if the file is gone, damaged, or from a release with another model."""
    try:
        with path.open("rb", buffering=0) as file:
            facts = os.fstat(file.fileno())
            if facts.st_size < _MAPPED_FROM:
                return parse(bytearray(file.read()))
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except (OSError, ValueError):
        return None
    layout = _layout_of_file(path, facts.st_ino, facts.st_size, facts.st_ctime_ns, data=data)
    return _laid_out(data, layout)


def parse(data: bytearray) -> Arrays | None:
    return _laid_out(data, _checked_layout(data))


@cached(LRUCache(_FILES_REMEMBERED), key=lambda *file, data: file, lock=threading.Lock())
def _layout_of_file(*file: object, data: mmap.mmap) -> _Layout | None:
    """A user's model may be opened again for each message, which needs few of its pages."""
    return _checked_layout(data)


def _checked_layout(data: mmap.mmap | bytearray) -> _Layout | None:
    if xxh3_64(memoryview(data)[:-_DIGEST_BYTES]).digest() != data[-_DIGEST_BYTES:]:
        return None
    offset = data.find(b"\n") + 1
    preface = json.loads(data[:offset])
    if preface["version"] != VERSION:
        return None
    layout: _Layout = []
    for name, fields, shape in preface["arrays"]:
        offset += -offset % _ALIGNMENT
        kind = np.dtype([tuple(field) for field in fields] if fields[0][0] else fields[0][1])
        # NumPy would take the bytes for pointers, and a size of -1 for all that is left.
        if kind.hasobject or not kind.itemsize or min(shape, default=0) < 0:
            return None
        layout.append((name, shape, kind, offset))
        offset += kind.itemsize * math.prod(shape)
    return layout


def _laid_out(data: mmap.mmap | bytearray, layout: _Layout | None) -> Arrays | None:
    if layout is None:
        return None
    return {name: np.ndarray(shape, kind, data, offset) for name, shape, kind, offset in layout}
