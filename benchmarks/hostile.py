"""Time and peak memory of a verdict on messages built to stall or blind a reader.

    python -m benchmarks.hostile [NAME_PART...]

Each message is classified in a process of its own, start-up included. Exits 1 if one takes over
1 s or 300 MB, or if its pitch is not among the shown text. Needs Linux or macOS.
"""

import base64
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from benchmarks import attachments as files

MAX_SECONDS = 1.0
MAX_MEGABYTES = 300
MB = 2**20

PITCH = b"cheap replica watches"
TOP = b"From: seller@example.com\nSubject: offer\n"
ENCODED_PITCH = b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(PITCH)


def with_headers(headers):
    return TOP + headers + b"\n" + ENCODED_PITCH


def html(padding):
    return TOP + b"Content-Type: text/html\n\n" + padding + b"<p>" + PITCH


def encoded(encoding, body, charset=b"utf-8"):
    head = b"Content-Type: text/plain; charset=%s\nContent-Transfer-Encoding: %s\n\n"
    return TOP + head % (charset, encoding) + body


def mixed(parts):
    opening = TOP + b"Content-Type: multipart/mixed; boundary=b\n\n"
    return b"".join([opening, parts, b"--b\n", ENCODED_PITCH, b"--b--\n"])


def nested(depth, inside=ENCODED_PITCH):
    opening = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    openings = b"".join(opening % (level, level) for level in range(depth))
    closings = b"".join(b"\n--b%d--\n" % level for level in reversed(range(depth)))
    return b"".join([TOP, openings, inside, closings])


def nested_in_base64(depth):
    message = TOP + ENCODED_PITCH
    for _ in range(depth):
        head = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        message = TOP + head + base64.encodebytes(message)
    return message


