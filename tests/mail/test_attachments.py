"""What attachments show is read, whatever they are declared to be."""

import base64
import re
import shlex
import shutil
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import attachments as files
from benchmarks import fuzz
from hamwise.mail import attached_messages, header, identify, read
from hamwise.mail.gtube import GTUBE, is_gtube
from hamwise.sources import find_messages

CARRIERS = files.carriers(b"cheap watches")
TOP = b"From: ann@example.com\nSubject: note\n"
LETTER = b"From: bob@example.com\nSubject: offer\n\nbuy now\n\ntoday\n"


def mail(*parts, own=b"see this", subtype=b"mixed"):
    opening = TOP + b"Content-Type: multipart/%s; boundary=b\n" % subtype
    return b"\n--b\n".join([opening, b"\n" + own, *parts]) + b"\n--b--\n"


def shown(content):
    return read(TOP + files.part(content)).text


@pytest.mark.parametrize("declared", [b"application/octet-stream", b"text/plain", b"image/png"])
@pytest.mark.parametrize("kind", CARRIERS)
def test_a_file_is_read_whatever_its_type(kind, declared):
    reading = read(mail(files.part(CARRIERS[kind], declared)))

    assert reading.text == "see this\n" + "> " * (kind == "msg") + "cheap watches"
    assert reading.attachments.startswith(declared.decode() + "\tfile\n")
    assert reading.flaws == ""


@pytest.mark.parametrize("kind", CARRIERS)
@pytest.mark.parametrize("wrap", [files.signed, lambda file: files.tnef(*files.tnef_file(file))])
def test_a_file_is_read_inside_a_container(kind, wrap):
    inner = CARRIERS[kind]

    assert "cheap watches" in shown(wrap(files.part(inner) if wrap is files.signed else inner))


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"<p>"), ("html", b"Received: by a\n")])
def test_a_false_start_does_not_hide_a_file(kind, start):
    part = files.part(start + CARRIERS[kind], name=b"a." + kind.encode())

    assert read(mail(part)).text.endswith("\ncheap watches")


@pytest.mark.parametrize("name", [b"a.pdf", b"a.ics", b"a.htm", b"a.msg", b"a.svg"])
def test_a_name_does_not_hide_plain_text(name):
    assert "cheap watches" in read(mail(files.part(b"cheap watches", b"text/plain", name))).text


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: message/rfc822\n\n" + LETTER,
        files.part(LETTER, b"text/plain", b"Junk.EML"),
        files.part(LETTER, b"application/x-download", b"junk.eml"),
        files.part(b"Received: by a.example\n" + LETTER, b"text/plain", b"original.txt"),
        files.part(files.msg("offer", "buy now\r\n\r\ntoday")),
        files.part(files.tnef(*files.tnef_file(files.msg("offer", "buy now\n\ntoday")))),
    ],
    ids=["enclosed", "as text", "as a download", "as source", "msg", "msg in tnef"],
)
def test_an_attached_message_is_quoted_and_can_be_taken_out(part):
    assert read(mail(part)).text == "see this\n> offer\n> buy now\n> \n> today"
    assert [read(one).subject for one in attached_messages(mail(part))] == ["offer"]


def test_an_attached_message_is_quoted_beyond_the_limit_for_parts():
    parts = b"--c\n\n\n" * 2_100 + b"--c\n\nbuy now\n--c--"
    inner = b"Content-Type: message/rfc822\n\nContent-Type: multipart/mixed; boundary=c\n\n" + parts

    assert read(mail(inner, b"\nbeware")).text == "see this\nbeware\n> buy now"


