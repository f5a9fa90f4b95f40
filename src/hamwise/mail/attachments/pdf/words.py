"""From the letters that a page draws to the words that its author typed."""

import re
import unicodedata

NARROW_GAP = "\uffff"
"""Stands for a gap that may lie between words, or between the letters of a spaced-out heading."""

_WITH_NARROW_GAPS = re.compile(rf"(?<!\S)[^\s{NARROW_GAP}]*+{NARROW_GAP}\S*+")
_LEFTWARD = r"\u0590-\u065f\u066e-\u06ef\ufb1d-\ufdef\ufe70-\ufefc"
_LEFTWARD_RUN = re.compile(f"[{_LEFTWARD}](?: {{0,3}}[{_LEFTWARD}])*")
# Ligatures, and the shapes that Arabic letters take beside their neighbours.
_SHAPED = re.compile(r"[\ufb00-\ufdef\ufe70-\ufefc]")


def as_written(drawn: str) -> str:
    if NARROW_GAP in drawn:
        drawn = _WITH_NARROW_GAPS.sub(_with_gaps_settled, drawn)
    if drawn.isascii():
        return drawn
    # Hebrew and Arabic are drawn from the left like all else, so their last letter comes first.
    in_order = _LEFTWARD_RUN.sub(lambda run: run[0][::-1], drawn)
    return _SHAPED.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), in_order)


def _with_gaps_settled(run: re.Match[str]) -> str:
    """Pieces of under two letters on average are not words."""
    pieces = run[0].split(NARROW_GAP)
    joined = "".join(pieces)
    return joined if len(pieces) > 2 and len(joined) < 2 * len(pieces) else " ".join(pieces)
