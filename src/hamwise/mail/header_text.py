"""A head as the `headers`, `sender` and `subject` of a Reading."""

import re
from itertools import compress

from hamwise.mail.header_block import STRAY_FIELD, single_spaced
from hamwise.mail.header_values import decode_value
from hamwise.mail.ignored import is_ignored, untagged, without_local_delivery
from hamwise.mail.limits import MAX_DECODED_HEADERS, MAX_HEADER_VALUE, MAX_HEADERS, MAX_LABEL
from hamwise.mail.memo import remembered
from hamwise.mail.tidy import fitted, one_line

_NAME = re.compile(r"\n([^:]{1,100}: ?)")
_STRAY_NAME = STRAY_FIELD.decode().lstrip()
# Those that say most as clues, where `header_block` rescues those that reading itself needs.
_ALWAYS_KEPT = ("from", "subject", "date", "to", "reply-to", "message-id", "content-type")


def header_text(head: bytes, body_charset: str, flaws: set[str]) -> tuple[str, str, str]:
    block = without_local_delivery(single_spaced(head).decode("latin-1").replace(" \n", "\n"))
    # Few lines need any work, and those are found without a loop over the others.
    lines = block[1:-1].split("\n")
    names = _NAME.findall(block)
    roles = [*map(_role, names)]
    for at in compress(range(len(roles)), roles):
        if roles[at] == "ignored":
            lines[at] = ""
        elif names[at][-1] == ":":
            lines[at] = lines[at].replace(":", ": ", 1)
    sender_at = roles.index("from") if "from" in roles else -1
    subject_at = roles.index("subject") if "subject" in roles else -1
    if not _is_plain(block) or ("?" in block and "=?" in block):
        encoded = [at for at, line in enumerate(lines) if "=?" in line or not _is_plain(line)]
        for count, at in enumerate(encoded):
            is_wanted = count < MAX_DECODED_HEADERS or at in (sender_at, subject_at)
            lines[at] = _decoded(lines[at], body_charset, flaws) if is_wanted else ""

    sender = subject = ""
    if sender_at >= 0:
        sender = _fitted_value(lines[sender_at].partition(": ")[2], flaws)
    if subject_at >= 0:
        name, _, tagged = lines[subject_at].partition(": ")
        subject = _fitted_value(untagged(tagged), flaws)
        lines[subject_at] = f"{name}: {subject}"
    lines = [*filter(None, lines)]
    # Lines before the first header were left by whatever saved the file.
    while lines and lines[0].startswith(_STRAY_NAME):
        del lines[0]
    return fitted_lines(lines, flaws), sender, subject


def fitted_lines(lines: list[str], flaws: set[str]) -> str:
    """Header lines within the size cap, those that say most being the last to go."""
    text = "\n".join([*lines, ""])
    if len(text) <= MAX_HEADERS:
        return text
    lines = [line[:MAX_HEADER_VALUE] for line in lines]
    names = [line.partition(":")[0].lower() for line in lines]
    essential = {names.index(name) for name in _ALWAYS_KEPT if name in names}
    room = MAX_HEADERS - sum(len(lines[at]) + 1 for at in essential)
    kept = []
    for at, line in enumerate(lines):
        if at in essential or (room := room - len(line) - 1) >= 0:
            kept.append(line + "\n")
    if room < 0:
        flaws.add("more headers than are kept")
    return "".join(kept)


def _fitted_value(value: str, flaws: set[str]) -> str:
    if len(value) <= MAX_HEADER_VALUE:
        return value
    return one_line(fitted(value, MAX_HEADER_VALUE, flaws))


@remembered(most=2048, longest=MAX_LABEL)
def _role(name_and_colon: str) -> str:
    name, _, space = name_and_colon.lower().partition(":")
    if is_ignored(name):
        return "ignored"
    if name in ("from", "subject"):
        return name
    return "" if space else "unspaced"


def _is_plain(text: str) -> bool:
    return text.isascii() and "\x1b" not in text and "\0" not in text


def _decoded(line: str, body_charset: str, flaws: set[str]) -> str:
    name, _, value = line.partition(":")
    if name.lower() == "authentication-results":
        # It repeats what the sender wrote, which could decode to a result of their choosing.
        value = value.replace("=?", "= ?")
    return f"{name}: {decode_value(value.encode('latin-1'), body_charset, flaws)}"
