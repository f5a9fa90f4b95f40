"""Reading a bulk command's lessons on all cores."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from hamwise.cli.parallel import spread
from hamwise.filter.learning import packed
from hamwise.lesson import PackedMessage

T = TypeVar("T")


def pack_all(
    tagged: Iterable[tuple[T, bytes | str]], jobs: int
) -> Iterator[tuple[T, PackedMessage]]:
    for tag, row in spread(_pack, tagged, jobs):
        yield tag, PackedMessage._make(row)


def _pack(messages: list[bytes | str]) -> list[tuple[object, ...]]:
    return [tuple(packed(message)) for message in messages]
