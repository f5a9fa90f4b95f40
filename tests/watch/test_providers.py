"""What large providers do, imitated by a relay in front of Dovecot."""

import threading

import pytest
from imapclient import IMAPClient

from hamwise import HamwiseError
from servers import eventually
from watched import Person, explicit, in_background, new, relayed, taught

THROTTLED = "BAD Request is throttled. Suggested Backoff Time: 299940 milliseconds"


@pytest.fixture
def person(server, trained):
    with Person(server) as person:
        yield person


class Clock(threading.Event):
    """A stop event on which waiting takes no time. It is set once `seconds` have passed."""

    def __init__(self, seconds):
        super().__init__()
        self.now, self.end, self.waits = 0, seconds, []

    def is_set(self):
        return self.now >= self.end

    def wait(self, seconds):
        self.now += seconds
        self.waits.append(seconds)
        return self.is_set()


def refuses(command, answer, times):
    left = [answer] * times
    return lambda line: command in line and bool(left) and left.pop()


def one_login(relay):
    return lambda line: "AUTH" in line and len(relay.sent("AUTHENTICATE")) > 1 and "NO Go away"


def test_gmails_limit_on_connections_is_waited_out_and_not_blamed_on_the_password(person):
    full = "NO [ALERT] Too many simultaneous connections. (Failure)"
    with relayed(person) as relay:
        relay.on_command = refuses("AUTHENTICATE", full, 6)
        said = person.watch(mode="keep", stop=Clock(0.5 + 1 + 2 + 4 + 8))
        with pytest.raises(HamwiseError, match="cannot log anyone in now"):
            person.watch()
        assert "first run" in person.watch()
    assert said.count("trying again") == 5 and "password" not in said


@pytest.mark.parametrize("command", ["MOVE", "STORE", "FETCH", "AUTHENTICATE"])
def test_exchanges_backoff_is_kept_and_the_move_is_then_made(person, command):
    with relayed(person) as relay:
        person.watch()
        spam = person.gets(new("spam"))
        relay.on_command = refuses(command, THROTTLED, 1)
        person.watch(stop=(clock := Clock(1000)))
    assert clock.waits == [299.94]
    assert (person.finds(spam), person.flags_of(spam, "Junk")) == (["Junk"], {"HamwiseMoved"})


def test_a_limit_on_connections_is_no_refusal_even_if_the_server_hangs_up(person):
    def hang_up(data):
        return b"* BYE Too many connections\r\n" if b"Logged in" in data else data

    with relayed(person) as relay:
        relay.on_answer = hang_up
        said = person.watch(mode="keep", stop=Clock(0.5 + 1 + 2 + 4))
    assert said.count("cannot log anyone in now") == 4


@pytest.mark.parametrize("answer", ["NO [INUSE] Mailbox is locked", "NO Server Unavailable. 15"])
def test_a_move_refused_for_the_moment_is_made_later(person, answer):
    with relayed(person) as relay:
        person.watch()
        spam = person.gets(new("spam"))
        relay.on_command = refuses("MOVE", answer, 1)
        with pytest.raises(HamwiseError, match="cannot move mail now"):
            person.watch()
        person.watch()
    assert person.finds(spam) == ["Junk"]


def test_news_that_comes_with_the_go_ahead_for_idle_is_heard(person):
    def with_news(data):
        return data + b"* 0 RECENT\r\n" * data.startswith(b"+ idling")

    with relayed(person) as relay:
        relay.on_answer, relay.on_command = with_news, one_login(relay)
        with in_background(person):
            eventually(lambda: len(relay.sent(" IDLE$")) > 1)


def test_mail_that_the_provider_junks_is_seen_at_once_so_that_its_rescue_teaches(person):
    person.client.create_folder("Junk")
    with relayed(person) as relay, in_background(person):
        eventually(lambda: len(relay.sent(" IDLE$")) > 2)
        wronged = person.gets(new("spam"), "Junk")
        eventually(relay.downloads)
        eventually(lambda: relay.commands[-1].endswith(" IDLE"))
        person.moves(wronged, "Junk", "INBOX")
        eventually(lambda: taught() == explicit(wronged, "ham"))


def test_one_connection_is_enough(person):
    person.client.create_folder("Junk")
    with relayed(person) as relay:
        relay.on_command = one_login(relay)
        with in_background(person) as heard:
            eventually(lambda: relay.sent(" IDLE$"))
            spam = person.gets(new("spam"))
            eventually(lambda: person.finds(spam) == ["Junk"])
    assert len(relay.sent("AUTHENTICATE")) == 2 and "refused" not in heard.text


def test_netease_is_told_who_is_calling(person):
    with relayed(person) as relay:
        relay.on_command = lambda line: (
            "EXAMINE" in line and not relay.sent(" ID ") and "NO EXAMINE Unsafe Login."
        )
        assert "first run" in person.watch()
        relay.on_command = refuses(" ID ", "NO Unknown", 1)
        person.watch()


@pytest.mark.parametrize("without", [("CONDSTORE",), ("CONDSTORE", "IDLE")])
def test_an_idle_account_costs_under_5000_commands_a_day(person, without, monkeypatch):
    hours = 4
    for folder in "INBOX", "Archive", "Junk", "Sent":
        person.gets(new("ham"), folder)
    clock = Clock(hours * 3600)

    def still_here(client, seconds):
        clock.wait(seconds)
        return [(b"OK", b"Still here")]

    with relayed(person, without=without) as relay:
        person.watch()
        relay.commands.clear()
        monkeypatch.setattr("hamwise.watch.job.monotonic", lambda: clock.now)
        monkeypatch.setattr(IMAPClient, "idle_check", still_here)
        assert person.watch(mode="keep", stop=clock) == ""
    assert len(relay.sent(" LIST ")) > hours
    assert len(relay.commands) * 24 / hours < 5000
