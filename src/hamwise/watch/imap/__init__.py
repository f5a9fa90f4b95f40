"""Watching an IMAP account: `loop` connects through `login`, and works on a `mailbox`."""
