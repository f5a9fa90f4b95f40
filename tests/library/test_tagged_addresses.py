"""`ann+tag@` is Ann, except where a store already has a user of that name."""

import json
from dataclasses import replace

import pytest

from hamwise import Filter, InputError
from hamwise.cli.dispatch import run_command
from hamwise.store.tokens import issue_token, user_of_token
from made_up import mail

ANN, TAGGED = "ann@home.example", "ann+shop@home.example"


@pytest.fixture
def site():
    """Its tagged user has one spam and a token, and Ann has one ham."""
    with Filter() as spam_filter:
        usual = spam_filter.settings
        spam_filter.use_settings(replace(usual, plus_addressing=False))
        spam_filter.learn(mail("spam", 1), "spam", user=TAGGED)
        spam_filter.token = issue_token(spam_filter.store, TAGGED)
        spam_filter.use_settings(usual)
        spam_filter.learn(mail("ham", 1), "ham", user="Ann+News@Home.example")
        yield spam_filter


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (" ANN+a+b@home.example", ANN),
        ("ann+@home.example", ANN),
        ("Ann+Shop@home.example", TAGGED),
        ("+4412345@sms.example", "+4412345@sms.example"),
        ("ab+cd==", "ab+cd=="),
        ('"a+b"@home.example', '"a+b"@home.example'),
    ],
)
def test_whom_a_name_means(site, given, meant):
    assert site.user_named(given) == meant


def test_a_token_never_comes_to_act_for_someone_else(site):
    holder = user_of_token(site.store, site.token)
    assert site.store.history.status(user=holder)[1:3] == (1, 0)
    assert site.admin.forget_user(TAGGED) == 1
    assert site.store.history.status(user=holder)[1:3] == (0, 0)
    with pytest.raises(InputError, match="is an address of"):
        issue_token(site.store, TAGGED)
    with pytest.raises(InputError, match="is an address of"):
        site.admin.forget_user(TAGGED)
    assert site.store.history.status(user=ANN).hams == 1


def test_users_are_listed_with_their_lessons_and_tokens(site, capsys):
    issue_token(site.store, "Bob")
    assert run_command(["users", "--json"]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [list(row.values())[:4] for row in rows] == [
        [TAGGED, 0, 1, 1],
        [ANN, 1, 0, 0],
        ["bob", 0, 0, 1],
    ]
    assert run_command(["users", "--user", "BOB"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["0", "0", "1", "never", "bob"]
