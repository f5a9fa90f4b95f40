"""Finding a header block, decoding its values, and choosing the headers that a Reading keeps.

A *head* is a header block, unfolded, as bytes with an LF before each field and after the last.
"""

import re
from binascii import a2b_qp
from itertools import compress

from hamwise.mail.charsets import ESCAPE, decode_declared
from hamwise.mail.ignored import is_ignored, untagged, without_local_delivery
from hamwise.mail.limits import (
    MAX_DECODED_HEADERS,
    MAX_FIELD_BYTES,
    MAX_HEADER_BYTES,
    MAX_HEADER_VALUE,
    MAX_HEADERS,
    MAX_LABEL,
    both_ends,
    remembered,
)
from hamwise.mail.reading import fitted, one_line
from hamwise.mail.transfer import from_base64

STRAY_FIELD = b"\nStray-Line:"
"""Put before a line among the headers that has no name."""

_NAME = rb"[!-9;-~]{1,99} {0,9}:"
FIELDS = rb"(?:%s.*+\n?(?:[ \t].*+\n?|)*+|)*+"
"""Any number of fields, given a pattern for the name and colon. Without the empty branches, Python
3.11.2 ends the match inside the first line that is no field."""
_BLOCK = re.compile(FIELDS % _NAME)
_MODERN_BLOCK = re.compile(FIELDS % rb"[!-9;-~]{1,99}+:")
_FOLD = re.compile(rb"\n[ \t]+")
_STRAY_LINE = re.compile(rb"\n(?![ \t]|%s|\Z)>*" % _NAME)
_INDENTED_FIELD = re.compile(rb"[ \t]+(?=%s)" % _NAME)
_SPACES = re.compile(rb"   *")
_ESSENTIAL = (
    b"from",
    b"subject",
    b"date",
    b"message-id",
    b"content-type",
    b"content-transfer-encoding",
    b"content-disposition",
)
_USUAL = (*_ESSENTIAL, b"to", b"cc", b"received", b"return-path", b"mime-version", b"reply-to")
USUAL_FIELD = re.compile(rb"\n(?:%s) *:" % b"|".join(_USUAL), re.IGNORECASE)
_LF = ord("\n")
_SEARCH_STEP = 2**20


def split_head(data: bytes, start: int, end: int, flaws: set[str]) -> tuple[bytes, int]:
    """The head of the message or part in this range, and where its body starts."""
    limit = min(end, start + MAX_HEADER_BYTES)
    stop = _MODERN_BLOCK.match(data, start, limit).end()  # type: ignore[union-attr]
    if stop == end or (stop < limit and data[stop] == _LF):
        return _unfold(b"\n" + data[start:stop]), min(stop + 1, end)
    head, body_start = _split_odd_head(data, start, end, limit, flaws)
    # RFC 5322 §4.5 allowed spaces before the colon.
    return re.sub(rb"(\n[!-9;-~]+) +:", rb"\1:", head), body_start


def _split_odd_head(
    data: bytes, start: int, end: int, limit: int, flaws: set[str]
) -> tuple[bytes, int]:
    stop = _BLOCK.match(data, start, limit).end()  # type: ignore[union-attr]
    if stop == start and (indent := _INDENTED_FIELD.match(data, start, limit)):
        flaws.add("indented first header")
        return split_head(data, indent.end(), end, flaws)
    blank = data.find(b"\n\n", max(start, stop - 1), end)
    block_end = end if blank < 0 else blank + 1
    if stop == block_end:
        return _unfold(b"\n" + data[start:stop]), min(stop + 1, end)
    if block_end > limit and stop > start and data.find(b"\n", stop, limit) < 0:
        flaws.add("more headers than are read")
        return _essentials_first(data, start, block_end), min(block_end + 1, end)
    if block_end <= limit and USUAL_FIELD.search(data, stop, block_end):
        flaws.add("stray line among the headers")
        block = _STRAY_LINE.sub(STRAY_FIELD + b" ", b"\n" + data[start:block_end].lstrip())
        return _unfold(block), min(block_end + 1, end)
    flaws.add("no blank line after the headers")
    return _unfold(b"\n" + data[start:stop]), stop


def field(head: bytes, lowered: bytes, name: bytes) -> bytes:
    """The first value under a lower-case name. `lowered` is `head.lower()`."""
    at = lowered.find(b"\n%s:" % name)
    if at < 0:
        return b""
    at += len(name) + 2
    return head[at : head.find(b"\n", at)].strip()


def single_spaced(head: bytes) -> bytes:
    return _SPACES.sub(b" ", head)


def _unfold(block: bytes) -> bytes:
    head = _FOLD.sub(b" ", block).replace(b"\t", b" ")
    return head if head[-1] == _LF else head + b"\n"


