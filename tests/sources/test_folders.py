"""Folder rules: what is learned from where mail is kept."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.mail import header
from hamwise.sources import Found, find_messages, folder_names
from hamwise.sources.folders import Role, role_of
from hamwise.sources.labelling import objection
from hamwise.sources.plan import Plan
from made_up import from_regulars, mail
from mail_on_disk import EXCHANGE_STAND_IN, as_emlx, as_mbox, from_strangers, write_tree

READ, UNREAD = "X-Mozilla-Status: 0001", "X-Mozilla-Status: 0000"
DELIVERED = "Delivered-To: me@home.example"


def note(name, *headers):
    """A message that `labels` and `taken` call by this name."""
    return "\n".join([*headers, "From: ann@work.example", "Subject: hi", "", name, ""]).encode()


def _found(path):
    found = find_messages([str(path)], training=True)
    return [one for one in found if isinstance(one, Found)]


def _name(found):
    return found.message.split()[-1].decode()


def labels(path):
    """What `train MAILBOX` would learn."""
    found = _found(path)
    plan = Plan(found)
    return {_name(one): label for one in found if (label := plan.label_of(one))}


def taken(path, label):
    """What `train --ham` or `--spam` would learn."""
    return {_name(one) for one in _found(path) if not objection(one, label)}


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("inbox", ["INBOX", "Posteingang", "Boîte de réception", "work/Inbox"]),
        ("junk", ["Junk", "SPAM", "Junk E-mail", "Junk Email", "Bulk Mail", "Junk-1", "Спам"]),
        ("junk", ["INBOX/Junk", "[Gmail]/Spam", "Junk/2025", "Missed spam", "迷惑メール"]),
        ("junk", ["[Gmail]_Spam", "[Google Mail]-Spam"]),
        ("junk", ["Courrier ind&AOk-sirable", "&BCEEPwQwBDw-", "&V4NXPpCuTvY-"]),
        ("junk", [unicodedata.normalize("NFD", "Indésirables"), "Correo no deseado"]),
        ("trash", ["Trash", "Deleted Items", "Gel&APY-schte Elemente", "Trash/Junk", "Junk/Bin"]),
        ("junk", ["Nevyžiadaná pošta", "Neželjena pošta", "Rämpspost", "จดหมายขยะ", "स्पैम"]),
        ("trash", ["[Gmail]/Kôš", "Odstránené položky", "Coș de gunoi", "Šiukšlinė", "废件箱"]),
        ("sent", ["Odesláno", "Gönderilmiş Postalar", "Изпратени", "פריטים שנשלחו", "Anfonwyd"]),
        ("drafts", ["Drafts", "Entwürfe", "Unsent Messages"]),
        ("sent", ["Sent", "[Gmail]/Sent Mail", "Éléments envoyés", "Archive/Sent 2024"]),
        ("other", ["Archive", "INBOX/Work", "Not spam", "Junk/Not spam", "spamassassin-users"]),
        ("other", ["Junk food", "Consent", "R&D-2", "", "2025"]),
    ],
)
def test_folders_are_known_by_name(role, paths):
    assert {path: role_of(*path.split("/")) for path in paths} == dict.fromkeys(paths, role)


@pytest.mark.parametrize("role", ["inbox", "junk", "trash", "sent", "drafts"])
def test_no_listed_name_passes_for_another_kind_of_folder(role):
    assert [name for name in getattr(folder_names, role.upper()) if role_of(name) != role] == []


@given(st.lists(st.text() | st.text("&AOk,+-"), max_size=3))
def test_whatever_is_in_trash_is_trash(names):
    assert role_of(*names) in list(Role)
    assert role_of("Trash", *names) is Role.TRASH


@pytest.fixture
def maildir(tmp_path):
    return write_tree(
        tmp_path / "Maildir",
        {
            "cur/1:2,S": note("read"),
            "cur/2,S=90:2,F": note("unread", "Status: RO"),
            "cur/3:2,ST": note("deleted"),
            "cur/4!2,RS": note("read-on-windows"),
            "new/5": note("new"),
            ".Lists.Choir/new/6": note("filed"),
            ".Junk/new/7": note("junk", "X-Hamwise: unsure p=0.6"),
            ".Junk/cur/8:2,S": note("our-verdict", "X-Hamwise: spam p=0.99"),
            ".Junk/cur/9:2,ST": note("moved-out"),
            ".INBOX.Spam.Old/cur/10:2,S": note("old-junk"),
            ".Trash/cur/11:2,S": note("trash"),
            ".Sent/cur/12:2,S": note("sent"),
            ".Drafts/cur/13:2,DS": note("draft"),
        },
    )


_FROM_MAILDIR = {
    **dict.fromkeys(["read", "read-on-windows", "filed"], "ham"),
    **dict.fromkeys(["junk", "old-junk"], "spam"),
}


def test_a_maildir_is_labelled_by_its_folders(maildir):
    assert labels(maildir) == _FROM_MAILDIR
    assert labels(maildir.parent) == _FROM_MAILDIR
    assert labels(maildir / ".Junk") == labels(maildir / ".Junk" / "new") == {"junk": "spam"}


def test_the_name_of_a_whole_account_says_nothing(maildir, monkeypatch):
    monkeypatch.chdir(maildir.rename(maildir.with_name("spam")))
    assert labels(".") == _FROM_MAILDIR


def test_a_maildir_given_as_ham_is_taken_without_its_special_folders(maildir):
    assert taken(maildir, "ham") == {"read", "unread", "read-on-windows", "new", "filed"}


def test_a_folder_given_by_name_takes_the_label_it_is_given(maildir):
    assert taken(maildir / ".Junk", "spam") == {"junk", "our-verdict"}
    assert taken(maildir / ".Junk", "ham") == {"junk", "our-verdict"}
    assert taken(maildir / ".Sent", "ham") == {"sent"}
    assert taken(maildir / "cur" / "3:2,ST", "spam") == {"deleted"}


def test_a_folder_of_rescued_mail_is_not_taken_as_spam(tmp_path):
    write_tree(tmp_path, {"a.eml": note("junk"), "Not spam/b.eml": note("rescued")})
    assert taken(tmp_path, "spam") == {"junk"}


def test_a_thunderbird_account(tmp_path):
    folders = {
        "Inbox": [note("read", READ), note("unread", UNREAD), note("unmarked")],
        "Inbox.sbd/Bills": [note("filed", UNREAD)],
        "Junk": [note("junk", UNREAD)],
        "Junk.sbd/2025": [note("old-junk", READ), note("moved", "X-Mozilla-Status: 0009")],
        "Trash.sbd/Old": [note("trash", READ)],
        "[Gmail].sbd/All Mail": [note("archived", READ, DELIVERED), note("unread-copy", UNREAD)],
        "Sent": [],
    }
    write_tree(tmp_path, {name: as_mbox(notes, b"From -\n") for name, notes in folders.items()})
    assert labels(tmp_path) == {
        **dict.fromkeys(["read", "filed", "archived"], "ham"),
        **dict.fromkeys(["junk", "old-junk"], "spam"),
    }
    assert not taken(tmp_path, "ham") & {"junk", "old-junk", "trash"}


_INDEX = rb"""// <!-- <mdb:mork:z v="1.4"/> -->
< <(a=c)> // (f=iso-8859-1)
  (80=ns:msg:db:row:scope:msgs:all)(81=subject)(83=message-id)(88=flags)(AE=onlineName)
  (B8=keywords)>
