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

from hamwise.evidence import SLOTS, find_clues
from hamwise.evidence.clue_types import BODY
from hamwise.evidence.origin import LATIN, is_english, origin_of
from hamwise.mail import Reading, read
from hamwise.model import starter

# What the collectors and their lists added.
ADDED = re.compile(
    r"_{20,}\s*\S+ mailing list.*|--\s*You received this message because you are subscribed.*"
    r"|\[Linaro-mm-sig\] ?|\S*redacted\S*",
    re.IGNORECASE | re.DOTALL,
)


def shares(folder, source=""):
    """Of the messages whose file names begin with that source."""
    counts, openings = np.zeros(SLOTS), set()
    paths = (
        folder / line.split(None, 1)[1] for line in (folder / "index").read_text().splitlines()
    )
    for path in (path for path in paths if path.name.startswith(source)):
        whole = read(path.read_bytes())
        subject, text = (ADDED.sub("", one) for one in (whole.subject, whole.text))
        # A campaign counts once, however many copies were collected.
        opening = re.sub(r"[\W\d]", "", text)[:300]
        # The good mail is all English, so any other language would be a sign of spam in itself.
        if opening not in openings and is_english(text) and origin_of(whole).script == LATIN:
            openings.add(opening)
            reading = Reading("mail", subject=subject, text=text.replace("hxxp", "http"))
            counts[find_clues([reading]).of_witness(0, BODY)] += 1
    # How long a text is, and how many links it has, are clues too, but are not words.
    for length in np.unique(np.geomspace(1, 40_000, 200).astype(int)).tolist():
        counts[find_clues([Reading("mail", text=" " * (length - 1))]).of_witness(0, BODY)] = 0
    print(f"{folder.name} {source}: {len(openings):,} messages")
    return counts / len(openings)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    # The notices are few, and would count for nothing among the campaigns.
    good = [shares(Path(sys.argv[1], "good-bulk"), one) for one in ("campaigns", "transactional")]
    both = shares(Path(sys.argv[1], "public-spam")), np.maximum(*good)
    packed = zstandard.compress(starter.encoded(np.column_stack(both)).tobytes(), 19)
    print(f"{starter.FILE.name}: {starter.FILE.write_bytes(packed):,} bytes")
