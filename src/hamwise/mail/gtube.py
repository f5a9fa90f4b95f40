"""GTUBE, the string that spam filters agree to call spam, so that a set-up can be tested."""

import re

from hamwise.mail.reading import Reading

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_FEW_WORDS = 8
_WORDS_IN_THE_SAMPLE = 100
# Pasted whole into a body, the standard sample brings its own headers.
_SAMPLE = r"(?:[\w-]+: .*\n)*\s*(?=This is the GTUBE, the\s+Generic\s)"
_DISCUSSION = r"(?im)^(?:in-reply-to|references|list-id):|^subject: *(?:re|fwd?):"


def is_gtube(reading: Reading) -> bool:
    """Whether the message is the test itself. One that only talks of the string is good mail."""
    if GTUBE not in reading.text and reading.subject != GTUBE:
        return False
    text = re.split(r"\n-- ?\n", reading.text)[0]
    if re.search(_DISCUSSION, reading.headers) or re.search(r"(?m)^>", text):
        return False
    most_words = _FEW_WORDS
    if sample := re.match(_SAMPLE, text):
        text, most_words = text[sample.end() :], _WORDS_IN_THE_SAMPLE
    elif reading.attachments and not text.startswith(GTUBE):
        # The text of attachments follows the sender's own, with nothing to mark where.
        return reading.subject == GTUBE and len(text.split()) <= most_words
    is_there = GTUBE in text or reading.subject == GTUBE
    return is_there and len(text.replace(GTUBE, " ").split()) <= most_words
