"""Taking a stream a few at a time. The quickest commands need it, so it imports next to nothing."""

from itertools import chain, islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypeVar

    T = TypeVar("T")


def batches(
    items: "Iterable[T]", most: int, size: "Callable[[T], int] | None" = None, full_at: int = 0
) -> "Iterator[list[T]]":
    """Of `most` items each, or fewer once their sizes add up to `full_at`.

    What came before a failure is handed over before the failure is.
    """
    batch: list[T] = []
    held = 0
    try:
        for item in items:
            batch.append(item)
            if len(batch) == most or (size and (held := held + size(item)) >= full_at):
                yield batch
                batch, held = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def only_one(items: "Iterator[T]") -> "tuple[T | None, Iterator[T]]":
    """The item if there is exactly one, and all the items again."""
    first = list(islice(items, 2))
    return first[0] if len(first) == 1 else None, chain(first, items)