@pytest.mark.parametrize("count", [1, 900])
def test_attachments_leave_room_for_the_senders_text(count):
    own = " ".join(f"word{number}" for number in range(3_000))
    long = b"Content-Type: message/rfc822\n\n\n" + b"ab\n" * (2_000_000 // count)
    message = mail(*[long] * count, b"\n" + own.encode(), own=b"")
    first, *others = read(message).text.split("\n")

    assert first == own
    assert len(others) > 100
    assert all(line.startswith("> ") for line in others)


def test_the_senders_text_leaves_room_for_attachments():
    assert "cheap watches" in read(mail(files.part(CARRIERS["pdf"]), own=b"ham " * 50_000)).text


def test_the_test_string_does_not_count_in_a_file():
    assert not is_gtube(read(mail(files.part(files.carriers(GTUBE.encode())["pdf"]))))
    assert is_gtube(read(mail(files.part(b"logo", b"image/png"), own=GTUBE.encode())))


def test_an_invitation_is_shown_beside_its_alternatives():
    calendar = files.invitation(
        b"DTSTART:20260101T090000Z",
        b'SUMMARY;ALTREP="cid:a":Caf\xc3\r\n \xa9\\, at nine\\nRoom 2',
        b"X-ALT-DESC;FMTTYPE=text/html:<a href='https://a.example'>Join</a>",
        b"URL:https://b.example",
    )
    part = b"Content-Type: text/calendar; charset=utf-8\nContent-Transfer-Encoding: base64\n\n"
    reading = read(mail(part + base64.encodebytes(calendar), subtype=b"alternative"))

    assert reading.text == "see this\nCafé, at nine\nRoom 2\nJoin"
    assert reading.links == "https://a.example\tJoin\nhttps://b.example\t\n"


@pytest.mark.parametrize(
    "content",
    [
        b'<svg><a xlink:href="https://a.example"><text>go</text></a></svg>',
        b"<script>window.location.href = 'https://a.example'</script>",
        "<html><a href=https://a.example>go</a>".encode("utf-16"),
        files.pdf(page=b"/Annots[<</A<</S/URI/U#52I(https://a\\056example)>>>>]"),
        files.tnef(
            (
                1,
                0x9003,
                files.tnef_property(
                    0x1009,
                    files.compressed_rtf(
                        rb'{\rtf1{\field{\*\fldinst{HYPERLINK "https://a.example"}}{\fldrslt go}}}'
                    ),
                ),
            )
        ),
    ],
    ids=["svg", "script", "utf-16", "pdf", "rtf"],
)
def test_the_links_of_a_file_are_read(content):
    assert read(mail(files.part(content))).links.startswith("https://a.example\t")


def test_an_svg_entity_is_read():
    svg = b'<!DOCTYPE svg [<!ENTITY a "cheap">]><svg><text>&a;</text><text>watches</text></svg>'

    assert shown(svg) == "cheap\nwatches"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"BT /F 10 Tf [(che)20(ap)-300(watches)] TJ ET", "cheap watches"),
        (b"BT /F 10 Tf (a) Tj 5 0 Td (b) Tj 9 0 Td (c) Tj 0 -12 Td (d) Tj ET", "ab c\nd"),
        (b"BT /F 10 Tf (caf\\351 \\(a (b)\\)) Tj <4142>' ET", "café (a (b))\nAB"),
        (b"0 0 m 9 9 l S /X Do", "in a form"),
        (b"BT /F 10 Tf 9 Tw (a ma) Tj 29 0 Td (n) Tj ET", "a man"),
        (b"BT /F 10 Tf 200 Tz (ma) Tj 20 0 Td (n) Tj ET", "man"),
        (b"/F 10 Tf q 1 0 0 1 -10 0 cm BT (ma) Tj ET Q BT (n) Tj ET", "man"),
        (b"/F 10 Tf q 1 0 0 1 0 12 cm BT (up) Tj ET Q BT (down) Tj ET", "up\ndown"),
        (b"BT /F 10 Tf [(T)-200(o)-200(ta)-200(l)-600(d)-200(u)-200(e)] TJ ET", "Total due"),
        (b"BT /F 10 Tf [(it)-200(is)-200(a)-200(bill)] TJ ET", "it is a bill"),
        (b"BI /W 9 ID BT (x) Tj ( EI\n% (y) Tj\nBT (a) % ET\n Tj ET", "a"),
        (b"/P <</Alt (x Tj) /A [(y)]>> BDC BT x Td 1 Tm [(a]) (b)] TJ ET EMC", "a]b"),
    ],
)
def test_the_words_and_lines_of_a_page(content, text):
    form = files.stream(files.drawn(b"in a form"), b"/Subtype/Form")

    assert shown(files.pdf(files.stream(content), b"<</Subtype/Type1>>", form)) == text