def _essentials_first(data: bytes, start: int, end: int) -> bytes:
    """Of a block too long to read, the fields that matter most and then its beginning."""
    places: dict[bytes, int] = {}
    for at in range(start, end, _SEARCH_STEP):
        before = b"\n" if at == start else data[at - 1 : at]
        lowered = before + data[at : min(end, at + _SEARCH_STEP + 32)].lower()
        for name in _ESSENTIAL:
            if name not in places and (found := lowered.find(b"\n%s:" % name)) >= 0:
                places[name] = at + found
    fields = []
    for at in sorted(places.values()):
        whole = _unfold(data[at : min(end, at + 2 * _SEARCH_STEP)]).partition(b"\n")[0]
        fields.append(b"\n" + both_ends(single_spaced(whole), MAX_FIELD_BYTES, b" "))
    beginning = data[start : max(start, data.rfind(b"\n", start, start + MAX_HEADER_BYTES))]
    return b"".join(fields) + _unfold(b"\n" + beginning)


_ENCODED_WORD = re.compile(r"=\?([!->@-~]{1,60})\?([bBqQ])\?([ ->@-~]*)\?=")
_PARAMETER = re.compile(rb'[; ] ?([\w*-]{1,40}) *= *(?:"((?:[^"\\]+|\\.)*)"?|([^;]*))')


def decode_value(value: bytes, body_charset: str, flaws: set[str]) -> str:
    """A header's value as one line of text."""
    return one_line(decode_words(_decode_raw(value, body_charset), flaws))


def decode_words(text: str, flaws: set[str]) -> str:
    """Undo the encoded words of RFC 2047."""
    if "=?" not in text:
        return text
    pieces = _ENCODED_WORD.split(text)
    decoded, held = [pieces[0]], bytearray()
    for at in range(1, len(pieces), 4):
        label, scheme, payload, after = pieces[at : at + 4]
        charset = label.partition("*")[0].lower()
        held += from_base64(payload.encode()) if scheme in "bB" else a2b_qp(payload, header=True)
        has_neighbour = at + 4 < len(pieces) and not after.strip(" ")
        # Neighbours in one charset are decoded together: a character may be split between them.
        if not has_neighbour or pieces[at + 4].partition("*")[0].lower() != charset:
            decoded.append(decode_declared(bytes(held), charset, flaws).replace("\n", " "))
            held.clear()
        if not has_neighbour:
            decoded.append(after)
    return "".join(decoded)


def parameters(value: bytes) -> dict[bytes, bytes]:
    """Those of RFC 2045, by lower-case name. `parameter` undoes the encoding of RFC 2231."""
    found: dict[bytes, bytes] = {}
    for name, quoted, bare in _PARAMETER.findall(both_ends(value, MAX_FIELD_BYTES, b";")):
        found.setdefault(name.lower(), quoted or bare.strip())
    return found


def parameter(found: dict[bytes, bytes], name: bytes) -> tuple[bytes, str]:
    """A parameter's bytes, joined from any numbered pieces, and the charset that they name."""
    if name + b"*" not in found and name + b"*0" not in found and name + b"*0*" not in found:
        return found.get(name, b""), ""
    keys = [name + b"*"] if name + b"*" in found else []
    while True:
        piece = b"%s*%d" % (name, len(keys))
        key = piece if piece in found else piece + b"*"
        if key not in found:
            break
        keys.append(key)
    pieces, charset = [found[key] for key in keys], b""
    if keys[0].endswith(b"*") and pieces[0].count(b"'") >= 2:
        charset, _language, pieces[0] = pieces[0].split(b"'", 2)
    joined = b"".join(
        a2b_qp(piece.replace(b"=", b"=3D").replace(b"%", b"=")) if key.endswith(b"*") else piece
        for key, piece in zip(keys, pieces, strict=True)
    )
    return joined, charset[:40].decode("latin-1").lower()


def _decode_raw(value: bytes, body_charset: str) -> str:
    # RFC 6532 says UTF-8. Older programs wrote headers in the charset of the body.
    if ESCAPE not in value:
        try:
            return value.decode().replace("\0", "")
        except UnicodeDecodeError:
            pass
    return decode_declared(value, body_charset, set())


_FIELD_START = re.compile(r"\n([^:]{1,100}: ?)")
_STRAY_NAME = STRAY_FIELD.decode().lstrip()
# These say most as clues, whereas `_ESSENTIAL` are the ones that reading itself needs.
_ALWAYS_KEPT = ("from", "subject", "date", "to", "reply-to", "message-id", "content-type")


def header_text(head: bytes, body_charset: str, flaws: set[str]) -> tuple[str, str, str]:
    """The `headers`, `sender` and `subject` of a Reading."""
    block = without_local_delivery(single_spaced(head).decode("latin-1").replace(" \n", "\n"))
    # Few lines need any work, and those are found without a loop over the others.
    lines = block[1:-1].split("\n")
    names = _FIELD_START.findall(block)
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
