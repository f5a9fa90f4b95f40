"""Finding mail on disk, in whatever form a mail program left it."""

from hamwise.sources.finding import find_messages
from hamwise.sources.found import STDIN, Found, Skipped

__all__ = ["STDIN", "Found", "Skipped", "find_messages"]
