"""The work that one message's attachments may cost.

It counts steps and bytes, never time, so that a message always gives the same Reading.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from hamwise.mail import limits

UNREAD = "more of an attachment than is read"
DAMAGED = "damaged attachment"


class OverBudget(Exception):
    pass


class Budget:
    steps = limits.MAX_ATTACHMENT_STEPS
    """A step is about a microsecond of work."""
    bytes_left = limits.MAX_ATTACHMENT_BYTES

    def __init__(self, flaws: set[str]) -> None:
        self.flaws = flaws

    def spend(self, steps: int) -> None:
        if steps > self.steps:
            # Some work is paid for when it is done, and must not be free to repeat.
            self.steps = 0
            raise OverBudget
        self.steps -= steps

    def room(self) -> int:
        """The bytes that one file or stream may take, which leaves as many for those after it."""
        return self.bytes_left // 2

    def taken(self, data: bytes) -> bytes:
        self.bytes_left -= len(data)
        return data

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Give some work two thirds of the steps. If it fails, the work after it goes on."""
        kept = self.steps // 3
        self.steps -= kept
        try:
            yield
        except OverBudget:
            self.flaws.add(UNREAD)
        except Exception:
            # The readers take a file at its word, so a damaged one can raise nearly anything.
            self.flaws.add(DAMAGED)
        finally:
            self.steps += kept
