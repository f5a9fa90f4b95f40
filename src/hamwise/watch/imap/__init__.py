"""Watching an IMAP account: `loop` connects through `login`, and works on a `mailbox`.

A `lookout` tells it of changes in Junk.
"""
