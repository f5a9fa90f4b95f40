"""Containers: what is found in each kind of file and folder."""

import gzip
import io
import json
import mailbox
import os
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.mail import MAX_MESSAGE_BYTES, identify, read
from hamwise.sources import Found, Skipped, find_messages
from made_up import mail
from mail_on_disk import COMPRESSORS, ENVELOPE, as_emlx, as_mbox, write_tree

ONE, TWO, THREE = MESSAGES = [mail("ham", number) for number in range(3)]
MBOX = as_mbox(MESSAGES)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def search(*paths, **options):
    return list(find_messages(map(str, paths), **options))


def messages_in(*paths, **options):
    found = search(*paths, **options)
    assert [item for item in found if isinstance(item, Skipped)] == []
    return [item.message for item in found]


def skipped_in(*paths, **options):
    found = search(*paths, **options)
    return {Path(item.source).name: item for item in found if isinstance(item, Skipped)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "file"

    def save(data):
        path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(MBOX, id="plain"),
        pytest.param(MBOX.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(MBOX.replace(b"\n", b"\r\r\n"), id="CRLF twice"),
        pytest.param(MBOX.replace(b"\n", b"\r"), id="CR"),
        pytest.param(b"\xef\xbb\xbf" + MBOX, id="BOM"),
        pytest.param(MBOX.decode().encode("utf-16"), id="UTF-16"),
        pytest.param(b"\n\n" + MBOX, id="blank lines first"),
        pytest.param(MBOX.rstrip(), id="no last line end"),
        pytest.param(MBOX.replace(b"\n\nFrom ", b"\nFrom "), id="no blank lines between"),
        *(pytest.param(pack(MBOX), id=name) for name, pack in COMPRESSORS.items()),
        *(
            pytest.param(pack(MBOX[:500]) + pack(MBOX[500:]), id=f"appended {name}")
            for name, pack in COMPRESSORS.items()
        ),
    ],
)
def test_an_mbox_gives_the_same_mail_however_it_was_saved(saved, data):
    found = messages_in(saved(data))
    assert list(map(identify, found)) == list(map(identify, MESSAGES))
    assert list(map(read, found)) == list(map(read, MESSAGES))


@pytest.mark.parametrize(
    "envelope",
    [
        b"From - Mon Jan 05 09:00:00 2026\n",
        b"From \n",
        b"From -\n",
        b"From 1754321098765432109@xxx Mon Jan 05 09:00:00 +0000 2026\n",
        b"From MAILER-DAEMON  Mon Jan  5 09:00 CET 2026\n",
        b'From "ann lee"@work.example Mon, 5 Jan 2026 09:00:00 +0100\n',
        b"From ann@work.example\n",
        b"From ann 2026-01-05\n",
        ENVELOPE + b">From ann Mon Jan  5 09:00:00 2026 remote from work\n",
        b"From - Mon Jan 05 09:00:00 2026\n" + ENVELOPE,
        b"From -\r\n" + ENVELOPE + ENVELOPE,
        ENVELOPE + b"\n" + ENVELOPE,
        b"From ann@work.example\n" + ENVELOPE,
    ],
)
def test_every_programs_envelope_parts_messages(saved, envelope):
    assert messages_in(saved(as_mbox(MESSAGES, envelope))) == MESSAGES


def test_an_mbox_written_by_the_standard_library(tmp_path):
    written = [ONE, TWO + b"\nFrom here on, it rains.\n", THREE]
    box = mailbox.mbox(tmp_path / "box")
    for message in written:
        box.add(message)
    box.close()
    assert [(Path(found.source).name, found.message) for found in search(tmp_path / "box")] == [
        (f"box:{number}", message) for number, message in enumerate(written, 1)
    ]


@pytest.mark.parametrize(
    "lines",
    [
        b"From what I hear, yes.\n",
        b"From London\nDate: 3 May\n",
        b"From 10:00 to 12:00 on Mon 5 Jan 2026\nLocation: room 4\n",
        ENVELOPE + b"is how such a line looks.\n",
    ],
)
def test_an_unquoted_from_line_does_not_split_a_message(saved, lines):
    message = ONE + b"\n" + lines
    path = saved(ENVELOPE + message)
    assert [(found.source, found.message) for found in search(path)] == [(str(path), message)]


