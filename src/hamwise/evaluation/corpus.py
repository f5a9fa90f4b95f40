"""A labelled corpus in TREC form: an index with `spam PATH` or `ham PATH` on each line."""

from collections.abc import Iterator
from pathlib import Path

from hamwise.errors import InputError
from hamwise.evaluation.replay import Sample
from hamwise.labels import LABELS, Label
from hamwise.mail import decode_text, prepare


def read_index(index: Path) -> list[tuple[Label, str]]:
    """Each label, and its message's path from the index's folder."""
    rows: list[tuple[Label, str]] = []
    for number, line in enumerate(decode_text(index.read_bytes()).splitlines(), 1):
        match line.strip().split(None, 1):
            case [word, name] if (label := word.lower()) in LABELS:
                rows.append((label, name))
            case []:
                pass
            case _:
                raise InputError(f"{index}, line {number}: expected `spam PATH` or `ham PATH`")
    return rows


class Corpus:
    """Messages are read as they are reached. A `.txt` file is plain text; any other is mail."""

    def __init__(self, index: Path, limit: int | None = None) -> None:
        self._folder, self._rows = index.parent, read_index(index)[:limit]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Sample]:
        for label, name in self._rows:
            data = (self._folder / name).read_bytes()
            yield Sample(label, name, prepare(decode_text(data) if name.endswith(".txt") else data))
