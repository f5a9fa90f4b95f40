"""Makes the files that mail can carry, for the hostile messages, the fuzzer and the tests."""

import base64
import zlib
from struct import pack

NO_ENTRY, END = 0xFFFFFFFF, 0xFFFFFFFE
PAGE = b"/Contents 4 0 R/Resources<</Font<</F 5 0 R>>/XObject<</X 6 0 R>>>>"


def part(content, kind=b"application/octet-stream", name=b"file"):
    head = b"Content-Type: %s; name=%s\nContent-Transfer-Encoding: base64\n\n" % (kind, name)
    return head + base64.encodebytes(content)


def stream(content, entries=b""):
    packed = zlib.compress(content, 1)
    head = b"<</Length %d/Filter/FlateDecode%s>>" % (len(packed), entries)
    return head + b"stream\n" + packed + b"\nendstream"


def pdf(*objects, page=PAGE, kids=b"3 0 R"):
    """One page. The objects are numbered from 4: its content, its font, a form, and any others."""
    tree = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids[%s]>>" % kids]
    tree.append(b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]%s>>" % page)
    numbered = (b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate([*tree, *objects], 1))
    trailer = b"trailer<</Size %d/Root 1 0 R>>\n%%%%EOF\n" % (len(objects) + 4)
    return b"%PDF-1.7\n" + b"".join(numbered) + trailer


def drawn(text):
    return b"BT /F 12 Tf 50 700 Td (%s) Tj ET\n" % text


def signed(*pieces):
    """Opaque S/MIME with no signers, in the form that is written as a stream."""
    octets = b"".join(b"\x04\x84" + pack(">I", len(piece)) + piece for piece in pieces)
    opening = "3080 06092a864886f70d010702 a080 3080 020101 3100 3080 06092a864886f70d010701 a080"
    return bytes.fromhex(opening + "2480") + octets + bytes(6) + b"\x31\0" + bytes(6)


def tnef(*attributes):
    """From the level, number and value of each attribute."""
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        pack("<BHHI", level, number, 6, len(value)) + value + pack("<H", sum(value) % 2**16)
        for level, number, value in attributes
    )


def tnef_file(content):
    return (2, 0x9002, bytes(14)), (2, 0x800F, content)


def tnef_property(number, value, kind=0x102):
    return pack("<IHHII", 1, kind, number, 1, len(value)) + value + bytes(-len(value) % 4)


def compressed_rtf(rtf, then=b""):
    """It is stored as it stands, in runs of eight bytes, and `then` follows as further runs."""
    rtf += b"\n" * (-len(rtf) % 8)
    body = b"".join(b"\0" + rtf[at : at + 8] for at in range(0, len(rtf), 8)) + then
    checksum = zlib.crc32(body, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return pack("<II4sI", len(body) + 12, len(rtf), b"LZFu", checksum) + body


def msg(subject, body, **folders):
    return compound_file(msg_folder(subject, body) | folders)


def msg_folder(subject, body):
    texts = {"0037": subject, "1000": body, "0C1A": "Ann", "0C1F": "ann@example.com"}
    return {f"__substg1.0_{key}001F": text.encode("utf-16-le") for key, text in texts.items()}


def compound_file(root):
    """From dictionaries for folders and bytes for streams. It can be up to 7 MB."""
    sectors, table, small, small_table, entries = bytearray(), [], bytearray(), [], []

    def store(data, into=sectors, links=table, size=512):
        start, count = len(links), -(-len(data) // size)
        into += data.ljust(count * size, b"\0")
        links += [*range(start + 1, start + count), END][:count]
        return start if count else END

    def enter(name, content, sibling):
        number, child, start, size = len(entries), NO_ENTRY, END, 0
        entries.append(None)
        if isinstance(content, dict):
            for inner in content.items():
                child = enter(*inner, child)
        else:
            size = len(content)
            start = store(content) if size >= 4096 else store(content, small, small_table, 64)
        kind = 1 + isinstance(content, bytes) if number else 5
        if not number:
            start, size = store(bytes(small)), len(small)
        name = name.encode("utf-16-le")
        fields = name, len(name) + 2, kind, 1, sibling, NO_ENTRY, child, start, size
        entries[number] = pack("<64sHBB3I36xIQ", *fields)
        return number

    enter("Root Entry", root, NO_ENTRY)
    directory = store(b"".join(entries))
    small_start = store(pack(f"<{len(small_table)}I", *small_table))
    own = range(len(table), len(table) + len(table) // 127 + 1)
    table += [0xFFFFFFFD] * len(own)
    counts = len(own), directory, 0, 4096, small_start, -(-len(small_table) // 128), END, 0
    head = pack("<8s16x5H10x8I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 65534, 9, 6, *counts)
    head += pack(f"<{len(own)}I", *own).ljust(436, b"\xff")
    return head + sectors + pack(f"<{len(table)}I", *table).ljust(512 * len(own), b"\xff")


def invitation(*lines):
    lines = b"BEGIN:VCALENDAR", b"BEGIN:VEVENT", *lines, b"END:VEVENT", b"END:VCALENDAR", b""
    return b"\r\n".join(lines)


def carriers(text):
    """A file of each kind that shows the ASCII text."""
    rtf = compressed_rtf(rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 %s\par}" % text)
    return {
        "html": b"<html><p>%s</p></html>" % text,
        "svg": b'<?xml version="1.0"?><svg><style/><text y="9"><![CDATA[%s]]></text></svg>' % text,
        "invitation": invitation(b"DESCRIPTION:" + text),
        "pdf": pdf(stream(drawn(text)), b"<</Subtype/Type1/BaseFont/Helvetica>>"),
        "signed": signed(b"Content-Type: text/plain\r\n\r\n" + text[:3], text[3:]),
        "tnef": tnef((1, 0x800C, text + b"\0")),
        "tnef with rtf": tnef((1, 0x9003, tnef_property(0x1009, rtf))),
        "msg": msg("", text.decode()),
    }
