"""Where links lead, and whose domains they are."""

import re
from pathlib import Path
from urllib.parse import quote

import publicsuffixlist
import pytest

from hamwise.evidence import name_clues
from hamwise.mail import read
from hamwise.mail.domains import operator_domain, registered_domain

TARGET = "https://pay-fee.example/a"
SAFE_LINK = "https://eur01.safelinks.protection.outlook.com/?url={}&data=05"


def page(html):
    return read(b"Content-Type: text/html\n\n" + html.encode())


@pytest.mark.parametrize(
    "html",
    [
        "<base href='https://pay-fee.example/b'><base href=//other.example><a href=a></a>",
        "<a href=/a></a><base href='https://pay-fee.example/b/c'>",
        f"<meta http-equiv=Refresh content=\"0; URL='{TARGET}'\">",
        f"<meta http-equiv=refresh content='1,{TARGET}'>",
        f"<!--[if mso]><v:roundrect href='{TARGET}'></v:roundrect><![endif]-->",
        f"<a href='https://maps.google.com/url?pad={'x' * 400}&q={TARGET}'></a>",
    ],
)
def test_a_link_is_found_as_a_browser_would_follow_it(html):
    assert page(html).links == f"{TARGET}\t\n"


@pytest.mark.parametrize(
    "wrapped",
    [
        SAFE_LINK.format(quote(TARGET, "")),
        SAFE_LINK.format(quote(f"https://www.google.co.uk/url?sa=D&q={quote(TARGET, '')}", "")),
        "https://www.google.com/amp/s/pay-fee.example/a",
        f"https://urldefense.proofpoint.com/v1/url?u={TARGET}&k=abc",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__pay-2Dfee.example_a&d=Dw",
        f"https://urldefense.com/v3/__{TARGET}__;!!abc$",
    ],
)
def test_a_wrapped_link_gives_the_clues_of_the_real_one(wrapped):
    for form in "<a href='{}'>Pay</a>", "Pay at {} now":
        assert name_clues(page(form.format(wrapped))) == name_clues(page(form.format(TARGET)))


def test_a_host_that_only_looks_like_a_wrapper_stays_a_clue():
    link = f"<a href='https://www.google.com.evil.example/url?q={TARGET}'></a>"
    assert "link “evil”" in name_clues(page(link))


def test_domains_agree_with_the_lists_own_library():
    library = publicsuffixlist.PublicSuffixList()
    rules = re.findall(r"(?m)^[!*.]*([^/\s]+)$", Path(publicsuffixlist.PSLFILE).read_text("utf-8"))
    hosts = [f"a.b.c.{rule}" for rule in rules] + ["a.b.xn--55qx5d.cn", "mail.gmx.de", "a.b.test"]
    assert [host for host in hosts if registered_domain(host) != library.privatesuffix(host)] == []


def test_a_hosting_firms_servers_have_one_operator():
    assert operator_domain("ec2-1.eu-west-1.compute.amazonaws.com") == "amazonaws.com"
