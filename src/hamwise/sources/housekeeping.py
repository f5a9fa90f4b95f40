"""The indexes, locks, settings and notes that mail programs and desktops keep beside mail."""

import re

from hamwise.mail import Headers

# Whole names only: "dovecot" and "dovecot-question.eml" are someone's mail.
_FILE_NAME = re.compile(
    r"""
      \.DS_Store | \._.* | \.localized | Thumbs\.db | desktop\.ini | \.directory
    | \.git(?:keep|ignore) | \.keep
    | \.?dovecot(?:\.(?:index|list\.index|mailbox\.log|sieve|svbin|lda-dupes)
                 |-(?:uidlist|uidvalidity|keywords|acl|acl-list|shared|virtual|quota))(?:\..*)?
    | \.subscriptions | maildirfolder | maildirsize | courierimap[a-z]+ | courierpop3dsizelist
    | \.uidvalidity | \.mbsyncstate.* | \.isyncuidmap\.db
    | \.mh_sequences | \.xmhcache | [,\#]\d+ | \.(?:claws|sylpheed)_(?:cache|mark) | \.overview
    | msgFilterRules\.dat | popstate\.dat | (?:filter|junk)log\.html | feed(?:s|items)\.json
    | \..+\.index(?:\.ids|\.sorted)? | table_of_contents | Info\.plist
    """,
    re.VERBOSE,
)
_FILE_ENDINGS = (".msf", ".emlxpart", ".cmeta", ".ev-summary", ".ibex.index", ".ibex.index.data")
_DIRECTORIES = frozenset(
    {".git", ".notmuch", ".imap", "__MACOSX", "MailData", "xapian-indexes", "fts-flatcurve"}
    | {"courierimapkeywords", "courierimaphieracl"}
)
# Exchange's stand-ins for appointments and contacts, Outlook's logs, Apple's notes, Kolab's
# calendars and address books, and Gmail's chats.
_NOT_MAIL = {
    "From": "Microsoft Exchange Server[^@]*$",
    "Subject": "Retrieval using the (IMAP4|POP3) protocol failed|Synchronization Log:",
    "X-Uniform-Type-Identifier": r"com\.apple\.mail-(note|todo)",
    "X-Kolab-Type": "",
    "X-Gmail-Labels": "(.*,)?Chat(,|$)",
}


def is_housekeeping_file(name: str, *, beside_maildir: bool = False) -> bool:
    if name == "subscriptions":
        # Anywhere else, that is a good name for an mbox.
        return beside_maildir
    return name.endswith(_FILE_ENDINGS) or _FILE_NAME.fullmatch(name) is not None


def is_housekeeping_message(headers: Headers) -> bool:
    """Whether it only has the form of mail. No sender can pass for one: delivery adds Received."""
    if "Received" in headers:
        return False
    values = ((headers.get(name), pattern) for name, pattern in _NOT_MAIL.items())
    return any(value and re.match(pattern, value) for value, pattern in values)


def is_housekeeping_directory(name: str) -> bool:
    return name in _DIRECTORIES or name.endswith(".mozmsgs")