def font_of(letters):
    """The objects of a font whose codes count from 8."""
    targets = b"".join(b"<%s>" % letter.encode("utf-16-be").hex().encode() for letter in letters)
    return b"<</ToUnicode 6 0 R>>", files.stream(b"<08><ff>[%s]endbfrange" % targets)


@pytest.mark.parametrize(
    ("letters", "text"), [("total", "total"), ("oﬃce.", "office."), ("םולש ", "שלום")]
)
def test_letters_are_read_as_they_were_typed(letters, text):
    content = files.stream(rb"BT /F 9 Tf (\b\t\n\013\f) Tj ET")

    assert shown(files.pdf(content, *font_of(letters))) == text


def test_a_font_ends_with_the_drawing_that_chose_it():
    content = files.stream(b"q BT /F 9 Tf (\b) Tj ET Q BT 0 -20 Td (\t) Tj (b) Tj ET")

    assert shown(files.pdf(content, *font_of("ax"))).split() == ["a", "b"]


@pytest.mark.parametrize(
    ("font", "content", "text"),
    [
        (b"/BaseFont/Helvetica", b"(will) Tj 16.7 0 Td (M) Tj 8.3 0 Td (e) Tj", "will Me"),
        (b"/BaseFont/Times-Bold", b"(W) Tj 10 0 Td (ill) Tj 10.9 0 Td (do) Tj", "Will do"),
        (b"/Encoding<</BaseEncoding/MacRomanEncoding>>", rb"(caf\216) Tj", "café"),
        (b"/Encoding<</Differences[1/germandbls/emdash]>>", rb"(Gru\1\2) Tj", "Gruß—"),
    ],
)
def test_a_font_that_relies_on_the_standard(font, content, text):
    assert shown(files.pdf(files.stream(b"BT /F 10 Tf %s ET" % content), b"<<%s>>" % font)) == text


@pytest.mark.parametrize("scale", [b"(x)", b"[1 2]"])
def test_a_font_whose_scale_is_no_number_is_read_as_a_plain_one(scale):
    font = b"<</BaseFont/Helvetica/FontMatrix[%s]>>" % scale
    content = files.stream(files.drawn(b"cheap") + files.drawn(b"watches"))

    assert shown(files.pdf(content, font)) == "cheap watches"


def test_a_damaged_page_keeps_its_beginning():
    packer = zlib.compressobj(0)
    packed = packer.compress(files.drawn(b"watches").ljust(999)) + packer.flush(zlib.Z_FULL_FLUSH)
    without_length = b"<</Filter/FlateDecode>>stream\n%s\xff\xff\nendstream" % packed

    assert shown(files.pdf(without_length)) == "watches"


def test_a_font_in_an_object_stream_gives_its_letters():
    font = b"5 0 <</Subtype/Type0/ToUnicode 6 0 R>>"
    table = b"1 beginbfchar <0009><0021> endbfchar 1 beginbfrange <0001><0005><0430> endbfrange"
    content = files.stream(b"BT /F 9 Tf <000500010009> Tj ET")
    packed = files.stream(font, b"/Type/ObjStm/N 1/First 4")

    assert shown(files.pdf(content, b"null", files.stream(table), packed)) == "да!"


@pytest.mark.parametrize(
    ("packing", "pack"),
    [
        (b"ASCII85Decode", lambda data: base64.a85encode(data) + b"~>"),
        (b"ASCIIHexDecode", lambda data: data.hex().encode() + b">"),
        (b"RunLengthDecode", lambda data: b"\xfe " + bytes([len(data) - 1]) + data + b"\x80"),
        (b"LZWDecode", lambda data: int("".join(f"{x:09b}" for x in data), 2).to_bytes(45)),
    ],
)
def test_each_way_to_pack_a_page(packing, pack):
    packed = pack(files.drawn(b"watches").ljust(40))
    content = b"<</Length 1/Filter/%s>>stream\n%s\nendstream" % (packing, packed)

    assert shown(files.pdf(content)) == "watches"


