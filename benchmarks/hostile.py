"""Time and peak memory of a verdict on messages built to stall or blind a reader.

    python -m benchmarks.hostile [NAME_PART...]

Each message is classified in a process of its own, start-up included. Exits 1 if one takes over
1 s or 300 MB, or if its pitch is not among the shown text. Needs Linux or macOS.
"""

import base64
import subprocess
import sys
import tempfile
from pathlib import Path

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
    "100,000 links": lambda: html(numbered(b"<a href=//%d.example>x</a>", 100_000)),
    "hidden padding": lambda: html(b"<div hidden>" + b"<p>ham" * 100_000 + b"</div>"),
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