def attachment(megabytes):
    head = b"--b\nContent-Type: application/zip\nContent-Transfer-Encoding: base64\n\n"
    return head + (b"QUJD" * 19 + b"\n") * (megabytes * MB // 77)


def numbered(pattern, count):
    return b"".join(pattern.replace(b"%d", b"%d" % number) for number in range(count))


MESSAGES = {
    "multipart 300 deep": lambda: nested(300),
    "multipart 10,000 deep": lambda: nested(10_000),
    "multipart 50,000 deep": lambda: nested(50_000),
    "50 MB inside 39 levels": lambda: nested(39, ENCODED_PITCH + b"\n" * (50 * MB)),
    "attached message 10,000 deep": lambda: (
        TOP + b"Content-Type: message/rfc822\n\n" * 10_000 + ENCODED_PITCH
    ),
    "base64 attached message 25 deep": lambda: nested_in_base64(25),
    "100,000 empty parts": lambda: mixed(b"--b\n\n\n" * 100_000),
    "100,000 typed empty parts": lambda: mixed(b"--b\nContent-Type: text/html\n\n\n" * 100_000),
    "100,000 small parts": lambda: mixed(b"--b\nContent-Type: text/html\n\nx\n" * 100_000),
    "50 MB of small parts": lambda: mixed(b"--b\n\nx\n" * (7 * MB)),
    "50 MB of false boundaries": lambda: mixed(b"--b\n\n" + b"--bb\n" * (10 * MB)),
    "parts with long headers": lambda: mixed((b"--b\n" + b"a:\n" * 80_000 + b"\nx\n") * 200),
    "parts with many parameters": lambda: mixed(
        (b"--b\nContent-Type: a/b" + numbered(b";name*%d*=%41", 8_000) + b"\n\nx\n") * 200
    ),
    "parts with undeclared charsets": lambda: mixed(
        (b"--b\n\n" + bytes(range(128, 256)) * 16 + b"\n") * 2_000
    ),
    "parts with no boundary": lambda: mixed(
        (b"--b\nContent-Type: multipart/mixed\n\n" + b"--c\nContent-A: b\n\nx\n" * 1000) * 1500
    ),
    "attached messages with long subjects": lambda: mixed(
        (b"--b\nContent-Type: message/rfc822\n\nSubject:" + b" =?a?q?b?= \xe9" * 9_000 + b"\n\n")
        * 200
    ),
    "1 MB header line": lambda: with_headers(b"X-Long: " + b"a" * MB),
    "1 MB of encoded words": lambda: with_headers(b"To: " + b"=?utf-8?q?a?= " * (MB // 14)),
    "1 MB of unfinished encoded words": lambda: with_headers(b"Subject:" + b" =?a" * (MB // 4)),
    "100,000 headers": lambda: with_headers(numbered(b"X-Pad-%d: a\n", 100_000)[:-1]),
    "100,000 8-bit headers": lambda: with_headers((b"a:\xe9\xf1\n" * 100_000)[:-1]),
    "50 MB of headers": lambda: with_headers(b"a:\n" * (17 * MB) + b"a:"),
    "100,000 semicolons": lambda: with_headers(b"Content-Type: text/plain" + b";" * 100_000),
    "100,000 brackets in From": lambda: b"From: " + b"(" * 100_000 + b"\n" + ENCODED_PITCH,
    "100,000 stars in Subject": lambda: b"Subject: spam" + b"*" * 100_000 + b"\n" + ENCODED_PITCH,
    "50 MB base64 attachment": lambda: mixed(attachment(50)),
    "99 MB attachment with CRLF": lambda: mixed(attachment(98)).replace(b"\n", b"\r\n"),
    "50 MB of base64 text": lambda: encoded(
        b"base64", base64.encodebytes(b"word " * (7 * MB) + PITCH)
    ),
    "base64 padded at every byte": lambda: encoded(
        b"base64", b"IA==" * (2 * MB) + base64.b64encode(PITCH)
    ),
    "soft line breaks": lambda: encoded(b"quoted-printable", b"= \n" * (3 * MB) + PITCH),
    "99 MB of blank lines": lambda: encoded(b"7bit", b"\r\n" * (49 * MB) + PITCH),
    "99 MB of mixed line ends": lambda: encoded(
        b"7bit", (b"\r\r\n" * 100_000 + b"\r ") * 340 + PITCH
    ),
    "50 MB of white space": lambda: encoded(b"7bit", b" \r\t\n" * (12 * MB) + PITCH),
    "zero-width padding": lambda: encoded(
        b"8bit", ("\u200c\xa0" * 200_000).encode().join([b"", PITCH, b""])
    ),
    "invalid UTF-7": lambda: encoded(b"8bit", b"\xff" * (8 * MB) + PITCH, b"utf-7"),
    "50 MB with no charset": lambda: encoded(b"8bit", b"caf\xe9 " * (10 * MB) + PITCH, b""),
    "50 MB with no headers": lambda: b"caf\xe9 " * (10 * MB) + PITCH,
    "unsorted combining marks": lambda: ("\u0301\u0316" * 50_000).encode() + PITCH,
    "100,000 nested div": lambda: html(b"<div>" * 100_000),
    "6,000 misnested tags": lambda: html(b"<b><i></b>x" * 6_000),
    "3,000 open b, 10,000 p": lambda: html(numbered(b"<b id=%d>", 3_000) + b"<p>x" * 10_000),
    "100,000 attributes": lambda: html(b"<p" + numbered(b" a%d=1", 100_000) + b">"),
    "100,000 options": lambda: html(b"<select>" + b"<option>x" * 100_000 + b"</select>"),
    "1,500,000 attributes": lambda: html(b"<p" + b" a" * 1_500_000 + b">"),
    "28,000 quoted brackets": lambda: html(b"<b id='>'></b>" * 28_000),
    "100,000 comments that never begin": lambda: html(b"<!-" * 100_000 + b">"),
    "100,000 false ends of a style": lambda: html(b"<style>" + b"</s" * 100_000 + b"</style>"),
    "200,000 CDATA sections": lambda: html(b"<svg>" + b"x<![CDATA[y]]>" * 200_000 + b"</svg>"),
    "3 MB of references": lambda: html(numbered(b"&#%d;", 350_000)),
    "3 MB of references in a link": lambda: html(b"<a href=%s>" % numbered(b"&#%d;", 350_000)),
    "5,000 digits in a reference": lambda: html(b"&#" + b"9" * 5_000 + b";"),
    "1 MB misnested": lambda: html(b"<b><i></b></i>" * (MB // 14)),
    "1 MB of reopened b": lambda: html(b"<p><b>x</p>" * (MB // 11)),
    "10 MB of tags": lambda: html(b"<b>" * (3 * MB)),
    "10 MB of end tags": lambda: html(b"<b>" * 40 + b"</i>" * (2 * MB)),
    "10 MB of comments": lambda: html(b"<!-- ham -->" * MB),
    "10 MB in one comment": lambda: html(b"<!--" + b"ham\n" * (2 * MB) + b"-->"),
    "10 MB of style": lambda: html(
        b"<style>" + numbered(b".a%d,.b%d i{color:#%d}", 400_000) + b"</style>"
    ),
    "10 MB of inline styles": lambda: html(
        numbered(b"<b style='color:#%d;top:%dpx;font:%dpx;opacity:%d'></b>", 150_000)
    ),
    "end tags under 149 open ones": lambda: html(b"<b>" * 149 + b"</i>" * 100_000),
    "blocks under 149 hidden ones": lambda: html(
        b"<div hidden><dd><p><ul>" + b"<b>" * 140 + b"<dt></dt>" * 50_000 + b"</div>"
    ),
    "many classes and rules": lambda: html(
        b"<style>"
        + b"*,b,.a,b.a{color:red;top:0}" * 5_000
        + b"</style>"
        + numbered(b"<b id=%d class='" + b"a " * 20 + b"'></b>", 10_000)
    ),
    "selectors that all half match": lambda: html(
        b"<style>"
        + numbered(b"b .a%d ~ b > i,b b b + .c%d{color:red}", 3_000)
        + b"</style>"
        + numbered(b"<b class='a%d c%d'><b></b>", 15_000)
    ),
    "3 MB of escapes in a style": lambda: html(b"<b style='" + b"\\a" * 1_500_000 + b"'>x</b>"),
    "tags with 3,000 attributes": lambda: html((b"<b" + numbered(b" a%d", 3_000) + b">x") * 150),
    "starred letters": lambda: encoded(b"7bit", b"a*" * 15_000 + b"ab " + PITCH),
    "10,000 style sheets": lambda: html(numbered(b"<style>b,.a%d{top:0}</style><b>x</b>", 10_000)),
    "unclosed brackets in CSS": lambda: html(
        b"<style>" + (b"a" + b":not([a,(" * 400 + b"{top:0}") * 40 + b"</style><a>x</a>"
    ),
    "20,000 computed colours": lambda: html(
        numbered(b"<b style='color:oklch(.%d .1 %d)'>x</b>", 20_000)
    ),
    "50,000 blocks for Outlook": lambda: html(b"<!--[if mso]>x-->" * 50_000),
    "wrapped links and spaced letters": lambda: encoded(
        b"8bit",
        ("http://google.com/url?q=" * 600 + " ᴀ r e\u202e s" * 1200).encode() + b" " + PITCH,
    ),
    "100,000 links": lambda: html(numbered(b"<a href=//%d.example>x</a>", 100_000)),
    "hidden padding": lambda: html(b"<div hidden>" + b"<p>ham" * 100_000 + b"</div>"),
}


def carrying(*contents, times=1):
    return mixed(b"".join(b"--b\n" + files.part(content) for content in contents) * times)


def wrapped(wrap, depth):
    content = b"x" * MB
    for _ in range(depth):
        content = wrap(content)
    return content


def page(content, *objects):
    return files.pdf(files.stream(content), *objects)


def page_in_font(table, entries=b""):
    font = b"<</Subtype/Type0/ToUnicode 6 0 R%s>>" % entries
    codes = b"BT /F 9 Tf <%s> Tj ET" % b"".join(b"%04x" % code for code in range(5_000))
    return page(codes, font, files.stream(table))


def indexed(index, *objects):
    body = files.pdf(*objects)
    return body + index.replace(b"HERE", b"%d" % len(body)) + b"\nstartxref\n%d" % len(body)


def encrypted(*objects):
    settings = b"/V 5/R 6/U(%s)/UE(%s)/StmF/A/StrF/A/CF<</A<</CFM/AESV3>>>>" % (
        b"u" * 48,
        b"e" * 32,
    )
    return files.pdf(*objects).replace(b"/Root", b"/Encrypt<<%s>>/Root" % settings)


def with_rtf(rtf, then=b""):
    return files.tnef((1, 0x9003, files.tnef_property(0x1009, files.compressed_rtf(rtf, then))))


def looping_msg():
    whole = files.msg("a", "b" * 5_000)
    return whole[:-512] + bytes(512)


def embedded_tnef(inner):
    embedded = files.tnef_property(0x3701, bytes(16) + inner, 0x0D)
    return files.tnef((2, 0x9002, b""), (2, 0x9005, embedded))


FILES = {
    "PDF that unpacks to 100 MB": lambda: page(b" " * (100 * MB)),
    "PDF packed twice": lambda: files.pdf(
        files.stream(zlib.compress(bytes(100 * MB), 1)).replace(b"/FlateDecode", b"[/Fl/Fl]")
    ),
    "PDF with a huge page": lambda: page(b"BT " + b"1 1 Td ()Tj " * 80_000),
    "PDF with a page of names": lambda: page((b"/" + b"a" * 98 + b" ") * 10_000),
    "PDF with a page of slashes": lambda: page(b"/a 1" * 250_000),
    "PDF with open strings": lambda: page(b"BT " + b"(" * MB),
    "PDF with escaped brackets": lambda: page(b"BT (" + b"\\(" * (MB // 2)),
    "PDF with an array of empty strings": lambda: page(b"BT [" + b"()" * 300_000 + b"]TJ"),
    "PDF with a page of saved states": lambda: page(b"q 1 0 0 1 1 1 cm " * 60_000),
    "PDF with a page of comments": lambda: page((b"/a" + b" %\n" * 1_000) * 340),
    "PDF with letters that are blanks": lambda: page(
        b"BT /F 9 Tf" + b"(%s)Tj" % (b"a" * 700) * 1_400,
        b"<</ToUnicode 6 0 R>>",
        files.stream(b"<61><%s>endbfchar" % (b"0020" * 8)),
    ),
    "PDF with a form that draws itself": lambda: page(
        b"/X Do", b"null", files.stream(b"/X Do " * 50)
    ),
    "PDF with pages in a ring": lambda: files.pdf(kids=b"2 0 R " * 20_000),
    "PDF with deep arrays": lambda: files.pdf(page=b"/A" + b"[" * MB),
    "PDF with 100,000 objects": lambda: files.pdf(*[b"1"] * 100_000),
    "PDF with 2,000 object streams": lambda: files.pdf(
        *[files.stream(b"9 0 " * 100_000, b"/Type/ObjStm/First 400000")] * 2_000
    ),
    "PDF with an index in a ring": lambda: indexed(
        b"xref\n" + b"9 0\n" * 15_000 + b"trailer<</Root 1 0 R/Prev HERE>>"
    ),
    "PDF with an index of 500,000 rows": lambda: indexed(
        b"9 0 obj" + files.stream(b"\4" * MB, b"/W[0 1 0]/Size 9/DecodeParms<</Predictor 12>>")
    ),
    "PDF with 50,000 encrypted strings": lambda: encrypted(b"[%s]" % (b"<%064d>" % 0 * 50_000)),
    "PDF with 100,000 roots": lambda: files.pdf() + b"/Root 9 0 R" * 100_000,
    "PDF with 50,000 links": lambda: files.pdf(
        b"<</A<</URI(https://%s)>>>>" % (b"a" * 900), page=b"/Annots[%s]" % (b"4 0 R " * 50_000)
    ),
    "PDF with huge ranges of letters": lambda: page_in_font(
        b"<00><ffffffff><41>" * 5_000 + b"endbfrange"
    ),
    "PDF with huge ranges of widths": lambda: page_in_font(
        b"", b"/DescendantFonts[<</W[%s]>>]" % (b"0 65535 9 " * 999)
    ),
    "PDF with a huge code for a letter": lambda: page_in_font(
        b"<%s><ff>[%s]endbfrange" % (b"f" * 500_000, b"<41>" * 20_000)
    ),
    "PDF with 50 pages of blanks": lambda: files.pdf(
        b" " * (2 * MB) + b"(" + b"a" * MB, kids=b"<</Annots 4 0 R>>" * 50
    ),
    "RTF that unpacks to 20 MB": lambda: with_rtf(b"{\\rtf1 ", (b"\xff" + b"\0\x0f" * 8) * 150_000),
    "RTF 100,000 deep": lambda: with_rtf(b"{\\v\\f1" * 100_000),
    "RTF of line ends": lambda: with_rtf(b"{\\rtf1 a" + b"\n\\'41" * 200_000),
    "S/MIME 60 deep": lambda: wrapped(
        lambda inner: files.signed(b"Content-Type: application/pkcs7-mime\n\n" + inner), 60
    ),
    "S/MIME in 400,000 pieces": lambda: files.signed(*[b"x"] * 400_000),
    "TNEF in TNEF 20 deep": lambda: wrapped(lambda inner: files.tnef(*files.tnef_file(inner)), 20),
    "TNEF with messages 20 deep": lambda: wrapped(embedded_tnef, 20),
    "TNEF with 50,000 files": lambda: files.tnef(*files.tnef_file(b"x") * 50_000),
    "TNEF with 4 billion values": lambda: files.tnef(
        (1, 0x9003, b"\1\0\0\0\3\x10\1\0" + b"\xff" * 4)
    ),
    "TNEF with 8-bit HTML": lambda: files.tnef(
        (1, 0x9003, files.tnef_property(0x1013, b"<b>\xe9" * 700_000))
    ),
    ".msg with sectors in a ring": looping_msg,
    ".msg with 5,000 files": lambda: files.msg(
        "a", "b", **{f"__attach_{n}": files.msg_folder("c", "d") for n in range(5_000)}
    ),
    "SVG with entities in entities": lambda: (
        b'<!DOCTYPE svg [<!ENTITY a0 "ha">'
        + b"".join(b'<!ENTITY a%d "%s">' % (n + 1, b"&a%d;" % n * 10) for n in range(30))
        + b"]><svg><text>"
        + b"&a30;" * 10_000
    ),
    "SVG with 200,000 shapes": lambda: b"<svg>" + b"<path /><tspan " * 200_000,
    "HTML file with 100,000 redirects": lambda: b"<script>" + b"location='http://a';" * 100_000,
    "invitation that recurs for ever": lambda: files.invitation(
        *[b"RRULE:FREQ=SECONDLY\r\nBEGIN:VEVENT"] * 80_000
    ),
    "invitation with 100,000 descriptions": lambda: files.invitation(
        numbered(b"DESCRIPTION:<p>%d\n", 100_000)
    ),
    "invitation with open quotes": lambda: files.invitation(b'SUMMARY;a="b"\n' * 200_000),
}
MESSAGES |= {name: lambda make=make: carrying(make(), times=3) for name, make in FILES.items()}
MESSAGES |= {
    "1,900 small files": lambda: carrying(*files.carriers(b"word " * 200).values(), times=237),
    "1,900 encrypted PDFs": lambda: carrying(encrypted(), times=1_900),
    "50,000 small files": lambda: carrying(*files.carriers(b"word").values(), times=6_250),
    "99 MB PDF with CRLF": lambda: carrying(page(b"") + b" " * (71 * MB)).replace(b"\n", b"\r\n"),
    "99 MB of TNEF with CRLF": lambda: carrying(
        files.tnef(*files.tnef_file(files.signed(bytes(7 * MB)))), times=10
    ).replace(b"\n", b"\r\n"),
    "PDFs, RTF and HTML at once": lambda: carrying(
        FILES["RTF that unpacks to 20 MB"](),
        FILES["PDF with a huge page"](),
        b"<p>" + numbered(b"<b style='color:#%d;top:%dpx'></b>", 60_000),
        times=4,
    ),
    "99 MB with every kind of file": lambda: carrying(
        encrypted(),
        *files.carriers(b"word").values(),
        files.tnef(*files.tnef_file(files.signed(bytes(70 * MB)))),
    ).replace(b"\n", b"\r\n"),
    "the slowest files at once": lambda: carrying(
        encrypted(),
        FILES["TNEF with 8-bit HTML"](),
        FILES["invitation with 100,000 descriptions"](),
        FILES["PDF with 50,000 links"](),
        MESSAGES["selectors that all half match"]().partition(b"\n\n")[2],
        times=3,
    ),
    "a .msg file of 99 MB": lambda: files.msg("a", PITCH.decode()) + b"\r\n" * (49 * MB),
    "attached message of 3 million lines": lambda: mixed(
        b"--b\nContent-Type: message/rfc822\n\n\n" + b"a\n" * (3 * MB)
    ),
}

# Windows has no `resource`, and the tests take the messages from here on any system.
CLASSIFY = """
import os, resource, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from hamwise import Filter
from hamwise.mail import read

message = open(sys.argv[1], "rb").read()
with Filter.in_memory() as spam_filter:
    spam_filter.learn_many([("cheap watches", "spam"), ("lunch at noon", "ham")])
    spam_filter.classify(message)
seconds = time.process_time()
if sys.platform == "linux":
    # There `ru_maxrss` would count what the parent held when it forked.
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 2**10
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(seconds, peak, int(sys.argv[2] in read(message).text))
"""


def measure(message):
    """Seconds of CPU, megabytes at the peak, and whether the pitch was seen."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "message.eml")
        path.write_bytes(message)
        command = [sys.executable, "-c", CLASSIFY, path, PITCH.decode()]
        return map(float, subprocess.check_output(command, timeout=60).split())


def main(wanted):
    failures = 0
    for name, build in MESSAGES.items():
        if not wanted or any(part in name for part in wanted):
            seconds, megabytes, is_seen = measure(build())
            passed = is_seen and seconds <= MAX_SECONDS and megabytes <= MAX_MEGABYTES
            failures += not passed
            remark = "" if passed else "OVER THE LIMIT" if is_seen else "PITCH NOT SEEN"
            print(f"{name:40} {seconds:5.2f} s {megabytes:4.0f} MB  {remark}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
