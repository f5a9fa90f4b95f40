"""What large providers do, imitated by a relay in front of Dovecot."""

import threading

import pytest
from imapclient import IMAPClient

from hamwise import HamwiseError
from watched import Person, new, relayed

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
