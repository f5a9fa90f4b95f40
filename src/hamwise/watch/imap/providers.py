"""The large mail providers: where their servers are, what they ask for, and how they refuse."""

import re
from typing import NamedTuple

from hamwise.errors import InputError
from hamwise.watch.mailbox import ThrottledError


class Provider(NamedTuple):
    host: str
    domains: str
    advice: str = ""
    needs_token: bool = False


def _app_password(name: str, where: str) -> str:
    return f"{name} needs an app password, not your usual one. Make one {where}."


def _code(name: str) -> str:
    return f"{name} needs an authorisation code in place of the password: turn on IMAP to get one."


_IN_SETTINGS = "in your account's security settings"
_TURN_ON = "IMAP must be turned on in the settings. With two-step login, use an app password."
_PROVIDERS = (
    Provider(
        "imap.gmail.com",
        "gmail.com googlemail.com",
        _app_password("Gmail", "at https://myaccount.google.com/apppasswords"),
    ),
    Provider(
        "outlook.office365.com",
        "outlook.com outlook.de outlook.fr hotmail.com hotmail.co.uk hotmail.de hotmail.es "
        "hotmail.fr hotmail.it live.com live.co.uk live.de live.fr msn.com",
        "Outlook takes no password, only an OAuth token: name a --token-command that prints one.",
        needs_token=True,
    ),
    Provider(
        "imap.mail.yahoo.com",
        "yahoo.com yahoo.ca yahoo.co.uk yahoo.de yahoo.es yahoo.fr yahoo.it yahoo.se "
        "yahoo.co.nz yahoo.com.ar yahoo.com.au yahoo.com.br yahoo.com.mx ymail.com rocketmail.com",
        _app_password("Yahoo", _IN_SETTINGS),
    ),
    Provider("imap.aol.com", "aol.com aim.com", _app_password("AOL", _IN_SETTINGS)),
    Provider(
        "imap.mail.me.com", "icloud.com me.com mac.com", _app_password("iCloud", _IN_SETTINGS)
    ),
    Provider(
        "imap.fastmail.com", "fastmail.com fastmail.fm", _app_password("Fastmail", _IN_SETTINGS)
    ),
    Provider(
        "imap.yandex.com",
        "yandex.com yandex.by yandex.kz yandex.ru ya.ru",
        _app_password("Yandex", f"{_IN_SETTINGS}, and turn on IMAP"),
    ),
    Provider(
        "imap.mail.ru", "mail.ru bk.ru inbox.ru list.ru", _app_password("Mail.ru", _IN_SETTINGS)
    ),
    Provider("imap.gmx.net", "gmx.net gmx.de gmx.at gmx.ch", _TURN_ON),
    Provider("imap.gmx.com", "gmx.com", _TURN_ON),
    Provider("imap.web.de", "web.de", _TURN_ON),
    Provider("imap.zoho.com", "zoho.com zohomail.com", _TURN_ON),
    Provider("imap.163.com", "163.com", _code("NetEase")),
    Provider("imap.126.com", "126.com", _code("NetEase")),
    Provider("imap.yeah.net", "yeah.net", _code("NetEase")),
    Provider("imap.qq.com", "qq.com foxmail.com", _code("QQ Mail")),
    Provider("imap.mailbox.org", "mailbox.org"),
    Provider("posteo.de", "posteo.de posteo.net"),
)
_THROTTLED = re.compile(r"is throttled|\[THROTTLED\]", re.IGNORECASE)
# RFC 5530's codes for trouble that passes, and Exchange's words for it.
_PASSING = re.compile(r"\[(UNAVAILABLE|INUSE)\]|Server Unavailable", re.IGNORECASE)
_BACKOFF = re.compile(r"Backoff Time: *(\d{1,12}) *milliseconds", re.IGNORECASE)
_USUAL_BACKOFF, _LONGEST_BACKOFF = 60, 3600


def host_for(address: str) -> str:
    domain = address.rpartition("@")[2].lower()
    for provider in _PROVIDERS:
        if domain in provider.domains.split():
            return provider.host
    raise InputError(
        f"hamwise does not know the IMAP server for {domain}. Look up its name in your mail "
        f"program's settings, and write the account as imaps://{address}@SERVER"
    )


def provider_at(host: str) -> Provider:
    return next((one for one in _PROVIDERS if one.host == host), Provider(host, ""))


def is_passing(answer: str) -> bool:
    return bool(_PASSING.search(answer))


def raise_if_throttled(step: str, answer: str) -> None:
    """Exchange refuses any command so, and says how long to wait."""
    if _THROTTLED.search(answer):
        found = _BACKOFF.search(answer)
        seconds = min(int(found[1]) / 1000, _LONGEST_BACKOFF) if found else _USUAL_BACKOFF
        raise ThrottledError(f"the server asked for a pause while {step}", seconds) from None