<(81=0)(82=%b)(90=read\$1@wo\
rk)(91=unread@work)(92=a\) [-1] // caf$C3$A9)(93
    =erased@work)(94=81)>
{1:^80 {(k^96:c)(s=9)}
  [1(^81^92)(^83^90)(^88^94)] [2(^83^91)(^88=80)] [3(^83^93)(^88=81)]
  [4(^83=marked@work)(^88=81)(^B8=work junk)] [A(^83=opened@work)(^88=80)]}
{FFFFFFFD:^99 {(k^98:c)(s=9)} [-1(^94^92)]}
{1:^9F {(k^A0:c)(s=9)} [1(^AE^82)]}
@$${8{@
{1:^80 {(k^96:c)(s=9)} -
  [-3]}
[A:^80(^88=81)]
@$$}8}@
"""


@pytest.mark.parametrize("as_maildir", [False, True])
def test_thunderbirds_copy_of_an_imap_folder_has_its_flags_in_the_index(tmp_path, as_maildir):
    names = "read$1", "unread", "erased", "marked", "opened"
    notes = {name: note(name, READ, f"Message-ID: <{name}@work>") for name in names}
    files = {f"INBOX/cur/{name}.eml": data for name, data in notes.items()}
    write_tree(tmp_path, files if as_maildir else {"INBOX": as_mbox(notes.values())})
    (tmp_path / "INBOX.msf").write_bytes(_INDEX % b"INBOX")
    assert labels(tmp_path) == {"read$1": "ham", "opened": "ham"}


def test_a_local_folders_index_is_not_asked(tmp_path):
    notes = [note(name, READ, f"Message-ID: <{name}@work>") for name in ("unread", "erased")]
    write_tree(tmp_path, {"Inbox": as_mbox(notes), "Inbox.msf": _INDEX % b""})
    assert labels(tmp_path) == {"unread": "ham", "erased": "ham"}


def test_thunderbirds_kind_of_maildir_keeps_flags_in_the_message(tmp_path):
    files = {"Inbox/cur/1.eml": note("read", READ), "Inbox/cur/2.eml": note("unread", UNREAD)}
    assert labels(write_tree(tmp_path, files)) == {"read": "ham"}


@pytest.mark.parametrize("everything", ["[Gmail]/All Mail", "[Gmail].Alle Nachrichten", "Archive"])
def test_gmails_all_mail_teaches_only_what_no_other_folder_speaks_against(tmp_path, everything):
    own = {"Inbox/cur/1:2,": "unread", "Inbox/cur/2:2,S": "read", "Sent/cur/3:2,S": "sent"}
    own |= {"Trash/cur/4:2,S": "binned"}
    files = {name: note(text, DELIVERED) for name, text in own.items()}
    files |= {f"{everything}/cur/{name.split('/')[-1]}": data for name, data in files.items()}
    files[f"{everything}/cur/5:2,S"] = note("archived", DELIVERED)
    assert labels(write_tree(tmp_path, files)) == {"read": "ham", "archived": "ham"}


def test_all_mail_alone_teaches_neither_unread_nor_sent_mail(tmp_path):
    files = {
        "1:2,S": note("read", DELIVERED),
        "2:2,": note("new", DELIVERED),
        "3:2,S": note("sent"),
    }
    write_tree(tmp_path / "all_mail/cur", files)
    assert labels(tmp_path) == {"read": "ham"}


def test_keywords_in_a_maildir_speak_for_or_against_its_folders(tmp_path):
    table = b"0 $Junk\n1 NonJunk\n2 HamwiseSpam\n3 HamwiseMoved\n4 Work\n"
    files = {f"{folder}/dovecot-keywords": table for folder in (".", ".Junk", ".Bills")}
    flagged = {
        "cur/1:2,Sa": "marked",
        "cur/2:2,a": "marked-unread",
        "cur/3:2,Sc": "tagged",
        "cur/4:2,Sbe": "let-by",
        ".Bills/cur/5:2,Sa": "marked-but-filed",
        ".Junk/cur/6:2,d": "moved",
        ".Junk/cur/7:2,Sb": "called-good",
        ".Junk/cur/8:2,ac": "junk",
    }
    write_tree(tmp_path, files | {name: note(text) for name, text in flagged.items()})
    assert labels(tmp_path) == {"let-by": "ham", "junk": "spam"}
    assert taken(tmp_path, "ham") == {"tagged", "let-by", "marked-but-filed"}


@pytest.mark.parametrize("mark", ["X-Mozilla-Keys: $label1 junk   ", "X-Keywords: Work $Junk"])
def test_a_junk_mark_in_an_mbox_is_heeded(tmp_path, mark):
    write_tree(tmp_path, {"Inbox": as_mbox([note("marked", READ, mark), note("read", READ)])})
    assert labels(tmp_path) == {"read": "ham"}


def test_what_only_has_the_form_of_mail_is_no_lesson(tmp_path):
    files = {
        "Calendar/cur/1:2,S": EXCHANGE_STAND_IN % 1,
        "Notes/cur/2:2,S": note("note", "X-Uniform-Type-Identifier: com.apple.mail-note"),
        "Contacts/cur/3:2,S": note("card", "X-Kolab-Type: application/x-vnd.kolab.contact"),
        "Junk/cur/4:2,": b"Received: by mx\n" + EXCHANGE_STAND_IN % 4 + b"pretender",
        "Inbox/cur/5:2,S": note("read"),
    }
    assert labels(write_tree(tmp_path, files)) == {"read": "ham", "pretender": "spam"}
    assert taken(tmp_path, "ham") == {"read"}


_NEWSLETTER = b"List-Unsubscribe: <mailto:stop@deals.example>\nDKIM-Signature: v=1; d=%s;\n"


@pytest.mark.parametrize(
    ("folder", "headers", "inbox", "is_left_out"),
    [
        ("Kram", b"", list, True),
        ("Kram", _NEWSLETTER % b"another.example", list, True),
        ("Kram", _NEWSLETTER % b"deals.example", list, False),
        ("Kram", b"In-Reply-To: <1@home.example>\n", list, False),
        ("Kram", b"X-Status: A\n", list, False),
        ("Kram", b"X-Mozilla-Status: 0003\n", list, False),
        ("Kram", b"X-Mozilla-Status: 0001\n", list, True),
        ("Kram", b"", from_strangers, False),
        ("Not spam", b"", list, False),
        ("Archive", b"", list, False),
        ("Archives/2024", b"", list, False),
        ("Archives/Kram", b"", list, True),
    ],
)
def test_a_folder_of_mail_from_strangers_is_left_out_unless_the_rest_is_like_it(
    tmp_path, folder, headers, inbox, is_left_out
):
    files = {
        "Inbox": inbox(from_regulars(30)),
        folder: [headers + one for one in from_strangers([mail("spam", n) for n in range(20)])],
    }
    write_tree(tmp_path, {name: as_mbox(messages) for name, messages in files.items()})
    rows = Plan(_found(tmp_path)).rows()
    assert sum(row.messages for row in rows if row.label == "ham") == (30 if is_left_out else 50)


@pytest.mark.parametrize(
    ("flags", "written_to", "hams"), [("RS", 0, 50), ("S", 20, 50), ("S", 0, 30)]
)
def test_those_whom_you_answered_are_no_strangers(tmp_path, flags, written_to, hams):
    theirs = from_strangers([mail("ham", 100 + n) for n in range(20)])
    files = {f"Applications/cur/{n}:2,{flags}": one for n, one in enumerate(theirs)}
    for n, one in enumerate(theirs[:written_to]):
        files[f"Sent/cur/{n}:2,S"] = note(f"thanks-{n}", f"To: {header(one, 'From')}")
    rows = Plan(_found(write_tree(tmp_path, files | {"Inbox": as_mbox(from_regulars(30))}))).rows()
    assert sum(row.messages for row in rows if row.label == "ham") == hams


def test_takeout_is_labelled_by_its_labels(tmp_path):
    gmail = {
        "read": "Inbox,Opened",
        "unread": "Important,Inbox,\n Unread",
        "archived": 'Archived,Unread,"Eggs,Spam"',
        "junk": "Spam,Unread",
        "german": "Posteingang,Ungelesen",
        "russian": "=?UTF-8?B?0KHQv9Cw0Lw=?=",
        "trash": "Trash,Spam",
        "sent": "Sent,Opened",
    }
    notes = [note(name, "X-GM-THRID: 1", f"X-Gmail-Labels: {on}") for name, on in gmail.items()]
    path = tmp_path / "All mail Including Spam and Trash.mbox"
    path.write_bytes(as_mbox(notes))
    assert labels(path) == {"read": "ham", "archived": "ham", "junk": "spam", "russian": "spam"}
    assert taken(path, "ham") == {"read", "unread", "archived", "german"}


def test_a_forged_label_does_not_lift_spam_out_of_junk(tmp_path):
    write_tree(tmp_path, {"Junk": as_mbox([note("junk", "X-Gmail-Labels: Inbox,Opened")])})
    assert labels(tmp_path) == {"junk": "spam"}


def test_apple_mail(tmp_path):
    files = {
        "INBOX.mbox/7F3/Data/Messages/1.emlx": as_emlx(note("read"), flags=1),
        "INBOX.mbox/7F3/Data/Messages/2.emlx": as_emlx(note("unread"), flags=0),
        "INBOX.mbox/7F3/Data/Messages/3.emlx": as_emlx(note("deleted"), flags=3),
        "Junk.mbox/mbox": as_mbox([note("junk")]),
    }
    assert labels(write_tree(tmp_path, files)) == {"read": "ham", "junk": "spam"}
    assert labels(tmp_path / "Junk.mbox" / "mbox") == {"junk": "spam"}


def test_an_export_with_no_record_of_reading_counts_as_read(tmp_path):
    files = {"Inbox/spam.eml": as_mbox([note("kept")]), "Spam/a.eml": note("junk")}
    assert labels(write_tree(tmp_path, files)) == {"kept": "ham", "junk": "spam"}


@pytest.mark.parametrize(
    "name", ["Junk", "INBOX.Junk", ".Junk", "Spam.mbox.gz", "junk.mbx", "Junk.zst"]
)
def test_a_junk_mbox_of_one_message_is_still_junk(tmp_path, name):
    assert labels(write_tree(tmp_path, {name: as_mbox([note("junk")])})) == {"junk": "spam"}
