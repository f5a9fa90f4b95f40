"""Files that hold mail in a form hamwise does not read, and what to do with each."""

import re

from hamwise.sources.found import Skipped

_ADVICE = {
    "msg": "an Outlook .msg file, which hamwise does not read; export the message as .eml "
    "(Download, in Outlook on the web), or convert it with msgconvert",
    "pst": "an Outlook .pst or .ost file, which hamwise does not read; export it to mbox with "
    "`readpst -r`, or read the account itself with `hamwise watch`",
    "dbox": "Dovecot's dbox format, which hamwise does not read; export it to a Maildir with "
    "`doveadm backup`, or read the account itself with `hamwise watch`",
    "old": "an MMDF or Babyl mailbox, which hamwise does not read; export it as mbox",
    "encrypted": "mail that Dovecot has encrypted; read the account itself with `hamwise watch`",
    "archive": "an archive; unpack it first",
}
_SIGNATURE = re.compile(
    rb"(?P<msg>\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1)|(?P<pst>!BDN)|(?P<dbox>2 M1e C[0-9a-f]+\n\x01\x02)"
    rb"|(?P<old>\x01{4}\r?\n|BABYL OPTIONS:)|(?P<encrypted>CRYPTED\x03\x07)"
    rb"|(?P<archive>PK\x03\x04|BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b"
    rb"|\x04\x22\x4d\x18|Dovecot-LZ4\r|.{257}ustar(?:\0|  \0))",
    re.DOTALL,
)
# They are built like a .msg file.
_OFFICE_DOCUMENTS = (".doc", ".xls", ".ppt")


def is_foreign(head: bytes) -> bool:
    return _SIGNATURE.match(head) is not None


def refusal(path: str, head: bytes, *, is_surely_mail: bool) -> Skipped | None:
    """An archive that merely lies among mail may hold anything, so skipping it is no failure."""
    found = _SIGNATURE.match(head)
    if not (found and found.lastgroup) or path.lower().endswith(_OFFICE_DOCUMENTS):
        return None
    kind = found.lastgroup
    return Skipped(path, _ADVICE[kind], failed=is_surely_mail or kind != "archive")
