"""Noticing that a file holds many texts, which as one lesson would all get the one label."""

import re
from collections import Counter
from itertools import islice

from hamwise.sources.compression import ENDING

_SNIFFED_CHARACTERS = 1 << 16
_FEWEST_ROWS = 20
_FEWEST_LINES = 100
_REGULAR_SHARE = 0.9

ADVICE = (
    "many texts, a row each, and a file is learned as one; save each text in a file of its own, "
    "or give them to Filter.learn_many in Python"
)


def holds_many_texts(path: str, text: str, *, is_given_by_name: bool) -> bool:
    """A table, JSON records or, unless it lies among other texts or is piped in, a long list."""
    if re.search(r"\.(?:csv|tsv|jsonl|ndjson)" + ENDING, path.lower()):
        return True
    sample = text[:_SNIFFED_CHARACTERS].strip()
    lines = sample.splitlines()
    is_list = is_given_by_name and len(lines) >= _FEWEST_LINES and all(lines)
    return is_list or _is_json(sample) or any(_is_table(lines, mark) for mark in ",;\t|")


def _is_json(sample: str) -> bool:
    return sample.startswith(("[", "{")) and len(re.findall(r'{\s*"', sample)) >= _FEWEST_ROWS


def _is_table(lines: list[str], delimiter: str) -> bool:
    import csv

    rows = filter(None, csv.reader(lines, delimiter=delimiter))
    widths = Counter(map(len, islice(rows, _FEWEST_LINES)))
    return any(
        width > 1 and number >= max(_FEWEST_ROWS, _REGULAR_SHARE * widths.total())
        for width, number in widths.items()
    )
