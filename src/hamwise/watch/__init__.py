"""Filter an IMAP account or a Maildir, and learn from where its mail is filed.

Start at `watch`, in `start`. It runs the loop of `imap` or `maildir`, each of which offers its
account as a `Mailbox`. A `Watcher` then makes one pass at a time: `survey` brings the account's
`index` up to date, `rules` says what the changes mean, `due_lessons` learns from them, `sorter`
classifies new mail, and `journal` moves the spam. `first_run` learns from what was there before,
and `trial` tries the filter on it. `service` keeps a watcher running.
"""

from hamwise.watch.job import Mode, Report
from hamwise.watch.start import watch

__all__ = ["Mode", "Report", "watch"]
