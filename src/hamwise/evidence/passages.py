"""Which parts of a reading each witness is shown."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import sub

from hamwise.evidence import facts
from hamwise.evidence.clue_types import (
    BODY,
    HEADERS,
    LAYOUT,
    LINKS,
    OPENING,
    ROUTE,
    SENDER,
    ClueType,
    literally,
)
from hamwise.evidence.disguise import in_plain_letters, undisguised
from hamwise.mail.limits import both_ends
from hamwise.mail.links import unwrapped_links
from hamwise.mail.reading import Reading, one_line

PASSAGE_LISTS = 5

# Reading further costs time and does not lower the errors.
_HEADER_LINES, _HEADER_VALUE, _SENDER = 80, 200, 200
_BODY, _OPENING, _LAYOUT = 3000, 400, 600
_LINKS, _TAGS = 1000, 400

_WEB_ADDRESS = re.compile(r"https?://\S+")
_MESSAGE_FIELD = re.compile(r"[^:]*(?:message|comment|body|text|content)s?:", re.IGNORECASE)
_HEADER_NAMES = ClueType(HEADERS, "names", "header named “{}”")
_HOP = ClueType(ROUTE, "hop", "Received: “{}”")
_LINK = ClueType(LINKS, "link", "link “{}”")
_ATTACHMENT = ClueType(LINKS, "attachment", "attachment “{}”")
_TAG = ClueType(LINKS, "tag", "HTML tag “{}”")
BODY_WORD = ClueType(BODY, "word", "{}")
_SENDER_NGRAM = ClueType(SENDER, "sender run", "letters “{}”")
_OPENING_NGRAM = ClueType(OPENING, "opening run", "letters “{}”")
_LAYOUT_NGRAM = ClueType(LAYOUT, "shape run", "pattern {!r}")


class PassageList:
    """Passages that will be cut into clues in the same way."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.clue_types: list[ClueType] = []
        self.ends = [0]
        """Reading n has the passages from ends[n] to ends[n + 1]."""

    def add(self, clue_type: ClueType, text: str) -> None:
        self.clue_types.append(clue_type)
        self.texts.append(text)


class Passages:
    def __init__(self, readings: Sequence[Reading]) -> None:
        lists = [PassageList() for _ in range(PASSAGE_LISTS)]
        self.plain, self.bodies, self.lettered, self.shaped, self.facts = lists
        for reading in readings:
            self._add(reading)
            for passages in lists:
                passages.ends.append(len(passages.clue_types))
        self.clue_types: list[ClueType] = []
        self.counts: list[int] = []
        """How many passages each reading has, in one list after another."""
        for passages in lists:
            self.clue_types += passages.clue_types
            self.counts += map(sub, passages.ends[1:], passages.ends)

    def _add(self, reading: Reading) -> None:
        text, block = message_and_fields(reading)
        tricks: set[str] = set()
        subject = undisguised(reading.subject, tricks)
        text = legible(text, tricks)
        body = both_ends(text, _BODY, "\n")
        body = f"{subject}\n{body}" if subject else body
        lowered = body.lower()
        self.bodies.add(BODY_WORD, lowered)
        self.lettered.add(_OPENING_NGRAM, body[:_OPENING])
        self.shaped.add(_LAYOUT_NGRAM, body[:_LAYOUT])
        self.facts.clue_types += facts.sizes(len(text), reading.links.count("\n"))
        if reading.flaws or tricks:
            self.facts.clue_types += map(facts.flaw, [*reading.flaws.splitlines(), *sorted(tricks)])
        if reading.hidden:
            self.facts.clue_types += facts.hiding(reading.hidden, text)
        links = self._add_links(reading, lowered)
        if block:
            sender = undisguised(reading.sender).lower()
            self.lettered.add(_SENDER_NGRAM, f"{sender} {subject.lower()}"[:_SENDER])
            headers, route = self._add_headers(in_plain_letters(block).lower())
            self.facts.clue_types += facts.consistency(sender, headers, route, links, lowered)

    def _add_links(self, reading: Reading, body: str) -> str:
        links = in_plain_letters(unwrapped_links(reading.links[: 4 * _LINKS])[:_LINKS]).lower()
        links += " ".join(_WEB_ADDRESS.findall(body))
        if links:
            self.plain.add(_LINK, links[:_LINKS])
        if reading.attachments:
            self.plain.add(_ATTACHMENT, reading.attachments[:_LINKS].lower())
        if reading.tags:
            self.plain.add(_TAG, reading.tags[:_TAGS])
        return links

    def _add_headers(self, block: str) -> tuple[dict[str, str], list[str]]:
        headers, route = {}, []
        clue_types, texts = self.plain.clue_types, self.plain.texts
        for line in block.split("\n", _HEADER_LINES)[:-1]:
            name, _, value = line.partition(":")
            clue_type = _header_type(name)
            if clue_type is None:
                continue
            if clue_type is _HOP:
                # RFC 5322 §3.6.7: the time follows the semicolon.
                route.append(value := value.partition(";")[0])
            else:
                headers[name] = value
            clue_types.append(clue_type)
            texts.append(value[:_HEADER_VALUE])
        self.plain.add(_HEADER_NAMES, " ".join(headers).replace("-", ""))
        return headers, route


def bulk_of(reading: Reading) -> int:
    """About how many of its characters become clues."""
    return min(len(reading.text), _BODY) + len(reading.headers)


def legible(text: str, tricks: set[str]) -> str:
    return unwrapped_links(undisguised(text, tricks))


def message_and_fields(reading: Reading) -> tuple[str, str]:
    """The text and the headers. A form's are its message, as if it were plain text, and the rest.

    A reading holds the start of each of a form's fields in its headers, and most in its text too.
    """
    if reading.kind != "fields":
        return reading.text, reading.headers
    values = {line: line.partition(":")[2].strip() for line in reading.headers.split("\n")[:-1]}
    text = one_line(reading.text)
    in_text = [line for line, value in values.items() if value and value in text]
    if not in_text:
        return reading.text, reading.headers
    message = max(in_text, key=lambda line: (bool(_MESSAGE_FIELD.match(line)), len(values[line])))
    others = set(values.values()) - {values.pop(message), ""}
    lines = (line for line in reading.text.split("\n") if one_line(line) not in others)
    return "\n".join(lines), "".join(f"{line}\n" for line in values)


@lru_cache(maxsize=1024)
def _header_type(name: str) -> ClueType | None:
    # When a message was sent tells how the lessons were collected, not what it is.
    if name.endswith(("date", "time", "timestamp")):
        return None
    if name in ("received", "x-received"):
        return _HOP
    return ClueType(HEADERS, f"{name[:60]}:", literally(name[:60].title()) + ": “{}”")