def test_text_that_starts_with_from_is_no_mbox(saved):
    note = b"From Oslo with love\n\nFrom Ann\n"
    assert messages_in(saved(note)) == [note]


def test_a_first_message_without_headers_does_not_hide_the_rest(saved):
    skipped, found = search(saved(as_mbox([b"\nno headers\n", ONE])), training=True)
    assert isinstance(skipped, Skipped)
    assert found.message == ONE


def test_deleted_mail_and_server_data_in_an_mbox_are_passed_over(saved):
    kept = b"X-Mozilla-Status: 0001\n" + ONE + b"X-Mozilla-Status: 0008\n"
    folder = [
        b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\nX-IMAP: 1 2\n\nData.\n",
        b"X-Mozilla-Status: 0009\n" + TWO,
        kept,
        b"X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n" + THREE,
        b"Status: RO\nX-Status: D\n" + THREE,
    ]
    found, skipped = search(saved(as_mbox(folder)))
    assert found.message == kept
    assert (skipped.reason, skipped.failed) == ("3 marked as deleted", False)


def test_a_sender_cannot_mark_a_single_message_deleted(saved):
    forged = b"X-Mozilla-Status: 0009\n" + ONE
    assert messages_in(saved(ENVELOPE + forged)) == [forged]


def test_a_maildir_is_read_without_its_servers_files(tmp_path):
    holds_an_mbox = ENVELOPE + TWO + b"\n" + MBOX
    own = "dovecot-uidlist dovecot.index.log dovecot-uidvalidity.5f3a subscriptions .DS_Store"
    write_tree(
        tmp_path,
        dict.fromkeys(own.split(), b"3 V1 N2\n")
        | {"cur/1:2,S": ONE, "new/2": holds_an_mbox, "tmp/3": ONE[:50]}
        | {".Work/cur/4:2,SZ": gzip.compress(THREE), ".Work/maildirfolder": b""},
    )
    assert messages_in(tmp_path) == [ONE, holds_an_mbox, THREE]


def test_mail_named_like_a_servers_file_is_still_mail(tmp_path):
    files = {"dovecot": as_mbox([ONE]), "dovecot-question.eml": TWO}
    write_tree(tmp_path, files | {"subscriptions": as_mbox([THREE])})
    assert messages_in(tmp_path) == MESSAGES


def test_mh_is_read_in_number_order_without_its_removed_mail(tmp_path):
    files = {"10": THREE, "9": TWO, "1": ONE, ",2": ONE, ".mh_sequences": b"unseen: 2-9\n"}
    found = search(write_tree(tmp_path, files))
    assert [(one.message, one.state.read) for one in found] == [
        (ONE, True),
        (TWO, False),
        (THREE, True),
    ]


def test_apple_mail_is_read_from_its_own_folders_and_its_exports(tmp_path):
    write_tree(
        tmp_path,
        {
            "A.mbox/Info.plist": b"<plist/>",
            "A.mbox/7F3/Data/Messages/1.emlx": as_emlx(ONE),
            "A.mbox/7F3/Data/Messages/2.partial.emlx": as_emlx(TWO, length=90_000),
            "A.mbox/7F3/Data/Attachments/2/2/forwarded.eml": ONE,
            "B.mbox/mbox": as_mbox([THREE]),
            "B.mbox/table_of_contents": b"\0\1",
        },
    )
    assert messages_in(tmp_path) == MESSAGES


def _archives():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("All mail.mbox", MBOX)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        member = tarfile.TarInfo("All mail.mbox")
        member.size = len(MBOX)
        archive.addfile(member, io.BytesIO(MBOX))
    return [(zipped.getvalue(), "unpack"), (tarred.getvalue(), "unpack")]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), ".eml"),
        (b"!BDN" + bytes(600), "readpst"),
        (b"2 M1e C5f3a\n\x01\x02N  000\n" + ONE, "doveadm"),
        (b"\x01\x01\x01\x01\n" + ONE, "MMDF"),
        *_archives(),
        (b"CRYPTED\x03\x07\x02\nSubject: " + bytes(range(256)), "encrypted"),
        (b"Dovecot-LZ4\r*\x9b\xc5\0\1\0\0\0\0\1\0\xf0" + ONE[:99], "cut short"),
        *((pack(ONE)[:-20], "cut short") for pack in COMPRESSORS.values()),
    ],
    ids=["msg", "pst", "dbox", "MMDF", "zip", "tgz", "encrypted", "lz4", *COMPRESSORS],
)
def test_what_cannot_be_read_is_refused_with_advice(saved, data, advice):
    [refusal] = search(saved(data))
    assert refusal.failed
    assert advice in refusal.reason


