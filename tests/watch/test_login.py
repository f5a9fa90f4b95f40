"""Secrets, certificates and refused logins."""

import os
from dataclasses import replace

import pytest

from dovecot import PASSWORD
from hamwise import HamwiseError
from imap_relay import Relay
from servers import contents_of
from watched import Person, inferred, new, relayed, run_once, taught

LOGINS = " (AUTHENTICATE|LOGIN) "


@pytest.fixture
def person(server):
    with Person(server) as person:
        yield person


def test_the_password_comes_from_the_environment_and_goes_nowhere(person, hamwise, store):
    ham = person.gets(new("ham"), "Archive")
    environment = {**os.environ, "HAMWISE_IMAP_PASSWORD": PASSWORD}
    done = hamwise("watch", *person.arguments, "--once", env=environment)
    assert taught() == inferred("ham", ham)
    assert PASSWORD not in done.stdout + done.stderr
    assert not [path for path, data in contents_of(store).items() if PASSWORD.encode() in data]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([f"imaps://ann:{PASSWORD}@localhost:1"], "holds a password"),
        (["imaps://ann@localhost:1"], "no terminal to ask at"),
        (["imaps://ann@localhost:1", "--password-command", "exit 3"], "exited with status 3"),
    ],
)
def test_a_missing_or_exposed_password_is_refused(hamwise, arguments, message):
    done = hamwise("watch", *arguments, status=1)
    assert message in done.stderr and PASSWORD not in done.stderr


@pytest.mark.parametrize(
    "address",
    ["imaps://localhost", "imaps://a@", "imaps://a@localhost:x", "pop3://a@localhost"],
)
def test_a_malformed_address_is_explained(address):
    with pytest.raises(HamwiseError, match="imaps://USER@HOST"):
        run_once(address)


def test_a_token_command_logs_in_by_xoauth2(person):
    with relayed(person) as relay:
        command = f"echo {person.server.token(person.name)}"
        run_once(replace(person.account, token_command=command), password=None)
    assert [line.split()[2] for line in relay.sent(LOGINS)] == ["XOAUTH2"]


def test_a_server_without_auth_plain_gets_login(person):
    with relayed(person, without=["AUTH=PLAIN"]) as relay:
        person.watch()
    assert len(relay.sent(" LOGIN ")) == 1


def test_an_untrusted_certificate_stops_it_before_any_password(person):
    with relayed(person) as relay, pytest.raises(HamwiseError, match="is not trusted"):
        run_once(replace(person.account, ca_file=None), mode="keep")
    assert relay.commands == []


def test_a_certificate_for_another_name_is_refused(person):
    # 127.1 is this machine by a name that is neither in the certificate nor known as loopback.
    misnamed = replace(person.account, account=person.url.replace("localhost", "127.1"))
    with pytest.raises(HamwiseError, match="is not trusted"):
        run_once(misnamed)


def test_a_port_without_tls_is_explained_and_not_tried_again(person, server):
    with pytest.raises(HamwiseError, match="does not speak TLS"):
        run_once(f"imaps://{person.name}@localhost:{server.port}", mode="keep")


def test_clear_text_is_for_loopback_alone(person, server):
    with Relay(server, without=["STARTTLS"], tls=False) as relay:
        with pytest.raises(HamwiseError, match="offers no encryption"):
            run_once(f"imap://{person.name}@127.1:{relay.port}")
        assert not relay.sent(LOGINS)
        assert "first run" in run_once(f"imap://{person.name}@127.0.0.1:{relay.port}")


def test_starttls_is_used_and_verified(person, server):
    with pytest.raises(HamwiseError, match="is not trusted"):
        run_once(f"imap://{person.name}@127.1:{server.port}")
    plain = replace(person.account, account=f"imap://{person.name}@localhost:{server.port}")
    assert "first run" in run_once(plain)


def test_a_refused_login_is_not_retried_into_a_lockout(person):
    with relayed(person) as relay:
        for _ in range(3):
            with pytest.raises(HamwiseError, match="login was refused") as refusal:
                person.watch(password="wröng", mode="keep")
        with pytest.raises(HamwiseError, match="none is tried for 6 hours"):
            person.watch(password="wröng")
        assert len(relay.sent(LOGINS)) == 3
        assert "wröng" not in str(refusal.value)

        assert "first run" in person.watch(attended=True)
        person.watch()


def test_a_server_that_hangs_up_at_each_login_is_given_up_on(person):
    with relayed(person) as relay:
        relay.on_command = lambda line: "AUTHENTICATE" in line
        for _ in range(2):
            with pytest.raises(HamwiseError, match="hung up at login"):
                person.watch()
        with pytest.raises(HamwiseError, match="the last 3 logins failed"):
            person.watch(mode="keep")
    assert len(relay.sent(LOGINS)) == 3
