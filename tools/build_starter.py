"""Build the starter counts from public mail. Run it again whenever the body's clues change.

    python tools/build_starter.py CORPORA

CORPORA holds the folders `public-spam` and `good-bulk`, each with an `index` of `LABEL PATH`
lines. docs/model.md credits their sources. Only shares of hashed words are kept, and no text.
"""

import re
import sys
from pathlib import Path

import numpy as np
import zstandard

from hamwise.evidence import SLOTS, find_clues, words
from hamwise.evidence.sources import BODY
from hamwise.mail import Reading, read
from hamwise.model import starter

# What the collectors and their lists added.
ADDED = re.compile(
    r"_{20,}\s*\S+ mailing list.*|--\s*You received this message because you are subscribed.*"
    r"|\[Linaro-mm-sig\] ?|\S*redacted\S*",
    re.IGNORECASE | re.DOTALL,
)
COMMON_ENGLISH = "the you your and to of for is with this that we our from are have"


def is_english(text):
    """The good bulk mail is all English. Any other language would be a sign of spam in itself."""
    found = [word for word in words(text) if word.isalpha()]
    common = sum(word in COMMON_ENGLISH.split() for word in found)
    return common >= 0.08 * len(found) and sum(not w.isascii() for w in found) <= 0.05 * len(found)


def shares(folder):
    counts, openings = np.zeros(SLOTS), set()
    for line in (folder / "index").read_text().splitlines():
        whole = read((folder / line.split(None, 1)[1]).read_bytes())
        subject, text = (ADDED.sub("", one) for one in (whole.subject, whole.text))
        # A campaign counts once, however many copies were collected.
        opening = re.sub(r"[\W\d]", "", text)[:300]
        if opening not in openings and is_english(f"{subject} {text}"):
            openings.add(opening)
            reading = Reading("mail", subject=subject, text=text.replace("hxxp", "http"))
            counts[find_clues([reading]).of_witness(0, BODY)] += 1
    # How long a text is, and how many links it has, are clues too, but are not words.
    for length in np.unique(np.geomspace(1, 40_000, 200).astype(int)).tolist():
        counts[find_clues([Reading("mail", text=" " * (length - 1))]).of_witness(0, BODY)] = 0
    print(f"{folder.name}: {len(openings):,} messages")
    return counts / len(openings)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    both = [shares(Path(sys.argv[1], name)) for name in ("public-spam", "good-bulk")]
    packed = zstandard.compress(starter.encoded(np.column_stack(both)).tobytes(), 19)
    print(f"{starter.FILE.name}: {starter.FILE.write_bytes(packed):,} bytes")
