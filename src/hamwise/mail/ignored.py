"""What was added to a message after it was sent, and would give its label away."""

import re

# Whole names after `X-`, in which a star at the end stands for anything.
_OTHER_FILTERS = """
    hamwise* bogosity* crm114* amavis* razor* pyzor* dcc-* scanned* scanner* scan-* clam* av-* assp*
    barracuda* asg-* proofpoint* pp-* pps-* pmx* perlmx* pstn* ironport* ipas-* sbrs brightmail*
    mimecast* sophos* sea-* lased-* tm-as* tmase* imss* fe-* feas* klms-* ksmg-* kse-* cmae-* cnfs-*
    cm-analysis cm-score authority-analysis ctch-* vade* vr-* purgate* canit* mlf-* eset*
    ui-filterresults ui-out-filterresults text-classification popfile* sa-* zm-* mailcleaner*
    recommended-action filter-label forefront* ms-exchange-organization-* eop* ms-exchange-atp*
    ms-exchange-transport-endtoendlatency ms-exchange-processed-by* message-delivery sid-result
    yahoofiltered* icl-* icloud-hme apple-action apple-movetofolder suspected-* me-vs* quarantine*
    sieve* imapsieve*
"""
_MAILBOX_STATE = """
    status keywords uid uidl imap imapbase mozilla-* account-key identity-key gmail-* gm-thrid
    gm-msgid gm-labels evolution* label lines folder* kmail-* gnus-* vm-* pmflags tuid
    apple-content-length offlineimap* getmail-* fetchmail-* from-line
"""
_FINAL_DELIVERY = "original-to envelope-to envelope-from delivered-to resolved-to rcpt-to"
_UNPREFIXED = """
    status content-length lines xref return-path delivered-to envelope-to delivery-date spam*
    old-x-spam* old-spam* dspam* bogosity
"""
# Anywhere in a name that begins with `X-`.
_FILTERS_WORDS = ("spam", "junk", "phish", "virus", "mailscanner", "bayes")

_PREFIXED = f"{_OTHER_FILTERS} {_MAILBOX_STATE} {_FINAL_DELIVERY}"
_NAMES = {*_UNPREFIXED.split(), *(f"x-{name}" for name in _PREFIXED.split())}
_BEGINNINGS = tuple(name[:-1] for name in _NAMES if name.endswith("*"))

_VERDICTS = "spam|junk|bulk|phish|unsure|hamwise|virus|suspicious"
_TAG_WORD = (
    r"(?:(?:possibl[ey]|probabl[ey]|suspected|likely|maybe|potential)[ _-]?)?"
    f"(?:{_VERDICTS})(?:ing)?"
    r"(?:[ _:=-]{0,2}(?:mail|message|detected|suspected|score|low|medium|high|spam|unsure))?"
    r"[ \d.,:=/%?!*#+()-]{0,24}"
)
_TAG = rf"(?:\[[ *?]*{_TAG_WORD}\]|\{{ ?{_TAG_WORD}\}}|\( ?{_TAG_WORD}\)|<{_TAG_WORD}>"
_TAG += rf"|\*{{1,9}} ?{_TAG_WORD}\*(?: ?\([\d.]+\))?|\+{{2,9}} ?{_TAG_WORD}\+|^spam[?:])"
_TAG_HINT = re.compile(_VERDICTS)


def is_ignored(name: str) -> bool:
    """Whether the header of this lower-case name holds a verdict, state or the final delivery."""
    if name in _NAMES or name.startswith(_BEGINNINGS):
        return True
    return name.startswith("x-") and any(word in name for word in _FILTERS_WORDS)


def without_ignored(quoted: str) -> str:
    """Headers as a bounce quotes them, which is still folded."""
    fields = re.split(r"\n(?![ \t])", quoted)
    return "\n".join(field for field in fields if not is_ignored(_name_of(field)))


def _name_of(field: str) -> str:
    name, colon, _ = field[:100].partition(":")
    return name.lower() if colon and " " not in name else ""


def without_local_delivery(head: str) -> str:
    """Without the Received headers of the step into the mailbox, which no milter has seen."""
    if " with LMTP" not in head:
        return head
    return re.sub(r"\nReceived:.{0,400} with LMTP.*", "", head)


def untagged(subject: str) -> str:
    if not _TAG_HINT.search(subject.lower()):
        return subject
    return (re.sub(f"(?i){_TAG} ?", "", subject[:1000]) + subject[1000:]).strip()