def by_qpdf(tmp_path, options):
    if not shutil.which("qpdf"):
        pytest.skip("needs qpdf")
    page = files.PAGE + b"/Annots[<</Subtype/Link/A<</S/URI/URI(https://a.example)>>>>]"
    content = files.stream(files.drawn(b"cheap watches"))
    (tmp_path / "a.pdf").write_bytes(files.pdf(content, b"<</Subtype/Type1>>", page=page))
    command = f"qpdf --no-warn --warning-exit-0 --allow-weak-crypto {options} a.pdf -"
    return subprocess.check_output(shlex.split(command), cwd=tmp_path)


@pytest.mark.parametrize("layout", ["", "--linearize --object-streams=generate"])
@pytest.mark.parametrize(
    "cipher",
    [
        "40",
        "128 --use-aes=n",
        "128 --use-aes=n --force-V4 --cleartext-metadata",
        "128 --use-aes=y",
        "256 --force-R5",
        "256",
    ],
)
def test_an_encrypted_pdf_is_read_unless_it_needs_a_password(tmp_path, layout, cipher):
    content = by_qpdf(tmp_path, f"{layout} --encrypt '' owner {cipher} --")
    locked = by_qpdf(tmp_path, f"{layout} --encrypt secret owner {cipher} --")

    for file in content, content.replace(b"startxref", b""):
        reading = read(TOP + files.part(file))
        assert (reading.text, reading.links) == ("cheap watches", "https://a.example\t\n")
        assert reading.flaws == ""
    assert shown(locked) == ""


@pytest.mark.parametrize("layout", ["", "--linearize", "--object-streams=generate"])
def test_objects_that_the_index_does_not_name_mask_nothing(tmp_path, layout):
    body, word, end = by_qpdf(tmp_path, layout).rpartition(b"startxref")
    decoy = files.pdf(*[files.stream(files.drawn(b"minutes"))] * 20)

    assert shown(body + decoy + b"obj " * 100_000 + word + end) == "cheap watches"


def test_a_revised_pdf_is_read_as_revised(tmp_path):
    old = by_qpdf(tmp_path, "")
    number, last = re.search(rb"(?s)/Contents (\d+).*startxref\s+(\d+)", old).groups()
    new = old + b"%s 0 obj\n%s\nendobj\n" % (number, files.stream(files.drawn(b"revised")))
    index = b"xref\n%s 1\n%010d 00000 n \n" % (number, len(old))
    trailer = b"trailer<</Root 1 0 R/Prev %s>>\nstartxref\n%d\n%%%%EOF" % (last, len(new))

    assert shown(new + index + trailer) == "revised"


def test_a_page_cannot_end_itself_early():
    content = b"%endstream\n" + files.drawn(b"watches")

    assert (
        shown(files.pdf(b"<</Length %d>>stream\n%sendstream" % (len(content), content)))
        == "watches"
    )


def test_a_hostile_file_leaves_work_for_the_next():
    endless = files.pdf(files.stream(b"BT " + b"1 1 Td " * 100_000))
    reading = read(mail(files.part(endless), files.part(CARRIERS["pdf"])))

    assert reading.text == "see this\ncheap watches"
    assert reading.flaws == "more of an attachment than is read\n"


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (rb"{\rtf1\ansicpg1251 \'e4\'e0 \u8364? <b>\par{\v salt}{\*\x no}end}", "да € <b>\nend"),
        (rb"{\rtf1\fromhtml1{\*\htmltag <p hidden>}a{\*\htmltag <p>}\htmlrtf b\htmlrtf0 c}", "c"),
        (rb"{\rtf1\fromhtml1 R&amp;D <b>}", "R&D <b>"),
        (b"{\\rtf1\\ansicpg932 \\'90\r\n\\'bf\\'95\\\\}", "請表"),
        pytest.param(
            rb"{\rtf1\ansicpg932 a%s}" % (rb"\'90\'bf" * 300), "a" + "請" * 300, id="a long run"
        ),
    ],
)
def test_a_body_in_rtf(rtf, text):
    body = files.tnef_property(0x1009, files.compressed_rtf(rtf))

    assert shown(files.tnef((1, 0x9003, body))) == text


