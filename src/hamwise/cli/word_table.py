"""The textbook's figures for some words, as `word` and `explain` show them."""

from collections.abc import Iterator

from hamwise.cli.terminal import printable
from hamwise.model.textbook import WordReport


def word_table(report: WordReport, prior: float) -> Iterator[str]:
    yield f"Of {report.spams:,} spams and {report.hams:,} hams:\n"
    rows = [("word", "in spam", "in ham", "p", "q", "r")]
    for one in report.words:
        counts = f"{one.spams:,}", f"{one.hams:,}"
        rows.append((printable(one.word), *counts, _share(one.p), _share(one.q), _ratio(one.r)))
    width = max(len(row[0]) for row in rows)
    for word, *cells in rows:
        yield " ".join([f"{word:{width}}", *(f"{cell:>10}" for cell in cells)])
    with_prior = "" if prior == 0.5 else f" with P(spam) = {prior:g}"
    yield f"\nCombined r{with_prior}: {_ratio(report.probability)}"


def _share(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.4g}"


def _ratio(ratio: float | None) -> str:
    return "undefined" if ratio is None else f"{ratio:.3f}"
