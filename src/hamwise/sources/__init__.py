"""Finding mail on disk, in whatever form a mail program left it.

Start at `find_messages`, in `finding`. It walks directories (`tree`), tells each file's format
(`files`, with `streams` and `mbox`) and yields each message with its folder and its flags (`found`,
`state`, `thunderbird`). `folders` knows what a folder's name means, and `labelling` what may be
learned from a message's folders. `plan` applies that to a whole mailbox for `hamwise train`.
"""

from hamwise.sources.finding import find_messages
from hamwise.sources.found import STDIN, Found, Skipped

__all__ = ["STDIN", "Found", "Skipped", "find_messages"]