def test_rtf_repeats_its_preset_and_its_own_bytes():
    # The preset's first 11 bytes, " ab", 6 bytes from 2 back, "}" and the mark of the end.
    runs = b"\x51\x00\x09 ab\x0d\xb4}\x0e\x40"
    body = files.tnef_property(0x1009, files.compressed_rtf(b"", runs + b"unread"))

    assert shown(files.tnef((1, 0x9003, body))) == "abababab"


def test_rtf_is_read_after_a_long_preamble():
    rtf = rb"{\rtf1{\*\themedata %s}watches}" % (b"0123456789abcdef" * 2_500)
    body = files.tnef_property(0x1009, files.compressed_rtf(rtf))

    assert shown(files.tnef((1, 0x9003, body))) == "watches"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("options", ["", "-stream"])
def test_what_openssl_signs(tmp_path, options):
    def openssl(command, given=None):
        arguments = ["openssl", *command.split()]
        return subprocess.check_output(arguments, input=given, cwd=tmp_path)

    openssl(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout k -out c"
    )
    text = "\n".join(f"line {number}" for number in range(1_000))
    signed = openssl(f"cms -sign -nodetach -text -signer c -inkey k {options}", text.encode())
    encrypted = read(TOP + openssl(f"cms -encrypt {options} c", text.encode()))

    assert read(TOP + signed).text == text
    assert (encrypted.text, encrypted.flaws) == ("", "")


def test_a_msg_file_is_a_message(tmp_path):
    inner = {"__substg1.0_3701000D": files.msg_folder("Old", "earlier")}
    file = {"__substg1.0_37010102": CARRIERS["pdf"] + b" " * 5_000}
    content = files.msg("Grüße", "Hello", __attach_0=inner, __attach_1=file)
    (tmp_path / "saved").write_bytes(content)
    [found] = find_messages([str(tmp_path / "saved")], training=True)
    reading = read(found.message)

    assert (reading.sender, reading.subject) == ('"Ann" <ann@example.com>', "Grüße")
    assert reading.text == "Hello\n> Old\n> earlier\ncheap watches"
    assert (read(content), identify(content)) == (reading, identify(found.message))
    assert header(content, "Subject") == "Grüße"
    assert [read(one).subject for one in attached_messages(content)] == ["Old"]
    assert attached_messages(mail(files.part(content))) == [content]


def test_the_identity_of_a_msg_file_does_not_change():
    assert identify(files.msg("Offer", "Hello")) == "454d131508f3e162fa5d4086ce00dbc7"


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(CARRIERS)),
    st.lists(st.tuples(st.integers(8, 3_000), st.binary(max_size=4)), max_size=6),
)
def test_a_damaged_file_gives_a_well_formed_reading(kind, changes):
    content = bytearray(CARRIERS[kind])
    for place, new in changes:
        place %= len(content)
        content[place : place + max(len(new), 1)] = new

    fuzz.check_both(bytes(content))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("outlook-msg/tst_unicode.msg", "Char-å-Char"),
        ("outlook-msg/chinese message.msg", "酒店研发部"),
        ("outlook-msg/nested simple mail.msg", "\n> This is a testmail."),
        ("outlook-msg/issue-16-rtf-sample-email-with-attachment.msg", "like a wound-up clock"),
        ("mimekit/tnef/rich-text.eml", "> Christmas Celebration!"),
    ],
)
def test_what_outlook_wrote(corpora, path, words):
    assert words in read((corpora / "mail-samples" / path).read_bytes()).text
