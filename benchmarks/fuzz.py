"""Fuzz the mail reader with atheris (`pip install atheris`).

    python -m benchmarks.fuzz -max_total_time=120 -max_len=4096 WORK_FOLDER [FOLDER_OF_MAIL]

The options are libFuzzer's. Each input is tried as a message and as an attached file. The tests use
the same checks on inputs from hypothesis.
"""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks import attachments

FRAGMENTS = [
    *(b"\n", b"\n\n", b"\r", b" ", b"\0", b"\x1b$B", b"\xff\xfe", b"\nFrom ", b"+2AA-", b"=0D=00"),
    *(b"\n--b\n", b"\n--b--\n", b"Content-Type: multipart/alternative; boundary=b\n"),
    *(b"Content-Type: message/rfc822\n", b"Content-Type: text/html", b"; charset=utf-7"),
    *(b"; charset=utf-16", b"; name*0*=utf-7''%ff", b"Content-Transfer-Encoding: base64\n"),
    *(b"Content-Transfer-Encoding: quoted-printable\n", b"Content-Transfer-Encoding: uue\n"),
    *(b"From: ", b"Date: 1 Jan 2026 10:00 +0100", b"=?utf-7?q?", b"=?utf-16?b?", b"?="),
    *(b"<a href=", b"<p style='", b"font-size:", b"color:rgb(1,2,3)", b"<style>", b"</style>"),
    *(b"p{", b"}", b"'>", b"<!--", b"&#13;", b"&#xd800;", b"<td hidden>", b"</td>", b"<title>"),
    *(b" 0 R", b" 0 obj", b"<<", b">>", b"stream\n", b"endstream", b"/Length 1", b"/ToUnicode"),
    *(b"BT", b" Tj", b" TJ", b" Do", b"endbfrange", b"/Annots", b"/URI", b"\\u", b"\\fromhtml1"),
    *(b"xref\n", b"trailer", b"startxref\n", b"/Prev ", b"/Encrypt", b"/Predictor 12", b"/ObjStm"),
    *(b"<table>", b"<tr>", b"<svg>", b"<body text=red>", b"<!--[if mso]>", b"-->", b"<base href="),
    *(b"@media ", b"p+", b":not(", b"[a=", b"\\", b"color:lch(", b"transform:scale(", b"1e9 "),
]
MOST_CHARACTERS = 90_000


def check_reading(reading):
    whole = "".join(reading)
    assert len(whole) <= MOST_CHARACTERS
    assert not re.search("[\0\r\ud800-\udfff]", whole)
    assert re.fullmatch(r"([!-9;-~]+: .*\n)*", reading.headers)
    assert re.fullmatch(r"([^\t\n]*\t[^\t\n]*\n)*", reading.links + reading.attachments)
    assert "\n" not in reading.sender + reading.subject + reading.tags


def check(data):
    from hamwise import mail

    reading = mail.read(data)
    check_reading(reading)
    mail.sent_at(reading)
    mail.header(data, "Subject")
    mail.attached_messages(data)
    identity = mail.identify(data)
    is_binary = data.startswith((b"\xff", b"\xfe", mail.COMPOUND_FILE))
    if reading.kind == "mail" and b"\r" not in data and not is_binary:
        with_crlf = data.replace(b"\n", b"\r\n")
        assert (mail.read(with_crlf), mail.identify(with_crlf)) == (reading, identity)


def check_file(data):
    from hamwise import mail

    opening = b"Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nown words\n--b\n"
    message = opening + attachments.part(data) + b"--b--\n"
    reading = mail.read(message)
    check_reading(reading)
    assert reading.text.startswith("own words")
    assert mail.read(message) == reading
    mail.attached_messages(message)


def check_both(data):
    check(data)
    check_file(data)


def main():
    import atheris

    with atheris.instrument_imports(include=["hamwise"]):
        import hamwise.mail.attachments.opening
        import hamwise.mail.attachments.pdf.encryption
        import hamwise.mail.html.layout  # noqa: F401

    with tempfile.TemporaryDirectory() as folder:
        dictionary = Path(folder, "fragments")
        escaped = ("".join(f"\\x{byte:02x}" for byte in fragment) for fragment in FRAGMENTS)
        dictionary.write_text("".join(f'"{fragment}"\n' for fragment in escaped))
        (seeds := Path(folder, "seeds")).mkdir()
        for name, content in attachments.carriers(b"some words").items():
            (seeds / name).write_bytes(content)
        atheris.Setup([*sys.argv, str(seeds), f"-dict={dictionary}"], check_both)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
