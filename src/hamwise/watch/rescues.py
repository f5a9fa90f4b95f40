"""Telling new mail from mail that came to Junk and was taken out again between two looks.

The signs are enough to leave a message where it is, but too weak to learn from.
"""

from dataclasses import dataclass

from hamwise.watch.mailbox import Glance, Mailbox
from hamwise.watch.rules import Copy

# Delivery renames a file too, but sooner than a person could find it in Junk.
_DELIVERY_SECONDS = 5


@dataclass
class JunkTraffic:
    """What has happened in Junk since new mail was last judged."""

    was_missed: bool = False
    """The server counted a message in that was never seen there. It may be any of the new ones."""
    changed_at: float = 0

    def note(self, glance: Glance, last_next_key: int | None, arrivals: int) -> None:
        self.changed_at = max(self.changed_at, glance.changed_at)
        if glance.next_key and last_next_key:
            self.was_missed |= glance.next_key - last_next_key > arrivals

    def may_have_brought(self, copy: Copy, mailbox: Mailbox) -> bool:
        """Taking a file out of Junk changes both it and Junk, well after it was delivered."""
        delivered = copy.arrived + _DELIVERY_SECONDS
        return self.was_missed or (
            self.changed_at > delivered and mailbox.renamed_at(copy.folder, copy.key) > delivered
        )