def test_mail_before_the_damage_in_a_gzip_is_kept(saved):
    many = [mail("ham", number) for number in range(1000)]
    *found, failure = search(saved(gzip.compress(as_mbox(many))[:-3000]))
    assert failure.failed
    assert len(found) > 800
    assert [one.message for one in found] == many[: len(found)]


def test_what_is_not_mail_is_text_to_classify_but_no_lesson(tmp_path):
    files = {"a.eml": ONE, "blank.eml": b"", "notes.txt": b"Buy milk", "photo": b"\x89PNG\0\0"}
    write_tree(tmp_path, files | {"Trash": b"", "Trash.msf": b"// <mdb>"})
    assert set(skipped_in(tmp_path)) == {"blank.eml", "photo"}
    skipped = skipped_in(tmp_path, training=True)
    assert set(skipped) == {"blank.eml", "notes.txt", "photo"}
    assert "--text" in skipped["notes.txt"].reason
    assert not any(item.failed for item in skipped.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_text_a_file_is_one_text_whatever_it_holds(saved, encoding):
    text = MBOX.decode() + "Grüße"
    assert messages_in(saved(text.encode(encoding)), text=True) == [text]


_ROWS = [("spam" if n % 3 else "ham", f"text {n}" + ", or so" * (n % 2)) for n in range(120)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("short.csv", "label,text\nspam,win\nham,hello"),
        ("commas", "label,text\n" + "".join(f'{a},"{b}\n\nBye"\n' for a, b in _ROWS)),
        ("semicolons", "My texts\r\n\r\n" + "".join(f"{a};{b}\r\n" for a, b in _ROWS)),
        ("tabs", "".join(f"{a}\t{b}\n" for a, b in _ROWS[:30])),
        ("records", json.dumps([{"label": a, "text": b} for a, b in _ROWS], indent=1)),
        ("lines.txt", "".join(f"{b}\n" for _, b in _ROWS)),
        ("mbox", MBOX.decode()),
    ],
    ids=lambda value: value[:10],
)
def test_a_file_of_many_texts_is_never_one_lesson(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    [refusal] = search(tmp_path / name, text=True, training=True)
    assert refusal.failed
    hints = skipped_in(tmp_path / name, training=True).values()
    assert not [hint for hint in hints if "add --text" in hint.reason]


@pytest.mark.parametrize(
    "text",
    ["Dear Ann,\nyes, please.\nLove, Bo", "One, two.\nThree.\n\n" * 200, "From Oslo\nPS: hi"],
)
def test_prose_is_one_lesson(saved, text):
    assert messages_in(saved(text.encode()), text=True, training=True) == [text]


@posix_only
def test_links_pipes_and_odd_names_neither_hang_nor_hide_mail(tmp_path):
    top = tmp_path / "top"
    write_tree(tmp_path, {"beside/x": TWO, "top/-\n\x1b *": ONE, "top/real/b": TWO, "far/c": THREE})
    links = {"real/loop": top, "up": tmp_path, "alias": "real", "self": "self", "gone": "nowhere"}
    for name, target in (links | {"z": tmp_path / "far"}).items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe")
    assert [item.message for item in search(top) if isinstance(item, Found)] == MESSAGES
    failed = {name: item.failed for name, item in skipped_in(top).items()}
    assert failed == dict.fromkeys(["loop", "up", "alias", "pipe"], False) | {
        "self": True,
        "gone": True,
    }


def test_a_missing_path_is_named_and_the_rest_is_read(tmp_path, saved):
    failure, found = search(tmp_path / "missing", saved(ONE))
    assert (failure.source, failure.failed) == (str(tmp_path / "missing"), True)
    assert found.message == ONE


def _peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_message_over_the_limit_is_refused_without_being_loaded(saved):
    path = saved(ONE)
    os.truncate(path, MAX_MESSAGE_BYTES + 1)
    [refusal], peak = _peak_memory(lambda: search(path))
    assert refusal.failed
    assert "100 MB" in refusal.reason
    assert peak < 1_000_000


def test_a_message_over_the_limit_does_not_take_its_neighbours_with_it(saved):
    path = saved(as_mbox([ONE, TWO]))
    os.truncate(path, MAX_MESSAGE_BYTES + 500_000)
    with path.open("ab") as file:
        file.write(b"\n\n" + as_mbox([THREE]))
    before, refusal, after = search(path)
    assert (before.message, after.message) == (ONE, THREE)
    assert (refusal.source, refusal.failed) == (f"{path}:2", True)


@pytest.mark.parametrize("pack", COMPRESSORS.values(), ids=COMPRESSORS)
def test_a_bomb_is_refused_at_the_limit(saved, pack):
    [refusal] = search(saved(pack(ONE) + pack(b"a" * 2**20) * 5000))
    assert "100 MB" in refusal.reason


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_mbox_streams_in_flat_memory(saved, pack):
    path = saved(pack(as_mbox([ONE + b"word\n" * 4000] * 50)) * 30)
    count, peak = _peak_memory(lambda: sum(1 for _ in find_messages([str(path)])))
    assert count == 1500
    assert peak < 2_000_000


def test_finding_mail_does_not_load_numpy():
    check = "import sys, hamwise.cli.commands.learn; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


_LINES = st.one_of(
    st.sampled_from([b"", b"From ", b">From x", b">>From x", ENVELOPE[:-1], b"Subject: x"]),
    st.binary(max_size=30).map(lambda line: line.translate(None, b"\r\n")),
)
_MAIL = st.lists(_LINES, max_size=8).map(lambda lines: ONE + b"\n".join([*lines, b""]))


@given(st.lists(_MAIL, min_size=1, max_size=4), st.sampled_from([b"\n", b"\r\n"]), st.booleans())
def test_mboxrd_gives_back_every_byte(saved, messages, line_end, packed):
    data = as_mbox(messages).replace(b"\n", line_end)
    found = messages_in(saved(gzip.compress(data) if packed else data))
    assert found == [message.replace(b"\n", line_end) for message in messages]


def test_an_envelope_is_found_wherever_a_read_ends(saved):
    for shift in range(-5, len(ENVELOPE) + 15):
        first = ONE.ljust(2**16 - len(ENVELOPE) - shift, b"x") + b"\n"
        assert messages_in(saved(as_mbox([first, TWO]))) == [first, TWO]


@given(_MAIL, st.integers(0, 10**6))
def test_emlx_gives_back_every_byte_whatever_length_it_claims(saved, message, length):
    assert messages_in(saved(as_emlx(message, length=length))) == [message]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_emlx_with_other_line_ends(saved, line_end):
    found = messages_in(saved(as_emlx(ONE).replace(b"\n", line_end)))
    assert found == [ONE.replace(b"\n", line_end)]


def test_a_long_message_is_unquoted_throughout(saved):
    long = ONE + b"From here\n>From there\n" * 120_000
    assert messages_in(saved(as_mbox([long, TWO]))) == [long, TWO]


_PARTS = [ENVELOPE, ONE, b"\n", b"\r", b"\x1f\x8b\x08", b"\xff\xfe", b"12\n", as_emlx(ONE)]


@given(st.lists(st.sampled_from(_PARTS) | st.binary(max_size=20)), st.booleans(), st.booleans())
def test_any_file_is_accounted_for(saved, parts, text, training):
    path = saved(b"".join(parts))
    found = search(path, text=text, training=training)
    assert found
    assert all(item.source.startswith(str(path)) for item in found)


def test_the_sample_files_of_other_programs(corpora):
    samples = corpora / "mail-samples"
    assert [item for item in search(samples) if isinstance(item, Skipped)] == []
    for path in samples.rglob("*.msg"):
        assert len(messages_in(path, training=True)) == 1
    for message in messages_in(samples / "emlx" / "Messages", training=True):
        assert b"<plist" not in message
    mbox = samples / "mimekit" / "mbox" / "simple.mbox.txt"
    assert len(messages_in(mbox)) == len(mailbox.mbox(mbox))
