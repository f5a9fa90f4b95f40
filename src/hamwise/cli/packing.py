"""Reading a bulk command's lessons on all cores."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from hamwise.cli.parallel import spread
from hamwise.learning import packed
from hamwise.prepared import Packed

T = TypeVar("T")


def pack_all(tagged: Iterable[tuple[T, bytes | str]], jobs: int) -> Iterator[tuple[T, Packed]]:
    for tag, row in spread(_pack, tagged, jobs):
        yield tag, Packed._make(row)


def _pack(messages: list[bytes | str]) -> list[tuple[object, ...]]:
    return [tuple(packed(message)) for message in messages]
