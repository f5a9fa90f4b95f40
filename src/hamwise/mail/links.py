"""Where a link really leads."""

import re
from contextlib import suppress
from urllib.parse import unquote, urljoin

from hamwise.mail import limits

_ADDRESS = r"""[^\s<>"]"""
_GOOGLE = r"(?:(?:www|maps|images)\.)?google\.(?:com?\.)?[a-z]{2,3}"
_WRAPPED = re.compile(
    rf"https?://(?i:(?:(?:[\w-]{{1,63}}\.)?safelinks\.protection\.(?:outlook\.com|office365\.us)/"
    rf"[\w/-]{{0,20}}|{_GOOGLE}/url)\?(?P<query>{_ADDRESS}*)|{_GOOGLE}/amp/(?:s/)?(?P<page>{_ADDRESS}+)"
    rf"|urldefense(?:\.proofpoint)?\.(?:com|us)/(?:v(?P<version>[12])/url\?(?P<coded>{_ADDRESS}*)"
    rf"|v3/__(?P<enclosed>{_ADDRESS}*)))"
)
_TARGET = re.compile(r"(?:^|[&;])(?:url|q|u)=((?:h|%68|www\.)[^&]*)", re.IGNORECASE)
_MAX_WRAPPERS = 4
_MAX_RESOLVED = 500


def unwrapped_links(text: str) -> str:
    """With each link that Safe Links, Proofpoint or Google has wrapped put back as it was."""
    for _ in range(_MAX_WRAPPERS):
        before, text = text, _WRAPPED.sub(_inside, text)
        if text == before:
            break
    return text


def resolved(links: list[tuple[str, str]], base: str) -> list[tuple[str, str]]:
    """Targets and labels, with each target as a browser would follow it from that base."""
    base = base.strip()[: limits.MAX_LINK_TARGET]
    for at, (target, label) in enumerate(links[:_MAX_RESOLVED]):
        if base:
            with suppress(ValueError):
                links[at] = (target := urljoin(base, target.strip())), label
        if limits.MAX_LINK_TARGET < len(target) < 20 * limits.MAX_LINK_TARGET:
            # The real address may lie in the part that is not kept.
            links[at] = unwrapped_links(target), label
    return links


def _inside(link: re.Match[str]) -> str:
    if link["page"]:
        target = "https://" + link["page"]
    elif link["enclosed"]:
        target = re.sub(r"^(https?:)/+", r"\1//", link["enclosed"].partition("__;")[0])
    elif found := _TARGET.search(link["query"] or link["coded"] or ""):
        target = found[1]
        if link["version"] == "2":
            target = target.replace("-", "%").replace("_", "/")
    else:
        return link[0]
    return re.sub(r"[\s\0]", "", unquote(target))
