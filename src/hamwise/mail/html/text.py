"""The pieces of a page's text, gathered by their fate and then set in lines."""

import re
from typing import Final, final

from hamwise.mail.html.looks import BREAK, HIDDEN, OUTDENTED, QUOTED, REVERSED, Look
from hamwise.mail.reading import one_line, spaced_stretches

_OVERRIDE: Final = "\u202e"
_END_OF_OVERRIDE: Final = "\u202c"
_OUTDENTED_CHARACTERS: Final = 1200
"""About what fits in the usual 9,999 pixels."""
_WIDE: Final = chr(0xD801)
_GAP_BETWEEN_SPACED_WORDS: Final = re.compile(r"\s(?<=\s\S\s)\s++(?=\S\s)")


@final
class PageText:
    def __init__(self, has_mbox_quotes: bool) -> None:
        self.shown: list[str] = []
        self.hidden: list[str] = []
        self._has_mbox_quotes = has_mbox_quotes
        self._outdents = self._room_off_page = 0

    def add(self, piece: str, look: Look, is_mid_line: bool, outdents: int) -> bool:
        """Gives whether the last shown line is unfinished."""
        if look.fate == HIDDEN:
            self.hidden += piece, " "
            return is_mid_line
        if look.fate == OUTDENTED:
            if outdents != self._outdents:
                self._outdents, self._room_off_page = outdents, _OUTDENTED_CHARACTERS
            elif not is_mid_line:
                self._room_off_page = 0
            room = self._room_off_page
            self._room_off_page = max(0, room - len(piece))
            self.hidden += piece[:room], " "
            piece = piece[room:]
        elif look.fate == REVERSED:
            # Marked as plain text would mark it, so that both are undone in one place.
            piece = f"{_OVERRIDE}{piece}{_END_OF_OVERRIDE}"
        self.shown.append(piece if is_mid_line else look.line_break + piece)
        return True

    def shown_text(self) -> str:
        text = self._joined(self.shown)
        lines = _in_lines(text)
        if spaced_stretches(lines):
            # Only the wider gaps tell where such words end.
            return _in_lines(_GAP_BETWEEN_SPACED_WORDS.sub(_WIDE, text)).replace(_WIDE, "  ")
        return lines

    def hidden_text(self) -> str | None:
        """None if no text was hidden."""
        return _in_lines(self._joined(self.hidden)) if self.hidden else None

    def shown_since(self, start: int) -> str:
        return self._joined(self.shown[start:]).replace(BREAK, " ").replace(QUOTED, "")

    def _joined(self, pieces: list[str]) -> str:
        text = "".join(pieces).replace(_END_OF_OVERRIDE + _OVERRIDE, "")
        return text.replace("\n>From ", "\nFrom ") if self._has_mbox_quotes else text


def _in_lines(text: str) -> str:
    lines = filter(None, map(str.strip, one_line(text).split(BREAK)))
    if QUOTED in text:
        return "\n".join(
            f"> {line[1:].lstrip()}" if line[0] == QUOTED else line
            for line in lines
            if line != QUOTED
        )
    return "\n".join(lines)
