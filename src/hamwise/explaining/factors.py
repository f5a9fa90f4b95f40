"""Gathering clues into the things that a person can see: words, links and files."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from hamwise.evidence.clue_types import BODY, CONSISTENCY, HEADERS, LINKS, ROUTE, SENDER
from hamwise.evidence.clues import Spot, locate_clues
from hamwise.evidence.disguise import undisguised
from hamwise.mail import Reading
from hamwise.verdict import Factor, FactorKind

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
_ADDRESS = r"https?://[^\s<>\"]+"
_WORD = re.compile(
    rf"{_ADDRESS}|[$£€¥]?{_LETTERS}(?:(?:['\u2019.@-]|(?<=\d)[,:/](?=\d)){_LETTERS})*%?"
    rf"|[{_UNSPACED}][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*"
)
_HOST = re.compile(r"[\w.:-]*\w")
_JOINS_FROM = 0.3
"""The share of a word's weight that its neighbour needs, to be named in one phrase with it."""
_MOST_WORDS, _MOST_UNSPACED, _LONGEST = 4, 8, 60

_SENDER, _OTHER_LINKS = "who it says it is from", "the way its links are written"
WHO_FROM: tuple[FactorKind, str] = "other", _SENDER
_BY_HEADER = {"From": _SENDER, "To": "whom it is addressed to", "Cc": "whom it is addressed to"}
_BY_WITNESS = {
    HEADERS: "the technical details in its headers",
    ROUTE: "the servers it came through",
    CONSISTENCY: "how well its sender matches its links and servers",
}

Totals = defaultdict[tuple[FactorKind, str], float]


def gather(shown: Reading, leanings: Sequence[float]) -> list[Factor]:
    """Strongest first, given what each clue of the reading added. Together they add up the same."""
    spots = locate_clues(shown)
    text = _Text(next((s.passage for s in spots if s.witness == BODY and s.passage), ""))
    totals: Totals = defaultdict(float)
    sender = len(undisguised(shown.sender).lower())
    for spot, leaning in zip(spots, leanings, strict=True):
        place = _place(spot, sender, shown.kind == "mail")
        if isinstance(place, tuple):
            totals[place] += leaning
        elif not text.add(place, leaning):
            totals["other", "its punctuation"] += leaning
    for phrase, leaning in text.phrases():
        totals[_link(phrase) if re.match(_ADDRESS, phrase) else ("words", phrase)] += leaning
    written = f"{shown.subject}\n{shown.text}"
    lowered = written.replace("İ", "I").lower()
    factors = (
        Factor(kind, _as_written(name, written, lowered) if kind == "words" else name, total)
        for (kind, name), total in totals.items()
        if total
    )
    return sorted(factors, key=lambda factor: -abs(factor.contribution))


def _place(spot: Spot, sender: int, is_mail: bool) -> range | tuple[FactorKind, str]:
    """The characters of the subject and text that a clue came from, or else what it is about."""
    witness, source, passage, start, stop = spot
    if witness == LINKS:
        return _among_links(spot)
    if witness == SENDER:
        return WHO_FROM if start < sender else range(start - sender - 1, stop - sender - 1)
    if witness == HEADERS and not is_mail:
        return "other", "the form's other fields"
    if witness == HEADERS and source == "Subject":
        indent = len(passage) - len(passage.lstrip())
        return range(start - indent, stop - indent)
    if witness == BODY and not passage:
        return "other", "its number of links" if source.endswith("links") else "its length"
    if witness in _BY_WITNESS:
        return "other", _BY_HEADER.get(source, _BY_WITNESS[witness])
    if witness == BODY or "İ" not in passage:
        return range(start, stop)
    # This letter alone grows longer in lower case.
    return range(len(passage[:start].lower()), len(passage[:stop].lower()))


def _among_links(spot: Spot) -> tuple[FactorKind, str]:
    _, source, passage, start, stop = spot
    line = passage.rfind("\n", 0, start) + 1
    if source == "attachment":
        name = passage[line:].partition("\n")[0].partition("\t")[2]
        return ("attachment", name[:_LONGEST]) if name else ("other", "an attachment with no name")
    if source != "link":
        return "other", "its formatting"
    # A link in HTML has a line to itself, on which what it is shown as may be another address.
    if "\t" not in passage[line:].partition("\n")[0]:
        line = max(line, passage.rfind(" ", 0, stop) + 1)
    address = re.match(_ADDRESS, passage[line:])
    is_cut_short = address and line + address.end() == len(passage) and address[0].count("/") < 3
    return _link(address[0] if address and not is_cut_short else "")


def _link(address: str) -> tuple[FactorKind, str]:
    with suppress(ValueError):
        # A browser takes a backslash for a slash.
        if host := _HOST.match(urlsplit(address.replace("\\", "/")).hostname or ""):
            return "link", host[0].removeprefix("www.")[-2 * _LONGEST :]
    return "other", _OTHER_LINKS


def _as_written(phrase: str, text: str, lowered: str) -> str:
    """With its capitals. Cut short if it is no word that a person could read."""
    if (at := lowered.find(phrase := phrase.replace("İ".lower(), "i"))) >= 0:
        phrase = text[at : at + len(phrase)]
    return phrase if len(phrase) <= _LONGEST else f"{phrase[:_LONGEST]}…"


class _Text:
    """The subject and text as the witnesses were shown them, with a weight for each word."""

    def __init__(self, text: str) -> None:
        self._text, spans = text, [word.span() for word in _WORD.finditer(text)]
        self._starts, self._stops = [span[0] for span in spans], [span[1] for span in spans]
        self._weights = [0.0] * len(spans)

    def add(self, characters: range, weight: float) -> bool:
        """Share it among the words there, by their length. False if there are none."""
        first = bisect_right(self._stops, characters.start)
        words = range(first, bisect_left(self._starts, characters.stop))
        sizes = [
            min(self._stops[at], characters.stop) - max(self._starts[at], characters.start)
            for at in words
        ]
        for at, size in zip(words, sizes, strict=True):
            self._weights[at] += weight * size / sum(sizes)
        return bool(words)

    def phrases(self) -> Iterator[tuple[str, float]]:
        """Each word once, the strongest with those beside it that point the same way."""
        weights, left = self._weights, set(range(len(self._weights)))
        for seed in sorted(left, key=lambda at: -abs(weights[at])):
            if seed not in left or not weights[seed]:
                continue
            left.remove(seed)
            first = last = seed
            is_unspaced = re.match(f"[{_UNSPACED}]", self._text[self._starts[seed]])
            for _ in range((_MOST_UNSPACED if is_unspaced else _MOST_WORDS) - 1):
                beside = [
                    (weights[at] / weights[seed], at)
                    for at, gap in ((first - 1, first - 1), (last + 1, last))
                    if at in left and self._runs_on(gap)
                ]
                share, at = max(beside, default=(0.0, 0))
                if share < _JOINS_FROM:
                    break
                left.remove(at)
                first, last = min(first, at), max(last, at)
            phrase = self._text[self._starts[first] : self._stops[last]]
            yield phrase, sum(weights[first : last + 1])

    def _runs_on(self, at: int) -> bool:
        """Whether a word and the next can be in one phrase."""
        both = self._text[self._starts[at] : self._stops[at + 1]]
        return self._text[self._stops[at] : self._starts[at + 1]] in ("", " ") and "://" not in both
